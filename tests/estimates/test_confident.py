import numpy as np
import pytest
from scipy.sparse import csr_array

from lederr.estimates.confident import UNSURE, calibrated, class_thresholds, confident_classes, confident_joint


def test_thresholds_and_joint_equal_cleanlabs():
    count = pytest.importorskip("cleanlab.count", reason="needs the `dev` extra")
    rng = np.random.default_rng(0)
    right = rng.integers(4, size=500)
    given = np.where(rng.random(500) < 0.1, rng.integers(4, size=500), right)
    probabilities = np.array([rng.dirichlet(0.3 + 5 * (np.arange(4) == category)) for category in right])
    np.testing.assert_allclose(
        class_thresholds(given, csr_array(probabilities)), count.get_confident_thresholds(given, probabilities)
    )
    theirs = count.compute_confident_joint(given, probabilities, calibrate=False)
    np.testing.assert_array_equal(confident_joint(given, csr_array(probabilities)).toarray(), theirs)


def test_a_class_without_evidence_claims_nothing_and_keeps_its_labels():
    given, probabilities = np.array([0, 0, 1]), csr_array([[0.9, 0, 0.1], [0.3, 0, 0.7], [0.1, 0, 0.9]])
    assert confident_classes(probabilities, class_thresholds(given, probabilities)).tolist() == [0, UNSURE, UNSURE]
    np.testing.assert_array_equal(
        calibrated(confident_joint(given, probabilities), np.array([2, 1, 0])).toarray(), np.diag([2, 1, 0])
    )
