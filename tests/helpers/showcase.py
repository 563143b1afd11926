"""Results that strain a page: many concepts, many values, hostile names, and no time."""

from functools import cache

import numpy as np

import fiberscope as fs

SCRIPT = "<script>document.title = 'ran'</script>"
HOSTILE = [SCRIPT, '"><img src=x onerror=alert(1)>', "</style></svg>]]>&amp;\x00\x1b\ud800 $x$"]
LONG_NAMES = [f"a_species_with_a_long_name_{n}_that_differs_in_the_middle_only" for n in range(50)]
FIFTY = np.tile(np.arange(50), 30)[:, None]


def hostile_task():
    concepts = {"tag": HOSTILE, "b": "bool"}
    return fs.Task(concepts, {SCRIPT: "tag if b else 'none'"}, name=" ".join(HOSTILE), heads="factorized")


def birds(concepts=112, classes=40):
    rows = np.random.default_rng(0).integers(2, size=(classes, concepts))
    columns = {f"has_a_rather_long_attribute_name_{n}": rows[:, n] for n in range(concepts)}
    return fs.load({"class": [f"Bird of kind {n}" for n in range(classes)], **columns}, label="class"), rows


def runs(table):
    true = np.tile([[0, 0], [0, 1], [2, 3], [2, 4]], (20, 1))
    return np.array(table)[true], true


def diagnosis_of_birds():
    task, rows = birds()
    true = np.tile(rows, (9, 1))
    return fs.diagnose(task, np.roll(true, 1, axis=1), true)


MAKERS = {
    "xor": lambda: fs.audit("xor"),
    "identifiable": lambda: fs.audit("addition"),
    "undecided": lambda: fs.audit("addition", time_limit=1e-9),
    "named values": lambda: fs.audit("derm7pt"),
    "permuted": lambda: fs.audit("bdd_oia", heads="permuted"),
    "objects": lambda: fs.audit("kand_logic", heads="objects"),
    "112 concepts": lambda: fs.audit(birds()[0], time_limit=3),
    "300 values": lambda: fs.audit(
        fs.Task({"n": "0..299", "b": "bool"}, "n % 7 + b", heads="factorized"), time_limit=3
    ),
    "50 values": lambda: fs.audit(fs.Task({"k": "0..49"}, "k % 25")),
    "50 long names": lambda: fs.audit(fs.Task({"kind": LONG_NAMES}, lambda kind: LONG_NAMES.index(kind) // 2)),
    "50 values diagnosed": lambda: fs.diagnose(fs.Task({"k": "0..49"}, "k % 25"), FIFTY % 25, FIFTY),
    "hostile": lambda: fs.audit(hostile_task()),
    "plan": lambda: fs.plan("sum_parity"),
    "budget": lambda: fs.plan("sum_parity", budget=3),
    "no plan": lambda: fs.plan("xor", "data"),
    "diagnosis": lambda: fs.diagnose("addition_half", *runs([0, 1, 4, 1, 2])),
    "112 diagnosed": diagnosis_of_birds,
    "hostile diagnosis": lambda: fs.diagnose(hostile_task(), [[SCRIPT, 0]] * 30, [[tag, 0] for tag in HOSTILE] * 10),
    "comparison": lambda: fs.compare_runs("addition_half", runs(range(5))[0], runs([0, 1, 3, 2, 3])[0]),
}


@cache
def shown(name):
    return MAKERS[name]()
