"""The definitions, written out by brute force. Shares no code with the package."""

import ast
import itertools
import math
from fractions import Fraction


def _flat(arguments):
    return list(arguments[0]) if len(arguments) == 1 else list(arguments)


HELPERS = {
    "xor": lambda *items: sum(map(bool, _flat(items))) % 2,
    "implies": lambda premise, conclusion: not premise or bool(conclusion),
    "all_equal": lambda *items: all(a == b for a, b in itertools.combinations(_flat(items), 2)),
    "all_different": lambda *items: all(a != b for a, b in itertools.combinations(_flat(items), 2)),
    "prod": lambda *items: math.prod(_flat(items)),
    "exact_divide": lambda left, right: Fraction(left) / right,
    "exact_power": lambda base, exponent: Fraction(base) ** exponent if exponent < 0 else base**exponent,
}


class _Exact(ast.NodeTransformer):
    def visit_BinOp(self, node):
        self.generic_visit(node)
        name = {ast.Div: "exact_divide", ast.Pow: "exact_power"}.get(type(node.op))
        return ast.Call(ast.Name(name, ast.Load()), [node.left, node.right], []) if name else node


def python_rule(source):
    """Python's own meaning of an expression, as a function of the names; None where it is undefined."""
    code = compile(ast.fix_missing_locations(_Exact().visit(ast.parse(source, mode="eval"))), "<rule>", "eval")

    def rule(names):
        try:
            return eval(code, HELPERS | names)
        except (ZeroDivisionError, IndexError, KeyError, ValueError):
            return None

    return rule


class Definition:
    """Takes the keyword arguments of `fiberscope.Task`. States are tuples of values."""

    def __init__(
        self,
        concepts,
        labels,
        constraints=(),
        data=None,
        where=None,
        supervised_concepts=(),
        annotated_rows=(),
        annotated_cells=(),
        heads="joint",
        one_to_one=False,
        label_layer="fixed",
    ):
        self.names, self.domains, self.groups = [], [], {}
        for name, declared in concepts.items():
            is_array = isinstance(declared, dict)
            members = [f"{name}[{i}]" for i in range(declared["count"])] if is_array else [name]
            places = list(range(len(self.names), len(self.names) + len(members)))
            self.groups[name] = places if is_array else places[0]
            self.names += members
            self.domains += [declared["values"] if is_array else declared] * len(members)
        self.states = list(itertools.product(*self.domains))
        rules = [python_rule(source["allows"] if isinstance(source, dict) else source) for source in labels.values()]
        self.seen = [source.get("seen", "some") if isinstance(source, dict) else None for source in labels.values()]
        self.allowed = {
            g: all(python_rule(constraints[name])(self.bind(g)) for name in constraints) for g in self.states
        }

        def value(rule, seen, state):
            result = rule(self.bind(state)) if self.allowed[state] else None
            return result if seen is None else frozenset(result or ()) or None

        self.label = {
            g: tuple(value(rule, seen, g) for rule, seen in zip(rules, self.seen, strict=True)) for g in self.states
        }
        self.labelled = [state for state in self.states if None not in self.label[state]]
        observed = self.labelled if data is None else map(tuple, data)
        if where is not None:
            observed = [state for state in observed if python_rule(where)(self.bind(state))]
        pins = [(tuple(row), self.names) for row in annotated_rows]
        pins += [(tuple(entry["state"]), entry["concepts"]) for entry in annotated_cells]
        self.support = list(dict.fromkeys([*observed, *(state for state, _ in pins)]))
        self.weight = {g: max(1, list(map(tuple, data or ())).count(g)) for g in self.support}
        self.pinned = {state: {self.names.index(name) for name in supervised_concepts} for state in self.support}
        for state, names in pins:
            self.pinned[state] |= {self.names.index(name) for name in names}
        self.one_to_one, self.learned = one_to_one, label_layer == "learned"
        self.wired = heads == "permuted"
        self.heads = self._layout(heads)

    def bind(self, state):
        return {n: [state[i] for i in at] if isinstance(at, list) else state[at] for n, at in self.groups.items()}

    def _layout(self, heads):
        everything = range(len(self.names))
        arrays = [at for at in self.groups.values() if isinstance(at, list)]
        singles = [[[at]] for at in self.groups.values() if not isinstance(at, list)]
        if heads == "joint":
            return [[list(everything)]]
        if heads in ("factorized", "permuted"):
            return [[[i]] for i in everything]
        if heads == "shared":
            return [[[i] for i in array] for array in arrays] + singles
        if heads == "objects":
            return ([list(map(list, zip(*arrays, strict=True)))] if arrays else []) + singles
        return [[[self.names.index(name) for name in slot] for slot in head] for head in heads]

    def cells(self, state):
        return [(h, tuple(state[i] for i in slot)) for h, head in enumerate(self.heads) for slot in head]

    def images(self, head):
        return list(itertools.product(*(self.domains[i] for i in self.heads[head][0])))

    def wirings(self):
        identity = tuple(range(len(self.heads)))
        if not self.wired:
            return [identity]
        sizes = [len(domain) for domain in self.domains]
        return [order for order in itertools.permutations(identity) if [sizes[j] for j in order] == sizes]

    def read(self, state, wiring, table):
        image = [None] * len(state)
        for h, head in enumerate(self.heads):
            for slot, target in zip(head, self.heads[wiring[h]], strict=True):
                for i, value in zip(target, table[h, tuple(state[i] for i in slot)], strict=True):
                    image[i] = value
        return tuple(image)

    def accepts(self, state, image):
        return self.keeps_label(state, image) and self.agrees(state, image)

    def agrees(self, state, image):
        return all(image[i] == state[i] for i in self.pinned[state])

    def keeps_label(self, state, image):
        if self.learned or not any(self.seen):
            return self.allowed[image] if self.learned else self.label[image] == self.label[state]
        return all(
            true == read if seen is None or read is None else true <= read if seen == "all" else true & read
            for true, read, seen in zip(self.label[state], self.label[image], self.seen, strict=True)
        )

    def every_map(self):
        """Every (wiring, table) that agrees with the concept labels, with the weight of the states it gets wrong."""
        cells = self.touched()
        for wiring in self.wirings():
            for images in itertools.product(*(self.images(wiring[head]) for head, _ in cells)):
                table = dict(zip(cells, images, strict=True))
                read = {g: self.read(g, wiring, table) for g in self.support}
                if all(map(self.agrees, read, read.values())) and not (
                    self.one_to_one and len(set(read.values())) < len(read)
                ):
                    yield wiring, table, self.wrong(read)

    def wrong(self, read):
        right = {}
        for g, image in read.items():
            by_label = right.setdefault(image if self.learned else g, {})
            by_label[self.whole_label(g)] = by_label.get(self.whole_label(g), 0) + self.weight[g] * self.keeps_label(
                g, image
            )
        return sum(self.weight.values()) - sum(max(by_label.values()) for by_label in right.values())

    @property
    def separates(self):
        return self.one_to_one or self.learned

    def keeps_apart(self, read):
        """`read` gives the images of some observed states."""
        for g, h in itertools.combinations(read, 2) if self.separates else ():
            if read[g] == read[h] and (self.one_to_one or self.label[g] != self.label[h]):
                return False
        return True

    def touched(self):
        return list(dict.fromkeys(cell for state in self.support for cell in self.cells(state)))

    def candidates(self):
        """How many maps `maps` has to try, at the most."""
        return len(self.wirings()) * math.prod(len(self.images(head)) for head, _ in self.touched())

    def maps(self):
        """Every admissible (wiring, table) over the touched cells."""
        cells = self.touched()
        due = {cell: [] for cell in cells}
        for state in self.support:
            due[max(self.cells(state), key=cells.index)].append(state)

        def extend(wiring, table):
            done = (g for cell in cells[: len(table)] for g in due[cell]) if self.separates else ()
            if not self.keeps_apart({g: self.read(g, wiring, table) for g in done}):
                return
            if len(table) == len(cells):
                yield wiring, table
                return
            cell = cells[len(table)]
            for image in self.images(wiring[cell[0]]):
                longer = table | {cell: image}
                if all(self.accepts(state, self.read(state, wiring, longer)) for state in due[cell]):
                    yield from extend(wiring, longer)

        for wiring in self.wirings():
            yield from extend(wiring, {})

    def free_factor(self):
        cells = {(h, values) for h in range(len(self.heads)) for values in self.images(h)}
        return math.prod(len(self.images(head)) for head, _ in cells - set(self.touched()))

    def is_joint(self):
        return len(self.heads) == 1 and len(self.heads[0]) == 1

    def solve(self):
        """The count on the support; (concept, value, reading) triples; (concept, place) pairs."""
        if self.is_joint() and not self.separates:  # too many maps to list, but each state chooses its image alone
            images = {g: [image for image in self.states if self.accepts(g, image)] for g in self.support}
            readings = {(i, g[i], image[i]) for g in images for image in images[g] for i in range(len(g))}
            return math.prod(map(len, images.values())), readings, set()
        count, entries, places = 0, set(), set()
        for wiring, table in self.maps():
            count += 1
            entries |= {(cell, image) for cell, image in table.items() if wiring[cell[0]] == cell[0]}
            places |= {(source, target) for source, target in enumerate(wiring) if source != target}
        readings = {
            triple
            for (head, values), image in entries
            for slot in self.heads[head]
            for triple in zip(slot, values, image, strict=True)
        }
        return count, readings, places

    def tables_of(self, described):
        """The (wiring, table) that a result's `wiring` and `tables` describe."""
        wiring = list(range(len(self.heads)))
        for source, target in described.wiring.items():
            wiring[self.names.index(source)] = self.names.index(target)
        firsts = [tuple(self.names[i] for i in head[0]) for head in self.heads]
        moves = {(firsts.index(change.slots[0]), a): b for change in described.tables for a, b in change.moves}
        return tuple(wiring), {
            (h, cell): self.images(wiring[h])[self.images(h).index(moves.get((h, cell), cell))]
            for h in range(len(self.heads))
            for cell in self.images(h)
        }

    def whole_label(self, state):
        return None if None in self.label[state] else repr(self.label[state]).replace("True", "1").replace("False", "0")
