import json
import subprocess

import pytest
from daemons import Daemon, wait_for
from sysfs import Sysfs


class LabelledSysfs(Sysfs):
    def add_drive(self, port, address, name):
        super().add_drive(port, address, name)
        self.write(address, f"nvme/{name}/model", "EXAMPLE")
        self.write(address, f"nvme/{name}/serial", f"S-{name}")


@pytest.fixture
def host(folder):
    sysfs = LabelledSysfs(folder)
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
        assert "nvme1 (0000:18:00.0, EXAMPLE, serial S-nvme1): it has vanished" in run("doctor")
        assert "nvme1 (0000:18:00.0): it has vanished" in daemon.get("/api/status").read().decode()
        assert "is called 'nvme0'" in run("accept", "nvme0")
        assert run("accept", "nvme1") == "nvme1 (0000:18:00.0, EXAMPLE, serial S-nvme1) is no longer expected.\n"
        wait_for(lambda: not missing(daemon))
    assert run("accept") == "No device is missing.\n"


def test_a_device_that_returns_is_no_longer_missing(binary, host):
    with Daemon(binary, *host.flags) as daemon:
        host.remove("0000:18:00.0")
        wait_for(lambda: missing(daemon) == ["nvme1"])
        daemon.wait_for_log(r"fault: nvme1 \(.*serial S-nvme1\): it has vanished")
        host.add_drive("0000:16:03.0", "0000:18:00.0", "nvme1")
        wait_for(lambda: not missing(daemon))
        daemon.wait_for_log("fault has ended: nvme1")


def test_accept_ends_the_fault_of_a_card_without_its_driver_and_keeps_the_lists_owner(binary, folder, host):
    listed = folder / "state/devices.json"
    driver = host.devices / "0000:18:00.0/driver"
    driver.symlink_to("../drivers/nvme")
    with Daemon(binary, *host.flags) as daemon:
        wait_for(listed.exists)
        driver.unlink()
        wait_for(lambda: '"abandoned_since": 1' in listed.read_text())
        assert daemon.scrape().value("pciemon_link_fault", address="0000:18:00.0", kind="abandoned") == 1
        owner = listed.stat().st_uid
        subprocess.run([binary, "accept", "S-nvme1", *host.flags], check=True)
        assert listed.stat().st_uid == owner
        wait_for(lambda: not daemon.scrape().find("pciemon_link_fault"))


def test_a_board_name_that_cannot_be_read_once_costs_no_missing_device(binary, folder, host):
    board = host.root / "class/dmi/id/board_name"
    board.parent.mkdir(parents=True)
    board.write_text("X13DEI")
    with Daemon(binary, *host.flags):
        wait_for((folder / "state/devices.json").exists)
    host.remove("0000:18:00.0")
    board.unlink()
    with Daemon(binary, *host.flags) as daemon:
        assert missing(daemon) == ["nvme1"]
        daemon.wait_for_log("fault: ")
    assert "X13DEI" in (folder / "state/devices.json").read_text()


def test_a_list_of_format_1_still_names_the_missing_drive_after_the_buses_shift(binary, folder, host):
    def entry(port, address, name):
        return {"port": port, "address": address, "vendor_id": 0x144d, "device_id": 0xa80a, "class": "storage",
                "name": name, "slot": ""}
    devices = [entry("0000:16:01.0", "0000:17:00.0", "gone"), entry("0000:16:02.0", "0000:18:00.0", "nvme1"),
               entry("0000:16:03.0", "0000:19:00.0", "nvme2")]
    (folder / "state").mkdir()
    (folder / "state/devices.json").write_text(json.dumps({"format_version": 1, "board": "", "devices": devices}))
    with Daemon(binary, *host.flags) as daemon:
        assert missing(daemon) == ["gone"]


def test_a_garbled_list_is_named_and_costs_only_the_memory(binary, folder, host):
    (folder / "state").mkdir()
    (folder / "state/devices.json").write_text('{"format_version": 1, "board": "", "devices": [3]}')
    with Daemon(binary, *host.flags) as daemon:
        assert "devices.json: the key 'address' is missing" in daemon.log()
        assert len(daemon.scrape().find("pciemon_device_info")) == 2
        assert daemon.scrape().value("pciemon_device_list_damaged") == 1
    doctor = subprocess.run([binary, "doctor", *host.flags], capture_output=True, text=True, check=False)
    assert "devices.json" in doctor.stdout and "may go unnoticed" in doctor.stdout
