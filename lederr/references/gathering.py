"""From the references that a user names, and the predictions that they give, to one prediction for each image."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lederr.formats.options import DataOptions
from lederr.references.chat.crops import chat_on_crops
from lederr.references.chat.voter import ChatVoter
from lederr.references.function import Function, name_of, run_function
from lederr.references.loading import require_models
from lederr.references.pretrained import helpers_of_self
from lederr.references.run import SELF, file_name, run_reference
from lederr.references.settings import ReferenceSettings, VotingSettings
from lederr.references.store import is_foreign, read_saved
from lederr.references.voting.fusion import Vote, fuse
from lederr.references.voting.opinion import CropVoter, second_opinion
from lederr.references.voting.weights import weigh
from lederr.structures import Dataset, Finding, Predictions, Task
from lederr.structures.content import InOrder, shuffled
from lederr.support.errors import InputError, require_extra
from lederr.support.workers import Workers

SIGLIP, CHAT, NONE = "siglip", "chat", "none"
SECOND_OPINIONS = (SIGLIP, CHAT)  # they vote beside a reference that predicts
_REPLIES = ".chat"  # beside the saved predictions
_APART = "lederr-"  # before the name of saved predictions, where that is taken
Reference = str | Function


@dataclass
class JointReference:
    """The references of one audit. `weights` is a row of plain values for each; `with_opinion` adds one."""

    predictions: Predictions
    weights: list[dict[str, Any]]
    settings: ReferenceSettings
    voting: VotingSettings
    order: Sequence[int]  # of the entries, to sample from
    seed: int
    from_elsewhere: Sequence[Predictions] = ()  # those of each reference but `self`, which is known to be out of fold
    saved: Sequence[str] = ()  # the names of the files in which the references' predictions lie
    chat: ChatVoter | None = None

    @property
    def has_soft_labels(self) -> bool:
        return len(self.weights) > 1 or self.voting.siglip.enabled or self.chat is not None

    def crop_voters(self, dataset: Dataset, notices: list[str]) -> Iterator[CropVoter]:
        """Those who give a second opinion on the top findings. A label of a whole image has no crop."""
        if dataset.task is Task.CLASSES:
            return
        if self.voting.siglip.enabled:
            from lederr.references.siglip import siglip_on_crops

            yield siglip_on_crops(self.voting.siglip, dataset.classes.names, self.settings.device, self.seed)
        if self.chat:
            yield chat_on_crops(self.chat, self.seed, notices)

    def with_opinion(self, voter: CropVoter, dataset: Dataset, findings: list[list[Finding]]) -> list[list[Finding]]:
        """The findings of each entry after its vote."""
        findings, row = second_opinion(voter, dataset, findings, self.order)
        others = [other for other in self.weights if other["name"] != row["name"]]
        left = (1 - row["weight"]) / sum(other["weight"] for other in others)
        self.weights[:] = [*(other | {"weight": round(other["weight"] * left, 4)} for other in others), row]
        return findings


def gather_predictions(
    dataset: Dataset,
    given: Sequence[Predictions],
    given_files: Sequence[Path],
    references: Sequence[Reference],
    folder: Path,
    settings: ReferenceSettings,
    voting: VotingSettings,
    options: DataOptions,
    workers: Workers,
    seed: int,
    accepted: Sequence[tuple[int, Finding, bool]] | None = None,
) -> JointReference:
    """Run each of `references`, or reuse what it saved in `folder`, and let them and `given` vote.

    With nothing else that predicts, the reference is `self`, with a pretrained model that knows the classes.
    `accepted` holds what verdicts have settled: an entry's index, a finding there, and whether it is an error.
    """
    if SIGLIP in references:
        voting = replace(voting, siglip=replace(voting.siglip, enabled=True))
    wants_chat = bool(CHAT in references or voting.chat.url or voting.chat.model)
    chat = ChatVoter(voting.chat, dataset.classes.names, folder / _REPLIES, seed) if wants_chat else None
    _check_helpers(dataset, settings, voting)
    if NONE in references:
        if given or any(one != NONE for one in references) or voting.siglip.enabled or chat:
            raise InputError(f"--reference {NONE}", "means no model, so it goes with no other and no --predictions")
        nothing = Predictions(NONE, [None] * len(dataset.entries), frozenset(), has_outlines=True)
        return JointReference(nothing, [], settings, voting, (), seed)
    if chat:
        chat.check()
    members, elsewhere, notices, files = list(given), list(given), list[str](), list[str]()
    saved = list[str]()
    models = [one for at, one in enumerate(references) if one not in (*SECOND_OPINIONS, *references[:at])]

    def run(model: Reference) -> None:
        name = model if isinstance(model, str) else name_of(model)
        own = file_name(name, dataset.task)
        files.append(_APART + own if model != SELF and own == file_name(SELF, dataset.task) else own)
        out = folder / _distinct(files)[-1]
        while out.resolve() in map(Path.resolve, given_files) or (model != SELF and is_foreign(out)):
            out = out.with_name(_APART + out.name)  # the user's own predictions stay
        if isinstance(model, str):
            receipt = run_reference(model, dataset, dataset, out, settings, workers, seed)
        else:
            receipt = run_function(model, dataset, out, settings, options, is_alone=len(given) + len(models) == 1)
        saved.append(out.name)
        members.append(read_saved(name, out, receipt, dataset, options))
        elsewhere.extend(members[-1:] * (model != SELF))

    if not models and not given:
        run(SELF)  # first, as it says at once how long it will take
        models += helpers_of_self(dataset, settings, seed, notices, workers)
    for model in models:
        run(model)
    order = []
    if len(members) > 1 or voting.siglip.enabled or chat:
        order = shuffled(dataset, [predictions.layers for predictions in members], seed, workers)
    if len(members) == 1:
        predictions, weights = members[0], [_row(members[0].name, members[0], 1.0)]
    else:
        predictions, weights = _vote(dataset, members, voting, order, seed, accepted or ())
    if notices:
        predictions = replace(predictions, notices=[*predictions.notices, *notices])
    return JointReference(predictions, weights, settings, voting, order, seed, elsewhere, saved, chat)


def _check_helpers(dataset: Dataset, settings: ReferenceSettings, voting: VotingSettings) -> None:
    """They run last, so say now what they lack."""
    for name, enabled in ((SIGLIP, voting.siglip.enabled), (CHAT, voting.chat.enabled), ("sam", settings.sam.enabled)):
        if enabled and not any(entry.image.path for entry in dataset.entries):
            raise InputError(name, "needs the images, and none was found; pass --images DIR")
        if enabled and name != CHAT:
            require_models(name)
    if voting.siglip.enabled:
        require_extra("models", SIGLIP, "sentencepiece")


def _vote(
    dataset: Dataset,
    members: Sequence[Predictions],
    settings: VotingSettings,
    order: Sequence[int],
    seed: int,
    accepted: Sequence[tuple[int, Finding, bool]],
) -> tuple[Predictions, list[dict[str, Any]]]:
    verdicts = defaultdict(list)
    for index, finding, is_error in accepted:
        verdicts[index].append((finding, is_error))
    names = dataset.classes.names
    members = [replace(one, layers=[layer and InOrder(layer, names) for layer in one.layers]) for one in members]
    weighed = weigh(dataset, members, verdicts, settings, order, seed)
    least = min(settings.min_weight, max(voter.weight for voter in weighed))
    rows, voting, voters = [], [], []
    notices = [notice for predictions in members for notice in predictions.notices]
    for name, predictions, voter in zip(_distinct([each.name for each in members]), members, weighed, strict=True):
        measured = {"recall": round(voter.recall, 4), "precision": round(voter.precision, 4)}
        rows.append(_row(name, predictions, voter.weight) | measured | {"verdicts": len(accepted)})
        if voter.weight >= least:
            voting.append(predictions)
            voters.append(voter)
        else:
            notices.append(f"{name} agrees too little with the labels and the other references, so it has no vote.")
    vote = Vote(tuple(voters), len(dataset.classes), settings.threshold)
    fused = Predictions(
        name=" + ".join(predictions.name for predictions in voting),
        layers=fuse(dataset.entries, voting, vote, lazily=dataset.task is Task.SEMANTIC),
        covered=frozenset().union(*(predictions.covered for predictions in voting)),
        has_outlines=all(predictions.has_outlines for predictions in voting),
        faults=[fault for predictions in members for fault in predictions.faults],
        notices=notices,
    )
    return fused, rows


def _row(name: str, predictions: Predictions, weight: float) -> dict[str, Any]:
    images = sum(layer is not None for layer in predictions.layers)
    return {"name": name, "weight": round(weight, 4), "images": images, "classes": len(predictions.covered)}


def _distinct(names: Sequence[str]) -> list[str]:
    """A repeated name gets its position in front."""
    return [f"{index + 1}-{name}" if name in names[:index] else name for index, name in enumerate(names)]
