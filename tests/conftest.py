import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parent / "support"))
SKIPPED = 77  # what CTest takes for "did not run"


def pytest_addoption(parser):
    parser.addoption("--binary", default=Path(__file__).parents[1] / "build/bin/pciemon")
    parser.addoption("--skips-are-not-passes", action="store_true")


def pytest_sessionstart():
    """Under nohup, children would inherit that SIGHUP is ignored. They do not inherit a handler that does nothing."""
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(scope="session")
def binary(request):
    return Path(request.config.getoption("--binary")).resolve()


@pytest.fixture
def folder():
    """Like tmp_path, but open to the user that a daemon becomes when root starts it."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        yield Path(name)


@pytest.fixture(scope="session")
def packaged(binary, tmp_path_factory):
    """Makes the package of one of cpack's formats."""
    def make(kind, ending):
        out = tmp_path_factory.mktemp("package")
        subprocess.run(["cpack", "-G", kind, "-B", out], cwd=binary.parents[1], check=True, capture_output=True)
        [made] = out.glob(f"*.{ending}")
        return made
    return make


@pytest.fixture(scope="session")
def package(packaged):
    return packaged("DEB", "deb") if shutil.which("dpkg") else pytest.skip("dpkg is not installed")


@pytest.fixture(scope="session")
def schema_faults(binary):
    """Runs a checker of tests/schemas, and returns what it objects to."""
    checkers = binary.parents[1] / "schemas"
    if not (checkers / "node_modules").exists():
        pytest.skip("the schemas are not installed: run scripts/test")

    def run(checker, *arguments, text=""):
        result = subprocess.run(["node", checkers / checker, *arguments], input=text, capture_output=True, text=True,
                                check=False)
        return result.stdout + result.stderr
    return run


@pytest.fixture(scope="session")
def helm(binary):
    own = binary.parents[1] / "helm/bin/helm"
    return own if own.exists() else shutil.which("helm") or pytest.skip("helm is not installed")


def pytest_sessionfinish(session, exitstatus):
    """A test that cannot run says so: under CTest, a file with a skipped test does not count as passed."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if exitstatus == 0 and skipped and session.config.getoption("--skips-are-not-passes"):
        session.exitstatus = SKIPPED
