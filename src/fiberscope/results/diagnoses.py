"""What `diagnose`, `compare_runs`, `realign`, `uncertainty` and `sweep` return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from fiberscope.results.display import NOT_IN_JSON, Displayed
from fiberscope.results.findings import DeclaredHeads, Example
from fiberscope.results.measures import Intervention, Leakage, OutputMatrix
from fiberscope.results.numbers import Count
from fiberscope.task.maps.map import Map, Shown
from fiberscope.util.errors import Stop

Verdict: TypeAlias = Literal["intended", "shortcut", "not_optimal", "outside_architecture", "undetermined"]
CellStatus: TypeAlias = Literal["settled", "split", "too_few_rows", "no_rows"]
ConceptFinding: TypeAlias = Literal[
    "intended", "relabelled", "other_concept", "constant", "follows_label", "weak", "unknown"
]
Pool: TypeAlias = Literal["all", "seen", "unseen", "rare", "states"]


@dataclass(frozen=True)
class Cell:
    """One entry of a head's table. A head that serves whole arrays goes by their names."""

    concepts: tuple[str, ...]
    values: tuple[Shown, ...]


@dataclass(frozen=True)
class CellEvidence(Cell):
    status: CellStatus
    observed: bool  # training sees it
    votes: int = 0  # one for each row and slot
    read_as: tuple[Shown, ...] | None = None
    agreeing: int = 0
    also_read_as: tuple[Shown, ...] | None = None  # the next most common reading of a split cell


@dataclass(frozen=True)
class Scores:
    """Of one concept or label. `confusion` has a row for each true value; it is None above 256 values."""

    rows: int
    accuracy: float
    macro_f1: float
    collapse: float
    calibration_error: float | None
    values: tuple[Any, ...] | None
    confusion: tuple[tuple[int, ...], ...] | None


@dataclass(frozen=True)
class ConceptScores(Scores):
    """The scores of one concept, and what its output does."""

    weakest_value: Shown  # the one with the lowest F1, which `precision` and `recall` are about
    precision: float | None
    recall: float | None
    finding: ConceptFinding = "unknown"
    follows: str | None = None  # the concept that the output gives in place of its own
    reads: tuple[tuple[Shown, Shown], ...] = ()  # each true value, of `follows` if there is one, with its output
    explained: float | None = None  # the share of rows on which the output does as the finding says
    affected_values: tuple[Shown, ...] = ()  # the true values that are misread, or that have too few rows

    @property
    def is_at_fault(self) -> bool:
        return self.finding not in ("intended", "unknown")


@dataclass(frozen=True)
class MisreadStates:
    """A pool of states, or one state, that is misread beyond noise on concepts that are otherwise read well."""

    pool: Pool
    state: Mapping[str, Shown] | None
    labels: Mapping[str, Any] | None  # of that state
    concepts: tuple[str, ...]  # empty if they vary from row to row
    wrong: int  # for a pool, of the rows that first showed it
    rows: int


@dataclass(frozen=True)
class WrongLabels:
    """The unobserved states to which the map gives a wrong label. A number of None was out of reach."""

    examples: tuple[Example, ...]
    count: int | None
    unknown_states: int | None  # unobserved states with a cell of which the rows say too little


@dataclass(frozen=True, repr=False)
class Diagnosis(Displayed):
    """A score of None needs true concepts, or probabilities."""

    task: str
    heads: DeclaredHeads
    verdict: Verdict
    reason: str
    rows: int
    annotated_rows: int
    noise: float
    label_accuracy: float | None
    concept_accuracy: float | None
    macro_f1: float | None
    collapse: float | None
    calibration_error: float | None
    concepts: Mapping[str, ConceptScores]
    labels: Mapping[str, Scores]
    map: Map | None = None  # on the cells that the verdict rests on
    map_heads: DeclaredHeads | None = None  # of `map` and `cells`: richer than `heads` if those do not fit
    example: Example | None = None
    cells: tuple[CellEvidence, ...] = ()
    cells_left_out: int = 0
    cells_known: int = 0  # of those that training sees, the ones with enough rows
    cells_needed: Count | None = None
    wrong_labels: WrongLabels | None = None
    complete: bool = True  # False if a part was stopped, as `stops` says
    stops: tuple[Stop, ...] = ()
    file: str | None = None  # of the predictions
    label_layer: str = "fixed"
    label_source: Literal["model", "rules"] | None = None  # of the labels that `label_accuracy` is about
    example_row: int | None = None  # of the predictions, counted from 1
    misread_states: tuple[MisreadStates, ...] = ()
    unshown_share: float | None = None  # of the training data, on states that no row has
    leakage: Leakage = field(default_factory=Leakage)
    output_matrix: OutputMatrix | None = None
    interventions: tuple[Intervention, ...] = ()

    def __bool__(self) -> bool:
        raise TypeError("a diagnosis has no truth value: test its `verdict`")

    def __repr__(self) -> str:
        return f"<Diagnosis {self.verdict}{f': {self.map.name}' if self.map and self.map.size else ''}>"


@dataclass(frozen=True)
class RunPair:
    runs: tuple[int, int]  # counted from 1
    label_agreement: float | None  # None with a learned label layer, unless both runs give their own labels
    concept_agreement: float
    disputed_rows: int  # where they agree on the labels and differ on the concepts in a way that noise does not explain


@dataclass(frozen=True)
class RowToAnnotate:
    row: int  # counted from 1
    readings: tuple[Mapping[str, Shown], ...]  # by run


@dataclass(frozen=True, repr=False)
class Comparison(Displayed):
    """`shortcut` says that at least one run has one. Agreement alone leaves the verdict `undetermined`."""

    task: str
    heads: DeclaredHeads
    verdict: Verdict
    reason: str
    rows: int
    label_accuracy: float | None  # the mean over the runs
    concept_accuracy: float | None
    pairs: tuple[RunPair, ...]
    annotate: tuple[RowToAnnotate, ...]
    diagnoses: tuple[Diagnosis, ...]
    complete: bool  # False if time ran out before every pair was compared
    names: tuple[str, ...] = ()  # of the runs: their files, or "run 1" and so on
    stops: tuple[Stop, ...] = ()

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.diagnoses)} runs: {self.verdict}>"


@dataclass(frozen=True)
class Merge:
    """True cells that the model reads as one. No correction can tell them apart."""

    concepts: tuple[str, ...]
    values: tuple[tuple[Shown, ...], ...]
    read_as: tuple[Shown, ...]
    corrected_to: tuple[Shown, ...]  # by a partial correction


@dataclass(frozen=True)
class Gain:
    """A concept's accuracy on the annotated rows, before and after a correction."""

    before: float
    after: float


@dataclass(frozen=True, repr=False)
class RealignmentResult(Displayed):
    task: str
    heads: DeclaredHeads
    annotated_rows: int
    rejected_rows: int  # that disagree with the map, and are taken for noise
    assumes_optimal: bool  # the rules filled in cells, on the premise that the model gets observed labels right
    is_one_map: bool  # False if the rows show that no one map of these heads describes the model
    identified: bool  # on the cells that training sees
    invertible: bool | None  # there; None while open cells could still merge
    map: Map  # on the cells that are not open
    correction: Map | None  # from predicted states back to true ones
    lost: tuple[Merge, ...]
    open_cells: tuple[Cell, ...]  # the first of those that the rows leave open
    complete: bool  # False if time ran out, so that some open cells may in fact be determined
    accuracy_before: float  # of the concepts, on the annotated rows
    accuracy_after: float  # with all corrected that can be
    gains: Mapping[str, Gain]  # of the concepts that this changes
    beyond_repair: tuple[str, ...]  # concepts at fault that no output gives steadily
    stops: tuple[Stop, ...]

    def __repr__(self) -> str:
        return f"<Realignment {self.map.name}{'' if self.identified else ', not identified'}>"


@dataclass(frozen=True)
class StateAmbiguity:
    """How one observed state is read, with every admissible map equally likely."""

    state: Mapping[str, Shown]
    marginals: Mapping[str, tuple[tuple[Shown, float], ...]]  # the values with a probability above 0
    readings: tuple[tuple[tuple[Shown, ...], float], ...] | None  # whole states; None if there are too many
    independent: bool | None  # whether one distribution for each concept can express it
    labels: Mapping[str, Any] = field(default_factory=dict)  # of the state


@dataclass(frozen=True)
class ValueConfidence:
    """Means over the rows with one true value. Entropies are in bits."""

    concept: str
    value: Shown
    rows: int
    overconfident_rows: int
    justified_confidence: float
    confidence: float
    justified_entropy: float
    entropy: float


@dataclass(frozen=True, repr=False)
class Uncertainty(Displayed):
    task: str
    heads: DeclaredHeads
    method: Literal["exact", "sampled", "sampled_unevenly", "out_of_reach"]
    samples: int | None
    states: tuple[StateAmbiguity, ...] = ()
    all_states: bool = False  # `states` has every observed state
    independent: bool | None = None  # on every observed state
    runs: int = 0
    rows: int = 0  # that were compared: annotated, and with an observed state
    overconfident: bool | None = None  # on most rows where some true value is ambiguous
    overconfident_rows: int = 0
    entropy_auroc: float | None = None  # the chance that an ambiguous value has more entropy than a guaranteed one
    values: tuple[ValueConfidence, ...] = ()
    identifiable_on_support: bool | None = None  # if so, no observed state is in doubt
    stops: tuple[Stop, ...] = ()

    def __repr__(self) -> str:
        return (
            f"<Uncertainty of {len(self.states)} states, {self.method}{', overconfident' * bool(self.overconfident)}>"
        )


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    seed: int
    loss: float  # on the training rows, at the end
    training_label_accuracy: float
    converged: bool
    diagnosis: Diagnosis | None  # None if the outputs stopped being numbers
    predictions: Any = field(metadata=NOT_IN_JSON)  # logits on the test rows, as `diagnose` takes them
    model: object = field(default=None, metadata=NOT_IN_JSON)  # with keep_models

    def __repr__(self) -> str:
        return f"<Run {self.seed}{'' if self.converged else ', not converged'}: {self.diagnosis!r}>"


@dataclass(frozen=True, repr=False)
class Sweep(Displayed):
    task: str
    heads: DeclaredHeads
    runs: tuple[Run, ...]
    outcomes: Mapping[str, int]  # the converged runs by verdict, and `not_converged`

    def __repr__(self) -> str:
        return f"<Sweep {', '.join(f'{number} {name}' for name, number in self.outcomes.items() if number)}>"
