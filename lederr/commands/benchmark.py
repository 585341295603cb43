"""Run the benchmark that a file in `configs/benchmark/` describes."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lederr.audits.settings import AuditSettings
from lederr.benchmarks.accuracy import CONTENDERS, SEEDED, accuracy_rows
from lederr.benchmarks.cases import Benchmark, Case, with_errors
from lederr.benchmarks.review import review_rows
from lederr.benchmarks.scoring import Scored
from lederr.benchmarks.speed import shape_rows, speed_rows
from lederr.benchmarks.whole import WholeRun
from lederr.config import CONFIG_DIR, Config, load_config
from lederr.detectors.choice import CASCADE
from lederr.evaluation.leaderboard import Figures
from lederr.formats import read_labels, read_predictions
from lederr.formats.options import DataOptions
from lederr.noise import NoiseSettings
from lederr.references.gathering import gather_predictions
from lederr.reports.precision_plot import write_precision_plot
from lederr.support.errors import InputError, require_extra
from lederr.support.progress import say
from lederr.support.workers import Workers

_SHAPES = "shapes"


def benchmark(
    name: str, cases: Sequence[str], contenders: Sequence[str], out: Path, seed: int, overrides: Sequence[str]
) -> Iterator[tuple[str, list[Figures]]]:
    """Each case's name and table; by default all. `out` gets a plot, and keeps what `self` predicts."""
    _refuse_unknown([name], sorted(path.stem for path in (CONFIG_DIR / "benchmark").glob("*.yaml")), "benchmark")
    config = load_config([f"+benchmark={name}", *overrides])
    plan = config.section("benchmark", Benchmark)
    known = [*plan.cases, *plan.speed, *plan.judged, *plan.crops, *plan.largest, *[_SHAPES] * bool(plan.shapes)]
    _refuse_unknown(cases, known, f"case of {name}")
    _refuse_unknown(contenders, [*CONTENDERS, CASCADE], "detector")  # the Cascade is too slow to run unasked
    if not plan.root.is_dir():
        raise InputError(plan.root, "does not exist; set LEDERR_DATA to the folder of the benchmarks' data")
    if plan.reviewed and contenders:
        raise InputError("--detector", f"has no use here: {name} reviews the findings of the default detector")
    if (not contenders and not plan.reviewed) or "cleanlab" in contenders or plan.speed:
        require_extra("dev", "lederr benchmark", "cleanlab", "psutil")

    rankings = {}
    for case in cases or known:
        say(f"Running {name}: {case}")
        if case == _SHAPES:
            yield case, list(shape_rows(plan.shapes))
            continue
        if case in plan.speed:
            data = [
                f"data.{key}={json.dumps(value)}" for key, value in config.values["data"].items() if value is not None
            ]
            yield case, list(speed_rows(plan.speed[case], plan.root, config.section("data", DataOptions), data))
            continue
        seeds = range(seed, seed + plan.seeds)
        if case not in plan.cases:
            yield case, _whole_rows(plan, case, config, out / name, seeds)
            continue
        runs = _runs(plan, plan.cases[case], contenders or CONTENDERS, config, out / name / case, seeds)
        yield case, [{"order" if plan.reviewed else "detector": row} | _mean(scored) for row, scored in runs.items()]
        rankings[case] = {contender: [run.hits for run in scored] for contender, scored in runs.items()}
    if any(rankings.values()):
        plot = out / name / ("errors.png" if plan.reviewed else "precision.png")
        write_precision_plot(plot, rankings, as_share=not plan.reviewed)
        say(f"{'Real errors' if plan.reviewed else 'Precision'} against reviews: {plot}")


def _runs(
    plan: Benchmark, case: Case, contenders: Sequence[str], config: Config, out: Path, seeds: Sequence[int]
) -> dict[str, list[Scored]]:
    """Each contender's runs. All have the same predictions: `self` is trained once, with the first seed."""
    options, workers = config.section("data", DataOptions, task=case.task), config.section("run", Workers)
    settings, noise = replace(config.section("", AuditSettings), data=options), config.section("noise", NoiseSettings)
    root = plan.root
    dataset = read_labels(root / case.labels, options, case.images and root / case.images)
    given = [read_predictions(root / path, dataset, options) for path in case.predictions]
    joint = gather_predictions(
        dataset, given, (), (), out, settings.reference, settings.voting, options, workers, seeds[0]
    )
    runs = defaultdict(list)
    for seed in seeds:
        audited, errors = with_errors(dataset.with_predictions(joint.predictions), case, root, options, noise, seed)
        due = [name for name in contenders if seed == seeds[0] or name in SEEDED or case.inject is not None]
        if plan.reviewed:
            rows = review_rows(audited, errors, case, settings, workers, seed)
        else:
            rows = accuracy_rows(audited, errors, case, due, settings, workers, seed)
        for name, scored in rows:
            runs[name].append(scored)
    return runs


def _whole_rows(plan: Benchmark, case: str, config: Config, out: Path, seeds: Sequence[int]) -> list[Figures]:
    """Only the injected errors differ from one seed to the next."""
    settings, workers = config.section("", AuditSettings), config.section("run", Workers)
    runs = defaultdict(list)
    for seed in seeds if case in plan.crops else seeds[:1]:
        run = WholeRun(plan.root, out, settings, workers, seed)
        if case in plan.crops:
            rows = run.crops(plan.crops[case])
        else:
            rows = run.judged(plan.judged[case]) if case in plan.judged else run.largest(plan.largest[case])
        for row, figures in rows:
            runs[row].append(Scored(figures, []))
    return [{"references" if case in plan.largest else "detector": row} | _mean(scored) for row, scored in runs.items()]


def _mean(runs: Sequence[Scored]) -> Figures:
    columns = {name: [run.figures[name] for run in runs if run.figures[name] is not None] for name in runs[0].figures}
    return {name: statistics.mean(values) if values else None for name, values in columns.items()}


def _refuse_unknown(names: Sequence[str], known: Sequence[str], noun: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(name, f"is no {noun}; choose from {', '.join(known)}")
