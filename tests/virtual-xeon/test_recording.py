"""record and stat beside the daemon, without privilege, while fio reads four drives that share a stack."""
import json
import re

import pytest
from guest import Guest, thorough

DRIVES = [f"0000:{bus}:00.0" for bus in ("b1", "b2", "b3", "b4")]

SCRIPT = r"""
chmod 666 /dev/nvme?n1; cp $pciemon /usr/local/bin/pciemon; cd /out
as_user() { setpriv --reuid=65534 --regid=65534 --clear-groups "$@"; }
disk() { ls /sys/bus/pci/devices/$1/nvme/*/ /sys/bus/pci/devices/$1/block 2>/dev/null | grep -m1 '^nvme.n1'; }
job() { echo --name=$1 --filename=/dev/$(disk $1) --rate=$2; }
fio="fio --readonly --direct=1 --bs=1M --size=64M --time_based --runtime=6 --output=/dev/null"
record() {
  as_user pciemon record --no-samples -o $1 -- $fio "${@:2}"
  pciemon report --json $1 > $1.json
}
serve; sleep 3; xeon traffic 0000:4b:00.0 dma_read 20000000
record idle $(job $a 60M) $(job $b 60M) $(job $c 60M)
for end in $a $port; do xeon link $end 1 1; done
record degraded $(job $a 200M) $(job $b 60M) $(job $c 60M) $(job $d 60M)
as_user pciemon stat --json --device $b -- \
  sh -c "id -u > uid; dd if=/dev/$(disk $b) of=/dev/null iflag=direct bs=1M count=64 status=none" > short
pciemon doctor > doctor; pciemon topology --json > topology; fetch end
"""


@pytest.fixture(scope="module")
def guest(binary, tmp_path_factory):
    names = "a={} b={} c={} d={} port=0000:b0:02.0\n".format(*DRIVES)
    return Guest(binary, tmp_path_factory.mktemp("out"), "icx", names + SCRIPT, "--devices")


def findings(guest, name):
    return json.loads(guest.text(f"{name}.json"))["runs"][0]


def test_the_idle_drive_is_a_remark_and_no_cause(guest):
    run = findings(guest, "idle")
    assert DRIVES[3] not in [cause["place"] for cause in run["causes"]]
    assert [remark for remark in run["remarks"] if re.fullmatch(r"Idle, while 3 others .*: nvme\d\.", remark)]


def test_the_degraded_link_is_named_first(guest):
    cause = findings(guest, "degraded")["causes"][0]
    assert (cause["kind"], cause["place"]) == ("degraded_link", DRIVES[0])


def test_the_iommu_is_counted_while_recording_and_not_exported(guest):
    """The model has one miss and two reads a page. A steady lone port shows that closely, and fio's bursts roughly."""
    steady, bursts = [[float(number) for number in re.findall(r"\d+\.\d+", line)]
                      for line in findings(guest, "idle")["host_side"] if "IOMMU" in line]
    print(steady, bursts)
    assert steady == pytest.approx([1, 2], rel=0.1) and bursts == pytest.approx([1, 2], rel=0.7)
    assert "pciemon_iommu" not in guest.text("end")


def test_a_short_run_is_right_and_its_command_is_the_callers(guest):
    assert json.loads(guest.text("short"))["dma_write_bytes"] == pytest.approx(64 * 2**20 / 0.98, rel=0.05)
    assert guest.text("uid") == "65534\n"


def test_doctor_takes_the_daemon_for_no_rival(guest):
    assert re.search(r"(?m)^ok +rivals", guest.text("doctor"))


@pytest.mark.parametrize("machine", [thorough("skx"), thorough("icx"), "spr-xcc", thorough("srf")])
def test_the_driver_opens_every_host_event_of_the_units_that_it_lists(binary, tmp_path, machine):
    script = """ls /sys/bus/event_source/devices > /out/units
                echo 'counting: {ddio: true, iommu: true}' > /out/all.yaml
                $pciemon doctor --plan --config /out/all.yaml > /out/plan
                serve --config /out/all.yaml; sleep 2; fetch all"""
    guest = Guest(binary, tmp_path, machine, script)
    print(machine, sorted(set(re.findall(r"uncore_([a-z]+)", guest.text("units")))))
    assert not re.search("(is|not) counted", guest.text("log"))
    assert "iommu_walk_reads" in guest.text("plan")
    assert bool(guest["all"].find("pciemon_ddio_sampled_requests_total")) == ("uncore_cha" in guest.text("units"))
