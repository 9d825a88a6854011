import sys
from pathlib import Path

import pytest

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parent / "support"))
SKIPPED = 77  # what CTest takes for "did not run"


def pytest_addoption(parser):
    parser.addoption("--binary", default=Path(__file__).parents[1] / "build/bin/pciemon")
    parser.addoption("--skips-are-not-passes", action="store_true")


@pytest.fixture(scope="session")
def binary(request):
    return Path(request.config.getoption("--binary")).resolve()


def pytest_sessionfinish(session, exitstatus):
    """A test that cannot run says so: under CTest, a file with a skipped test does not count as passed."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if exitstatus == 0 and skipped and session.config.getoption("--skips-are-not-passes"):
        session.exitstatus = SKIPPED
