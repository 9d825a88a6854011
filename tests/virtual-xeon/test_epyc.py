import itertools
import json
import shutil

import pytest
from guest import Guest, wiring

FLOWS = ("dma_read", "dma_write")


def cards_of(machine, *options):
    """Each card's root port. The CPU's own functions are behind device 7."""
    return {card: port for card, port in wiring(machine, *options).endpoints.items() if ":07." not in port}


def start_traffic(cards, rhythm=""):
    return "".join(f"xeon traffic {card} {flow} {(2 + 3 * i + j) * 10**8} {rhythm}\n"
                   for i, card in enumerate(cards) for j, flow in enumerate(FLOWS))


def growth(guest, port, flow, marks=("before", "after")):
    before, after = (guest[mark].value(f"pciemon_{flow}_bytes_total", port=port) for mark in marks)
    return after - before


def moved(guest, cards, flow, marks=("before", "after")):
    return sum(guest.truth(marks[1], card, flow) - guest.truth(marks[0], card, flow) for card in cards)


def test_two_domains_a_shared_complex_and_a_cpu_that_goes_offline(binary, tmp_path):
    guest = Guest(binary, tmp_path, "turin", f"""
        serve; mark before
        {start_traffic(cards_of("turin"), "70000 20000")}
        sleep 2; quiet; sleep 1; mark after
        {start_traffic(cards_of("turin"))}
        sleep 2; echo 0 > /sys/devices/system/cpu/cpu2/online; sleep 3
        quiet; sleep 1; mark migrated
        grep CapEff /proc/$pid/status > /out/status
        stop""", "--cores=2")
    expected = {"0000:40:01.1": ["0000:41:00.0"], "socket0/stack2/all": ["0000:a1:00.0", "0000:a2:00.0"],
                "0001:00:01.1": ["0001:01:00.0"], "0001:40:01.1": ["0001:41:00.0"]}
    # While the kernel moves the events to another CPU, they do not count.
    for marks, tolerance in ((("before", "after"), 0.001), (("after", "migrated"), 0.02)):
        for (port, cards), flow in itertools.product(expected.items(), FLOWS):
            assert growth(guest, port, flow, marks) == pytest.approx(moved(guest, cards, flow, marks), rel=tolerance)
    assert "mmio" not in guest.text("after")
    assert ":07.1" not in guest.text("after")
    assert "CapEff:\t0000000000000000" in guest.text("status")


def test_the_cost_of_eight_busy_complexes_and_the_wrong_socket(binary, tmp_path):
    guest = Guest(binary, tmp_path, "genoa", f"""
        xeon remote 0000:81:00.0 60
        {start_traffic(cards_of("genoa"))}
        serve
        accesses() {{ echo $(cut -d' ' -f1 /proc/uptime) $(( $(xeon msr_reads) + $(xeon msr_writes) )); }}
        accesses > /out/first; sleep 5; accesses > /out/last
        stop
        $pciemon record --no-samples -o /out/run.pciemon -- sleep 3
        $pciemon report --json /out/run.pciemon > /out/report""")
    (start, first), (end, last) = (map(float, guest.text(name).split()) for name in ("first", "last"))
    assert 0 < (last - first) / (end - start) <= 400
    [run] = json.loads(guest.text("report"))["runs"]
    assert any("60 % of the I/O of socket1/stack2" in remark for remark in run["remarks"])


@pytest.mark.thorough
def test_wrong_events_are_doubted_and_verify_mends_them(binary, tmp_path):
    cards = cards_of("genoa")
    drives = ["0000:41:00.0", "0000:a1:00.0", "0000:c1:00.0"]
    guest = Guest(binary, tmp_path, "genoa", f"""
        {start_traffic(cards)}
        serve; sleep 30; fetch doubted; quiet
        $pciemon verify > /out/verify; sleep 7; mark before
        {start_traffic(cards)}
        sleep 3; quiet; sleep 2; mark after""", "--devices", "--renumber=3")
    assert not any(f'pciemon_dma_read_bytes_total{{port="{port}"' in guest.text("doubted") for port in cards.values())
    for drive in drives:
        assert growth(guest, cards[drive], "dma_write") == pytest.approx(moved(guest, [drive], "dma_write"), rel=0.001)


@pytest.mark.thorough
def test_a_rival_costs_coverage(binary, tmp_path):
    guest = Guest(binary, tmp_path, "genoa", """
        serve; mark before
        perf stat -a -e amd_df/event=0x1f,umask=0x7fe/ -o /dev/null -- sh -c \\
          'xeon traffic 0000:21:00.0 dma_read 2000000000; sleep 10; xeon traffic 0000:21:00.0 dma_read 0'
        sleep 2; mark after""")
    assert growth(guest, "0000:20:01.1", "dma_read") == pytest.approx(moved(guest, ["0000:21:00.0"], "dma_read"),
                                                                      rel=0.02)
    planned, observed = (guest["after"].value(f"pciemon_{kind}_seconds_total", port="0000:20:01.1", flow="dma_read")
                         for kind in ("planned", "observed"))
    assert planned - observed > 0.5


@pytest.mark.thorough
def test_without_the_driver(binary, tmp_path):
    guest = Guest(binary, tmp_path, "turin", "serve; fetch scrape", "--no-driver")
    assert "modprobe amd_uncore" in guest.text("log")
    assert guest["scrape"].value("pciemon_host_info", cpu="EPYC Turin", counters="supported") == 1


@pytest.mark.thorough
def test_the_service_counts_and_restarts_for_a_socket_that_returns(binary, package, tmp_path):
    shutil.copy(package, tmp_path / "pciemon.deb")
    guest = Guest(binary, tmp_path, "genoa", """
        own_dpkg_database; dpkg -i /out/pciemon.deb > /out/dpkg 2>&1; await 'fetch started'
        main() { systemctl show --value -p MainPID pciemon; }
        first=$(main); grep CapEff /proc/$first/status > /out/status
        echo 0 > /sys/devices/system/cpu/cpu1/online; sleep 3; fetch offline
        echo 1 > /sys/devices/system/cpu/cpu1/online
        await '[ $(main) != $first ] && systemctl -q is-active pciemon'; await 'mark before'
        xeon traffic 0000:81:00.0 dma_read 1000000000; sleep 1; quiet; sleep 1; mark after""", "--systemd")
    assert "CapEff:\t0000000000000000" in guest.text("status")
    assert {labels["socket"] for labels, _ in guest["offline"].find("pciemon_dma_read_bytes_total")} == {"0"}
    assert growth(guest, "0000:80:01.1", "dma_read") == pytest.approx(moved(guest, ["0000:81:00.0"], "dma_read"),
                                                                      rel=0.001)
