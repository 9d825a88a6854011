"""Who holds each card, on made-up trees. tests/virtual-xeon/test_holders_in_a_guest.py has real ones."""
import json
import os
import subprocess

import pytest
from daemons import ROOT, Daemon, Prometheus, wait_for
from rules import hastened_rules
from screens import Terminal, page_of
from sysfs import Sysfs

DRIVE, OTHER_DRIVE = "0000:11:00.0", "0000:21:00.0"
POD = "0f0e0d0c-0b0a-4908-8706-050403020100"


class Host(Sysfs):
    def __init__(self, binary, folder):
        super().__init__(folder)
        self.binary, self.folder = binary, folder
        for number, drive in enumerate((DRIVE, OTHER_DRIVE)):
            self.add_drive(f"0000:{number + 1}0:00.0", drive, f"nvme{number}")
            self.add_disk(drive, f"nvme{number}n1")
        (folder / "holders").mkdir()
        self.flags.append(f"--path.holders={folder}/holders")

    def put(self, path, text=""):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(text.encode() if isinstance(text, str) else text)

    def start_process(self, number, cgroup, *open_files, name="python3"):
        self.put(f"{number}/cgroup", f"0::{cgroup}\n")
        self.put(f"{number}/comm", name + "\n")
        (self.folder / f"{number}/fd").mkdir()
        for descriptor, target in enumerate(open_files):
            (self.folder / f"{number}/fd/{descriptor}").symlink_to(target)

    def holders(self):
        text = subprocess.check_output([self.binary, "holders", *self.flags], text=True, timeout=20)
        return [line for line in text.splitlines() if not line.startswith("#")]


@pytest.fixture
def host(binary, folder):
    return Host(binary, folder)


@pytest.mark.parametrize("cgroup, holder", [
    ("/system.slice/slurmstepd.scope/job_4211/step_0/user/task_0", "job 4211"),
    (f"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{POD.replace('-', '_')}.slice/ab.scope",
     f"pod {POD}"),
    (f"/kubepods/besteffort/pod{POD}/0123", f"pod {POD}"),
    (r"/machine.slice/machine-qemu\x2d3\x2dweb\x2d1.scope/libvirt/emulator", "guest web-1"),
    ("/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/user/task_0", "job sEKNKTV3WPV500"),
    ("/qemu.slice/101.scope", "guest 101"),
    ("/system.slice/docker-0123456789abcdef.scope", "container 0123456789ab"),
    ("/system.slice/system-ceph.slice/ceph-osd@3.service", "service ceph-osd@3.service"),
    ("/user.slice/user-1000.slice/session-4.scope", "session 4")])
def test_a_process_is_named_by_its_cgroup(host, cgroup, holder):
    host.start_process(70, cgroup, "/var/log/nvme1n1", "socket:[5]", "/dev/nvme0n1")
    assert host.holders() == [f"{DRIVE} {holder}"]


def test_a_container_holds_what_it_was_given_unless_it_is_privileged_or_a_monitor_or_may_hang(host):
    for number, (name, device, root) in enumerate([("python3", "null", "overlay"), ("python3", "kmsg", "overlay"),
                                                   ("dcgm-exporter", "null", "overlay"),
                                                   ("python3", "null", "fuse.sshfs")], 1):
        host.start_process(number + 70, f"/slurm/job_{number}", *["/dev/nvme0"] * (name != "python3"), name=name)
        host.put(f"{number + 70}/mountinfo", f"9 8 0:5 / / rw - {root} x rw\n10 9 0:6 / /dev rw - tmpfs tmpfs rw\n")
        for each in (device, "nvme1n1"):
            host.put(f"{number + 70}/root/dev/{each}")
    assert host.holders() == [f"{OTHER_DRIVE} job 1"]


def test_a_container_keeps_its_card_beside_nvidia_smi_and_a_process_outside(host):
    for number, name in ((100, "runc"), (71, "nvidia-smi")):
        host.start_process(number, "/slurm/job_1", *["/dev/nvme0"] * (number == 71), name=name)
        (host.folder / f"{number}/ns").mkdir()
        (host.folder / f"{number}/ns/mnt").symlink_to(f"mnt:[{number}]")
    host.put("71/mountinfo", "9 8 0:5 / / rw - overlay x rw\n10 9 0:6 / /dev rw - tmpfs tmpfs rw\n")
    host.put("71/root/dev/nvme1n1")
    assert host.holders() == [f"{OTHER_DRIVE} job 1"]


def test_a_device_file_of_an_unknown_name_leads_to_its_card(host):
    host.start_process(70, "/slurm/job_1", "/dev/null")
    (host.folder / "sys/dev/char").mkdir(parents=True)
    (host.folder / "sys/dev/char/1:3").symlink_to(f"../../devices/pci0000:10/0000:10:00.0/{DRIVE}/xdma/xdma0_user")
    assert host.holders() == [f"{DRIVE} job 1"]


def test_a_mount_does_not_give_away_a_users_name(host):
    host.put("sys/block/nvme0n1/dev", "259:0")
    host.put("self/mountinfo", "7 1 259:0 / /run/media/alice/disk rw - xfs /dev/nvme0n1 rw\n")
    assert host.holders() == [f"{DRIVE} mount /run/media/..."]


def test_a_mount_is_found_through_a_partition_an_array_and_a_volume(host):
    for path, text in {
            "nvme0n1/nvme0n1p2/holders/md0": "", "md0/holders/dm-3": "", "dm-3/dm/name": "vg-data", "dm-3/dev": "253:3",
            "nvme1n1/nvme1n1p1/dev": "259:9"}.items():
        host.put(f"sys/block/{path}", text)
    host.put("self/mountinfo", "7 1 253:3 /inner /bound rw - xfs /dev/mapper/vg-data rw\n"
                               "8 1 253:3 / /srv/my\\040data rw shared:1 - xfs /dev/mapper/vg-data rw\n")
    host.put("swaps", "Filename Type\n/dev/nvme1n1p1\tpartition 8 0 -2\n")
    assert host.holders() == [f"{DRIVE} array md0", f"{DRIVE} mount /srv/my data", f"{DRIVE} volume vg-data",
                              f"{OTHER_DRIVE} swap /dev/nvme1n1p1"]


def test_a_bad_file_or_a_process_that_has_ended_costs_only_itself(host, folder):
    host.put("holders/typed",
             b"\xef\xbb\xbf/dev/NVMe0n1  Job\t7 \r\n# a remark\r\n21:00.0 guest \x1b[2J<b>\r\nnvme9 job 8")
    host.put("holders/damaged", bytes(range(256)) * 1000)
    host.put("holders/huge", "nvme0 job 9\n" * 1_000_000)
    os.mkfifo(folder / "holders/pipe")
    (folder / "71").mkdir()
    host.start_process(72, "/slurm/job_1", "/dev/nvme0n1")
    assert host.holders() == [f"{DRIVE} job 1", f"{DRIVE} job 7", f"{OTHER_DRIVE} guest \ufffd[2J<b>"]


def test_the_daemon_limits_them_and_drops_a_stale_list(binary, host, folder):
    host.put("holders/processes",
             "".join(f"nvme0 job {number}\n" for number in range(20)) + "# Every process has been looked at.\n")
    with Daemon(binary, *host.flags) as daemon:
        scrape = daemon.scrape()
        assert len(scrape.find("pciemon_device_holder_info", address=DRIVE)) == 8
        assert scrape.value("pciemon_device_holder_info", kind="more",
                            holder="13 more") == scrape.value("pciemon_holders_known") == 1
    os.utime(folder / "holders/processes", (0, 0))
    with Daemon(binary, *host.flags) as daemon:
        assert not daemon.scrape().find("pciemon_device_holder_info") and daemon.scrape().value(
            "pciemon_holders_known") == 0


def test_every_view_shows_them_as_text(binary, host, folder):
    host.put("holders/hook", "nvme0 pod <b>ml</b>")
    assert "held by the pod <b>ml</b>" in subprocess.check_output([binary, "topology", *host.flags], text=True)
    with Daemon(binary, *host.flags) as daemon, Terminal(folder) as terminal:
        terminal.start(binary, "top", "--daemon", daemon.address)
        terminal.shows("held by the pod <b>ml</b>")
        assert "Held by the pod &lt;b&gt;ml" in page_of(daemon, folder)


def test_the_slurm_example_names_a_job_from_its_prolog_to_its_epilog(host, folder):
    def run(context):
        subprocess.run(
            [ROOT / "config/slurm-holder"], check=True, env={
                "PCIEMON_HOLDERS": str(folder / "holders"), "SLURM_SCRIPT_CONTEXT": context, "SLURM_JOB_ID": "12",
                "SLURM_JOB_GPUS": "0,3"})
    host.add(None, "0000:30:00.0", "8086:347a", "060400")
    host.add("0000:30:00.0", "0000:31:00.0", "10de:2330", "030200")
    (host.devices / "0000:31:00.0/driver").symlink_to("../nvidia")
    host.put("driver/nvidia/gpus/0000:31:00.0/information", "Device Minor: \t 3\n")
    run("prolog_slurmd")
    assert host.holders() == ["0000:31:00.0 job 12"]
    run("epilog_slurmd")
    assert host.holders() == []


def test_an_idle_cards_alert_names_its_holder_and_goes_on_when_that_changes(binary, host, folder):
    host.put("holders/hook", "nvme0 pod ml/notebook-7")
    rules = hastened_rules(folder, "recording-rules.yaml", "alerts.yaml")
    with Daemon(binary, *host.flags) as daemon, Prometheus(folder, [daemon], rules) as prometheus:
        def alert_with(address, words):
            return wait_for(
                lambda: [
                    alert for alert in prometheus.api("alerts")["alerts"]
                    if alert["labels"].get("address") == address and words in alert["annotations"]["description"]],
                60)[0]
        first = alert_with(DRIVE, ", and is held by the pod ml/notebook-7.")
        alert_with(OTHER_DRIVE, ". Its holder is not known.")
        host.put("holders/hook", "nvme0 job 7\nnvme0 sriov 8 virtual functions")
        host.put("holders/processes", "# Every process has been looked at.\n")
        second = alert_with(DRIVE, ", and is held by the job 7, 8 virtual functions.")
        alert_with(OTHER_DRIVE, ", and nobody holds it.")
    assert (first["activeAt"], first["labels"]) == (second["activeAt"], second["labels"])
    assert "notebook" not in json.dumps(first["labels"])


@pytest.mark.parametrize("first_process, holders", [("systemd", [f"{DRIVE} mount /scratch"]), ("pciemon", [])])
def test_a_diskless_hosts_mounts_are_named_and_a_containers_are_not(host, first_process, holders):
    host.put("sys/block/nvme0n1/dev", "259:0")
    host.put("1/comm", first_process + "\n")
    host.put("1/mountinfo", "6 1 0:5 / / rw - overlay x rw\n7 6 259:0 / /scratch rw - xfs /dev/nvme0n1 rw\n")
    assert host.holders() == holders
