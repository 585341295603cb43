"""Train on a capped sample of the dataset, and score each image with the trees that never saw it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lederr.detectors.base import batch_size, count_objects
from lederr.detectors.candidates import Candidates, propose
from lederr.detectors.candidates.base import SPURIOUS
from lederr.detectors.candidates.objects import ObjectCandidates, unsupported
from lederr.detectors.difference import Difference
from lederr.detectors.keeping import Keeper
from lederr.detectors.opinions.witness import Witness, choose_witness
from lederr.detectors.regions.lessons import Lessons, Teacher
from lederr.detectors.regions.patterns import PatternedCandidates
from lederr.detectors.regions.profile import described
from lederr.detectors.regions.proposer import Proposer
from lederr.detectors.regions.ranker import Ranker, learn
from lederr.detectors.regions.scores import add_opinions, chances
from lederr.detectors.regions.settings import RegionsSettings
from lederr.detectors.sharpening.frames import MOST_FRAMES, fold_of, frames_to_learn_from
from lederr.noise import learn_priors
from lederr.structures import Dataset, Entry, Finding, Sample, Task
from lederr.structures.boxes import Floats
from lederr.structures.content import identity
from lederr.structures.dataset import load_readable
from lederr.support.errors import has_models
from lederr.support.workers import Workers

if TYPE_CHECKING:
    from lederr.detectors.sharpening.sharpener import Sharpener

_IMAGES_FOR_PRIORS = {Task.BOXES: 1000, Task.INSTANCES: 500, Task.SEMANTIC: 16}
_LEAST_MAP_COPIES = 4
_OBJECTS_A_LABEL = 12  # beyond this, the predictions set the cost
_SHARPENER_FOLDS = 2


@dataclass
class Regions(Difference):
    settings: RegionsSettings
    kept: Path | None = None  # a folder for the networks that it trains
    proposer: Proposer = field(init=False)
    ranker: Ranker | None = None
    witness: Witness | None = None
    sharpener: "Sharpener | None" = None

    @property
    def scores_are_chances(self) -> bool:
        return self.ranker is not None

    @property
    def _keeper(self) -> Keeper:
        return Keeper(self.kept, self.settings.retrain_at)

    def fit(self, dataset: Dataset, workers: Workers) -> None:
        entries = list(dataset.entries[: self.settings.images])
        self.sharpener = self._train_sharpener(entries, workers)
        self.ranker = learn(self.lessons(dataset, entries, workers), self.scope, self.settings, self.seed, workers)
        if self.ranker is None:
            self.notices.append("There is too little data to learn from, so the plain rule ranked the findings.")
            return
        if unknown := sorted(set(self.settings.hidden) - set(self.ranker.columns)):
            self.notices.append(f"regions.hidden names columns that this audit does not have: {', '.join(unknown)}.")
        if self.scope.has_pixels and self.scope.task is not Task.SEMANTIC:
            samples = [(self.proposer.seed_of(one), one) for one in load_readable(entries)]
            images, opinions = len(dataset.entries), self.settings.opinions
            self.witness = choose_witness(
                samples, images, self.scope, opinions, self.seed, self.notices, self._keeper, workers
            )
        self.columns = self.ranker.columns + (self.witness.columns if self.witness else ())

    def _train_sharpener(self, entries: Sequence[Entry], workers: Workers) -> "Sharpener | None":
        settings = self.settings.sharpener
        if not (frames := frames_to_learn_from(entries, self.scope, settings, _SHARPENER_FOLDS, self.seed)):
            return None
        if not has_models():
            self.notices.append('With the `models` extra (pip install ".[models]"), thin things would be outlined too.')
            return None
        from lederr.detectors.sharpening.sharpener import Sharpener
        from lederr.detectors.sharpening.training import train_networks

        names, device = self.scope.classes.names, self.settings.opinions.device
        samples = load_readable(entries[:MOST_FRAMES])
        folded = ((fold_of(identity(one, names), self.seed, _SHARPENER_FOLDS), one) for one in samples)
        made_of = [settings, self.seed, frames.classes, sorted(self.scope.classes.things), self.scope.min_area]
        train = partial(train_networks, frames, settings, device, workers)
        weights, departed = self._keeper.trained("sharpener", made_of, folded, names, train)
        return Sharpener.of(weights, frames, device, self.kept and self.kept / "sharpened", departed)

    def sharpened(self, dataset: Dataset, entries: list[Entry], workers: Workers) -> list[Entry]:
        if not self.sharpener:
            return entries
        return workers.each_readable(partial(self.sharpener, keep=True), entries, "Sharpening", batch_size(dataset))

    def new_proposer(self) -> Proposer:
        return Proposer(self.scope, self.settings.folds, self.seed)

    def lessons(self, dataset: Dataset, entries: list[Entry], workers: Workers) -> Lessons:
        entries, copies = self._plan(entries)
        entries, self.proposer = self.sharpened(dataset, entries, workers), self.new_proposer()
        if self.scope.task is Task.SEMANTIC:
            self.proposer = self.proposer.with_outliners(entries, workers, batch_size(dataset))
        priors = learn_priors(load_readable(entries[: _IMAGES_FOR_PRIORS[self.scope.task]]), self.scope.classes)
        teacher = Teacher(self.proposer, self.settings.noise, priors, copies)
        size = max(2 * batch_size(dataset) // (copies + 1), 1)
        return Lessons.join(list(workers.map(teacher, entries, "Injecting errors", size)))

    def _plan(self, entries: list[Entry]) -> tuple[list[Entry], int]:
        """The training images, and how many corrupted copies of each to make."""
        if self.scope.task is Task.SEMANTIC:
            sizes = np.array([entry.image.width * entry.image.height / 1e6 for entry in entries])
            budget, least_copies = self.settings.megapixels, _LEAST_MAP_COPIES
        else:
            first = [(len(one.labels.regions), count_objects(one)) for one in load_readable(entries[:200])]
            labels, objects = np.reshape(first, (-1, 2)).sum(0)
            sizes = np.full(len(entries), max(labels, objects / _OBJECTS_A_LABEL, 1) / max(len(first), 1))
            budget, least_copies = self.settings.labels, 2
        count = max(int((sizes.cumsum() * least_copies <= budget).sum()), 4 * self.settings.folds)
        copies = np.clip(round(budget / sizes[:count].sum()), least_copies, None)
        return entries[:count], min(int(copies), self.settings.max_copies)

    def find(self, samples: Sequence[Sample]) -> list[list[Finding]]:
        if self.ranker is None:
            return self._by_the_rule(samples)
        samples = list(map(self.sharpener.sample, samples)) if self.sharpener else samples
        seeds = [self.proposer.seed_of(sample) for sample in samples]
        candidates, table = self.proposer(samples, seeds)
        table = described(table, self.ranker.profiles)
        log_odds = self.ranker.log_odds(table, candidates.kinds)
        if self.witness:
            assert isinstance(candidates, PatternedCandidates)
            table = table.with_columns(add_opinions(self.witness, candidates, seeds, log_odds))
        return self.findings(candidates, log_odds, table.values)

    def _by_the_rule(self, samples: Sequence[Sample]) -> list[list[Finding]]:
        """Only trees can tell how much support is usual. Without them, a label that is likelier than not stands."""
        candidates = propose(samples, self.scope)
        scores = candidates.disagreement
        if isinstance(candidates, ObjectCandidates):
            scores = np.where((candidates.kinds == SPURIOUS) & (scores <= unsupported(0.5)), -1, scores)
        return candidates.findings(scores, self.min_score)

    def findings(self, candidates: Candidates, log_odds: Floats, evidence: np.ndarray) -> list[list[Finding]]:
        return candidates.findings(chances(log_odds), self.min_score, log_odds.argmax(1), evidence)
