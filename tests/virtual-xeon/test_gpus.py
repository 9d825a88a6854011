"""The three questions of a GPU fleet, with and without the stand-in for NVML."""
import json
import re

import pytest
from guest import Guest
from nvml import StandIn

GPUS = [f"0000:{bus}3:00.0" for bus in "12349abc"]
STARVED, STUCK, READ_BY_A_STRANGER = GPUS[1], GPUS[2], GPUS[4]
RATES = dict.fromkeys(GPUS, 20e9) | {STARVED: 2e9, STUCK: 0.83 * 15.754e9}

SCRIPT = r"""
xeon traffic 0000:44:00.0 peer_read 9000000000; xeon traffic 0000:93:00.0 read_by_peer 9000000000
xeon traffic 0000:14:00.0 dma_write 5000000000
for end in 0000:32:00.0 0000:33:00.0; do xeon link $end 3 16; done
record() { $pciemon record --no-samples -o /out/$1 --duration 4s; $pciemon report --json /out/$1 > /out/$1.json; }
record without; $pciemon doctor > /out/doctor
export LD_LIBRARY_PATH=/out NVML_STAND_IN=/out
record with; $pciemon stat --details --count 1 > /out/stat; $pciemon report /out/with > /out/report
$pciemon stat --count 1 > /out/plain
"""


@pytest.fixture(scope="module")
def guest(binary, tmp_path_factory):
    nvml = StandIn(tmp_path_factory.mktemp("out"))
    for gpu, rate in RATES.items():
        nvml.set(gpu, "gpm", 1.1 * rate, 9.9e9 if gpu == READ_BY_A_STRANGER else 0)
    traffic = "".join(f"xeon traffic {gpu} dma_read {rate:.0f}\n" for gpu, rate in RATES.items())
    return Guest(binary, nvml.folder, "spr-8-gpus", traffic + SCRIPT, "--devices")


@pytest.fixture(params=["with", "without"])
def causes(guest, request):
    return {cause["kind"]: cause for cause in json.loads(guest.text(f"{request.param}.json"))["runs"][0]["causes"]}


def test_the_starved_gpu_is_named(causes):
    assert (causes["starved_gpu"]["place"], causes["starved_gpu"]["other_places"]) == (STARVED, [])


def test_both_ends_of_peer_traffic_through_the_cpu_are_named(causes):
    assert causes["peer_through_cpu"]["place"] == "0000:40:01.0"
    rate, other_end = re.search(r"read (\d+) MB/s from (\S+)", causes["peer_through_cpu"]["evidence"]).groups()
    assert (int(rate), other_end) == (pytest.approx(9000, rel=0.05), "93:00.0")


def test_the_stuck_link_is_named(causes):
    assert causes["degraded_link"]["place"] == STUCK


def test_stat_fits_a_screen_with_every_gpu(guest):
    lines = guest.text("plain").splitlines()
    print(len(lines), "lines")
    table = lines[:lines.index("")]  # the summary below it names a GPU again if its reading came late
    assert len(lines) <= 45 and sum(gpu in line for line in table for gpu in GPUS if line.endswith("own")) == 8


def test_doctor_and_the_tables_say_so_too(guest):
    assert "runs at Gen3 x16" in guest.text("doctor") and "peer traffic goes through the CPU" in guest.text("doctor")
    assert "counting.nvml" in guest.text("doctor")
    assert "of it, peer" in guest.text("stat") and "of it, peer" in guest.text("report")
