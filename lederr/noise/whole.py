"""Errors in the classes of whole images."""

from dataclasses import replace

from numpy.random import Generator

from lederr.noise.choices import flipped_class, pick_errors
from lederr.noise.priors import Priors
from lederr.noise.settings import Error, NoiseSettings
from lederr.structures import Classes, Finding, Kind, Layer, Region, Sample
from lederr.structures.boxes import box_array

_POSSIBLE = {Error.DROP, Error.FLIP, Error.SPAWN}


def with_flips_only(settings: NoiseSettings) -> NoiseSettings:
    """For images that have one label each."""
    return replace(settings, mix={Error.FLIP: 1})


def inject_whole(
    sample: Sample, classes: Classes, settings: NoiseSettings, priors: Priors | None, rng: Generator
) -> tuple[Layer, list[Finding]]:
    """No class is given that the image has or had. Its last label stays, or a folder for each class would lose it."""
    clean = sample.labels.regions
    had = [label.category for label in clean]
    eligible = [label for label in clean if label.category in classes.things and had.count(label.category) == 1]
    noisy: list[Region] = list(clean)
    findings = []
    for at, error in pick_errors(box_array(eligible), sample.image.shape, classes, settings, rng, _POSSIBLE):
        label = eligible[at]
        unwritten = label.replace(place=None)
        if error is Error.DROP and len(noisy) > 1:
            noisy.remove(label)
            findings.append(Finding(Kind.MISSING, unwritten, label.category, reason="Injected: a dropped label."))
        elif error is not Error.DROP and not classes.things.issubset(had):
            had.append(flipped_class(label.category, classes, priors, rng, had))
            if error is Error.FLIP:
                noisy[noisy.index(label)] = flipped = label.replace(category=had[-1])
                findings.append(Finding(Kind.WRONG_CLASS, flipped, label.category, reason="Injected: a flipped class."))
            else:
                noisy.append(unwritten.replace(category=had[-1]))
                findings.append(Finding(Kind.SPURIOUS, noisy[-1], reason="Injected: an added class."))
    return Layer(tuple(noisy)), findings
