"""verify on the real driver, and the loads and counters that it needs."""
import json
import re
import subprocess
from pathlib import Path

import pytest
from guest import Guest, captured, wiring

OPTIONS = ("--devices", "--renumber", "1")
DRIVE_PORTS = [f"0000:40:{device:02x}.0" for device in range(2, 10)]

SCRIPT = r"""
xeon traffic 0000:21:00.0 dma_write 300000000
serve --path.state /out/state
$pciemon verify --path.state /out/state --json --report /out/report > /out/found
await 'fetch after; grep -q "by=\"load\"" /out/after'
$pciemon verify --path.state /out/state --if-needed > /out/again 2>&1
hostname > /out/hostname
"""


@pytest.fixture(scope="module")
def guest(binary, tmp_path_factory):
    return Guest(binary, tmp_path_factory.mktemp("out"), "srf", SCRIPT, *OPTIONS)


def assert_placed(scrape, ports, places):
    for port in ports:
        _, unit, part = places[port]
        assert scrape.value("pciemon_port_info", port=port, stack=str(unit), part=str(part)) == 1
        assert scrape.value("pciemon_port_confirmed", port=port, by="load") == 1


@pytest.mark.alone
def test_a_running_daemon_takes_up_what_verify_has_mended(guest):
    assert_placed(guest["after"], DRIVE_PORTS, wiring("srf", *OPTIONS).places)
    refuted = [claim for claim in json.loads(guest.text("found"))["claims"] if claim["result"] == "refuted"]
    assert [claim["port"] for claim in refuted if claim["claim"] == "place"] == DRIVE_PORTS
    assert "has been verified" in guest.text("again")


@pytest.mark.alone
def test_its_report_replays_anywhere(guest, binary):
    replayed = subprocess.check_output([binary, "verify", "--json", "--capture", guest.out / "report"], text=True)

    def verdicts(text):
        return [(claim["claim"], claim["port"], claim["result"]) for claim in json.loads(text)["claims"]]
    assert verdicts(replayed) == verdicts(guest.text("found"))
    assert guest.text("hostname").strip() not in guest.text("report")


@pytest.mark.alone
@pytest.mark.thorough
def test_every_drive_of_the_gpu_server_is_placed_without_the_probe(binary, tmp_path):
    machine = json.loads(Path(captured("spr-2s-8gpu")).read_text())
    machine["cpu"]["counts_config_reads"] = False
    (tmp_path / "machine.json").write_text(json.dumps(machine))
    script = "$pciemon verify --path.state /out/state > /out/found || true; serve --path.state /out/state"
    guest = Guest(binary, tmp_path, tmp_path / "machine.json", script, *OPTIONS)
    wired = wiring(tmp_path / "machine.json", *OPTIONS)
    ports = {wired.endpoints[device["address"]] for device in machine["devices"]
             if device["class"].startswith("0x0108") and device["address"] in wired.endpoints}
    print(guest.text("found"))
    assert len(ports) >= 8
    assert len(guest.text("found").splitlines()) <= 25 and guest.text("found").startswith("Ports ")
    # The model has no traffic between its sockets.
    assert all("between sockets" in line for line in guest.text("found").splitlines() if "REFUTED" in line)
    assert_placed(guest["started"], ports, wired.places)


def test_memory_upi_and_the_cache_are_counted_through_the_real_driver(binary, tmp_path):
    guest = Guest(binary, tmp_path, "icx-host", """
        echo 'counting: {ddio: true}' > /out/ddio.yaml; serve --config /out/ddio.yaml --path.state /out/state
        xeon traffic 0000:4b:00.0 dma_write 1000000000; sleep 1
        xeon host 0 dram_read 6400000000; xeon host 0 dram_write 3200000000; xeon host 1 upi_sent 1280000000
        sleep 3; fetch counted; quiet
        $pciemon verify --all --path.state /out/state > /out/found || true
        await 'fetch withheld; ! grep -q ^pciemon_dram_bytes /out/withheld'""")
    counted = guest["counted"]
    assert counted.value("pciemon_dram_bytes_total", socket="0", access="read") == 6.4e9
    assert counted.value("pciemon_dram_bytes_total", socket="0", access="write") == 3.2e9
    assert counted.value("pciemon_upi_sent_bytes_total", socket="1") == pytest.approx(1.28e9)
    writes = counted.value("pciemon_ddio_sampled_requests_total", socket="0", access="write")
    assert counted.value("pciemon_ddio_sampled_misses_total", socket="0", access="write") \
        == pytest.approx(writes / 4, rel=0.02) and writes > 1e6
    assert re.search(r"socket0 +dram_read .*REFUTED: it did not count the load", guest.text("found"))


def test_load_rdma_moves_what_soft_roce_counts(binary, tmp_path):
    guest = Guest(binary, tmp_path, "skx", """
        ip link add roce type dummy; ip addr add 192.0.2.1/24 dev roce; ip link set roce up
        rdma link add rxe0 type rxe netdev roce; ulimit -l unlimited
        packets() { cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts; }
        $pciemon load rdma --only write --duration 3s --json > /out/write; sleep 0.1; packets > /out/packets
        $pciemon load rdma --device rxe0 --duration 1s --json > /out/both
        ib_write_bw -d rxe0 -x 1 -F -n 200 > /dev/null & await 'ss -ltn | grep -q :18515'
        ib_write_bw -d rxe0 -x 1 -F -n 200 127.0.0.1 > /out/peer""",
                  "--module=rdma_rxe", "--module=dummy", "--module=crc32_generic")
    [row] = json.loads(guest.text("write"))["results"]
    print(f"pciemon: {row['bytes_per_second'] / 2**20:.1f} MiB/s, ib_write_bw:", guest.text("peer").splitlines()[-2])
    # A packet carries 1,024 bytes, and some are acknowledged by another.
    assert 1 <= int(guest.text("packets")) * 1024 / row["bytes"] < 1.15
    assert [row["name"] for row in json.loads(guest.text("both"))["results"]] == ["write", "read"]
