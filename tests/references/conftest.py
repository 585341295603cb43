import pytest

from lederr.commands.options import data_options
from lederr.config import load_config
from lederr.formats import read_labels, read_predictions
from lederr.references.gathering import gather_predictions
from lederr.references.settings import ReferenceSettings, VotingSettings
from lederr.support.workers import Workers


@pytest.fixture(scope="session")
def options():
    return data_options(load_config(), None, None, None, None)


@pytest.fixture(scope="session")
def read(options):
    """Labels, with the predictions at a path."""

    def dataset_of(labels, predictions=None, images=None, classes=None):
        own = data_options(load_config(), None, classes, None, None) if classes else options
        dataset = read_labels(labels, own, images)
        return dataset.with_predictions(read_predictions(predictions, dataset, own)) if predictions else dataset

    return dataset_of


@pytest.fixture
def gather(tmp_path, options):
    def panel_of(dataset, given=(), references=(), overrides=(), accepted=None, seed=0):
        config = load_config(overrides)
        settings = config.section("reference", ReferenceSettings), config.section("voting", VotingSettings)
        names, folder = [str(name) for name in references], tmp_path / "saved"
        return gather_predictions(dataset, given, (), names, folder, *settings, options, Workers(1), seed, accepted)

    return panel_of


@pytest.fixture(scope="session")
def transformers():
    pytest.importorskip("torch", reason="needs the `models` extra")
    return pytest.importorskip("transformers", reason="needs the `models` extra")
