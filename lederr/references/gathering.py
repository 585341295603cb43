"""From the references that a user names, and the predictions that they give, to one prediction for each image."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lederr.formats.options import DataOptions
from lederr.references.chat.crops import chat_on_crops
from lederr.references.chat.voter import ChatVoter
from lederr.references.frozen import are_placeholders
from lederr.references.function import Function, name_of, run_function
from lederr.references.loading import require_models
from lederr.references.pretrained import helpers_of_self
from lederr.references.run import SELF, SIGLIP, file_name, run_reference
from lederr.references.settings import ReferenceSettings, SiglipSettings, VotingSettings
from lederr.references.store import is_foreign, read_saved
from lederr.references.voting.fusion import Vote, fuse
from lederr.references.voting.opinion import CropVoter, second_opinion
from lederr.references.voting.weights import SettledFindings, weigh
from lederr.references.whole.chat import chat_on_images
from lederr.references.whole.vote import WholeVote
from lederr.structures import Dataset, Finding, Predictions, Stored, Task
from lederr.structures.content import InOrder, shuffled
from lederr.support.errors import InputError, require_extra
from lederr.support.workers import Workers

CHAT, NONE = "chat", "none"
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
        return bool(len(self.weights) > 1 or self.voting.siglip.enabled or self.chat)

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

    def run(model: Reference, siglip: SiglipSettings | None = None) -> None:
        name = model if isinstance(model, str) else name_of(model)
        own = file_name(name, dataset.task)
        own = _APART + own if model != SELF and own == file_name(SELF, dataset.task) else own
        out = folder / _distinct([*files, own])[-1]
        while out.resolve() in map(Path.resolve, given_files) or (model != SELF and is_foreign(out)):
            out = out.with_name(_APART + out.name)  # the user's own predictions stay
        if isinstance(model, str):
            receipt = run_reference(model, dataset, dataset, out, settings, workers, seed, siglip)
        else:
            receipt = run_function(model, dataset, out, settings, options, is_alone=len(given) + len(models) == 1)
        files.append(own)
        saved.append(out.name)
        members.append(read_saved(name, out, receipt, dataset, options))
        elsewhere.extend(members[-1:] * (model not in (SELF, SIGLIP)))

    is_whole, is_default = dataset.task is Task.CLASSES, not models and not given
    lent = voting.siglip if is_whole and voting.siglip.enabled else None
    if is_default and is_whole and voting.siglip.enabled is None:
        _with_siglip_if_possible(run, voting.siglip, dataset, notices)
    elif is_default and not is_whole:
        run(SELF)  # first, as it says at once how long it will take
        models += helpers_of_self(dataset, settings, seed, notices, workers)
    elif is_default:
        models.append(SELF)
    for model in [*models, *[SIGLIP] * bool(lent)]:
        run(model, lent if model in (SELF, SIGLIP) else None)
    order = []
    if len(members) > 1 or voting.siglip.enabled or chat:
        order = shuffled(dataset, [predictions.layers for predictions in members], seed, workers)
    if is_whole and chat:
        others = members[0] if len(members) == 1 else _whole_vote(dataset, members, order, {})[0]
        members.append(chat_on_images(chat, dataset, others, order))
    verdicts = defaultdict(list)
    for index, finding, is_error in accepted or ():
        verdicts[index].append((finding, is_error))
    if len(members) == 1:
        predictions, weights = members[0], [_row(members[0].name, members[0], 1.0)]
    elif is_whole:
        predictions, weights = _whole_vote(dataset, members, order, verdicts)
    else:
        predictions, weights = _vote(dataset, members, voting, order, seed, verdicts)
    if notices:
        predictions = replace(predictions, notices=[*predictions.notices, *notices])
    return JointReference(predictions, weights, settings, voting, order, seed, elsewhere, saved, chat)


def _with_siglip_if_possible(
    run: Callable[[str, SiglipSettings | None], None], siglip: SiglipSettings, dataset: Dataset, notices: list[str]
) -> None:
    """The default for whole images. SigLIP's embeddings serve `self` even where the classes have no names."""
    has_run = False
    try:
        run(SELF, siglip)
        has_run = True
        if not are_placeholders(dataset.classes.names):
            run(SIGLIP, siglip)
    except InputError as error:
        if error.source != siglip.model:
            raise
        notices.append(f"The audit went on without SigLIP's vote. {error}")
        if not has_run:
            run(SELF, None)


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
    verdicts: SettledFindings,
) -> tuple[Predictions, list[dict[str, Any]]]:
    names, settled = dataset.classes.names, sum(map(len, verdicts.values()))
    members = [replace(one, layers=[layer and InOrder(layer, names) for layer in one.layers]) for one in members]
    weighed = weigh(dataset, members, verdicts, settings, order, seed)
    least = min(settings.min_weight, max(voter.weight for voter in weighed))
    rows, voting, voters = [], [], []
    notices = []
    for name, predictions, voter in zip(_distinct([each.name for each in members]), members, weighed, strict=True):
        measured = {"recall": round(voter.recall, 4), "precision": round(voter.precision, 4)}
        rows.append(_row(name, predictions, voter.weight) | measured | {"verdicts": settled})
        if voter.weight >= least:
            voting.append(predictions)
            voters.append(voter)
        else:
            notices.append(f"{name} agrees too little with the labels and the other references, so it has no vote.")
    vote = Vote(tuple(voters), len(dataset.classes), settings.threshold)
    layers = fuse(dataset.entries, voting, vote, lazily=dataset.task is Task.SEMANTIC)
    return _joint(members, voting, layers, notices), rows


def _whole_vote(
    dataset: Dataset, members: Sequence[Predictions], order: Sequence[int], verdicts: SettledFindings
) -> tuple[Predictions, list[dict[str, Any]]]:
    vote, settled = WholeVote.fit(dataset, members, order, verdicts), sum(map(len, verdicts.values()))
    measured = zip(_distinct([one.name for one in members]), members, vote.weights, vote.accuracies, strict=True)
    rows = [
        _row(name, member, float(weight)) | {"accuracy": round(accuracy, 4), "verdicts": settled}
        for name, member, weight, accuracy in measured
    ]
    return _joint(members, members, list(vote.layers(dataset)), []), rows


def _joint(
    members: Sequence[Predictions], voting: Sequence[Predictions], layers: Sequence[Stored | None], notices: list[str]
) -> Predictions:
    return Predictions(
        name=" + ".join(predictions.name for predictions in voting),
        layers=layers,
        covered=frozenset().union(*(predictions.covered for predictions in voting)),
        has_outlines=all(predictions.has_outlines for predictions in voting),
        faults=[fault for predictions in members for fault in predictions.faults],
        notices=[*(notice for predictions in members for notice in predictions.notices), *notices],
    )


def _row(name: str, predictions: Predictions, weight: float) -> dict[str, Any]:
    images = sum(layer is not None for layer in predictions.layers)
    return {"name": name, "weight": round(weight, 4), "images": images, "classes": len(predictions.covered)}


def _distinct(names: Sequence[str]) -> list[str]:
    """A repeated name gets its position in front."""
    return [f"{index + 1}-{name}" if name in names[:index] else name for index, name in enumerate(names)]
