"""A saved task reads back as the same task."""

import pytest
from helpers.random_tasks import random_task, seeds

import fiberscope
from fiberscope.task.support import observe


def essence(task):
    support = observe(task)
    pins = {(entry.state, entry.concepts) for entry in support.annotations}
    model = task.architecture, task.one_to_one, task.supervised_concepts
    return task.concepts, task.label_parts, support.condition, set(map(tuple, support.rows.tolist())), pins, model


@pytest.mark.parametrize("seed", seeds(60))
def test_random_tasks(seed, tmp_path):
    task = fiberscope.Task(**random_task(seed), one_to_one=seed % 5 == 0)
    fiberscope.save(task, tmp_path / "task.toml")
    assert essence(fiberscope.load(tmp_path / "task.toml")) == essence(task)


@pytest.mark.parametrize("name", fiberscope.tasks())
def test_built_in_tasks(name, tmp_path):
    task = fiberscope.load(name)
    fiberscope.save(task, tmp_path / "task.toml")
    assert fiberscope.load(tmp_path / "task.toml").label_parts == task.label_parts


def test_awkward_text_and_a_data_file_elsewhere(tmp_path, write):
    values = ['say "hi"', "back\\slash", "é\x7f\n", 0.5]
    data = write("rows.csv", "a,b\n0.5,1\n")
    task = fiberscope.Task({"a": values, "b": bool}, {"my label": "b"}, data=data, extra_rows=[[values[0], 0]])
    (tmp_path / "out").mkdir()
    fiberscope.save(task, tmp_path / "out" / "task.toml")
    assert essence(fiberscope.load(tmp_path / "out" / "task.toml")) == essence(task)


def test_a_file_is_overwritten_only_on_request(tmp_path, write):
    path, task = write("task.toml", "mine"), fiberscope.load("xor")
    with pytest.raises(fiberscope.TaskError, match="exists"):
        fiberscope.save(task, path)
    assert (tmp_path / "task.toml").read_text() == "mine"
    fiberscope.save(task, path, overwrite=True)
    assert [file.name for file in tmp_path.iterdir()] == ["task.toml"]
    assert fiberscope.load(path).name == task.name
