"""How far to trust each reference.

Its recall and its precision are measured against the consensus of the others, the labels among them. Its weight is
their product: recall is its accuracy on what the others see, and precision is the penalty for over-prediction. The
first round knows the labels alone, so two bad references that agree cannot lift each other.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment, minimize
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from lederr.fixes.apply import apply_findings
from lederr.references.settings import VotingSettings
from lederr.references.voting.ballots import (
    SAME_OBJECT,
    Line,
    Voter,
    joint,
    log_odds,
    log_sides,
    object_claims,
    pixel_votes,
    silence,
)
from lederr.structures import VOID, Dataset, Finding, ImageInfo, Layer, Predictions, Region, Task
from lederr.structures.boxes import Floats, box_array
from lederr.structures.content import InOrder, layer_hash
from lederr.structures.masks import crop_of
from lederr.structures.overlap import box_pairs
from lederr.support.errors import InputError
from lederr.support.seeds import generator

SettledFindings = Mapping[
    int, Sequence[tuple[Finding, bool]]
]  # an entry's index -> findings, and whether each is an error

_ROUNDS = 3
_GROUPS_AT_ONCE = 1000
_PIXELS_A_CLASS = 20  # in each image, so that a pole counts as much as the sky


@dataclass(frozen=True)
class _Case:
    image: ImageInfo
    labels: Layer
    layers: list[Layer | None]
    verdicts: Sequence[tuple[Finding, bool]]

    def corrected(self) -> Layer:
        errors = [finding for finding, is_error in self.verdicts if is_error]
        return apply_findings(self.labels, errors, self.image.shape) if errors else self.labels


def weigh(
    dataset: Dataset,
    panel: Sequence[Predictions],
    verdicts: SettledFindings,
    settings: VotingSettings,
    order: Sequence[int],
    seed: int,
) -> list[Voter]:
    """The voters, whose weights sum to 1. The first entries in `order` are the sample."""
    voters = [Voter(predictions.covered) for predictions in panel]
    semantic = dataset.task is Task.SEMANTIC
    count = max(settings.images // 10, 1) if semantic else settings.images
    seen = ([index for index in order if predictions.layers[index] is not None] for predictions in panel)
    chosen = {index for indices in seen for index in indices[:count]}
    # Calibration decides the fused boxes, and so the findings' keys: it must not depend on verdicts.
    if not semantic:
        cases = list(_cases(dataset, panel, filter(chosen.__contains__, order), {}))
        voters = [_calibrated(voter, index, cases) for index, voter in enumerate(voters)]
    chosen |= set(verdicts)
    tables = [
        _pixel_rows(case, voters, dataset.classes.names, seed) if semantic else _object_rows(case, voters)
        for case in _cases(dataset, panel, filter(chosen.__contains__, order), verdicts)
    ]
    table = np.concatenate([np.zeros((0, len(voters) + 2)), *tables])
    recall, precision = _agreement(table[:, :-2], table[:, -2], table[:, -1] > 0, settings.verdict_weight)
    merit = recall * precision + 1e-9
    rows = zip(voters, (merit / merit.sum()).tolist(), recall.tolist(), precision.tolist(), strict=True)
    return [replace(voter, weight=weight, recall=seen, precision=right) for voter, weight, seen, right in rows]


def _agreement(
    votes: Floats, labelled: Floats, settled: NDArray[np.bool_], verdict_weight: float
) -> tuple[Floats, Floats]:
    """(V,) recall and precision from (N, V) votes on N claims, and (N,) what the labels say of each."""
    ballots = np.column_stack([votes, labelled])
    counts = np.where(settled, verdict_weight, 1.0)
    voters = votes.shape[1]
    recall, precision = np.zeros(voters), np.zeros(voters)
    for _ in range(_ROUNDS):
        weights = np.append(recall * precision, 1.0)
        for voter in range(voters):
            asked = ~np.isnan(votes[:, voter])
            others = np.where(np.arange(voters + 1) == voter, 0, weights)
            consensus = np.where(settled, labelled, joint(ballots, others))[asked]
            said, count = votes[asked, voter], counts[asked]
            agreed = (count * said * consensus).sum()
            recall[voter] = agreed / max((count * consensus).sum(), 1e-9)
            precision[voter] = agreed / max((count * said).sum(), 1e-9)
    return recall, precision


def _cases(
    dataset: Dataset, panel: Sequence[Predictions], chosen: Iterable[int], verdicts: SettledFindings
) -> Iterator[_Case]:
    for index in chosen:
        entry, stored = dataset.entries[index], [predictions.layers[index] for predictions in panel]
        try:
            labels, layers = (
                InOrder(entry.labels, dataset.classes.names).load(),
                [layer.load() if layer else None for layer in stored],
            )
        except InputError:
            continue  # the audit reports it
        yield _Case(entry.image, labels, layers, verdicts.get(index, ()))


def _pairs(claims: Sequence[Region], labels: Sequence[Region], strength: Floats) -> dict[int, int]:
    """Claim -> label of its class, one to one. A label goes to its strongest claim."""
    fitting = box_pairs(box_array(claims), box_array(labels)).at_least(SAME_OBJECT).of_one_class(claims, labels)
    # The solver takes a dense matrix, so it gets a limited number of the groups that compete for the same labels.
    count = len(claims) + len(labels)
    blocks = np.zeros(count, int)
    if count > _GROUPS_AT_ONCE:
        links = coo_array((fitting.iou, (fitting.rows, len(claims) + fitting.columns)), shape=(count, count))
        blocks = connected_components(links, directed=False)[1] // _GROUPS_AT_ONCE
    pairs: dict[int, int] = {}
    for block in np.unique(blocks[fitting.rows]):
        rows, columns = (np.flatnonzero(side == block) for side in np.split(blocks, [len(claims)]))
        own, gains = fitting.where(blocks[fitting.rows] == block), np.zeros((len(rows), len(columns)))
        gains[rows.searchsorted(own.rows), columns.searchsorted(own.columns)] = 1 + strength[own.rows]
        chosen = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
        pairs |= {int(rows[row]): int(columns[column]) for row, column in chosen if gains[row, column]}
    return pairs


def _calibrated(voter: Voter, index: int, cases: Sequence[_Case]) -> Voter:
    """Learn from the labels how often it is right at each score, and how often it sees an object of each size."""
    scores: list[float] = []
    right: list[bool] = []
    objects: list[Region] = []
    seen: list[bool] = []
    for case in cases:
        if (layer := case.layers[index]) is not None:
            labels = [label for label in case.labels.regions if not label.crowd and label.category in voter.covered]
            own = [region.score for region in layer.regions]
            pairs = _pairs(layer.regions, labels, np.array(own))
            scores += own
            right += [row in pairs for row in range(len(own))]
            objects += labels
            seen += np.isin(np.arange(len(labels)), list(pairs.values())).tolist()
    calibration = _logistic(log_odds(np.array(scores)), right, voter.calibration, least_slope=0.05)
    return replace(voter, calibration=calibration, sight=_logistic(log_sides(box_array(objects)), seen, voter.sight))


def _logistic(values: Floats, outcomes: Sequence[bool], prior: Line, least_slope: float | None = None) -> Line:
    """Logistic regression on one value, which stays near `prior` where there are few."""
    happened = np.array(outcomes, float)

    def loss(line: Floats) -> tuple[float, Floats]:
        logits, change = np.polyval(line, values), line - prior
        error = expit(logits) - happened
        value = (np.logaddexp(0, logits) - happened * logits).sum() + change @ change / 4
        return value, np.array([error @ values, error.sum()]) + change / 2

    slope, offset = minimize(loss, prior, jac=True, bounds=[(least_slope, None), (None, None)]).x.round(4).tolist()
    return slope, offset


def _object_rows(case: _Case, voters: Sequence[Voter]) -> Floats:
    """(N, V + 2) for each claim: the votes, whether it is labelled, and whether a verdict settled it."""
    labels = [label for label in case.corrected().regions if not label.crowd]
    claims = object_claims(case.layers, voters)
    regions = [claim.regions[0] for claim in claims]
    votes = [claim.votes for claim in claims]
    pairs = _pairs(regions, labels, np.array([np.nansum(row) for row in votes]))
    overlooked = [labels[index] for index in sorted(set(range(len(labels))) - set(pairs.values()))]
    labelled = [row in pairs for row in range(len(regions))] + [True] * len(overlooked)
    votes += [silence(case.layers, voters, label.category) for label in overlooked]
    judged = [region for finding, _ in case.verdicts for region in (finding.region, finding.replacement) if region]
    settled = np.zeros(len(labelled), bool)
    settled[box_pairs(box_array(regions + overlooked), box_array(judged)).at_least(SAME_OBJECT).rows] = True
    return np.column_stack([np.reshape(votes, (-1, len(voters))), labelled, settled])


def _pixel_rows(case: _Case, voters: Sequence[Voter], names: Sequence[str], seed: int) -> Floats:
    """The same table for a sample of pixels, with a row for each pixel and class."""
    labels, shape, classes = case.corrected().class_map, case.image.shape, len(names)
    random = generator(seed, layer_hash(case.labels, names))
    assert labels is not None
    judged = np.zeros(shape, bool)
    for finding, _ in case.verdicts:
        crop = crop_of(finding.region, shape)
        judged[crop.window] |= crop.mask
    strata = np.where(labels == VOID, VOID, labels + judged * classes).ravel()
    groups = [np.flatnonzero(strata == value) for value in np.unique(strata) if value != VOID]
    pixels = np.concatenate([np.zeros(0, int), *(random.choice(group, _PIXELS_A_CLASS) for group in groups)])
    table = np.full((classes, len(pixels), len(voters) + 2), np.nan)
    for index, (layer, voter) in enumerate(zip(case.layers, voters, strict=True)):
        if layer is not None and layer.class_map is not None:
            claims = layer.class_map.ravel()[pixels] != VOID
            for category in voter.covered:
                table[category, claims, index] = pixel_votes(layer, category, shape).ravel()[pixels[claims]]
    table[..., -2] = np.arange(classes)[:, None] == labels.ravel()[pixels]
    table[..., -1] = judged.ravel()[pixels]
    rows = table.reshape(-1, len(voters) + 2)
    return rows[np.nansum(rows[:, :-1], 1) > 0.01]
