"""Checks of counts and audits against the definition."""

from importlib.util import find_spec

import pytest

import fiberscope
from fiberscope.engines.per_head.counting.methods import attempts
from fiberscope.engines.per_head.engine import TableEngine
from fiberscope.task.support import observe
from fiberscope.util.errors import OutOfReach
from fiberscope.util.turns import Entrant, race
from helpers.definition import Definition

needs_counter = pytest.mark.skipif(find_spec("pyganak") is None, reason="pyganak has no wheel for this platform")


def check_shortcut(definition, shortcut):
    wiring, table = definition.tables_of(shortcut.map)
    read = {state: definition.read(state, wiring, table) for state in definition.states}
    assert all(definition.accepts(state, read[state]) for state in definition.support)
    assert definition.keeps_apart({state: read[state] for state in definition.support})
    assert shortcut.map.wiring or any(table[cell] != cell[1] for cell in definition.touched())
    if shortcut.example:
        state = tuple(shortcut.example.state.values())
        assert state in definition.support
        assert state != read[state] == tuple(shortcut.example.read_as.values())
    else:
        assert all(read[state] == state for state in definition.support)
    if definition.learned:
        assert shortcut.keeps_every_label is shortcut.wrong_label is None
        return
    wrong = [state for state in definition.labelled if not definition.keeps_label(state, read[state])]
    assert shortcut.keeps_every_label == (not wrong)
    assert tuple(shortcut.wrong_label.state.values()) in wrong if wrong else shortcut.wrong_label is None


def check_audit(arguments, semantic=True):
    definition = Definition(**arguments)
    count, readings, places = definition.solve()
    result = fiberscope.audit(fiberscope.Task(**arguments))
    assert result.admissible_on_support.value == count, arguments
    assert result.admissible.value == count * definition.free_factor(), arguments
    assert result.identifiable_on_support is (count == 1)
    assert result.identifiable is (count * definition.free_factor() == 1)
    assert bool(result.shortcuts) == (count > 1)
    for shortcut in result.shortcuts:
        check_shortcut(definition, shortcut)
    for i, finding in enumerate(result.concepts.values()):
        assert {(i, definition.names.index(name)) for name in finding.reported_as} == {p for p in places if p[0] == i}
        for value in finding.values:
            expected = {reading for concept, true, reading in readings if (concept, true) == (i, value.value)}
            assert set(value.read_as) == expected or (not finding.complete and set(value.read_as) < expected), arguments
            if finding.complete:
                ambiguous = len(expected) > 1 or finding.reported_as
                assert value.status == ("unobserved" if not expected else "confusable" if ambiguous else "guaranteed")
        label = definition.label
        used = any(label[g] != label[(*g[:i], other, *g[i + 1 :])] for g in label for other in definition.domains[i])
        assert finding.unused != used or (
            not finding.unused and (not semantic or len(definition.labelled) < len(label))
        )
        assert finding.complete or not semantic
    assert fiberscope.to_text(result)
    assert fiberscope.to_json(result)


def count_with(method, arguments):
    task = fiberscope.Task(**arguments)
    attempt = attempts(TableEngine(task, observe(task))).get(method)
    bounds = []
    try:
        count = race([Entrant(attempt)], bounds.append) if attempt else None
    except OutOfReach:
        return None
    assert count is None or bounds[0] <= count
    return count
