"""check and load disk on block devices. The emulated drives are as fast as the host's CPU happens to be, so the
tolerance is wide, and the one ceiling that must fail is raised in the baseline."""
import json

import pytest
from guest import Guest

SCRIPT = r"""
cd /out
check() { $pciemon check --json --duration 600ms "${@:2}" > $1.json && echo 0 > $1 || echo $? > $1; }
check saved --save baseline --tolerance 90%
check same baseline --tolerance 90%
$pciemon load disk storage --json --duration 300ms > drives.json
sed '0,/"bytes_per_second": [0-9][0-9]*/s//&00/' baseline > faster; check slower faster --tolerance 90%
for end in 0000:b2:00.0 0000:b0:03.0; do xeon link $end 4 2; done
check narrowed baseline --tolerance 90%
for end in 0000:b2:00.0 0000:b0:03.0; do xeon link $end 4 4; done
echo 1 > /sys/bus/pci/devices/0000:b3:00.0/remove
check removed baseline --tolerance 90%
"""


@pytest.fixture(scope="module")
def guest(binary, tmp_path_factory):
    return Guest(binary, tmp_path_factory.mktemp("out"), "icx", SCRIPT, "--devices")


def failures(guest, name):
    rows = [(row["subject"], row["check"]) for row in json.loads(guest.text(f"{name}.json"))["checks"]
            if row["result"] == "failed"]
    assert guest.text(name) == f"{int(bool(rows))}\n"
    return rows


def test_it_passes_against_its_own_baseline(guest):
    assert failures(guest, "saved") + failures(guest, "same") == []
    baseline = json.loads(guest.text("baseline"))
    assert sum(device["bytes_per_second"] is not None for device in baseline["devices"]) == 4
    assert baseline["drives_together_bytes_per_second"] > 0


@pytest.mark.parametrize("name, failure", [("slower", ("nvme0 (0000:b1:00.0)", "alone")),
                                           ("narrowed", ("nvme1 (0000:b2:00.0)", "link")),
                                           ("removed", ("nvme2 (0000:b3:00.0)", "present"))])
def test_it_fails_and_names_the_device(guest, name, failure):
    assert failures(guest, name) == [failure]


def test_load_disk_reads_all_drives_and_holds_each_against_its_link(guest):
    *drives, total = json.loads(guest.text("drives.json"))["results"]
    assert [row["name"] for row in drives] == [f"read /dev/nvme{n}n1" for n in range(4)]
    assert total["bytes"] == sum(row["bytes"] for row in drives)
    assert all(row["link_ratio"] == pytest.approx(row["bytes_per_second"] / 7e9, rel=0.15) for row in drives)
