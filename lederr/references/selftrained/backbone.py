"""The frozen backbone: a DINOv2 from Hugging Face, or a timm model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from lederr.references.images import Pixels
from lederr.references.loading import loading_from_hub
from lederr.references.selftrained.scale import TOKEN
from lederr.structures.masks import Shape
from lederr.support.device import pick_device, pick_dtype

Features = NDArray[np.float16]  # (H / TOKEN, W / TOKEN, F)

_WINDOW = 20  # tokens a side that the backbone sees at once: attention costs their fourth power
_CONTEXT = 1  # tokens by which windows overlap


@dataclass(frozen=True)
class _Network:
    maps: Callable[[Tensor], list[Tensor]]  # (1, 3, H, W) to a middle and a late (1, F, h, w)
    patch: int  # its own pixels for one token
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    deviation: tuple[float, ...] = (0.229, 0.224, 0.225)


def resized(pixels: Pixels, shape: Shape) -> Pixels:
    shrinks = shape[0] * shape[1] < pixels.shape[0] * pixels.shape[1]
    return cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


@torch.inference_mode()
def extract(name: str, layers: int | None, device_name: str, image: Pixels, shape: Shape) -> Features:
    """The features of `image` at the working size `shape`."""
    network, device = _load(name, layers, device_name), pick_device(device_name)
    rows, columns, patch = shape[0] // TOKEN, shape[1] // TOKEN, network.patch
    pixels = torch.from_numpy(resized(image, (rows * patch, columns * patch))).to(device) / 255
    pixels = (pixels - pixels.new_tensor(network.mean)) / pixels.new_tensor(network.deviation)
    pixels = pixels.permute(2, 0, 1)[None].to(pick_dtype(device))
    features = None
    for (ys, seen_ys), (xs, seen_xs) in product(_windows(rows), _windows(columns)):
        window = pixels[..., seen_ys.start * patch : seen_ys.stop * patch, seen_xs.start * patch : seen_xs.stop * patch]
        grid = window.shape[2] // patch, window.shape[3] // patch
        maps = [functional.interpolate(part.float(), grid, mode="bilinear")[0] for part in network.maps(window)]
        tokens = torch.cat([functional.layer_norm(part.permute(1, 2, 0), part.shape[:1]) for part in maps], 2)
        if features is None:
            features = np.empty((rows, columns, tokens.shape[2]), np.float16)
        own = tokens[ys.start - seen_ys.start :, xs.start - seen_xs.start :]
        features[ys, xs] = own[: ys.stop - ys.start, : xs.stop - xs.start].cpu().numpy()
    assert features is not None
    return features


def _windows(length: int) -> list[tuple[slice, slice]]:
    """Even parts of `length` tokens, each with the wider span that the backbone sees for it."""
    edges = np.linspace(0, length, -(-length // _WINDOW) + 1).round().astype(int).tolist()
    return [(slice(a, b), slice(max(a - _CONTEXT, 0), min(b + _CONTEXT, length))) for a, b in pairwise(edges)]


@lru_cache(maxsize=1)
def _load(name: str, layers: int | None, device_name: str) -> _Network:
    device = pick_device(device_name)
    with loading_from_hub(name):
        return _timm(name, device) if name.startswith("timm/") else _dino(name, layers, device)


def _dino(name: str, layers: int | None, device: torch.device) -> _Network:
    from transformers import AutoModel

    model = AutoModel.from_pretrained(name, dtype=pick_dtype(device)).to(device).eval()
    patch, model.encoder.layer = model.config.patch_size, model.encoder.layer[:layers]

    def maps(pixels: Tensor) -> list[Tensor]:
        rows, columns = pixels.shape[2] // patch, pixels.shape[3] // patch
        output = model(pixels, output_hidden_states=True)
        layers = output.hidden_states[len(output.hidden_states) // 2], output.last_hidden_state
        # The class token and any registers come first.
        return [layer[:, -rows * columns :].unflatten(1, (rows, columns)).permute(0, 3, 1, 2) for layer in layers]

    return _Network(maps, patch)


def _timm(name: str, device: torch.device) -> _Network:
    import timm

    name = name.removeprefix("timm/")
    try:
        model = timm.create_model(name, pretrained=True, features_only=True, dynamic_img_size=True)
    except TypeError:  # only transformers take that option, or need it
        model = timm.create_model(name, pretrained=True, features_only=True)
    model = model.to(device, pick_dtype(device)).eval()
    last_stride = model.feature_info.reduction()[-1]
    channels_last = str(getattr(model, "output_fmt", "")).endswith("NHWC")

    def maps(pixels: Tensor) -> list[Tensor]:
        return [part.permute(0, 3, 1, 2) if channels_last else part for part in model(pixels)[-2:]]

    return _Network(maps, min(last_stride, TOKEN), model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
