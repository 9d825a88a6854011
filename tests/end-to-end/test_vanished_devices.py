import subprocess

import pytest
from daemons import Daemon, wait_for
from sysfs import Sysfs


@pytest.fixture
def host(folder):
    sysfs = Sysfs(folder)
    sysfs.add_drive("0000:16:02.0", "0000:17:00.0", "nvme0")
    sysfs.add_drive("0000:16:03.0", "0000:18:00.0", "nvme1")
    (folder / "pciemon.yaml").write_text("counting: {interval: 100ms, survey_interval: 1s}")
    sysfs.flags += [f"--path.state={folder}/state", f"--config={folder}/pciemon.yaml"]
    return sysfs


def missing(daemon):
    return [labels["name"] for labels, _ in daemon.scrape().find("pciemon_device_missing_info")]


def test_a_device_stays_missing_over_a_restart_until_it_is_accepted(binary, folder, host):
    def run(*words):
        result = subprocess.run([binary, *words, *host.flags], capture_output=True, text=True, check=False)
        return result.stdout + result.stderr
    with Daemon(binary, *host.flags):
        wait_for((folder / "state/devices.json").exists)
    host.remove("0000:18:00.0")
    with Daemon(binary, *host.flags) as daemon:
        assert missing(daemon) == ["nvme1"]
        assert daemon.scrape().value("pciemon_link_fault", address="0000:18:00.0", kind="missing") == 1
        assert "nvme1 (0000:18:00.0): it has vanished" in run("doctor")
        assert "nvme1 (0000:18:00.0): it has vanished" in daemon.get("/api/status").read().decode()
        assert "no missing device is called 'nvme0'" in run("accept", "nvme0")
        assert run("accept", "nvme1") == "nvme1 (0000:18:00.0) is no longer expected.\n"
        wait_for(lambda: not missing(daemon))
    assert run("accept") == "No device is missing.\n"


def test_a_device_that_returns_is_no_longer_missing(binary, host):
    with Daemon(binary, *host.flags) as daemon:
        host.remove("0000:18:00.0")
        wait_for(lambda: missing(daemon) == ["nvme1"])
        host.add_drive("0000:16:03.0", "0000:18:00.0", "nvme1")
        wait_for(lambda: not missing(daemon))


def test_a_garbled_list_is_named_and_costs_only_the_memory(binary, folder, host):
    (folder / "state").mkdir()
    (folder / "state/devices.json").write_text('{"format_version": 1, "board": "", "devices": [3]}')
    with Daemon(binary, *host.flags) as daemon:
        assert "devices.json: the key 'address' is missing" in daemon.log()
        assert len(daemon.scrape().find("pciemon_device_info")) == 2
