import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("LEDERR_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real data at {folder}; set LEDERR_DATA")
    return folder


@pytest.fixture
def image_cache(tmp_path_factory, monkeypatch):
    """Keeps the images that are unpacked from label files out of the user's own cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder := tmp_path_factory.getbasetemp() / "cache"))
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run `lederr` as a real process, and check its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "lederr", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped") and not session.exitstatus:
        reporter.write_line("\nIn CI a skipped test is a failure.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
