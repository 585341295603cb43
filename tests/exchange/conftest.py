from functools import cache

import hydra
import pytest

from tests.audits.world import World
from tests.exchange.tools import Cvat, Studio, real_findings

_compose = cache(lambda name, overrides: hydra.compose(name, list(overrides)))


@pytest.fixture(autouse=True)
def settings_composed_once(monkeypatch):
    """Hydra takes four fifths of each small command's time, and gives the same every time."""
    monkeypatch.setattr("lederr.config.compose", lambda name, overrides: _compose(name, tuple(overrides)))


@pytest.fixture(params=[Cvat, Studio])
def tool(request):
    return request.param


@pytest.fixture
def audited(tmp_path):
    """Makes a world that has been audited, with its `findings`, and `first(kind)` among them."""

    def make(task="boxes", name="world", **options):
        world = World(tmp_path / name, task, **{"seed": 1} | options)
        world.audit()
        world.findings = real_findings(world.folder)
        world.first = lambda kind: next(one for one in world.findings if one["kind"] == kind)
        world.number = lambda finding: world.names.index(finding["file_name"])
        return world

    return make
