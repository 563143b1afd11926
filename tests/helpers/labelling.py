"""What the tests of the readers share."""

import itertools

import fiberscope


def labels_of(task):
    """Each state, as a tuple of values, with its label; with a tuple of labels if there are several."""
    found = {}
    for state in itertools.product(*map(range, task.concepts.sizes)):
        labels = tuple(label.on(state) for label in task.labels)
        found[task.concepts.values_of(state)] = labels[0] if len(labels) == 1 else labels
    return found


def check_labels(task, rule, folder):
    """The task has this rule, and so has the task file that it is saved as."""
    fiberscope.save(task, folder / "saved.toml", overwrite=True)
    saved = fiberscope.load(folder / "saved.toml")
    found = labels_of(task)
    assert found == labels_of(saved) == {state: rule(*state) for state in found}
    assert saved.architecture == task.architecture
