"""The log odds of each kind of error: the plain rule's, corrected by trees that learned from injected errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product

import numpy as np
from scipy.special import log_softmax, logsumexp

from lederr.detectors.candidates import KINDS, Scope
from lederr.detectors.candidates.base import MISPLACED, SPURIOUS, Ints
from lederr.detectors.evidence.table import Evidence
from lederr.detectors.regions.lessons import Lessons
from lederr.detectors.regions.prior import Prior, plain_log_odds
from lederr.detectors.regions.profile import Profile, described
from lederr.detectors.regions.resizing import Resizing
from lederr.detectors.regions.settings import RegionsSettings
from lederr.detectors.regions.trees import Trees, grow
from lederr.structures.boxes import Floats
from lederr.support.seeds import generator
from lederr.support.workers import Workers

Head = tuple[int, bool, int]  # a fold, whether the candidate is a label, and a kind

NO_FIX = -30.0  # the log odds of a kind that a candidate does not allow
_UNHEARD_OF = -8.0  # and of one that nothing taught, unless it is the plain rule's
_LEAST_SHARE_KEPT, _LEAST_KEPT = 0.06, 3000
# Sure but wrong predictions pass for errors of every kind. So the commonest kind's prevalence is not trusted in full,
# and the others seem nearer to it than they are.
_TRUST_IN_PREVALENCE, _CONTRAST_OF_KINDS = 0.5, 3
# The shares of the injected errors that count as clear. A wide one takes in the reference's mistakes, and a narrow one
# misses real errors, which are subtler than ours.
_CLEAR = np.array([0.5, 0.25])
# A badly drawn label passes for a spurious one, and removing it loses an object. So a removal must lead a move.
_LEAD_OF_A_REMOVAL = 1


@dataclass(frozen=True)
class Ranker:
    columns: tuple[str, ...]
    profiles: list[Profile]  # for each fold, that of the others
    trees: dict[Head, Trees | None]
    prevalence: Floats  # for each kind, the log odds that it gains by how common it seems in the dataset
    prior: Prior
    resizing: Resizing | None
    rule_weight: float

    def log_odds(self, table: Evidence, plain_kinds: Ints) -> Floats:
        """(N, 4) for a described table. The rule has its say on whether there is an error, and the trees on which."""
        learned = _learned(table, self.trees, plain_kinds) + self.prevalence
        earned = (1 - self.rule_weight) * np.where(table.is_label, 1, self.prior.trust_in_drops)
        plain = plain_log_odds(table)
        total = (
            earned * logsumexp(_doubted(learned, table, self.resizing), 1)
            + (1 - earned) * plain
            + self.prior.shift(table)
        )
        lead = max(self.prevalence[SPURIOUS] - self.prevalence[MISPLACED], 0) + _LEAD_OF_A_REMOVAL
        learned[table.allowed[:, MISPLACED], SPURIOUS] -= lead
        return (total + self.prior.fallback * (plain - total))[:, None] + log_softmax(learned, 1)


def _learned(table: Evidence, heads: dict[Head, Trees | None], plain_kinds: Ints) -> Floats:
    log_odds = np.where(table.allowed, _UNHEARD_OF, NO_FIX)
    log_odds[np.arange(len(table)), plain_kinds] = plain_log_odds(table)
    for (fold, is_label, kind), trees in heads.items():
        if trees is not None:
            rows = (table.fold == fold) & (table.is_label == is_label) & table.allowed[:, kind]
            log_odds[rows, kind] = trees.log_odds(table.rows(rows))
    return log_odds


def _doubted(log_odds: Floats, table: Evidence, resizing: Resizing | None) -> Floats:
    return log_odds - np.outer(resizing.doubt(table), np.eye(len(KINDS))[MISPLACED]) if resizing else log_odds


def learn(lessons: Lessons, scope: Scope, settings: RegionsSettings, seed: int, workers: Workers) -> Ranker | None:
    """None where there is too little to learn from."""
    target, given = lessons.target, lessons.table.rows(lessons.copy == 0)
    if np.count_nonzero(target) < settings.min_errors or np.count_nonzero(given.is_label) < settings.min_labels:
        return None
    profiles = [Profile.of(given.rows(given.fold != fold), len(scope.classes)) for fold in range(settings.folds)]
    lessons = replace(lessons, table=described(lessons.table, profiles))

    # Most candidates plainly agree with the labels. A few of those, with more weight, teach as much as all.
    least = min(max(_LEAST_SHARE_KEPT, _LEAST_KEPT / len(target)), 1)
    chance = np.where(target > 0, 1, np.clip(2 * lessons.table["disagreement"] ** 2, least, 1))
    kept = (generator("examples", seed).random(len(target)) < chance) & (lessons.copy > 0)
    heads = list(product(range(settings.folds), (True, False), range(len(KINDS))))
    work = partial(_grow, lessons.rows(kept), 1 / chance[kept], settings, seed)
    trees = dict(zip(heads, chain.from_iterable(workers.map(work, heads, "Growing trees", len(KINDS))), strict=True))
    given = lessons.table.rows(lessons.copy == 0)
    of_given = _learned(given, trees, given.allowed.argmax(1))
    sees_sizes = "moving_growth" in given.names and "moving_growth" not in settings.hidden
    resizing = Resizing.of(given, of_given[:, MISPLACED]) if sees_sizes else None
    prevalence = _prevalence(_doubted(of_given, given, resizing), lessons.rows(target > 0), trees)
    columns, prior = tuple(map(str, lessons.table.names)), Prior.of(given, scope.task, settings.hidden)
    return Ranker(columns, profiles, trees, prevalence, prior, resizing, settings.rule_weight)


def _grow(
    lessons: Lessons, weight: Floats, settings: RegionsSettings, seed: int, heads: Sequence[Head]
) -> list[Trees | None]:
    table, grown = lessons.table, []
    for fold, is_label, kind in heads:
        rows = (table.fold != fold) & (table.is_label == is_label) & table.allowed[:, kind]
        rows &= (lessons.kind == kind) | (lessons.target == 0)
        grown.append(grow(lessons.rows(rows), weight[rows], KINDS[kind], settings.hidden, settings.trees, seed))
    return grown


def _prevalence(of_given: Floats, errors: Lessons, trees: dict[Head, Trees | None]) -> Floats:
    """(4,) from each kind's clear cases among the (N, 4) log odds as given, over those that one injection adds."""
    table, logs = errors.table, np.full(len(KINDS), np.nan)
    for kind, log_odds in enumerate(_learned(table, trees, table.allowed.argmax(1)).T):
        injected, given = log_odds[(errors.kind == kind) & table.allowed[:, kind]], of_given[:, kind]
        if len(injected) and np.median(injected) > np.median(given):  # else nothing tells them apart
            clear = np.count_nonzero(given[:, None] >= np.quantile(injected, 1 - _CLEAR), 0)
            ratios = (clear + 3) / (len(injected) * _CLEAR / errors.copy.max() + 3)
            logs[kind] = np.log(ratios.clip(0.1, 5)).mean()
    commonest = np.fmax.reduce(logs)
    return np.nan_to_num(_TRUST_IN_PREVALENCE * commonest + _CONTRAST_OF_KINDS * (logs - commonest))
