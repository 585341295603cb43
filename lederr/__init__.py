"""Find wrong labels in detection, segmentation and image classification datasets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lederr.support.errors import InputError

if TYPE_CHECKING:
    from lederr.audits.audit import Audit
    from lederr.commands.audit import audit
    from lederr.commands.card import card
    from lederr.commands.check import check
    from lederr.commands.compare import compare
    from lederr.commands.estimate import estimate
    from lederr.commands.evaluate import evaluate
    from lederr.commands.export import export
    from lederr.commands.fix import fix
    from lederr.commands.import_ import import_
    from lederr.commands.inject import inject
    from lederr.commands.predict import predict
    from lederr.commands.report import Report

__version__ = "0.1.0"
__all__ = [
    "Audit", "InputError", "Report",
    "audit", "card", "check", "compare", "estimate", "evaluate", "export", "fix", "import_", "inject", "predict",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """Load a public name on first use, so that `import lederr` loads no heavy library."""
    if name not in __all__:
        raise AttributeError(f"module 'lederr' has no attribute {name!r}")
    return getattr(import_module("lederr.audits.audit" if name == "Audit" else f"lederr.commands.{name.lower()}"), name)
