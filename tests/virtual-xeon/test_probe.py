"""The mapping on machines whose units are not numbered as any table says."""
import json
import subprocess

import pytest
from guest import Guest, thorough, wiring

# Each kind of disturbance is added to those before it.
DISTURBED = r"""
probe() { for run in 1 2 3; do $pciemon capture /out/$1-$run.json; done; }
probe quiet
for device in $devices; do for flow in dma_read dma_write mmio_write peer_read peer_write; do
  xeon traffic $device $flow 1000000000; done; xeon traffic $device mmio_read 1000000; done
probe dma
event='event=0x83,umask=4,ch_mask=1,fc_mask=7'
perf stat -o /dev/null -a $(for unit in 0 1 2 3 5 6 7 8 9 11; do
  echo "--event={uncore_iio_$unit/$event/,uncore_iio_$unit/$event/}"; done) -- sleep 500 & rival=$!
sleep 3; kill -0 $rival
probe rival
while :; do for device in $devices; do head -c 64 /sys/bus/pci/devices/$device/config; done; done > /dev/null &
probe reader
for device in $devices; do xeon traffic $device read_by_peer 2000000000 13000 5000; done
probe peers
"""


@pytest.fixture(scope="module")
def disturbed(binary, tmp_path_factory):
    machine = wiring("spr-xcc", "--renumber=5")
    script = f"devices='{' '.join(machine.endpoints)}'\n{DISTURBED}"
    return machine, Guest(binary, tmp_path_factory.mktemp("out"), "spr-xcc", script, "--renumber=5")


@pytest.mark.parametrize("stage, all_placed", [("quiet", True), ("dma", True), ("rival", True), ("reader", False),
                                               ("peers", False)])
def test_the_probe_gives_the_right_answer_or_none(disturbed, stage, all_placed):
    machine, guest = disturbed
    for run in (1, 2, 3):
        places = json.loads(guest.text(f"{stage}-{run}.json"))["probe"]["places"]
        found = {port: (place["socket"], place["stack"], place["part"]) for port, place in places.items()}
        print(f"{stage}: placed {len(found)} of {len(machine.places)}")
        assert found == machine.places if all_placed else found.items() <= machine.places.items()


def test_a_silent_probe_and_a_wrong_table_lose_no_byte_and_claim_nothing(binary, tmp_path):
    machine = wiring("srf", "--renumber=1")
    guest = Guest(binary, tmp_path, "srf", f"""
        serve; sleep 1
        for device in {' '.join(machine.endpoints)}; do xeon traffic $device dma_write 500000000; done
        sleep 10; $pciemon doctor > /out/doctor; sleep 10; quiet; sleep 3; mark end""", "--renumber=1")
    moved = sum(guest.truth("end", device, "dma_write") for device in machine.endpoints)
    assert sum(value for _, value in guest["end"].find("pciemon_dma_write_bytes_total")) \
        == pytest.approx(moved, rel=0.02)
    assert not guest["end"].find("pciemon_port_confirmed")
    verdicts = [line.split()[0] for line in guest.text("doctor").splitlines() if line[9:].startswith("mapping")]
    assert set(verdicts) == {"WARNING"} and "a sign of a wrong mapping" in guest.text("doctor")


@pytest.mark.parametrize("name, options", [thorough("skx", []), ("spr-mcc", ["--renumber=2"]), thorough("srf", [])])
def test_a_capture_reads_back_and_identify_finds_a_device(binary, tmp_path, name, options):
    machine = wiring(name, *options)
    other, *_, driven = machine.endpoints
    guest = Guest(binary, tmp_path, name, f"""
        $pciemon topology > /out/topology; $pciemon capture /out/capture
        xeon traffic {other} dma_write 500000000
        $pciemon identify --json --baseline 1s > /out/found -- \\
          sh -c 'xeon traffic {driven} dma_read 400000000; sleep 1.5; xeon traffic {driven} dma_read 0'""", *options)
    read_back = subprocess.check_output([binary, "topology", "--capture", tmp_path / "capture"], text=True)
    tree, note = read_back.rsplit("Note: ", 1)  # a capture has no processes
    assert tree == guest.text("topology") and "hold the cards is not known" in note
    assert [(entry["socket"], entry["stack"], entry["part"]) for entry in json.loads(guest.text("found"))["found"]] \
        == [machine.places[machine.endpoints[driven]]]
