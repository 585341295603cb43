"""The default detector for whole images: each score is a chance, given the reference and the dataset's own errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lederr.detectors.whole.baselines import Margin
from lederr.detectors.whole.claims import Beliefs, Claim, tables
from lederr.detectors.whole.one_label import OneLabel
from lederr.references.whole.pools import EachClass, images_to_fit_on, odds_opinions
from lederr.structures import Dataset, Finding, Kind, Sample
from lederr.structures.boxes import Floats
from lederr.structures.dataset import load_readable
from lederr.structures.whole import has_one_label_each
from lederr.support.workers import Workers

_BOTH_LIKELY = 0.5


class WholeImages(Margin):
    scores_are_chances = True

    def fit(self, dataset: Dataset, workers: Workers) -> None:
        count = len(dataset.classes)
        labels, scores = tables(list(load_readable(dataset.entries[: images_to_fit_on(count)])), count)
        self._judge: OneLabel | SeveralLabels = (
            OneLabel.fit(dataset, labels, scores, workers)
            if has_one_label_each(labels)
            else SeveralLabels(EachClass.fit(*odds_opinions([scores]), labels))
        )

    def find(self, samples: Sequence[Sample]) -> list[list[Finding]]:
        labels, scores = tables(samples, len(self.scope.classes))
        beliefs = self._judge(labels, scores, self.min_score)
        return [own.findings(sample, self.scope, self.min_score) for sample, own in zip(samples, beliefs, strict=True)]


@dataclass(frozen=True)
class SeveralLabels:
    """Where an image has any number of labels, each class is judged alone."""

    pool: EachClass

    def __call__(self, labels: Floats, scores: Floats, min_score: float) -> Iterator[Beliefs]:
        chances = self.pool(odds_opinions([scores])[0])
        for given, own, errors in zip(labels > 0, scores, self.pool.errors(chances, labels > 0), strict=True):
            doubted = [at for at in np.argsort(-errors, kind="stable").tolist() if errors[at] >= min_score]
            extra, lacking = [at for at in doubted if given[at]], [at for at in doubted if not given[at] and own[at]]
            claims = []
            # A label that is not there, and a class that is there without one, are one slip.
            while extra and lacking and min(errors[extra[0]], errors[lacking[0]]) >= _BOTH_LIKELY:
                wrong, right = extra.pop(0), lacking.pop(0)
                claims.append(Claim(Kind.WRONG_CLASS, wrong, right, max(errors[wrong], errors[right])))
            claims += [Claim(Kind.SPURIOUS, at, None, errors[at]) for at in extra]
            claims += [Claim(Kind.MISSING, None, at, errors[at]) for at in lacking]
            yield Beliefs(own, claims)
