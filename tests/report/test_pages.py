"""Pages and plots say what the result says, and no more."""

import pickle
import re
from dataclasses import replace
from html.parser import HTMLParser
from itertools import pairwise
from xml.etree.ElementTree import fromstring

import pytest
from helpers.random_tasks import random_separating_task, random_task, seeds
from helpers.showcase import MAKERS, SCRIPT, runs, shown

import fiberscope as fs
from fiberscope.analysis.background import background_of
from fiberscope.results.numbers import Product

SVG = "{http://www.w3.org/2000/svg}"
CROSS = "\N{MULTIPLICATION SIGN}"


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(fs.to_html(result).encode().decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def texts(plot):
    return [element.text for element in fromstring(plot.svg).iter(f"{SVG}text")]


def signs(plot):
    """What the square of boxes shows, row by row, without the legend."""
    elements = list(fromstring(plot.svg))
    return [
        after.text if after.get("text-anchor") == "middle" and after.get("font-size") else ""
        for box, after in pairwise(elements)
        if box.tag == f"{SVG}rect" and box.get("width") not in ("100%", "16")
    ]


@pytest.mark.parametrize("name", MAKERS)
def test_a_page_stands_alone_and_runs_nothing(name):
    page = Page(shown(name))
    assert not page.tags & {"script", "img", "iframe", "object"}
    assert all(value.startswith("data:") for key, value in page.attributes if key in ("href", "src"))
    assert not [key for key, _ in page.attributes if key.startswith("on") or key == "id"]
    assert str(shown(name)) in page.text
    for plot in fs.plots(shown(name)).values():
        assert fromstring(plot.svg.encode()).tag == f"{SVG}svg"
        assert not re.search(r'"[^"]*\b(nan|inf)\b[^"]*"', plot.svg)


def test_users_text_stays_text():
    assert SCRIPT in Page(shown("hostile")).text
    assert SCRIPT in "".join(fromstring(fs.plots(shown("hostile"))["confusions tag"].svg).itertext())


@pytest.mark.parametrize(
    ("name", "tone"),
    [
        ("identifiable", "pass"),
        ("undecided", "open"),
        ("xor", "fail"),
        ("plan", "plain"),
        ("budget", "fail"),
        ("no plan", "fail"),
        ("diagnosis", "fail"),
    ],
)
def test_the_verdict_and_the_next_step_come_first(name, tone):
    page = Page(shown(name))
    assert [value for key, value in page.attributes if key == "class"][2] == f"box verdict {tone}"
    for text in (page.text, str(shown(name))):
        titles = re.findall("What to do next|What this assumes", text)
        assert titles[:2] == ["What to do next", "What this assumes"]


@pytest.mark.parametrize(
    "result",
    [
        lambda: fs.plan("xor", time_limit=1e-9),
        lambda: fs.plan("xor", budget=9, time_limit=1e-9),
        lambda: fs.diagnose("xor", [[0, 0]], [[0, 0]]),
        lambda: fs.compare_runs("xor", [[0, 0]] * 50, [[0, 0]] * 50),
    ],
)
def test_what_is_undecided_looks_so(result):
    assert ("class", "box verdict open") in Page(result()).attributes


def test_the_heat_map():
    rows = ["=    ", " =   ", "  •xx", " xx• ", "  xx•"]
    plot = fs.plots(fs.audit("addition_half"))["confusions digit[0]"]
    assert signs(plot) == [sign.strip().replace("x", CROSS) for row in rows for sign in row]
    assert set(signs(fs.plots(shown("undecided"))["confusions digit[0]"])) == {"?"}


def test_an_unfinished_search_rules_nothing_out():
    result = fs.audit("addition_half")
    unfinished = {name: replace(finding, complete=False) for name, finding in result.concepts.items()}
    assert signs(fs.plots(replace(result, concepts=unfinished))["confusions digit[0]"])[10:15].count("?") == 2


def test_a_bound_does_not_look_like_a_count():
    bounded = replace(shown("xor"), admissible_on_support=fs.Count(Product.of(6), Product.of(256)))
    plot = fs.plots(bounded, time_limit=5)["architectures"]
    assert "at least 6 readings" in texts(plot)
    assert "stroke-dasharray" in plot.svg
    assert "stroke-dasharray" not in fs.plots(shown("xor"))["architectures"].svg
    assert "undecided" in texts(fs.plots(shown("undecided"))["architectures"])


def test_the_confusion_matrix():
    plot = fs.plots(shown("diagnosis"))["concept digit[1]"]
    filled = {divmod(place, 5): sign for place, sign in enumerate(signs(plot)) if sign}
    assert filled == {(0, 0): "20", (1, 1): "20", (3, 1): "20", (4, 2): "20"}


def test_a_wide_diagnosis_under_a_learned_layer():
    text = " ".join(str(shown("112 diagnosed")).split())
    assert "Its true label is class = Bird of kind" in text
    assert " follows has_a_rather" in text


def test_values_without_evidence_are_not_drawn_as_correct():
    predicted, true = runs([0, 1, 4, 1, 2])
    assert "stroke-dasharray" in fs.plots(shown("diagnosis"))["map"].svg
    kept = true[:, 0] == 2
    assert "stroke-dasharray" not in fs.plots(fs.diagnose("addition_half", predicted[kept], true[kept]))["map"].svg


@pytest.mark.parametrize("seed", seeds(60))
def test_the_counts_along_a_plan_are_those_of_the_annotated_task(seed):
    task = fs.Task(**(random_task if seed % 3 else random_separating_task)(seed))
    assert Page(fs.audit(task)).tags >= {"svg", "h1"}
    plan = fs.plan(task, "labels")
    counts = background_of(plan, 60).counts_by_annotations
    assert bool(counts) == bool(plan.actions)
    if counts:
        steps = fs.plan(task, order=[list(action.state.values()) for action in plan.actions]).steps
        expected = [plan.before, *(step.remaining for step in steps)]
        assert counts == {done: expected[done] for done in counts}
        assert len(counts) == min(len(expected), 17)


def test_fibers_mark_what_is_observed():
    found = background_of(fs.audit("addition_half"), 60)
    assert [fiber.size for fiber in found.fibers] == [1, 2, 3, 4, 5, 4, 3, 2, 1]
    assert (len(found.unobserved), (2, 3) in found.unobserved, (1, 4) in found.unobserved) == (18, False, True)


def test_pictures_without_time_or_without_the_task():
    assert "out of reach" in fs.to_html(fs.audit("kand_logic"), time_limit=1e-9)
    result = fs.audit(fs.Task({"a": bool, "b": bool}, lambda a, b: a ^ b))
    assert fs.plots(result).keys() - fs.plots(pickle.loads(pickle.dumps(result))).keys() == {"fibers", "ambiguity"}


@pytest.mark.parametrize(
    "result",
    [
        lambda: fs.count("xor"),
        lambda: fs.audit("xor"),
        lambda: fs.plan("xor"),
        lambda: fs.group("xor"),
        lambda: fs.list_shortcuts("xor"),
        lambda: fs.check_map("xor", "x: 0<->1"),
        lambda: fs.uncertainty("xor"),
        lambda: fs.realign("addition_half", *runs([0, 1, 4, 1, 2])),
    ],
)
def test_results_print_and_show_in_a_notebook(result):
    result = result()
    assert str(result) == fs.to_text(result) != repr(result)
    assert result._repr_html_().startswith('<div class="fiberscope')
    assert result._repr_html_() in fs.to_html(result)


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<svg"), ("pdf", b"%PDF"), ("PNG", b"\x89PNG")])
def test_a_plot_is_saved(suffix, start, tmp_path):
    plot, path = fs.plots(shown("hostile"))["confusions tag"], tmp_path / f"plot.{suffix}"
    plot.save(path)
    assert path.read_bytes().startswith(start)
    with pytest.raises(fs.TaskError, match="exists"):
        plot.save(path)


def test_bad_requests(tmp_path):
    with pytest.raises(fs.TaskError, match=r"must end in \.svg"):
        fs.plots(shown("xor"))["fibers"].save(tmp_path / "plot.jpg")
    with pytest.raises(fs.TaskError, match="expected a result"):
        fs.to_html("xor")
