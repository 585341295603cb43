"""The chat model's second opinion on the top findings."""

from collections.abc import Mapping

from lederr.formats.faults import counted
from lederr.references.chat.voter import ChatVoter
from lederr.references.voting.opinion import TRIAL, TRIALS, Claim, CropVoter, Place
from lederr.structures import Dataset
from lederr.structures.boxes import Floats
from lederr.support.seeds import stable_hash


def chat_on_crops(chat: ChatVoter, seed: int, notices: list[str]) -> CropVoter:
    """Under a tight cap, a third of the pictures are those that weigh it."""
    trials = min(TRIALS, -(-chat.capacity // 3))

    def chances(dataset: Dataset, claims: Mapping[Place, Claim]) -> dict[Place, Floats]:
        places = sorted(claims, key=lambda place: place[1] != TRIAL)  # first, as no vote counts without them
        if left := places[chat.capacity :]:
            notices.append(
                f"voting.chat.max_calls left {counted(len(left), 'top finding')} without {chat.name}'s vote."
            )
        votes = dict(chat.votes_on_crops((at, dataset.entries[at[0]].image, *claims[at]) for at in places))
        notices.extend(chat.notices)
        return votes

    # An image's own labels decide its trial, so that an edit elsewhere leaves the reply valid.
    return CropVoter(
        chat.name,
        chances,
        lambda labels: min(labels, key=lambda one: stable_hash(seed, one.box)),
        chat.settings.top,
        trials,
    )
