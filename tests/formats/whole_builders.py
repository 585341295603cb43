"""Labels of whole images, by class name."""

import numpy as np

from lederr.formats import write_labels
from lederr.structures import Layer, Region
from lederr.structures.whole import class_scores, frame_of
from tests.formats.builders import photo


def tree(root, *names):
    """Each photo has its own width, from 10."""
    for at, name in enumerate(names):
        photo(root / name, (10 + at, 8))
    return root


def labelled(dataset):
    names = dataset.classes.names
    return {e.image.name: [names[region.category] for region in e.labels.load().regions] for e in dataset.entries}


def changes(dataset, wanted):
    """Image -> its labels' new names in their order, None for a removed one, and then those of new labels."""
    for entry in (entry for entry in dataset.entries if entry.image.name in wanted):
        former, regions = entry.labels.load().regions, []
        for at, name in enumerate(wanted[entry.image.name]):
            if name is not None:
                region = former[at] if at < len(former) else Region(0, frame_of(entry.image))
                regions.append(region.replace(category=dataset.classes.names.index(name)))
        yield entry, Layer(tuple(regions))


def rewritten(dataset, wanted, out, **options):
    return write_labels(dataset, changes(dataset, wanted), out, **options)


def saved(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, array)
    return path


def scores_of(predictions, count=3):
    return class_scores([layer.load() for layer in predictions.layers], count)


def softened(truth, count=3, seed=0):
    """(N, count) probabilities that favour `truth`."""
    logits = np.random.default_rng(seed).normal(0, 0.5, (len(truth), count)) + 3 * np.eye(count)[truth]
    return np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
