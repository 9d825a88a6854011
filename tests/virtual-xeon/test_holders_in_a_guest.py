"""Holders with real cgroups, open files and stacked devices, under systemd."""
import json
import shutil

import pytest
from guest import Guest, captured

POD = "0f0e0d0c-0b0a-4908-8706-050403020100"

SCRIPT = rf"""
own_dpkg_database; dpkg -i /out/pciemon.deb >>/out/log 2>&1
hold() {{
  mkdir -p "/sys/fs/cgroup/$1"; sh -c 'echo $$ > "/sys/fs/cgroup/$0/cgroup.procs"; exec sleep 900 < $1' "$1" $2 &
}}
mkdir -p /var/log/pods/ml_notebook-7_{POD}
hold slurmstepd.scope/job_4211/step_0 /dev/nvme0n1
hold kubepods.slice/kubepods-pod{POD.replace("-", "_")}.slice/cri-containerd-ab.scope /dev/nvme0n1
hold 'machine.slice/machine-qemu\x2d3\x2dweb.scope' /dev/nvme1n1
systemd-run --unit=reader sh -c 'exec sleep 900 < /dev/nvme1n1' 2>>/out/log

MDADM_NO_UDEV=1 mdadm --build /dev/md0 --level=0 --raid-devices=1 --force /dev/nvme2n1 2>>/out/log
# The model's drives keep no data, so the file system lies in the volume's first part, which is memory.
printf '0 8192 linear 1:0 0\n8192 2048 linear 9:0 0' | dmsetup create data --noudevsync; dmsetup mknodes
busybox mke2fs /dev/mapper/data 4096 >/dev/null; mkdir -p /srv/data; mount -t ext4 /dev/mapper/data /srv/data
ip link add bond7 type bond; ip link set ens2 down; ip link set ens2 master bond7

setpriv --reuid=65534 --regid=65534 --clear-groups pciemon topology --json > /out/as_nobody
pciemon topology --json > /out/as_root
systemctl start pciemon-holders; await 'fetch scrape; grep -q "^pciemon_holders_known 1" /out/scrape'
systemd-analyze security pciemon-holders | tail -n 1 > /out/exposure
"""

OF_THE_KERNEL = {"nvme2": {("array", "md0"), ("volume", "data"), ("mount", "/srv/data")}, "ens2": {("bond", "bond7")}}
OF_PROCESSES = {
    "nvme0": {("job", "4211"), ("pod", "ml/notebook-7")}, "nvme1": {("guest", "web"), ("service", "reader.service")}}


@pytest.fixture(scope="module")
def guest(binary, package, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    shutil.copy(package, out / "pciemon.deb")
    return Guest(binary, out, captured("icx-2s-nvme"), SCRIPT, "--systemd", "--devices",
                 *(f"--module={name}" for name in ("brd", "raid0", "dm_mod", "bonding", "crc32c_generic", "ext4")))


@pytest.mark.parametrize("name, expected", [("as_nobody", OF_THE_KERNEL), ("as_root", OF_THE_KERNEL | OF_PROCESSES)])
def test_topology_names_what_its_user_can_see(guest, name, expected):
    topology = json.loads(guest.text(name))
    assert {device["name"]: {(holder["kind"], holder["name"]) for holder in device["holders"]}
            for port in topology["ports"] for device in port["devices"] if device["holders"]} == expected
    assert topology["all_holders_known"] == (name == "as_root")


def test_the_daemon_exports_what_the_extra_unit_finds(guest):
    print(guest.text("exposure"))
    assert {(labels["kind"], labels["holder"]) for labels, _ in guest["scrape"].find("pciemon_device_holder_info")} \
        == set().union(*OF_THE_KERNEL.values(), *OF_PROCESSES.values())
