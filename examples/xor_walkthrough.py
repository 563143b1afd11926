"""Reasoning shortcuts on the smallest task that has them. docs/guides/audit.md explains each step."""

from itertools import product
from math import factorial, prod

import numpy as np

import fiberscope as fs

BITS = {"x": {"values": "bool", "count": 2}}
STATES = [(0, 0), (0, 1), (1, 0), (1, 1)]


def xor_task(**options):
    return fs.Task(BITS, {"parity": "xor(x)"}, **options)


def survivors(task, heads="joint"):
    return fs.count(task, heads=heads).admissible.value


task = xor_task()

# 1. Fibers, and the group that permutes them.
group = fs.group(task)
fibers = {frozenset(fiber.states) for fiber in group.fibers}
assert fibers == {frozenset({(0, 0), (1, 1)}), frozenset({(0, 1), (1, 0)})}
assert group.order.value == 4 == prod(factorial(len(fiber)) for fiber in fibers)

identity, swap, negate = fs.Map(task), fs.Map(task, "x[0]<->x[1]"), fs.Map(task, "x: 0<->1")
elements = list(group.elements())
assert set(elements) == {identity, swap, negate, swap * negate}
assert all(a * b in elements for a, b in product(elements, repeat=2))
assert all((a * b) * c == a * (b * c) for a, b, c in product(elements, repeat=3))
assert all(a * identity == a == identity * a for a in elements)
assert all(a.inverse() in elements and a * a.inverse() == identity for a in elements)
print(f"1. The group has order {group.order} and is {group.structure}:", [element.name for element in elements])

# 2. Orbits give the number of admissible maps.
orbits = {state: frozenset(element(state) for element in elements) for state in STATES}
assert set(orbits.values()) == fibers
joint_maps = [fs.Map(task, dict(zip(STATES, images, strict=True))) for images in product(STATES, repeat=4)]
admissible = [candidate for candidate in joint_maps if fs.check_map(task, candidate).admissible]
assert prod(map(len, orbits.values())) == 16 == len(admissible) == survivors(task)
shortcuts = [shortcut.map for shortcut in fs.shortcuts(task)]
assert len(shortcuts) == 15
assert set(shortcuts) == set(admissible) - {identity}
print(f"2. {len(admissible)} maps keep every label, so there are {len(shortcuts)} shortcuts.")

# 3. Two linear models that no label metric can tell apart. Concept j is the sign of coordinate j.
states = np.array(STATES * 130)
points = (2 * states - 1) * np.random.default_rng(0).uniform(0.25, 2.0, size=states.shape)
weights = 4 * np.eye(2)
model, exchanged = (1 / (1 + np.exp(-points @ heads)) for heads in (weights, weights[:, ::-1]))
pair = fs.twins(task, model, swap, states)
assert len(points) == 520
assert np.abs(pair.predictions - exchanged).max() < 1e-12  # the twin is the model with its heads exchanged
likelihood = fs.Likelihood(task)
first, second = (np.exp(likelihood.log_distribution(predictions)) for predictions in (model, exchanged))
assert max(np.abs(first - second).max(), pair.largest_difference) < 1e-12
assert abs(pair.model.negative_log_likelihood - pair.twin.negative_log_likelihood) < 1e-12
assert (pair.model.label_accuracy, pair.twin.label_accuracy) == (1.0, 1.0)
assert (pair.model.concept_accuracy, pair.twin.concept_accuracy) == (1.0, 0.5)
assert (pair.model.induced_map, pair.twin.induced_map) == (identity, swap)
print(f"3. Twins:\n{fs.to_text(pair)}")

# 4. The architecture decides which maps exist at all. A constant label admits every one.
no_rule = fs.Task(BITS, "0")
assert (survivors(no_rule), survivors(no_rule, "factorized")) == (256, 16) == (len(joint_maps), 4 * 4)
assert (survivors(task), survivors(task, "factorized")) == (16, 2)
assert [shortcut.map.name for shortcut in fs.shortcuts(task, heads="factorized")] == [negate.name]
print(f"4. Factorized heads leave the identity and: {negate.name}.")

# 5. A concept label helps only if it covers a new state.
one_each = [survivors(xor_task(annotated_rows=STATES[:k])) for k in range(5)]
repeated = [state for state in STATES for _ in range(3)]
three_each = [survivors(xor_task(annotated_rows=repeated[:k])) for k in range(13)]
factorized = [survivors(xor_task(annotated_rows=STATES[:k]), "factorized") for k in range(5)]
assert one_each == [16, 8, 4, 2, 1]
assert three_each[:5] == [16, 8, 8, 8, 4]
assert three_each.index(1) == 10
assert factorized == [2, 1, 1, 1, 1]
print(f"5. Survivors: {one_each} with a new state each time, {three_each} with three labels per state.")

# 6. A second task does it without concept labels.
assert list((group & fs.group(fs.Task(BITS, {"first": "x[0]"}))).elements()) == [identity]
assert fs.count(fs.Task(BITS, {"parity": "xor(x)", "first": "x[0]"})).identifiable is True
print("6. Reporting the first concept too leaves only the identity.")

# 7. On a partial support the admissible maps are not a group.
partial = xor_task(data=[(0, 0), (0, 1)])
into_unseen, among_unseen = fs.Map(partial, "(0, 0)<->(1, 1)"), fs.Map(partial, "(1, 1)<->(1, 0)")
for bijection in (into_unseen, among_unseen):
    assert bijection.kind == "permutation"
    assert fs.check_map(partial, bijection).admissible is True
both = fs.check_map(partial, among_unseen * into_unseen)
assert both.admissible is False
print(f"7. Two admissible bijections compose to one that reads {both.refuted_by.state} as {both.refuted_by.read_as}.")
