"""`pciemon health`, its examples for schedulers, and that every view tells the same."""
import json
import os
import random
import re
import subprocess

import pytest
from daemons import ROOT, Daemon, wait_for
from screens import Terminal, page_of
from sysfs import Sysfs


@pytest.fixture
def sysfs(folder):
    made = Sysfs(folder)
    for number in range(4):
        made.add_drive(f"0000:{number + 1}0:00.0", f"0000:{number + 1}1:00.0", f"nvme{number}")
        made.add_disk(f"0000:{number + 1}1:00.0", f"nvme{number}n1")
    made.flags.append(f"--path.state={folder}")
    return made


def health(binary, *flags):
    result = subprocess.run([binary, "health", *flags], capture_output=True, text=True, check=False)
    assert result.stdout.count("\n") == 1 and result.stderr == ""
    return result.returncode, result.stdout.strip()


def narrow(sysfs, number):
    for end in (f"0000:{number + 1}0:00.0", f"0000:{number + 1}1:00.0"):
        sysfs.set_mode(end, "current", 16, 2)


def test_without_a_daemon_it_goes_by_sysfs_and_the_list(binary, sysfs, folder):
    with Daemon(binary, *sysfs.flags):
        wait_for((folder / "devices.json").exists)
    sysfs.write("0000:11:00.0", "aer_dev_correctable", "TOTAL_ERR_COR 5000")
    assert health(binary, *sysfs.flags) == (0, "healthy")
    sysfs.remove("0000:21:00.0")
    status, line = health(binary, *sysfs.flags)
    assert status == 1 and re.match(r"nvme1 .*vanished", line[:80])
    (folder / "devices.json").write_text("{")
    status, line = health(binary, *sysfs.flags)
    assert status == 2 and "devices.json" in line


def test_a_lost_driver_has_the_alerts_grace(binary, sysfs, folder):
    driver = sysfs.devices / "0000:11:00.0/driver"
    driver.symlink_to("../nvme")
    with Daemon(binary, *sysfs.flags):
        wait_for((folder / "devices.json").exists)
    driver.unlink()
    assert health(binary, *sysfs.flags)[0] == 0
    os.utime(folder / "devices.json", (0, 0))
    assert health(binary, *sysfs.flags)[0] == 2
    with Daemon(binary, *sysfs.flags):
        wait_for(lambda: re.search(r'since": \d', (folder / "devices.json").read_text()))
    (folder / "devices.json").write_text(re.sub(r'since": \d+', 'since": 1000', (folder / "devices.json").read_text()))
    assert health(binary, *sysfs.flags)[0] == 1
    (folder / "uptime").write_text("30.5 100.0\n")
    assert health(binary, *sysfs.flags)[0] == 0


def test_a_dead_controller_needs_no_list_and_has_no_grace(binary, sysfs):
    sysfs.write("0000:11:00.0", "nvme/nvme0/state", "dead")
    status, line = health(binary, *sysfs.flags)
    assert status == 1 and "its controller is dead" in line[:80]


def test_a_long_name_does_not_push_the_fault_past_80_characters(binary, sysfs):
    sysfs.add(None, "0000:70:00.0", "8086:347a", "060400")
    for function in range(2):
        sysfs.add("0000:70:00.0", f"0000:71:00.{function}", "1077:8070", "020000")
    narrow(sysfs, 6)
    status, line = health(binary, *sysfs.flags)
    assert status == 1 and "(0000:71:00.0): its link runs at Gen4 x2" in line[:80] and "Controller" in line


def test_its_own_trouble_drains_no_node(binary):
    with open("/dev/full", "w") as full:
        assert subprocess.call([binary, "health", "--demo=epyc"], stdout=full) == 2


@pytest.mark.parametrize("state, is_faulty, is_drained", [("idle", True, True), ("idle", False, False),
                                                          ("drained", True, False)])
def test_the_slurm_example_drains_a_faulty_node_and_keeps_another_reason(binary, sysfs, folder, state, is_faulty,
                                                                         is_drained):
    stand_ins = {"pciemon": f'{binary} "$@" {" ".join(sysfs.flags)}', "sinfo": f"echo {state}",
                 "scontrol": f'printf "%s\\n" "$@" > {folder}/drained'}
    for name, text in stand_ins.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    if is_faulty:
        narrow(sysfs, 2)
    subprocess.run([ROOT / "config/slurm-health-check"], env={"PATH": str(folder), "SLURMD_NODENAME": "n7"}, check=True)
    assert (folder / "drained").exists() == is_drained
    assert not is_drained or "NodeName=n7\nState=DRAIN\nReason=pciemon: nvme2" in (folder / "drained").read_text()


def test_node_problem_detectors_80_characters_hold_the_card_and_its_fault(binary):
    settings = json.loads((ROOT / "config/node-problem-detector.json").read_text())
    [rule] = settings["rules"]
    result = subprocess.run([binary, *rule["args"], "--demo"], capture_output=True, text=True, check=False)
    assert result.returncode == 1 and rule["condition"] == settings["conditions"][0]["type"]
    assert re.match("eth1 in slot 6.*runs at Gen4 x2", result.stdout[:settings["pluginConfig"]["max_output_length"]])


@pytest.mark.parametrize("seed", range(4))
def test_every_view_gives_the_same_faults_and_idle_links(binary, sysfs, folder, seed):
    narrowed, vanished, *_ = random.Random(seed).sample(range(4), 4)
    socket = f"{folder}/socket"
    with Daemon(binary, *sysfs.flags, "--web.local-socket", socket) as daemon:
        wait_for((folder / "devices.json").exists)
        narrow(sysfs, narrowed)
        if seed % 2:
            sysfs.remove(f"0000:{vanished + 1}1:00.0")

        def settled():
            status = json.load(daemon.get("/api/status"))
            return len(status["wrong"]) == 1 + seed % 2 and status["idle"] and status
        status = wait_for(settled)
        stat = subprocess.check_output([binary, "stat", "--daemon", socket, "--count=1"], text=True)
        with Terminal(folder) as terminal:
            terminal.start(binary, "top", "--daemon", socket, columns=200)
            top = terminal.shows("nvme")
        for view in (page_of(daemon, folder), top, stat):
            assert all(text in view for text in (*status["wrong"], status["idle"])), view
        code, line = health(binary, "--daemon", socket)
    assert code == 1 and line.startswith(status["wrong"][0]) and ("2 faults in all" in line) == bool(seed % 2)
