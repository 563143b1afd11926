"""The report of `twins`."""

from fiberscope.report.outline import Headline, Outline, Table
from fiberscope.results.symmetries import Twins


def twins_outline(result: Twins) -> Outline:
    model, twin = result.model, result.twin
    table = Table(
        [
            ("", "model", "twin"),
            ("label accuracy", model.label_accuracy, twin.label_accuracy),
            ("loss on the labels, nats", model.negative_log_likelihood, twin.negative_log_likelihood),
            ("concept accuracy", model.concept_accuracy, twin.concept_accuracy),
        ]
    )
    text = f"TWINS: the probability of any label differs by at most {result.largest_difference:.1e} between the two."
    return Outline(
        kind="Twins",
        title="",
        verdict=Headline(text, "plain", [table]),
        example=[f"The model's reading: {model.induced_map.name}.", f"The twin's reading: {twin.induced_map.name}."],
        next_step=["Judge the concepts on annotated rows: no score on the labels can tell these two apart."],
    )
