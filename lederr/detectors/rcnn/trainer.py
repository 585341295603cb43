"""The training loop. detectron2's own trainers assume CUDA for mixed precision and for several processes."""

import math
import signal
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from detectron2.utils.events import EventStorage
from timm.layers import convert_sync_batchnorm
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from lederr.detectors.rcnn.card import RunCard
from lederr.detectors.rcnn.examples import Example, ExampleStream
from lederr.detectors.rcnn.folder import CHECKPOINT, FINAL, save_state
from lederr.detectors.rcnn.loader import batches
from lederr.detectors.rcnn.log import TrainingLog
from lederr.detectors.rcnn.model import ErrorRCNN
from lederr.detectors.rcnn.ranks import Ranks, stop_requests
from lederr.detectors.rcnn.settings import Recipe, RuntimeSettings, SolverSettings
from lederr.support.device import autocast, pick_dtype
from lederr.support.errors import InputError
from lederr.support.seeds import digest, stable_hash

_LARGEST_GRADIENT = 5.0


def learning_rate(solver: SolverSettings, step: int) -> float:
    warm = min(1.0, (step + 1) / max(solver.warmup * solver.steps, 1))
    return solver.learning_rate * warm * (1 + math.cos(math.pi * step / solver.steps)) / 2


@dataclass
class History:
    """How training went, over all of a run's starts."""

    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0  # of rank 0, without its loader processes
    resumed_at: list[int] = field(default_factory=list)
    losses: list[dict[str, float]] = field(default_factory=list)
    weights_by_rank: list[str] = field(default_factory=list)  # hashes of the final weights


class Trainer:
    def __init__(self, card: RunCard, recipe: Recipe, ranks: Ranks, checkpoint: dict[str, Any] | None = None) -> None:
        self.card, self.ranks, self.solver, self.seed = card, ranks, recipe.solver, recipe.seed
        device = ranks.device
        torch.manual_seed(stable_hash(recipe.seed))
        # DistributedDataParallel copies rank 0's weights, so the other nodes need no download.
        self.model = ErrorRCNN(card, recipe.model.pretrained and checkpoint is None and ranks.leads).to(device)
        if ranks.count > 1 and device.type == "cuda":
            self.model = convert_sync_batchnorm(self.model)  # torch's own drops the activation in timm's norm layers
        groups = [
            {"params": [weight for weight in self.model.parameters() if weight.ndim > 1]},
            {"params": [weight for weight in self.model.parameters() if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=self.solver.weight_decay, fused=True)
        self.dtype = pick_dtype(device, self.solver.precision, allow_fp16=True)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.dtype == torch.float16)
        self.record = History()
        if checkpoint is not None:
            self.model.load_state_dict(checkpoint["weights"])
            self.optimizer.load_state_dict(checkpoint["optimizer"])
            if checkpoint["scaler"]:
                self.scaler.load_state_dict(checkpoint["scaler"])
            self.record = History(**checkpoint["record"])
            self.record.resumed_at.append(self.record.steps)
        self._synced = self.model
        if ranks.count > 1:
            self._synced = DistributedDataParallel(self.model, [device] if device.type == "cuda" else None)

    def step(self, batch: Sequence[Example]) -> dict[str, float]:
        """Learn from one batch, and return its losses."""
        step = self.record.steps
        torch.manual_seed(stable_hash(self.seed, step, self.ranks.rank))  # the heads sample proposals
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate(self.solver, step)
        self.model.train()
        with EventStorage(step), autocast(self.ranks.device, self.dtype):
            losses = self._synced(batch)
        values = torch.stack([loss.float() for loss in losses.values()])
        self.optimizer.zero_grad()
        self.scaler.scale(values.sum()).backward()
        self.scaler.unscale_(self.optimizer)
        norm = nn.utils.clip_grad_norm_(self.model.parameters(), _LARGEST_GRADIENT, foreach=True)
        if not self.scaler.is_enabled() and not norm.isfinite():
            raise FloatingPointError
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.record.steps += 1
        return dict(zip(losses, values.tolist(), strict=True))

    def run(self, examples: ExampleStream, out: Path, runtime: RuntimeSettings, extras: dict[str, Any]) -> None:
        """Train to the end and write the final weights. On SIGTERM or SIGINT, write a checkpoint and exit.

        Each file also holds `extras`.
        """
        record, steps = self.record, range(self.record.steps, self.solver.steps)
        with (
            stop_requests() as signals,
            closing(batches(examples, steps, self.solver.batch, self.ranks, runtime.workers)) as loader,
            TrainingLog(out, steps, runtime, self.ranks) as log,
        ):
            wall, cpu = time.monotonic() - record.seconds, time.process_time() - record.cpu_seconds
            for batch in loader:
                try:
                    losses = self.step(batch)
                except FloatingPointError as error:
                    cause = f"training diverged at step {record.steps}; start a new run with a lower rate"
                    raise InputError("setting solver.learning_rate", cause) from error
                record.seconds, record.cpu_seconds = time.monotonic() - wall, time.process_time() - cpu
                record.losses += log.step(record.steps, losses, self.optimizer.param_groups[0]["lr"])
                with autocast(self.ranks.device, self.dtype):
                    log.pictures(record.steps, self.model, self.card, batch)
                stopping = any(self.ranks.gather(bool(signals)))
                if stopping or record.steps % runtime.checkpoint_every == 0:
                    solver = {"optimizer": self.optimizer.state_dict(), "scaler": self.scaler.state_dict()}
                    self._save(out / CHECKPOINT, **solver, **extras)
                if stopping:
                    self.ranks.say(f"Stopped at step {record.steps}, with a checkpoint. The same command resumes.")
                    raise SystemExit(128 + (signals[0] if signals else signal.SIGTERM))
        weights = (weight.detach().cpu().numpy() for weight in self.model.parameters())
        record.weights_by_rank = self.ranks.gather(digest(weights))
        self._save(out / FINAL, **extras)
        if self.ranks.leads:
            (out / CHECKPOINT).unlink(missing_ok=True)

    def _save(self, path: Path, **state: Any) -> None:
        if self.ranks.leads:
            save_state(path, self.card, weights=self.model.state_dict(), record=vars(self.record), **state)
        self.ranks.gather(None)  # torchrun ends every rank once one exits, so none may leave before the file is whole
