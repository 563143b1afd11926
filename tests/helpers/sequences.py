"""Tasks with known inputs and examples of different lengths, by brute force. Shares no code with the package."""

import itertools
import math
import random

from helpers.definition import python_rule

UNARY, BINARY = ["!", "X", "WX", "F", "G"], ["&", "|", "->", "<->", "U", "R", "W"]


def random_formula(rng, atoms, depth):
    """As a tree of tuples."""
    if depth == 0 or rng.random() < 0.15:
        return (rng.choice([*atoms, *atoms, *atoms, "true", "false", "last"]),)
    operator = rng.choice(UNARY + BINARY)
    return (operator, *(random_formula(rng, atoms, depth - 1) for _ in range(1 if operator in UNARY else 2)))


def formula_text(formula):
    operator, *operands = formula
    texts = [f"({formula_text(operand)})" for operand in operands]
    return " ".join([operator, *texts] if len(texts) < 2 else [texts[0], operator, texts[1]])


def satisfies(trace, formula):
    """The textbook semantics of LTLf. A step is the name of the one atom that is true at it."""
    operator, *operands = formula
    if not operands:
        return {"true": True, "false": False, "last": len(trace) == 1}.get(operator, trace[0] == operator)
    left, right = (
        [satisfies(trace[start:], side) for start in range(len(trace))] for side in (operands[0], operands[-1])
    )
    until = any(right[k] and all(left[:k]) for k in range(len(trace)))
    return {
        "!": not left[0],
        "X": len(trace) > 1 and left[1],
        "WX": len(trace) == 1 or left[1],
        "F": any(left),
        "G": all(left),
        "&": left[0] and right[0],
        "|": left[0] or right[0],
        "->": not left[0] or right[0],
        "<->": left[0] == right[0],
        "U": until,
        "W": until or all(left),
        "R": all(right[k] or any(left[:k]) for k in range(len(trace))),
    }[operator]


def random_automaton(rng, states, symbols):
    table = [[rng.randrange(states) for _ in range(symbols)] for _ in range(states)]
    if rng.random() < 0.5:  # symbols that act alike, or alike up to a renaming of the states
        table = [[(state + rng.choice([0, symbol])) % states for symbol in range(symbols)] for state in range(states)]
    return {"start": 0, "accept": rng.sample(range(states), rng.randint(1, max(1, states - 1))), "next": table}


def accepts(automaton, trace):
    state = automaton["start"]
    for symbol in trace:
        state = automaton["next"][state][symbol]
    return state in automaton["accept"]


class Examples:
    """Takes the keyword arguments of `Task`. An example has a value or a tuple of values for each name.

    A cell is a head and what it sees. Its images are the things of the same shape.
    """

    def __init__(
        self,
        concepts,
        labels,
        heads,
        data=None,
        where=None,
        supervised_concepts=(),
        annotated_rows=(),
        one_to_one=False,
        label_layer="fixed",
    ):
        self.concepts, self.heads = concepts, heads
        self.one_to_one, self.learned = one_to_one, label_layer == "learned"
        self.read_names = [name for name, declared in concepts.items() if not declared.get("known")]
        options = itertools.product(*(self._options(name) for name in concepts))
        self.states = [state for state in options if self._has_tied_lengths(self.bind(state))]
        rules = {name: self._rule(source) for name, source in labels.items()}
        self.label = {g: tuple(rule(self.bind(g)) for rule in rules.values()) for g in self.states}
        self.labelled = [g for g in self.states if None not in self.label[g]]
        observed = self.labelled if data is None else map(as_example, data)
        if where is not None:
            test = python_rule(where)
            observed = [g for g in observed if test(self.bind(g) | dict(zip(labels, self.label[g], strict=True)))]
        self.annotated = set(map(as_example, annotated_rows))
        self.support = list(dict.fromkeys([*observed, *sorted(self.annotated)]))
        self.weight = {g: max(1, list(map(as_example, data or ())).count(g)) for g in self.support}
        self.supervised = [list(concepts).index(name) for name in supervised_concepts]

    def _options(self, name):
        values, count = self.concepts[name]["values"], self.concepts[name].get("count")
        if count is None:
            return values
        count = self.concepts[count[4:-1]]["count"] if str(count).startswith("len") else count
        first, last = str(count).split("..")[0], str(count).split("..")[-1]
        return [row for length in range(int(first), int(last) + 1) for row in itertools.product(values, repeat=length)]

    def _has_tied_lengths(self, names):
        counts = {name: str(declared.get("count")) for name, declared in self.concepts.items()}
        return all(len(names[name]) == len(names[count[4:-1]]) for name, count in counts.items() if "len" in count)

    def _rule(self, source):
        if isinstance(source, str):
            return python_rule(source)
        return lambda names: accepts(source["automaton"], names[source["over"]])

    def bind(self, state):
        return {name: list(v) if isinstance(v, tuple) else v for name, v in zip(self.concepts, state, strict=True)}

    def slots(self, state):
        """Each use of a head, with the (name, place) of everything that it sees. A single concept has no place."""
        names = self.bind(state)
        seen = [
            (name, place)
            for name in self.read_names
            for place in (range(len(names[name])) if isinstance(names[name], list) else [None])
        ]
        slots = {}
        for name, place in seen:
            head = {"joint": "all", "shared": name, "objects": name if place is None else "object"}.get(self.heads)
            head = head or (name, place)
            slots.setdefault((head, None if self.heads == "joint" else place), []).append((name, place))
        return [(head, members) for (head, _), members in slots.items()]

    def cells(self, state):
        names = self.bind(state)
        return [
            (head, tuple((name, names[name] if place is None else names[name][place]) for name, place in members))
            for head, members in self.slots(state)
        ]

    def images(self, cell):
        return list(itertools.product(*(self.concepts[name]["values"] for name, _ in cell[1])))

    def read(self, state, table, wiring=None):
        names = self.bind(state)
        for (_, members), cell in zip(self.slots(state), self.cells(state), strict=True):
            for member, value in zip(members, table[cell], strict=True):
                name, place = (wiring or {}).get(member, member)
                if place is None:
                    names[name] = value
                else:
                    names[name][place] = value
        return as_example(names.values())

    def wirings(self):
        if self.heads != "permuted":
            return [{}]
        members = [members[0] for _, members in self.slots(self.states[0])]
        sizes = {member: len(self.concepts[member[0]]["values"]) for member in members}
        orders = (dict(zip(members, order, strict=True)) for order in itertools.permutations(members))
        return [wiring for wiring in orders if all(sizes[a] == sizes[b] for a, b in wiring.items())]

    def agrees(self, state, image):
        is_held = state == image or state not in self.annotated
        return is_held and all(state[place] == image[place] for place in self.supervised)

    def accepts(self, state, image):
        return self.agrees(state, image) and (self.learned or self.label[state] == self.label[image])

    def touched(self, states=None):
        return list(dict.fromkeys(cell for state in states or self.support for cell in self.cells(state)))

    def candidates(self, states=None):
        return len(self.wirings()) * math.prod(len(self.images(cell)) for cell in self.touched(states))

    def every_map(self, states=None):
        """Each map of the touched cells, as the image of each of these states."""
        states = states or self.support
        cells = self.touched(states)
        for wiring in self.wirings():
            for images in itertools.product(*map(self.images, cells)):
                table = dict(zip(cells, images, strict=True))
                yield {state: self.read(state, table, wiring) for state in states}

    def maps(self):
        for read in self.every_map():
            if all(map(self.accepts, read, read.values())) and self._keeps_apart(read):
                yield read

    def _keeps_apart(self, read):
        pairs = itertools.combinations(read, 2) if self.one_to_one or self.learned else ()
        return not any(read[g] == read[h] and (self.one_to_one or self.label[g] != self.label[h]) for g, h in pairs)

    def free_factor(self):
        return math.prod(len(self.images(cell)) for cell in set(self.touched(self.states)) - set(self.touched()))

    def group_order(self):
        def label(state):
            return None if None in self.label[state] else self.label[state]

        return sum(
            len(set(read.values())) == len(read) and all(label(g) == label(image) for g, image in read.items())
            for read in self.every_map(self.states)
        )

    def by_name(self, state):
        """As results show a state."""
        named = {}
        for name, value in self.bind(state).items():
            named |= (
                {f"{name}[{k}]": item for k, item in enumerate(value)} if isinstance(value, list) else {name: value}
            )
        return named

    def example(self, named):
        return next(state for state in self.states if self.by_name(state) == dict(named))


def as_example(row):
    return tuple(tuple(item) if isinstance(item, list | tuple) else item for item in row)


_OVER_STEPS = [
    "sum(s) % 2",
    "sum(s)",
    "max(s)",
    "s[0] == s[-1]",
    "len(set(s))",
    "sorted(s)",
    "s == s[::-1]",
    "s.count(1) > 0",
    "s[1] > 0",
    "sum(a < b for a, b in zip(s, s[1:]))",
    "len(s)",
]
_WITH_KNOWN = ["k in s", "(sum(s) + k) % 2", "s[0] == k", "max(s) if k else min(s)", "s[k]", "k"]
HEADS = ["shared", "factorized", "joint", "objects", "permuted"]


def _attempt(rng, heads):
    count = 2 if heads == "permuted" else rng.choice(["1..2", "1..2", "1..3", "2..3", 2])
    concepts, rules = {"s": {"values": list(range(rng.choice([2, 2, 3]))), "count": count}}, list(_OVER_STEPS)
    if count == 2 or rng.random() < 0.4:
        known = {"k": {"values": list(range(rng.choice([2, 3]))), "known": True}}
        concepts, rules = rng.choice([concepts | known, known | concepts]), rules + _WITH_KNOWN * 4
    if heads == "objects" or rng.random() < 0.15:
        count = "len(s)" if heads in ("objects", "permuted") else rng.choice(["len(s)", "1..2"])
        concepts["t"] = {"values": [0, 1], "count": count}
        rules += ["sum(a * b for a, b in zip(s, t))", "s == t", "sum(s) + sum(t)"] * 3
    task = {"concepts": concepts, "labels": {"y": rng.choice(rules)}, "heads": heads}
    labelled = Examples(**task).labelled

    def rows(most):
        return [
            [list(v) if isinstance(v, tuple) else v for v in rng.choice(labelled)] for _ in range(rng.randint(1, most))
        ]

    task |= rng.choice([{}, {"data": rows(3)}, {"data": rows(8)}, {"where": "s[0] == 0 or len(s) == 2"}])
    extras = [
        {"annotated_rows": rows(2)},
        {"supervised_concepts": ["s"]},
        {"one_to_one": True},
        {"label_layer": "learned"},
    ]
    task |= rng.choice([{}] * 5 + extras)
    examples = Examples(**task)
    return task if examples.support and examples.candidates() * len(examples.support) <= 12_000 else None


def random_sequence_task(seed, heads=None):
    """A small task with known inputs, examples of different lengths, or both."""
    rng = random.Random(seed)
    while (task := _attempt(rng, heads or HEADS[seed % len(HEADS)])) is None:
        pass
    return task
