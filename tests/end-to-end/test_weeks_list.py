"""Eight days of a mixed fleet. promtool evaluates the rules, and Prometheus answers the list's queries."""
import csv
import subprocess

import pytest
from daemons import ROOT, Child, need
from links import add_card, add_gpu_of_dcgm
from rules import History

HOUR, DAY = 60, 24 * 60


def backup(value):
    return lambda minute: value if 3 * DAY < minute <= 3 * DAY + 2 * HOUR else 0


@pytest.fixture(scope="module")
def fleet():
    history = History(8 * DAY)
    add_card(history, "working", instance="xeon", mean=20e9, peak=50e9, busy=1, product=" =Model;2")
    add_card(history, "forgotten", instance="xeon", mean=1e6, peak=2e6)
    add_card(history, "backup", instance="amd", source="own", mean=backup(8.4e9), peak=backup(12e9), busy=backup(1))
    add_card(history, "unused", instance="amd", source="own")
    add_card(history, "vda", instance="vm", source="own", mode="", mean=5e6, peak=9e6, meant_to_be_busy="",
             could_lose_lanes="")
    add_card(history, "uplink", instance="gpus", uplink="true", mean=30e9, peak=40e9, busy=1)
    add_gpu_of_dcgm(history, "fed", "uplink", 30e9, instance="gpus", hostname="gpus")
    add_card(history, "unknown", port="uplink", instance="gpus", source="none", trust="")
    return history


def test_only_the_truly_idle_cards_alert(fleet):
    assert [alert["address"] for alert in fleet.firing("PcieLinkUnderutilized")] == ["forgotten", "unused"]


def test_the_list_has_every_card_once_with_its_figures(fleet, tmp_path):
    fleet.store(tmp_path / "data", "link:pciemon_megabytes_per_second:mean15m",
                "link:pciemon_megabytes_per_second:peak15m", "link:pciemon_busy_seconds:increase15m")
    (tmp_path / "config").touch()
    with Child([need("prometheus"), f"--config.file={tmp_path}/config", f"--storage.tsdb.path={tmp_path}/data",
                "--web.listen-address=127.0.0.1:0"]) as prometheus:
        url = "http://" + prometheus.wait_for_log(r'msg="Listening on" address=(\S+)')[1]
        prometheus.wait_for_log("ready to receive web requests")
        text = subprocess.check_output([ROOT / "dashboards/week-as-csv", url, f"--time={60 * fleet.minutes}"],
                                       text=True, env={})
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["Address"] for row in rows] == ["unused", "forgotten", "backup", "working", "fed", "vda", "unknown"]
    columns = ("Capacity MB/s", "Mean MB/s", "95th percentile MB/s", "Peak MB/s", "Busy hours", "Lanes that would do")
    figures = {row["Address"]: [float(row[name]) if row[name] else None for name in columns] for row in rows}
    for card, wanted in {"forgotten": [63015, 1, 1, 2, 0, 1], "backup": [63015, 100, 0, 12000, 2, 8],
                         "working": [63015, 20000, 20000, 50000, 168, 16], "fed": [63015, 30000, 30000, 30000, 168, 16],
                         "unknown": [63015, None, None, None, None, None], "vda": [None, 5, 5, 9, None, None]}.items():
        assert figures[card] == pytest.approx(wanted, rel=0.05), card
    assert [rows[3][name] for name in ("Host", "Slot", "Model", "Source", "Trust")] \
        == ["xeon", "4", "' =Model;2", "cpu", "confirmed"]
