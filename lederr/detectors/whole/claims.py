"""What is held against one image's classes, and the findings that say so."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lederr.detectors.candidates import Scope
from lederr.references.voting.fusion import likeliest
from lederr.structures import Finding, Kind, Layer, Region, Sample
from lederr.structures.boxes import Floats
from lederr.structures.whole import FAINTEST, MOST_PREDICTED, class_scores, frame_of

COLUMNS = "log_given", "log_suggested", "margin", "likeliest", "unclaimed"
NO_CLASS, SECOND_CLASS, UNLABELLED = "no_class", "second_class", "unlabelled_image"


def tables(samples: Sequence[Sample], count: int) -> tuple[Floats, Floats]:
    """The (N, C) labels and scores."""
    predictions = [sample.prediction or Layer() for sample in samples]
    return class_scores([sample.labels for sample in samples], count), class_scores(predictions, count)


class Claim(NamedTuple):
    kind: Kind
    given: int | None
    suggested: int | None
    score: float
    pattern: str | None = None


@dataclass(frozen=True)
class Beliefs:
    scores: Floats  # (C,) the reference's
    claims: Sequence[Claim]

    def findings(self, sample: Sample, scope: Scope, min_score: float) -> list[Finding]:
        return [
            self._finding(claim, sample, scope.classes.names)
            for claim in self.claims
            if claim.score >= min_score and scope.is_wanted(claim.given, claim.suggested)
            if {claim.given, claim.suggested} - {None} <= scope.covered
        ]

    def _finding(self, claim: Claim, sample: Sample, names: Sequence[str]) -> Finding:
        if claim.given is None:
            assert claim.suggested is not None
            region = Region(claim.suggested, frame_of(sample.image))
        else:
            region = next(label for label in sample.labels.regions if label.category == claim.given)
        best = np.argsort(-self.scores, kind="stable")[:MOST_PREDICTED]
        of_labels = max((self.scores[label.category] for label in sample.labels.regions), default=0)
        given = of_labels if claim.given is None else self.scores[claim.given]
        suggested = np.nan if claim.suggested is None else self.scores[claim.suggested]
        evidence = [*np.log([given + FAINTEST, suggested + FAINTEST]), suggested - given, self.scores[best[0]]]
        return Finding(
            claim.kind,
            region,
            claim.suggested,
            score=float(claim.score),
            reason=self._reason(claim, names),
            candidates=likeliest(dict(zip(best.tolist(), self.scores[best].tolist(), strict=True)), shared=False),
            evidence=np.array([*evidence, max(1 - self.scores.sum(), 0)], np.float32).tobytes(),
            pattern=claim.pattern,
        )

    def _reason(self, claim: Claim, names: Sequence[str]) -> str:
        given, suggested = ("" if at is None else f"{names[at]} ({self.scores[at]:.2f})" for at in claim[1:3])
        if claim.kind is Kind.WRONG_CLASS:
            return f"The reference sees {suggested}, where the label says {given}."
        if claim.kind is Kind.MISSING:
            return f"The reference sees {suggested}, and the image has no such label."
        if claim.pattern == NO_CLASS:
            return f"The reference doubts {given}, and the image seems to be of none of the classes."
        return f"The reference doubts {given}."
