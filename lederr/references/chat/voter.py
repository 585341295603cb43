"""Which classes a chat model sees in pictures. Each reply is kept on disk, so none is paid for twice."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from lederr.formats.faults import counted
from lederr.formats.images import read_image
from lederr.references.chat.server import Reply, Server
from lederr.references.chat.wording import present_in, prompt_for
from lederr.references.settings import ChatSettings
from lederr.references.voting.opinion import with_margin
from lederr.structures import Box, ImageInfo
from lederr.structures.boxes import Floats
from lederr.support.errors import InputError
from lederr.support.files import write_text
from lederr.support.progress import say, track
from lederr.support.seeds import digest, stable_hash

K = TypeVar("K")

_LEAST_SIDE = 224  # of the longer side: a model sees nothing in a few patches, and some servers refuse them
_QUALITY = 90


class ChatVoter:
    """One for each audit, as it counts the calls. A shortlist is the classes that matter in a picture, best first."""

    def __init__(self, settings: ChatSettings, names: Sequence[str], folder: Path, seed: int) -> None:
        if not settings.enabled:
            example = "voting.chat.url=http://localhost:8000/v1 voting.chat.model=NAME"
            raise InputError("--reference chat", f"needs the address of a server and the name of a model: {example}")
        self.settings, self.name = settings, f"{settings.model} (chat)"
        self._names, self._folder, self._seed, self._server = names, folder, seed, Server(settings)
        self._named = [index for index, name in enumerate(names) if name.strip()]
        self.calls_for_a_picture = max(-(-min(len(self._named), settings.names) // settings.batch), 1)
        # The pictures that the cap allows. Kept replies count, so that a second audit asks what the first one did.
        self.capacity = (settings.max_calls - 1) // self.calls_for_a_picture
        if not self.capacity:
            needed = f"one picture takes {self.calls_for_a_picture + 1} with the test of the server"
            raise InputError(f"voting.chat.max_calls={settings.max_calls}", f"is too few calls: {needed}")
        self._replies = self._unclear = 0

    def check(self) -> None:
        """Try the address, the key and the model on a blank picture, unless they have worked for this folder."""
        say(f"{self.name}: {counted(self.settings.max_calls, 'call')} at most will go to {self._server.url}")
        blank = self._encoded(Image.new("RGB", (_LEAST_SIDE, _LEAST_SIDE), "grey"))
        if self._reply(prompt_for(["a dog"], is_crop=False), blank, self._server.url) is None:
            raise InputError(self._server.url, self._server.cause)

    def votes(self, images: Iterable[tuple[K, ImageInfo, Sequence[int]]]) -> Iterator[tuple[K, Floats]]:
        """From a key, an image and a shortlist, as many as `capacity` allows, in their order.

        (C,) is 1 for a class that is present, 0 for one that is absent, and NaN where it was not asked or has no vote.
        """
        return self.votes_on_crops((key, image, None, shortlist) for key, image, shortlist in images)

    def votes_on_crops(
        self, crops: Iterable[tuple[K, ImageInfo, Box | None, Sequence[int]]]
    ) -> Iterator[tuple[K, Floats]]:
        planned = list(islice(crops, self.capacity))
        self.capacity -= len(planned)
        calls = counted(len(planned) * self.calls_for_a_picture, "call")
        say(f"{self.name}: {counted(len(planned), 'picture')} in {calls}, less those that were answered before")
        with ThreadPool(self.settings.parallel) as pool:  # unlike an executor's, its threads do not hold up Ctrl-C
            answers = pool.imap(lambda crop: self._ask(*crop[1:]), planned)
            for (key, *_), (votes, read) in track(zip(planned, answers, strict=True), self.name, len(planned)):
                self._replies += len(read)
                self._unclear += read.count(False)
                yield key, votes

    @property
    def notices(self) -> list[str]:
        server, notices = self._server, []
        again = "The same audit, run again, asks only what is left."
        if server.has_ended:
            notices.append(f"{self.name} was asked no further, as its server {server.cause}. {again}")
        elif server.failures:
            failed = counted(server.failures, "question")
            notices.append(f"{self.name} has no vote on {failed}, as its server {server.cause}. {again}")
        if server.is_spent and not server.has_ended:
            notices.append(f"Retries used up voting.chat.max_calls before {self.name} had answered all. {again}")
        if self._unclear:
            notices.append(
                f"{self._unclear:,} of the {counted(self._replies, 'answer')} of {self.name} could not be understood, "
                "and those are no vote. A small model needs voting.chat.batch=1, and one that reasons a higher "
                "voting.chat.max_tokens."
            )
        return notices

    def _ask(self, image: ImageInfo, box: Box | None, shortlist: Sequence[int]) -> tuple[Floats, list[bool]]:
        """The votes, and for each reply whether it was understood."""
        votes, read = np.full(len(self._names), np.nan), list[bool]()
        try:
            picture = Image.fromarray(read_image(image))
        except InputError:
            return votes, read
        jpeg = self._encoded(picture if box is None else picture.crop(with_margin(box, picture.size)))
        for batch in self._batches(jpeg, shortlist):
            names = [self._names[index] for index in batch]
            if (reply := self._reply(prompt_for(names, box is not None), jpeg)) is None:
                continue
            if (present := present_in(reply, names)) is not None:
                votes[batch] = [at in present for at in range(len(batch))]
            read.append(present is not None)
        return votes, read

    def _batches(self, jpeg: bytes, shortlist: Sequence[int]) -> list[list[int]]:
        """The picture and the names decide the order, so it outlasts changes to the other images, and to any ids."""
        own = stable_hash(self._seed, sha256(jpeg).hexdigest())

        def shuffled(classes: Iterable[int], purpose: str) -> list[int]:
            return sorted(classes, key=lambda index: stable_hash(own, purpose, self._names[index]))

        wanted = [int(index) for index in shortlist if self._names[index].strip()]
        chosen = list(dict.fromkeys([*wanted, *shuffled(self._named, "filling")]))[: self.settings.names]
        # Drawn anew, or the filling would come first and give the shortlist away.
        batches = np.array_split(np.array(shuffled(chosen, "order"), int), self.calls_for_a_picture)
        return [batch.tolist() for batch in batches if len(batch)]

    def _encoded(self, picture: Image.Image) -> bytes:
        """Only pixels: no name, and nothing of the file's metadata."""
        scale = min(max(*picture.size, _LEAST_SIDE), self.settings.side) / max(picture.size)
        size = max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)
        picture.resize(size, Image.Resampling.BICUBIC).save(stream := io.BytesIO(), "JPEG", quality=_QUALITY)
        return stream.getvalue()

    def _reply(self, prompt: str, jpeg: bytes, *more: str) -> Reply | None:
        file = self._folder / f"{digest([self.settings.model, prompt, sha256(jpeg).hexdigest(), *more])[:32]}.json"
        with suppress(OSError, ValueError, TypeError):
            kept = Reply(**json.loads(file.read_bytes()))
            if kept.cut_at is None or kept.cut_at >= self.settings.max_tokens:
                return kept
        if reply := self._server.reply(prompt, jpeg):
            write_text(file, json.dumps(reply._asdict()))
        return reply
