"""What is usual for each class in this dataset, and how far a candidate departs from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from lederr.detectors.candidates.base import Ints
from lederr.detectors.evidence.table import OF_A_LABEL, OF_AN_OBJECT, Columns, Evidence, Looks, Lowers, Raises
from lederr.structures import VOID, Kind
from lederr.structures.boxes import Floats

_SHAPE = ("size", "aspect", "level", "fill", "thickness", "jaggedness")
_COLOUR = ("lightness", "redness", "yellowness", "texture")
# A class's own figures count in full only once it has many more labels than this.
_PRIOR_LABELS = 5


@dataclass(frozen=True)
class Profile:
    """Arrays have a row for each of the C classes, and a last one for VOID."""

    means: Columns
    deviations: Columns
    share: Floats
    false_alarms: Floats  # disagreeing predictions of a class, for each label of it
    counts: Ints  # of labels
    confusion: sparse.csr_array  # (C + 1, C + 1) how much the reference sees either class in the other's labels
    together: sparse.csr_array  # (C + 1, C + 1) the images that have both classes
    blindness: "Blindness"

    @classmethod
    def of(cls, table: Evidence, class_count: int) -> "Profile":
        """Learn from the candidates of labels as they were given."""
        labels, proposed, size = table.rows(table.is_label), table.rows(~table.is_label), class_count + 1
        counts = np.bincount(labels.given, minlength=size)
        means, deviations = {}, {}
        for name in ("support", *_SHAPE, *_COLOUR):
            if name in table.names:
                known = np.isfinite(labels[name])
                values, given = labels[name][known], labels.given[known]
                means[name] = _class_means(values, given, size)
                deviations[name] = np.sqrt(_class_means((values - means[name][given]) ** 2, given, size)) + 1e-3
        alarms = np.bincount(proposed.suggested % size, proposed["disagreement"] ** 2, size)
        places = labels.given, labels.suggested % size
        confusion = sparse.csr_array((labels["disagreement"].astype(float), places), shape=(size, size))
        present = _presence(table, size)
        return cls(
            means,
            deviations,
            counts / max(len(labels), 1),
            (alarms + _PRIOR_LABELS * alarms.sum() / max(len(labels), 1)) / (counts + _PRIOR_LABELS),
            counts,
            (confusion + confusion.T).tocsr(),
            (present.T @ present).tocsr(),
            Blindness.of(labels, means["support"][labels.given] - labels["support"]),
        )

    def describe(self, table: Evidence) -> Columns:
        """(N,) columns that set each candidate against its own class and, for a label, against the suggested one."""
        own = np.where(table.is_label, table.given, table.suggested)
        other = np.where(table.is_label, table.suggested, table.given)
        present = _presence(table, len(self.share))
        confusion = _cells(self.confusion, own, other) / (self.counts[own] + self.counts[other] + _PRIOR_LABELS)
        visibility = np.clip(self.means["support"][own] - self.blindness(table), 0.02, 1)
        columns = {
            Looks("class_share"): self.share[own],
            Raises("class_support", *OF_AN_OBJECT): self.means["support"][own],
            Raises("visibility", Kind.WRONG_CLASS, Kind.SPURIOUS): visibility,
            Lowers("expected_support_met", *OF_AN_OBJECT): table["support"] / visibility * table.is_label,
            Lowers("class_false_alarms", Kind.MISSING): self.false_alarms[own],
            "other_false_alarms": self.false_alarms[other],
            "confusion": np.where(other == VOID, 0, confusion),
            "company": self._company(present, table.sample, own),
            "other_company": self._company(present, table.sample, other),
            Lowers("unusual_support", *OF_AN_OBJECT): self._departure(table, "support", own) * table.is_label,
            Looks("unusual_size"): self._departure(table, "size", own),
            Looks("unusual_aspect"): self._departure(table, "aspect", own),
        }
        for group, names in {"shape": _SHAPE, "colour": _COLOUR}.items():
            if known := [name for name in names if name in self.means]:
                odd, as_other = (np.sum([self._surprise(table, n, one) for n in known], 0) for one in (own, other))
                columns[Raises(f"odd_{group}", *OF_A_LABEL)] = odd
                columns[Raises(f"other_{group}_fits", *OF_A_LABEL)] = odd - as_other
        return columns

    def _company(self, present: sparse.csr_array, sample: Ints, category: Ints) -> Floats:
        """(N,) the share of a class's images that have `category` too, as a mean over the sample's other classes."""
        size = len(self.share)
        asked, answers = np.unique(sample * size + category % size, return_inverse=True)
        beside = present[asked // size].tocoo()
        wanted = asked[beside.row] % size
        shares = _cells(self.together, beside.col, wanted) / (self.together.diagonal()[beside.col] + 2)
        totals = np.bincount(beside.row, shares * (beside.col != wanted), len(asked))
        return (totals / np.maximum(np.bincount(beside.row, minlength=len(asked)), 1))[answers]

    def _departure(self, table: Evidence, name: str, category: Ints) -> Floats:
        return (table[name] - self.means[name][category]) / self.deviations[name][category]

    def _surprise(self, table: Evidence, name: str, category: Ints) -> Floats:
        """The negative log-likelihood under Student's t, whose heavy tails forgive one odd trait."""
        return 3 * np.log1p(self._departure(table, name, category) ** 2 / 5) + np.log(self.deviations[name][category])


@dataclass(frozen=True)
class Blindness:
    """How much less the reference sees of an object for being small, hidden or cut off, against its class's usual."""

    small: Floats  # the sizes below which it may see less and less
    usual: Floats
    losses: Floats  # none is negative: that it misses a huge label excuses nothing

    @classmethod
    def of(cls, labels: Evidence, shortfall: Floats) -> "Blindness":
        small = np.quantile(labels["size"].astype(float), (0.1, 0.3, 0.6)) if len(labels) else np.zeros(3)
        handicaps = _handicaps(labels, small)
        usual = handicaps.sum(0) / max(len(labels), 1)
        return cls(small, usual, nnls(handicaps - usual, shortfall)[0] if len(labels) else usual)

    def __call__(self, table: Evidence) -> Floats:
        return (_handicaps(table, self.small) - self.usual) @ self.losses


def _handicaps(table: Evidence, small: Floats) -> Floats:
    others = (table[name] for name in ("within_label", "at_edge") if name in table.names)
    return np.column_stack([np.clip(small - table["size"][:, None], 0, 1), *others])


def described(table: Evidence, profiles: Sequence[Profile]) -> Evidence:
    """The table with each row set against the profile that its own fold had no part in."""
    columns: Columns = {}
    for fold, profile in enumerate(profiles):
        rows = table.fold == fold
        for name, values in profile.describe(table.rows(rows)).items():
            columns.setdefault(name, np.zeros(len(table), np.float32))[rows] = values
    return table.with_columns(columns)


def _class_means(values: np.ndarray, given: Ints, size: int) -> Floats:
    overall = values.sum() / max(len(values), 1)
    return (np.bincount(given, values, size) + _PRIOR_LABELS * overall) / (
        np.bincount(given, minlength=size) + _PRIOR_LABELS
    )


def _cells(matrix: sparse.csr_array, rows: Ints, columns: Ints) -> Floats:
    return matrix[rows, columns] if len(rows) else np.zeros(0)  # for no index, SciPy gives a matrix


def _presence(table: Evidence, size: int) -> sparse.csr_array:
    """(samples, C + 1) 1 where a sample has a label of a class."""
    places = table.sample[table.is_label], table.given[table.is_label]
    counts = sparse.csr_array((np.ones(len(places[0])), places), shape=(table.sample.max(initial=0) + 1, size))
    return counts.sign()
