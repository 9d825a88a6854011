"""Cards that a hypervisor passes to a virtual machine."""
import json
import subprocess

import pytest
from daemons import Daemon, wait_for
from sysfs import Sysfs

GPUS, ADAPTER = ["0001:00:00.0", "0002:00:00.0"], "c0de:00:02.0"


@pytest.fixture
def guest(folder):
    sysfs = Sysfs(folder)
    (sysfs.root / "devices/system/cpu").mkdir(parents=True)
    (sysfs.root / "devices/system/cpu/modalias").write_text("cpu:type:x86,ven0000fam0006mod008F:feature:,0000,009F\n")
    return sysfs


@pytest.fixture
def run(binary, guest):
    return lambda *words: subprocess.run([binary, *words, *guest.flags], capture_output=True, text=True, check=False)


@pytest.fixture
def cloud(guest):
    for gpu in GPUS:
        guest.add(None, gpu, "10de:20b0", "030200", (16, 16))
    guest.add(None, ADAPTER, "15b3:101a", "020000", (16, 16), ("Unknown", 0))
    return guest


def test_a_cloud_node_fails_for_a_lost_or_narrowed_gpu_and_not_for_a_withdrawn_adapter(cloud, run, folder):
    assert run("check", "--save", folder / "good.json").returncode == 0
    cloud.remove(ADAPTER)
    assert run("check", folder / "good.json").returncode == 0
    cloud.remove(GPUS[1])
    cloud.set_mode(GPUS[0], "current", 16, 8)
    rows = json.loads(run("check", "--json", folder / "good.json").stdout)["checks"]
    assert [row["check"] for row in rows if row["result"] == "failed"] == ["present", "link"]


def test_the_daemon_has_the_health_of_gpus_on_a_root_bus(binary, cloud):
    with Daemon(binary, *cloud.flags) as daemon:
        assert not daemon.scrape().find("pciemon_link_fault")
        cloud.set_mode(GPUS[0], "current", 16, 8)
        for device in (GPUS[1], ADAPTER):
            cloud.remove(device)
        wait_for(lambda: len(daemon.scrape().find("pciemon_link_fault")) == 2)
        assert {labels["address"]: labels["kind"] for labels, _ in daemon.scrape().find("pciemon_link_fault")} \
            == {GPUS[0]: "narrowed", GPUS[1]: "missing"}


def test_emulated_links_and_those_of_virtual_functions_have_no_capacity_and_no_fault(guest, run):
    for number, (ids, best, now) in enumerate([("1af4:1041", (2.5, 1), None), ("15b3:101e", (16, 16), ("Unknown", 0))]):
        guest.add(None, f"0000:00:0{number}.0", "1b36:000c", "060400", (16, 32), (2.5, 1))
        guest.add(f"0000:00:0{number}.0", f"0000:0{number + 1}:00.0", ids, "020000", best, now)
    assert [port.get("capacity_bytes_per_second") for port in json.loads(run("topology", "--json").stdout)["ports"]] \
        == [None, None]
    said = run("doctor").stdout
    assert "WARNING" not in said and "Link health, missing devices" in " ".join(said.split())
