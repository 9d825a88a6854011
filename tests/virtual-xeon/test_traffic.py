import copy
import json
import subprocess

import pytest
from guest import XEON, Guest, captured, thorough
from machines import MACHINES

pytestmark = pytest.mark.alone


def check(binary, *arguments):
    result = subprocess.run([XEON / "traffic", binary, *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("machine", ["skx", "icx --kernel=6.1 --snc=2", thorough("spr-xcc --kernel=6.1 --snc=2"),
                                     thorough("spr-mcc"), thorough("emr --renumber=3"), thorough("gnr"), "srf"])
def test_the_right_bytes_on_the_right_port(binary, machine):
    check(binary, *machine.split())


def test_root_ports_that_depart_from_the_part_rule(binary, tmp_path):
    machine = copy.deepcopy(MACHINES["spr-xcc"])
    true_parts = {"0000:90:01.0": 2, "0000:90:03.0": 0, "0000:20:05.0": 7}
    for device in machine["devices"]:
        if device["address"] in true_parts:
            device["true_part"] = true_parts[device["address"]]
    (tmp_path / "machine.json").write_text(json.dumps(machine))
    check(binary, tmp_path / "machine.json", "--renumber=1")


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["skx-2s-downtrained", "clx-2s-sriov", "icx-2s-nvme", "spr-2s-8gpu", "spr-2s-mcc",
                                  "emr-2s", "srf-2s-two-domains"])
def test_captured_machine(binary, name):
    check(binary, captured(name))


@pytest.mark.thorough
@pytest.mark.parametrize("mode", ["--bursts", "--misleading", "--stalls"])
def test_accuracy_on_a_shared_stack(binary, mode):
    check(binary, mode)


@pytest.mark.thorough
def test_accuracy_of_short_runs(binary, tmp_path):
    guest = Guest(binary, tmp_path, "icx", """
        for run in 1 2 3 4 5 6; do
          for job in 'if=/dev/nvme0n1 of=/dev/null iflag=direct' 'if=/dev/zero of=/dev/nvme0n1 oflag=direct'; do
            $pciemon stat --json --device 0000:b1:00.0 -- dd $job bs=1M count=8 status=none >> /out/totals
          done
        done""", "--devices")
    rows = [json.loads(line) for line in guest.text("totals").splitlines()]
    totals = [row["dma_write_bytes"] for row in rows[::2]] + [row["dma_read_bytes"] for row in rows[1::2]]
    # The model adds 2 % for the drive's commands and completions.
    assert totals == pytest.approx([8 * 2**20 / 0.98] * 12, rel=0.02)
