from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from lederr.audits.files import GATE_PAGE, PAGE
from lederr.cli import options
from lederr.cli.printing import print_counts


def command(
    labels: options.Labels,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The audit's folder. Verdicts in it are kept.")],
    overrides: options.Overrides = None,
    images: options.Images = None,
    predictions: Annotated[
        list[Path] | None, typer.Option(metavar="P", help="A model's predictions. Repeat it to let several vote.")
    ] = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A model to run: self (the default without predictions), your .pt or .onnx file, a Hugging Face "
            "name or folder, a detectron2 config, siglip, or chat. Repeat it to let several vote. With none, only the "
            "labels are judged.",
        ),
    ] = None,
    detector: Annotated[
        str,
        typer.Option(
            metavar="NAME|RUN_DIR", help="regions, cascade, difference, confident, uncertainty, or a trained run."
        ),
    ] = "regions",
    cluster: options.Cluster = None,
    task: options.TaskOption = None,
    classes: options.ClassesFile = None,
    ignore: options.Ignore = None,
    only: options.Only = None,
    seed: options.Seed = 0,
    fail_on: Annotated[
        float | None,
        typer.Option(
            metavar="SCORE",
            help="Exit with 1 while a finding of this score or more has no settled reject or both. "
            f"Also writes {GATE_PAGE}, a summary of what is new.",
        ),
    ] = None,
) -> None:
    """Rank the suspected errors in a dataset's labels."""
    from lederr.commands.audit import audit

    report = audit(
        labels,
        out=out,
        images=images,
        predictions=predictions or None,
        reference=reference or (),
        detector=detector,
        cluster=cluster,
        task=task,
        classes=classes,
        ignore=ignore,
        only=only,
        seed=seed,
        fail_on=fail_on,
        overrides=overrides or (),
    )
    print_counts(report.summary, "findings")
    print(f"Report: {out / PAGE}\nNext:   lederr review {quote(str(out))}")
    if gate := report.summary.get("gate"):
        from lederr.reports.gate import gate_sentences

        print(f"Gate:   {'passed' if gate['passed'] else 'failed'}.", *gate_sentences(gate), f"See {out / GATE_PAGE}")
        if not gate["passed"]:
            raise typer.Exit(1)
