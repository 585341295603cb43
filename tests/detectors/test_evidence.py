from dataclasses import replace

import numpy as np
import pytest

from lederr.config import load_config
from lederr.detectors.candidates import Scope
from lederr.detectors.choice import NAMES, DetectorSettings, named_detector
from lederr.detectors.run import detect
from lederr.structures import Kind
from lederr.support.workers import Workers
from tests.detectors.rcnn.tiny import scenes_dataset

QUICK = ["regions.max_copies=5", "regions.folds=2", "regions.trees=8", "regions.min_errors=20"]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return scenes_dataset(tmp_path_factory.mktemp("scenes"), "boxes", count=30)


def evidence_of(name, dataset):
    """Each finding, with its columns by name."""
    settings = load_config([*QUICK, "rules.enabled=false"]).section("", DetectorSettings)
    detector = named_detector(name, settings, None, 0.001, 0)(Scope.of(dataset, 20))
    findings = [one for found in detect(dataset, detector, 0.001, 0, Workers(1)) for one in found]
    assert findings
    assert len(set(detector.columns)) == len(detector.columns)
    assert all(type(name) is str for name in detector.columns)
    rows = (np.frombuffer(one.evidence, np.float32) for one in findings)
    return [(one, dict(zip(detector.columns, row, strict=True))) for one, row in zip(findings, rows, strict=True)]


@pytest.mark.parametrize("name", NAMES)
def test_each_finding_has_a_value_for_each_column(dataset, name):
    assert all(0 <= row["disagreement"] <= 1 for _, row in evidence_of(name, dataset))


def test_the_evidence_of_regions_is_that_of_the_findings_own_place(dataset):
    for finding, row in evidence_of("regions", dataset):
        left, top, right, bottom = finding.region.box
        assert row["aspect"] == pytest.approx(np.log((right - left) / (bottom - top)), abs=1e-5)
        assert (row["confidence"] > 0) == (finding.kind is Kind.MISSING)
        assert {"odd_shape", "lightness"} <= set(row)


def test_too_little_data_leaves_the_plain_rules_column(dataset):
    for finding, row in evidence_of("regions", replace(dataset, entries=dataset.entries[:6])):
        assert row == {"disagreement": pytest.approx(finding.score, abs=1e-5)}
