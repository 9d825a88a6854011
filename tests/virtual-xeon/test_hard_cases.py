"""Peer traffic, and a tool that keeps rewriting the registers, on the real driver."""
import pytest
from guest import Guest

READER, OWNER = "0000:4a:02.0", "0000:97:02.0"

# As Intel PCM does, this resets the counters of uncore_iio_0 on socket 1, and gives them its own events.
SCRIPT = r"""
serve
xeon traffic 0000:4b:00.0 peer_read 2000000000; xeon traffic 0000:98:00.0 read_by_peer 2000000000
sleep 6; mark peers; quiet
xeon traffic 0000:98:00.0 dma_read 2000000000
python3 -c 'import os, time
msr = os.open("/dev/cpu/1/msr", os.O_WRONLY)
for _ in range(20):
    for counter in range(4):
        os.pwrite(msr, (0x7002000400183).to_bytes(8, "little"), 0xa58 + counter)
        os.pwrite(msr, bytes(8), 0xa51 + counter)
    time.sleep(0.25)'
mark rewritten
"""


@pytest.fixture(scope="module")
def guest(binary, tmp_path_factory):
    return Guest(binary, tmp_path_factory.mktemp("out"), "icx", SCRIPT)


@pytest.mark.parametrize("port, flow", [(READER, "peer_read"), (OWNER, "read_by_peer")])
def test_peer_traffic_is_noticed_at_both_ends(guest, port, flow):
    assert guest["peers"].value(f"pciemon_{flow}_bytes_per_second", port=port) == pytest.approx(2e9, rel=0.1)


def test_a_port_whose_registers_are_rewritten_has_no_rate(guest):
    scrape = guest["rewritten"]
    assert scrape.value("pciemon_counters_up") == 0 and "such as Intel PCM" in guest.text("log")
    for metric in ("pciemon_dma_read_bytes_total", "pciemon_observed_seconds_total"):
        assert not scrape.find(metric, port=OWNER) and scrape.find(metric, port=READER)
