"""What Grafana shows of both dashboards, for hosts that a default Prometheus scrapes once a minute."""
import json
import tempfile
from pathlib import Path

import pytest
from fleet import WEEK, StoredFleet, scrape_each_kind

NARROWED = "its link runs at Gen4 x2, and should run at Gen4 x8"
WEEKS_LIST = "The week's list, least used first"
NUMBERS = ("Hosts down", "Faults", "Saturated links", "Idle cards")


@pytest.fixture(scope="module")
def kinds(binary):
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        return scrape_each_kind(binary, Path(name))


@pytest.fixture(scope="module")
def week(kinds, tmp_path_factory):
    with StoredFleet(tmp_path_factory.mktemp("week"), kinds | {"dead": kinds["xeon"]}, dead=["dead"]) as prometheus:
        yield prometheus


@pytest.fixture(scope="module")
def fleet(week):
    return week.view("fleet")


@pytest.fixture(scope="module")
def xeon(week):
    return week.view("host", instance="xeon")


def numbers(view):
    return [view[title]["values"][0]["text"] for title in NUMBERS]


def column(panel, title):
    return [row[title].strip() for row in panel["rows"]]


def legend(panel):
    return {next(iter(row.values())) for row in panel["rows"]}


def test_the_first_minutes_show_faults_and_rates_and_call_nothing_idle(kinds, tmp_path):
    with StoredFleet(tmp_path, kinds, minutes=3, has_history=False) as prometheus:
        view = prometheus.view("fleet")
    assert numbers(view) == ["0", "1", "1", "Too early"]
    assert column(view["Needs attention"], "Problem") == [NARROWED, "its link is saturated"]
    assert legend(view["Traffic of the ten busiest hosts"]) == set(kinds)
    assert set(column(view[WEEKS_LIST], "Mean MB/s")) == {"-"}


def test_a_dead_daemon_comes_first_and_then_the_faults(fleet):
    assert numbers(fleet) == ["1", "1", "1", "1"]
    assert [[cell.strip() for cell in row.values()] for row in fleet["Needs attention"]["rows"]] == [
        ["dead", "", "", "pciemon does not answer, so none of its links is watched"],
        ["xeon", "6", "eth1", NARROWED],
        ["xeon", "6", "eth1", "its link is saturated"],
        ["xeon", "4", "card2", "its link has been idle for a day or more"]]


def test_the_busiest_link_is_the_fullest(fleet):
    assert column(fleet["Busiest links"], "Card")[0] == "eth1"


def test_the_weeks_list_starts_with_the_idle_card_and_ends_with_those_without_a_figure(fleet):
    weeks = fleet[WEEKS_LIST]
    wanted = {"Devices": "card2", "Slot": "4", "Mean MB/s": "0", "Lanes now": "8", "Lanes that would do": "1",
              "Days watched": "7.0", "Held by": "pod ml/notebook-7"}
    assert {title: weeks["rows"][0][title] for title in wanted} == wanted
    lacks_a_figure = [mean == "-" for mean in column(weeks, "Mean MB/s")]
    assert lacks_a_figure == sorted(lacks_a_figure) and lacks_a_figure[-1]


def test_a_host_shows_its_faulty_link_first_and_no_zero_for_what_it_does_not_know(xeon):
    first, *_, last = xeon["Cards"]["rows"]
    assert [first[title] for title in ("Card", "Slot", "Link", "Expected", "Fault")] \
        == ["eth1", "6", "Gen4 x2", "Gen4 x8", "too few lanes"]
    assert [last[title] for title in ("Card", "To MB/s", "Use", "Peak MB/s")] == ["eno1", "-", "-", "-"]
    assert not [title for title, panel in xeon.items() if panel.get("message") and "Peer" not in title]


def test_a_peak_is_not_missed_at_a_long_range(week, xeon):
    long = week.view("host", seconds=WEEK, instance="xeon")
    assert column(long["Cards"], "Peak MB/s") == column(xeon["Cards"], "Peak MB/s")
    assert legend(long["Peaks"]) == legend(xeon["Peaks"])


def test_a_host_without_counters_says_why_its_panels_are_empty(week):
    view = week.view("host", instance="plain")
    assert column(view["Host"], "What is counted")[0].startswith("Links, faults and the cards' own counts")
    assert legend(view["Read from the cards"]) == {"vda"}
    assert all(view[title]["message"].startswith("Not counted on") for title in ("Memory and UPI", "Coverage"))


def test_a_dead_host_shows_no_card_as_healthy(week):
    view = week.view("host", instance="dead")
    assert view["Host"]["message"] == "pciemon does not answer on this host" and not view["Cards"]["rows"]


@pytest.mark.parametrize("choice, cards", [
    ({"class_": "storage"}, {"nvme0", "nvme1", "nvme2", "nvme3"}),
    ({"model": "card3"}, {"card3", "card4"}),
    ({"port": "card0"}, {"card0", "card1"})])
def test_each_filter_chooses_card_by_card(week, kinds, choice, cards):
    labels_by_name = {labels["name"]: labels for name, labels, *_ in kinds["xeon"] if name == "pciemon_link_usage_info"}
    [(variable, value)] = choice.items()
    if variable != "class_":
        value = labels_by_name[value]["product" if variable == "model" else variable]
    view = week.view("host", instance="xeon", **{variable: value})
    assert set(column(view["Cards"], "Card")) == cards
    for title in ("Read from the cards", "Written to the cards", "Peaks"):
        assert legend(view[title]) == cards
    assert "eth1" not in json.dumps(view)
    if variable != "port":
        view = week.view("fleet", instance="xeon", **{variable: value})
        assert set(column(view[WEEKS_LIST], "Devices")) == set(column(view["Busiest links"], "Card")) == cards
        assert numbers(view) == ["0"] * 4 and view["Needs attention"]["message"].startswith("All is well")


def test_the_job_filter_does_not_make_a_silent_fleet_look_well(week):
    view = week.view("fleet", job="other")
    assert column(view["Needs attention"], "Problem") == ["no chosen host sends any metrics"]
    assert "0" not in numbers(view)


def test_a_stale_textfile_a_gpu_of_dcgm_and_an_uplinks_fault_are_not_missed(kinds, tmp_path):
    [gpu] = [labels for name, labels, *_ in kinds["xeon"] if labels.get("name") == "card0" and "usage_info" in name]
    link = {"port": gpu["port"], "address": gpu["address"]}
    series = [
        row for row in kinds["xeon"]
        if (row[0], row[1].get("address")) != ("pciemon_link_bytes_total", link["address"])]
    series += [("device_direction:pciemon_megabytes_per_second:rate5m",
                link | {"source": "dcgm", "direction": "to_device"}, 60000, 0),
               ("pciemon_link_condition_info", {"port": gpu["port"], "address": "0000:11:00.0", "name": "card0, card1",
                                                "class": "gpu", "kind": "narrowed", "problem": "narrow uplink"}, 1, 0)]
    series += [("pciemon_link_errors_total", {"address": "0000:11:00.0", "severity": "correctable"}, 0, 5)]
    hosts = {"[fd00::1]:10100": series, "stale": kinds["plain"] + [("pciemon_textfile_timestamp_seconds", {}, 1, 0)]}
    with StoredFleet(tmp_path, hosts, minutes=5, has_history=False) as prometheus:
        fleet = prometheus.view("fleet", model=gpu["product"])
        host = prometheus.view("host", instance="[fd00::1]:10100")
    assert numbers(fleet)[:2] == ["1", "1"] and "narrow uplink" in column(fleet["Needs attention"], "Problem")
    assert column(fleet["Busiest links"], "Card") == ["card0", "uplink of card0, card1", "card1"]
    assert "card0" in legend(host["Written to the cards"])
    assert "uplink of card0, card1 correctable" in legend(host["Link errors"])
