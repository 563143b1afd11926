"""No caller asks which engine it has, and an engine with only the four abstract methods serves every verb."""

import ast
import logging
from pathlib import Path

import pytest
from helpers.definition import Definition

import fiberscope
from fiberscope.cli.main import main
from fiberscope.engines import analysis, choice
from fiberscope.engines.engine import Engine
from fiberscope.engines.per_head.engine import TableEngine
from fiberscope.task.support import observe

ROOT = Path(fiberscope.__file__).parent


def syntax_trees(inside):
    paths = (path for path in ROOT.rglob("*.py") if ("engines" in path.relative_to(ROOT).parts) == inside)
    return {path.relative_to(ROOT).as_posix(): ast.parse(path.read_text("utf-8")) for path in paths}


def test_nobody_outside_names_an_engine():
    classes = [node for tree in syntax_trees(True).values() for node in ast.walk(tree) if type(node) is ast.ClassDef]
    engines = {"Engine"}
    for _ in classes:
        engines |= {node.name for node in classes if engines.intersection(map(ast.unparse, node.bases))}
    assert {"TableEngine", "JointEngine", "NearJointEngine"} < engines
    named = {
        (file, name)
        for file, tree in syntax_trees(False).items()
        for node in ast.walk(tree)
        if (name := getattr(node, "name", None) or getattr(node, "attr", None)) in engines - {"Engine"}
    }
    assert not named


class Minimal(Engine):
    def __init__(self, task, support):
        super().__init__(task, support)
        self._inner = TableEngine(task, support)

    def shortcuts(self):
        return self._inner.shortcuts()

    def count(self):
        self._inner.count()
        self.narrow(self._inner.on_support)

    def free_cells(self):
        return self._inner.free_cells()

    def find_confusions(self):
        self._inner.find_confusions()
        self.confusions = self._inner.confusions


def test_four_methods_are_enough(monkeypatch):
    task = fiberscope.load("addition_half")
    cost = fiberscope.plan(task).cost
    monkeypatch.setattr(choice, "_exact_engine", Minimal)
    assert fiberscope.audit(task).admissible.value == 3
    assert fiberscope.plan(task).cost == cost
    listed = fiberscope.list_shortcuts(task)
    assert (listed.shortcuts, listed.stop.cause) == ((), "method")
    assert "time limit" not in fiberscope.to_text(listed)


def test_a_count_that_is_too_large_does_not_blame_the_time_limit(monkeypatch):
    monkeypatch.setattr("fiberscope.engines.per_head.search.problem._MOST_CHOICES", 1)
    task = fiberscope.Task(
        {"x": {"values": "0..1", "count": 2}}, "x[0] and x[1]", data=[[0, 1], [1, 1]], heads="factorized"
    )
    found = analysis.Analysis(task)
    found.decide()
    found.count()
    assert found.on_support.is_one is None
    assert found.stop.cause == "size"
    assert "possible images" in found.stop.reason


def test_the_log_names_the_method_that_won(caplog, capsys):
    with caplog.at_level(logging.INFO, "fiberscope"):
        fiberscope.count("addition_half")
    assert "the count is exact, by orbits" in caplog.text
    assert main(["count", "addition_half", "--verbose"]) == 0
    assert "orbits: won" in capsys.readouterr().err
    assert main(["count", "addition_half"]) == 0
    assert not capsys.readouterr().err


def test_a_lack_of_memory_is_no_internal_error(monkeypatch, capsys):
    def fail(*_, **__):
        raise MemoryError

    monkeypatch.setattr(TableEngine, "count", fail)
    assert main(["count", "addition_half"]) == 0
    assert "the memory ran out" in " ".join(capsys.readouterr().out.split())
    monkeypatch.setattr(fiberscope, "count", fail)
    assert main(["count", "addition_half"]) == 71
    assert "out of memory" in capsys.readouterr().err


@pytest.mark.parametrize("annotated", [[], [[0, 0]]])
def test_ambiguity_where_states_compete_for_images(annotated, monkeypatch):
    """Three states of four are observed. One that is held leaves the others three images."""
    monkeypatch.setattr("fiberscope.engines.joint.separated._MOST_SEARCHED_STATES", 0)
    rows = [[0, 0], [0, 1], [1, 1]]
    arguments = {"concepts": {"a": [0, 1], "b": [0, 1]}, "labels": {"y": "a + b"}, "data": rows}
    arguments |= {"label_layer": "learned", "annotated_rows": annotated}
    assert Definition(**arguments).solve()[0] == (6 if annotated else 24)
    task = fiberscope.Task(**arguments)
    engine = choice.engine_for(task, support := observe(task))
    ambiguity = engine.ambiguity(seed=0)
    table, which = next(ambiguity.marginals(support.rows))
    assert ambiguity.method == ("sampled" if annotated else "exact")
    assert table[which, 1] == pytest.approx([0, 2 / 3, 2 / 3] if annotated else [0.5] * 3, abs=0.04)
    assert len(ambiguity.whole(support.rows[1]).readings) == (3 if annotated else 4)
