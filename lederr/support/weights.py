"""A network's weights as plain arrays, which pass between processes and into shards without running any code."""

from typing import Any, TypeVar

import numpy as np
import torch

Weights = dict[str, np.ndarray]
N = TypeVar("N", bound=Any)


def weights_of(network: torch.nn.Module) -> Weights:
    return {name: values.cpu().numpy() for name, values in network.state_dict().items()}


def with_weights(network: N, weights: Weights) -> N:
    """Ready to predict."""
    network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    return network.to(memory_format=torch.channels_last).eval()
