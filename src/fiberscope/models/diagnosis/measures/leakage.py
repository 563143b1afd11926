"""What each output tells about the label and about the other concepts, beyond what its own true concept tells.

The score for the label is the concepts-task leakage of Parisini et al. (arXiv 2504.14094): the excess of mutual
information, as a share of the label's entropy. Scores are put into bins, and the bias that few rows give to mutual
information is measured and taken off, by shuffling each output among the rows that have the same true value.
"""

from collections.abc import Iterator
from statistics import fmean

import numpy as np

from fiberscope.models.diagnosis.chance import RISK, chi_square_tail, is_unlikely
from fiberscope.models.diagnosis.columns import CrossTables
from fiberscope.models.diagnosis.reading.outputs import Outputs
from fiberscope.results.measures import ConceptLeak, Leakage, OutputMatrix
from fiberscope.task.concepts import BLANK, Concepts
from fiberscope.util.arrays import Array, renumber
from fiberscope.util.clock import check_time

MOST_ROWS = 10_000
LEAST_LEAK = 0.01  # with enough rows any excess is significant, and less than this share is of no consequence

_BINS = 4  # for each predicted value
_SHUFFLES = 3
_BIAS_MARGIN = 1.25  # so few shuffles may underrate the bias
_MOST_SCORED_VALUES = 100  # with more, 10,000 rows say nothing
_MOST_MATRIX_VALUES = 1024
_MOST_VALUES = 32  # of a concept whose outputs are compared with other concepts
_MOST_CONCEPTS = 500  # for the measures that take every pair
_MOST_SCORE_COLUMNS = 12  # of one concept; with more values, only the confidence in the likeliest is looked at
_MOST_PAIRS = 100


def sampled_rows(rows: Array) -> Array:
    if len(rows) > MOST_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False))
    return rows


def _scored_members(outputs: Outputs) -> list[int]:
    return [member for member in outputs.concepts.predicted if outputs.confusions[member].any()]


def output_matrix(concepts: Concepts, outputs: Outputs) -> OutputMatrix | None:
    """How much of each concept's entropy the predicted value of each output accounts for."""
    rows, members = sampled_rows(outputs.annotated_rows), _scored_members(outputs)
    if not 1 < len(members) <= _MOST_CONCEPTS or max(concepts.sizes) > _MOST_MATRIX_VALUES:
        return None
    (true, predicted), sizes = outputs.real, outputs.real_sizes
    targets = CrossTables([true[:, member][rows] for member in members], [sizes[member] for member in members])
    shares = []
    for member in members:
        check_time()
        table = targets.against(predicted[:, member][rows], sizes[member])
        shares.append(_share(_information(targets, table), _entropy(targets, table)).round(3))
    return OutputMatrix(
        tuple(concepts.names[member] for member in members), tuple(map(tuple, np.array(shares).tolist()))
    )


def leakage(concepts: Concepts, outputs: Outputs, kinds: Array) -> Leakage:
    """`kinds` numbers the label of each row."""
    rows = sampled_rows(outputs.annotated_rows[kinds[outputs.annotated_rows] != BLANK])
    rows = rows[np.bincount(kinds[rows])[kinds[rows]] > 1]  # a label with one row fits any score
    if outputs.scores is None or not len(rows):
        return Leakage()
    labels, kind_of_row = renumber(kinds[rows], int(kinds.max()) + 1)
    members = _scored_members(outputs)
    others = [member for member in members if concepts.sizes[member] <= _MOST_VALUES and len(members) <= _MOST_CONCEPTS]
    columns = [kind_of_row, *(outputs.real[0][:, other][rows] for other in others)]
    targets = CrossTables(columns, [len(labels), *(concepts.sizes[other] for other in others)])
    tests = sum(min(size, _MOST_SCORE_COLUMNS) for size in concepts.sizes)
    by_concept, leaking, pairs, between = {}, [], [], []
    for concept in members:
        name, true = concepts.names[concept], outputs.real[0][:, concept][rows]
        if true.max() == BLANK or concepts.sizes[concept] > _MOST_SCORED_VALUES:
            continue
        views = [_excess(targets, true, codes) for codes in _binned(outputs.scores.log_marginal(concept, rows))]
        excess, log_chance = (np.array(own) for own in zip(*views, strict=True))
        is_real = excess >= LEAST_LEAK
        by_concept[name] = float(excess[:, 0].max())
        if (is_real[:, 0] & is_unlikely(log_chance[:, 0], tests, RISK)).any():
            leaking.append(name)
        is_pair = np.asarray((is_real & is_unlikely(log_chance, tests * len(concepts), RISK)).any(axis=0))
        for place, other in enumerate(others, 1):
            if other != concept:
                between.append(float(excess[:, place].max()))
                if is_pair[place]:
                    pairs.append(ConceptLeak(name, concepts.names[other], between[-1]))
    if not by_concept:
        return Leakage()
    return Leakage(
        found=bool(leaking),
        label=fmean(by_concept.values()),
        by_concept=by_concept,
        leaking=tuple(sorted(leaking, key=by_concept.__getitem__, reverse=True)),
        between_concepts=fmean(between) if between else None,
        pairs=tuple(sorted(pairs, key=lambda pair: -pair.share)[:_MOST_PAIRS]),
        rows=len(rows),
    )


def _binned(logs: Array) -> Iterator[Array]:
    """Views of an output as a code for each row: its likeliest value, and the quartile of one score given that."""
    likeliest, size = logs.argmax(axis=1), logs.shape[1]
    scores = logs.T
    if size == 2:  # the smaller probability, since the larger one rounds to 1
        scores = np.minimum(*scores)[None]
    elif not 2 < size <= _MOST_SCORE_COLUMNS:
        others = np.where(np.arange(size) == likeliest[:, None], -np.inf, logs)
        scores = np.logaddexp.reduce(others, axis=1)[None]
    starts, counts = np.searchsorted(np.sort(likeliest), likeliest), np.bincount(likeliest)[likeliest]
    for score in scores:
        keys = 2 * likeliest + 1 / (1 - score.astype(float))  # the scores in their order, between 0 and 1
        rank = np.searchsorted(np.sort(keys), keys) - starts  # equal scores share a rank, and so a bin
        yield likeliest * _BINS + rank * _BINS // counts


def _excess(targets: CrossTables, true: Array, codes: Array) -> tuple[Array, Array]:
    """For each target: the excess as a share of its entropy, and the log chance of so much by accident."""
    check_time()
    known = np.flatnonzero(true != BLANK)
    pairs, pair_of_known = renumber(
        true[known].astype(np.intp) * (codes.max() + 1) + codes[known], (int(true.max()) + 1) * (int(codes.max()) + 1)
    )
    to_true, to_code = (_one_hot(side) for side in np.divmod(pairs, codes.max() + 1))
    by_value, random = np.argsort(true[known], kind="stable"), np.random.default_rng(0)
    pair_of_row, tables = np.full(len(true), BLANK, dtype=np.int32), []
    pair_of_row[known] = pair_of_known
    for _ in range(1 + _SHUFFLES):
        tables.append(targets.against(pair_of_row, len(pairs)).astype(float))
        order = random.permutation(len(known))
        pair_of_row[known[by_value]] = pair_of_known[order[np.argsort(true[known][order], kind="stable")]]
    of_true = tables[0] @ to_true
    # What the codes would tell, given endless rows, if they depended on the true value alone.
    channel = to_true.T @ (np.bincount(pair_of_known)[:, None] * to_code)
    honest = _information(targets, of_true @ (channel / channel.sum(axis=1, keepdims=True)))
    observed, *shuffled = (_information(targets, table @ to_code) for table in tables)
    baseline = _information(targets, of_true)
    excess = observed - np.mean(shuffled, axis=0) + honest - baseline
    # Twice the information given the true value is a likelihood ratio, which is chi-square if the codes add nothing.
    ratio, *by_chance = (2 * (_information(targets, table) - baseline) for table in tables)
    log_chance = chi_square_tail(ratio, _BIAS_MARGIN * np.mean(by_chance, axis=0) + len(pairs))
    return _share(excess, _entropy(targets, of_true)), log_chance


def _one_hot(codes: Array) -> Array:
    return np.asarray(codes[:, None] == np.unique(codes), dtype=float)


def _information(targets: CrossTables, table: Array) -> Array:
    """For each target of a stacked table, the mutual information times the rows."""
    of_columns = _weighted_logs(targets.sums(table)).sum(axis=1)
    return np.asarray(_entropy(targets, table) + targets.sums(_weighted_logs(table).sum(axis=1)) - of_columns)


def _entropy(targets: CrossTables, table: Array) -> Array:
    """Of each target, times the rows."""
    by_value = table.sum(axis=1)
    return np.asarray(_weighted_logs(targets.sums(by_value)) - targets.sums(_weighted_logs(by_value)))


def _weighted_logs(counts: Array) -> Array:
    return np.asarray(counts * np.log(np.where(counts > 0, counts, 1)))


def _share(information: Array, entropy: Array) -> Array:
    varies = entropy > 1e-6
    return np.asarray(np.where(varies, information / np.where(varies, entropy, 1), 0).clip(0, 1))
