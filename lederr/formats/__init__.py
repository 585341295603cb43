"""Labels and predictions in the formats that people have them in."""

from lederr.formats.coco.federated import is_unpromised
from lederr.formats.files import (
    keeps_order,
    names_after,
    read_labels,
    read_predictions,
    write_labels,
    write_predictions,
)
from lederr.formats.left_out import is_left_out
from lederr.formats.table import inner_splits, is_exclusive, names_are_labels, names_are_rows, output_in
from lederr.formats.whole.labels import holds_one_label

__all__ = [
    "holds_one_label",
    "inner_splits",
    "is_exclusive",
    "is_left_out",
    "is_unpromised",
    "keeps_order",
    "names_after",
    "names_are_labels",
    "names_are_rows",
    "output_in",
    "read_labels",
    "read_predictions",
    "write_labels",
    "write_predictions",
]
