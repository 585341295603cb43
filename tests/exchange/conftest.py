import pytest

from tests.audits.world import World
from tests.exchange.tools import Cvat, Studio, real_findings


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
