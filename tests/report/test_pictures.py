"""A picture never hides a finding."""

import json
import random
from xml.etree.ElementTree import fromstring

import pytest
from helpers.random_tasks import random_task, seeds
from helpers.showcase import LONG_NAMES, shown

import fiberscope as fs
from fiberscope.report.pictures.canvas import LINE, RUST, WIDTH, distinctly_shortened, text_width

SVG = "{http://www.w3.org/2000/svg}"


def texts(plot):
    return [element.text for element in fromstring(plot.svg).iter(f"{SVG}text")]


def confusions_drawn(plot):
    """The boxes in the colour of a confusion, without the one in the legend."""
    boxes = [box for box in fromstring(plot.svg).iter(f"{SVG}rect") if box.get("fill") == RUST]
    return sum((box.get("width"), box.get("height")) != (str(LINE), str(LINE)) for box in boxes)


def wide_task(seed):
    """More values than a picture has rows, with few confused ones that lie far apart, among many harmless concepts."""
    rng = random.Random(seed)
    size = rng.choice([30, 50, 51, 120, 300])
    one, other = rng.randrange(size // 4), rng.randrange(size // 2, size)
    safe = {f"c{n}": f"0..{n + 1}" for n in range(rng.choice([0, 15]))}
    rule = rng.choice([f"k % {size // 2}", f"{one} if k == {other} else k"])
    return {"concepts": {**safe, "k": f"0..{size - 1}"}, "labels": {"y": rule, **{f"y{c}": c for c in safe}}}


@pytest.mark.parametrize("seed", seeds(40))
def test_a_confusion_in_the_json_shows_in_a_picture(seed):
    arguments = random_task(seed) if seed % 4 else {**wide_task(seed), "heads": "factorized"}
    result = fs.audit(fs.Task(**arguments), time_limit=5)
    plots = fs.plots(result, time_limit=1e-9)
    concepts = json.loads(fs.to_json(result))["concepts"].values()
    confused = any(len(value["read_as"]) > 1 for concept in concepts for value in concept["values"])
    assert confused == any(confusions_drawn(plot) for name, plot in plots.items() if name.startswith("confusions"))
    if any(concept["reported_as"] for concept in concepts):
        assert confusions_drawn(plots["places"])


def test_fifty_values_are_all_drawn():
    plot = fs.plots(shown("50 values"))["confusions k"]
    assert confusions_drawn(plot) == 50
    assert fromstring(plot.svg).get("width") == str(WIDTH)


@pytest.mark.parametrize(
    "names",
    [LONG_NAMES, ["x" * 40 + end + "y" * 40 + last for end in "ab" for last in ("1" + "z" * 30, "2" + "z" * 30)]],
)
def test_shortened_names_stay_distinct(names):
    short = distinctly_shortened([*names, names[0]], 130)
    assert len(set(short)) == len(names)
    assert short[0] == short[-1]
    assert max(map(text_width, short)) <= 130


def test_numbers_sort_as_numbers():
    plot = fs.plots(fs.audit(fs.Task({"k": "0..299"}, "k % 25")))["fibers"]
    assert [text for text in texts(plot) if text.startswith("y = ")] == [f"y = {n}" for n in range(12)]


def test_fibers_of_one_state_each_are_not_drawn():
    assert "fibers" not in fs.plots(shown("112 concepts"))


def test_a_plot_without_its_title(tmp_path):
    plot = fs.plots(shown("xor"))["architectures"]
    plot.save(tmp_path / "bare.svg", title=False)
    bare = plot.without_title()
    assert (tmp_path / "bare.svg").read_text("utf-8") == bare.svg
    assert texts(plot) == [plot.title, *texts(bare)]
    assert int(fromstring(plot.svg).get("height")) - int(fromstring(bare.svg).get("height")) == LINE
