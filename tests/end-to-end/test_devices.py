"""The devices' own counters, on a host without IIO counters."""
import json
import subprocess

import pytest
from daemons import Daemon, wait_for

DISK = "devices/pci0000:00/0000:00:02.0/virtio1/block/vda"


@pytest.fixture
def sysfs(folder):
    """A virtual machine with one virtio disk."""
    root = folder / "sys"
    for path in (DISK, "block", "bus/pci/devices"):
        (root / path).mkdir(parents=True)
    function = root / "devices/pci0000:00/0000:00:02.0"
    for name, text in {"vendor": "0x1af4", "device": "0x1001", "class": "0x010000"}.items():
        (function / name).write_text(text + "\n")
    (root / "bus/pci/devices/0000:00:02.0").symlink_to("../../../devices/pci0000:00/0000:00:02.0")
    (root / "block/vda").symlink_to(f"../{DISK}")
    (root / DISK / "stat").write_text(stat_line(sectors_read=1000))
    return root


def stat_line(sectors_read):
    return f"      10        0 {sectors_read:8}        4       20        0      500        9        0 1 1\n"


def stat_while_reading(binary, sysfs, *flags):
    command = ["sh", "-c", 'printf %s "$1" > "$2"', "sh", stat_line(sectors_read=9000), sysfs / DISK / "stat"]
    return subprocess.run([binary, "stat", "--path.sysfs", sysfs, *flags, "--", *command],
                          capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", ["vda", "/dev/vda1", "storage"])
def test_stat_gives_a_disks_own_bytes_and_says_what_is_missing(binary, sysfs, name):
    result = stat_while_reading(binary, sysfs, "--json", "--device", name)
    row = json.loads(result.stdout)
    assert (row["name"], row["own_from_device_bytes"], row["own_to_device_bytes"]) == ("vda", 8000 * 512, 0)
    assert row["devices"][0]["own_from_device_bytes"] == 8000 * 512
    assert "dma_write_bytes" not in row
    assert result.stderr.count("\n") == 1 and "PCIe traffic is not counted" in result.stderr


def test_a_setting_turns_them_off(binary, sysfs, folder):
    (folder / "off.yaml").write_text("counting: {device_counters: false}\n")
    result = stat_while_reading(binary, sysfs, "--config", folder / "off.yaml")
    assert (result.returncode, "cannot be counted" in result.stderr) == (1, True)


def test_the_daemon_exports_them(binary, sysfs):
    def bytes_read():
        return [value for _, value in daemon.scrape().find("pciemon_device_bytes_total", direction="from_device")]

    with Daemon(binary, "--path.sysfs", sysfs) as daemon:
        wait_for(lambda: bytes_read() == [0])
        (sysfs / DISK / "stat").write_text(stat_line(sectors_read=1002))
        wait_for(lambda: bytes_read() == [1024])
        assert daemon.scrape().value("pciemon_device_info", name="vda", address="0000:00:02.0") == 1
