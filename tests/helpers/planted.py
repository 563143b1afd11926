"""Models with a known map, by brute force. Shares no code with the package."""

import itertools
import random

NOISES = ["any value", "next value", "any state"]


def random_tables(definition, rng, admissible):
    """What each observed state is read as, under tables that are admissible or are not; None if there are none."""
    support = definition.support
    if admissible and definition.is_joint() and not definition.separates:
        return {g: rng.choice([s for s in definition.states if definition.accepts(g, s)]) for g in support}
    if admissible:
        wiring, table = rng.choice(list(itertools.islice(definition.maps(), 500)))
        return {g: definition.read(g, wiring, table) for g in support}
    for _ in range(20):
        wiring, cells = rng.choice(definition.wirings()), definition.touched()
        changed = rng.sample(cells, rng.choice([1, len(cells)]))
        table = {(h, v): definition.images(wiring[h])[definition.images(h).index(v)] for h, v in cells}
        table |= {cell: rng.choice(definition.images(wiring[cell[0]])) for cell in changed}
        read = {g: definition.read(g, wiring, table) for g in support}
        if not is_admissible(definition, read):
            return read
    return None


def random_state_map(definition, rng):
    """Moves one observed state, or all, within what its labels allow."""
    read = {g: g for g in definition.support}
    for g in rng.sample(definition.support, rng.choice([1, len(read)])):
        read[g] = rng.choice([s for s in definition.states if definition.accepts(g, s)])
    return read


def is_admissible(definition, read):
    return all(definition.accepts(*pair) for pair in read.items()) and definition.keeps_apart(read)


def is_expressible(definition, read):
    def fits(wiring):
        entries = {
            (h, tuple(g[i] for i in slot), tuple(image[i] for i in target))
            for g, image in read.items()
            for h, head in enumerate(definition.heads)
            for slot, target in zip(head, definition.heads[wiring[h]], strict=True)
        }
        return len(entries) == len({entry[:2] for entry in entries})

    return any(map(fits, definition.wirings()))


def verdict_of(definition, read):
    if not is_admissible(definition, read):
        return "not_optimal"
    if not is_expressible(definition, read):
        return "outside_architecture"
    return "intended" if all(g == image for g, image in read.items()) else "shortcut"


def plant(definition, seed):
    rng = random.Random(seed)
    kind = rng.choice(["identity", "admissible", "admissible", "inadmissible", "by state"])
    read = random_state_map(definition, rng) if kind == "by state" else None
    read = random_tables(definition, rng, kind == "admissible") if "admissible" in kind else read
    return read or {g: g for g in definition.support}


def predictions(definition, read, rows_per_state, rate, seed):
    """True and predicted rows, with one of the kinds of noise."""
    rng = random.Random(seed)
    noise, true = rng.choice(NOISES), list(read) * rows_per_state

    def wrong(value, domain):
        step = 1 if noise == "next value" else rng.randint(1, max(1, len(domain) - 1))
        return domain[(domain.index(value) + step) % len(domain)]

    def noisy(state):
        if noise == "any state":
            return rng.choice(definition.states) if rng.random() < rate else state
        return tuple(wrong(v, d) if rng.random() < rate else v for v, d in zip(state, definition.domains, strict=True))

    return true, [noisy(read[g]) for g in true]
