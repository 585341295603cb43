"""The perturbation engine: the errors of arXiv 2508.17930, implemented from its description, and some of our own."""

from lederr.noise.maps import inject_map
from lederr.noise.objects import inject_objects
from lederr.noise.priors import Priors, learn_priors
from lederr.noise.settings import NoiseSettings
from lederr.noise.whole import inject_whole
from lederr.structures import Classes, Finding, Sample, Task
from lederr.support.seeds import generator

__all__ = ["NoiseSettings", "Priors", "inject", "learn_priors"]


def inject(
    sample: Sample,
    task: Task,
    classes: Classes,
    settings: NoiseSettings,
    seed: int,
    copy: int = 0,
    priors: Priors | None = None,
    by_name: bool = True,
) -> tuple[Sample, list[Finding]]:
    """Return the sample with errors in its labels, and the findings that undo them.

    The errors follow from `seed`, `copy` and, if `by_name`, the image's name. Without `priors`, flips are uniform.
    """
    rng = generator("noise", seed, copy, sample.image.stem if by_name else "")
    priors = priors if settings.realistic else None
    if task is Task.SEMANTIC:
        labels, findings = inject_map(sample, classes, settings, priors, rng)
    elif task is Task.CLASSES:
        labels, findings = inject_whole(sample, classes, settings, priors, rng)
    else:
        labels, findings = inject_objects(sample, task, classes, settings, priors, rng)
    return sample.with_labels(labels), findings
