"""Training a small network in few steps. Only code that trains one imports this, as it loads torch."""

import torch
from torch import Tensor, nn

_LEAST_SIDE = 24  # a thinner matrix is an input or an output layer, which AdamW suits better
_MATRIX_RATE, _MOMENTUM, _WEIGHT_DECAY = 0.03, 0.85, 0.05
_ITERATIONS, _POLYNOMIAL = 4, (3.4445, -4.775, 2.0315)


class Optimiser:
    """Muon (Jordan et al., 2024) for the hidden layers and AdamW at `rate` for the rest, over so many `steps`.

    torch's own Muon takes no convolutions, and computes in bfloat16, which is slow on many CPUs.
    """

    def __init__(self, network: nn.Module, rate: float, steps: int) -> None:
        layers = (one for one in network.modules() if isinstance(one, nn.Linear | nn.Conv2d))
        matrices = [one.weight for one in layers if min(one.weight.flatten(1).shape) >= _LEAST_SIDE]
        self._momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        rest = [one for one in network.parameters() if one not in self._momenta]
        self._adam = torch.optim.AdamW(rest, rate, (0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True)
        self._network, self._rate, self._steps, self._done = network, rate, steps, 0

    def step(self, loss: Tensor, most_norm: float | None = None) -> None:
        self._network.zero_grad()
        loss.backward()
        if most_norm:
            nn.utils.clip_grad_norm_(self._network.parameters(), most_norm)
        done, self._done = (self._done + 0.5) / self._steps, self._done + 1
        share = min(done / 0.05, 1, (1 - done) / 0.6)  # warm up, hold, then fall to nothing
        self._adam.param_groups[0]["lr"] = share * self._rate
        self._adam.step()
        self._step_matrices(share * _MATRIX_RATE)

    @torch.no_grad()
    def _step_matrices(self, rate: float) -> None:
        for matrix, momentum in self._momenta.items():
            if matrix.grad is not None:
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                step = _orthogonal(matrix.grad.lerp(momentum, _MOMENTUM).flatten(1))
                tall = max(step.shape[0] / step.shape[1], 1)
                matrix.mul_(1 - rate * _WEIGHT_DECAY).sub_(step.reshape(matrix.shape), alpha=rate * tall**0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """With every singular value near 1, by Newton and Schulz's iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    (first, third, fifth), matrix = _POLYNOMIAL, matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=third, alpha=fifth), matrix, beta=first)
    return matrix
