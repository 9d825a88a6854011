"""The three questions about under-use, under promtool."""
import pytest
from links import add_card, add_gpu_of_dcgm
from rules import History

HOUR, DAY = 60, 24 * 60


def idle(history):
    return {alert["devices"]: alert for alert in history.firing("PcieLinkUnderutilized")}


def test_an_idle_card_is_described_and_what_is_not_meant_to_be_busy_is_not():
    history = History(25 * HOUR)
    add_card(history, "card2", mean=2e6, peak=40e6)
    add_card(history, "nightly", busy=lambda minute: float(800 <= minute < 810))
    add_card(history, "spare-or-doubted", meant_to_be_busy="")
    add_card(history, "given-to-a-guest", source="none")
    [(name, alert)] = idle(history).items()
    assert (name, alert["severity"], alert["category"], alert["class"]) == ("card2", "info", "usage", "gpu")
    assert alert["description"] == ("card2 in slot 4 on a has been idle for 25 hours. Its holder is not known. "
                                    "Mean: 2.0 MB/s. Peak: 40.0 MB/s. Capacity: 63015 MB/s.")


@pytest.mark.parametrize(("hours_away", "fires"), [(5, True), (10, False)])
def test_it_waits_until_most_of_a_day_has_been_watched(hours_away, fires):
    history = History(30 * HOUR)
    add_card(history, "card2", up=lambda minute: not 10 * HOUR < minute < (10 + hours_away) * HOUR)
    assert bool(idle(history)) == fires


def test_a_network_card_is_given_with_its_wire_speed_or_without_a_carrier():
    history = History(25 * HOUR)
    for name, wire in (("cabled", 3.125e9), ("loose", 0)):
        add_card(history, name, class_="network", source="own")
        history.gauge("pciemon_link_wire_bytes_per_second", wire, port=name, address=name)
    alerts = idle(history)
    assert alerts["cabled"]["description"].endswith("Capacity: 63015 MB/s. Wire speed: 3125 MB/s.")
    assert alerts["loose"]["description"].endswith("Capacity: 63015 MB/s. It has no carrier.")


def test_behind_a_switch_it_names_the_idle_card_and_spares_an_uplink_whose_cards_talk_to_each_other():
    history = History(25 * HOUR)
    for port in ("peers", "all-known", "none-known"):
        add_card(history, port, uplink="true")
    add_card(history, "unknown-gpu", port="peers", source="none")
    add_card(history, "busy-nic", port="peers", source="own", busy=1)
    add_card(history, "idle-drive", port="peers", source="own")
    add_gpu_of_dcgm(history, "idle-gpu", "all-known", 0)
    add_card(history, "idle-nic", port="all-known", source="own")
    add_card(history, "gpu0", port="none-known", source="none")
    alerts = idle(history)
    assert alerts.keys() == {"idle-drive", "idle-gpu", "idle-nic", "none-known"}
    assert alerts["none-known"]["description"].endswith("so they may be busy with each other.")


def test_dcgm_exporter_is_joined_in_kubernetes_and_its_first_hours_prove_no_idle_day():
    history = History(25 * HOUR)
    add_gpu_of_dcgm(history, "older", "p", 0, Hostname="a")
    add_gpu_of_dcgm(history, "newer", "p", 0, hostname="a")
    add_gpu_of_dcgm(history, "busy", "p", 9e9, hostname="a")
    add_gpu_of_dcgm(history, "of-another-node", "p", 0, hostname="b")
    add_gpu_of_dcgm(history, "just-appeared", "p", lambda minute: 0 if minute > 22 * HOUR else None)
    assert idle(history).keys() == {"older", "newer"}


def test_a_duplicated_info_series_fails_no_rule():
    history = History(25 * HOUR)
    add_card(history, "card2")
    for name, values in list(history.series.items()):
        if "_info{" in name:
            history.series[name.replace("confirmed", "unconfirmed").replace("name=", 'driver="new",name=')] = values
    assert [alert["alertname"] for alert in history.firing()] == ["PcieLinkUnderutilized"]


def oversized_links(days):
    history = History(days * DAY)
    add_card(history, "light", peak=2.1e9, busy=1)
    add_card(history, "weekly-job", peak=lambda minute: 30e9 if minute == 2 * DAY else 2.1e9, busy=1)
    add_card(history, "idle", peak=1e6)
    add_card(history, "onboard", peak=2.1e9, busy=1, could_lose_lanes="")
    add_card(history, "full-cable", peak=3e9, busy=1)
    history.gauge("pciemon_link_wire_bytes_per_second", 3.125e9, port="full-cable", address="full-cable")
    return [alert["description"] for alert in history.firing("PcieLinkOversized")]


def test_a_link_is_oversized_after_a_week_in_a_quarter_of_its_lanes():
    assert oversized_links(8) == ["The link of light in slot 4 on a is Gen5 x16, never above 2.1 GB/s in a "
                                  "week: a quarter of its lanes would do."]
    assert oversized_links(3) == []


def test_a_gpu_behind_its_peers_is_named_by_its_link_or_by_dcgm_exporter():
    history = History(HOUR)
    for name, rate in (("fed0", 20e9), ("fed1", 20e9), ("starved", 700e6), ("unused", 0), ("slower", 9e9)):
        add_card(history, name, mean=rate)
    add_card(history, "other-model", mean=700e6, product="0x27b8")
    add_card(history, "doubted", mean=700e6)
    history.gauge("pciemon_link_info", 1, port="doubted", address="doubted", trust="doubted")
    add_gpu_of_dcgm(history, "fed2", "p", 20e9)
    add_gpu_of_dcgm(history, "starved-behind-switch", "p", 700e6)
    alerts = history.firing("PcieDeviceBehindPeers")
    assert [alert["name"] for alert in alerts] == ["starved-behind-switch", "starved"]
    assert alerts[1]["description"] == (
        "starved in slot 4 (starved) on a is fed 700 MB/s, while others of its model get up to 20000 MB/s.")


def test_gpus_that_are_all_lightly_fed_have_no_peer_to_be_behind():
    history = History(HOUR)
    for name, rate in (("a", 900e6), ("b", 60e6)):
        add_card(history, name, mean=rate)
    assert history.firing("PcieDeviceBehindPeers") == []


def test_a_starved_gpu_is_not_told_to_give_up_lanes():
    history = History(8 * DAY)
    for name, rate in (("fed0", 20e9), ("fed1", 20e9), ("starved", 2e9)):
        add_card(history, name, mean=rate, peak=rate, busy=1)
    assert [alert["alertname"] for alert in history.firing("PcieLinkOversized", "PcieDeviceBehindPeers")] \
        == ["PcieDeviceBehindPeers"]


def test_a_gpu_that_nvml_counts_is_not_taken_from_dcgm_exporter_too():
    history = History(25 * HOUR)
    add_gpu_of_dcgm(history, "gpu", "p", 0)
    history.counter("pciemon_device_bytes_total", 9e9, port="p", address="gpu", direction="to_device", source="nvml")
    assert idle(history) == {}


def test_peer_traffic_that_leaves_a_gpus_switch_alerts():
    history = History(HOUR)
    for port, rate, switch in (("misrouted", 20e9, "true"), ("trickle", 1e8, "true"), ("has-no-other-way", 20e9, "")):
        history.counter("pciemon_peer_read_bytes_total", rate, port=port)
        history.gauge("pciemon_port_info", 1, port=port, class_="gpu", switch=switch)
        for link in ("uplink", "gpu"):
            history.gauge("pciemon_device_holder_info", 1, port=port, address=link, kind="job", holder=f"{port}-7")
    assert [(alert["port"], alert["holder"]) for alert in history.firing("PciePeerTrafficThroughCpu")] \
        == [("misrouted", "Held by the job misrouted-7.")]


def test_a_faults_alert_names_the_holder_of_its_card_alone():
    history = History(HOUR)
    history.gauge("pciemon_link_condition_info", 1, port="p", address="dead", kind="down")
    for link in ("dead", "neighbour"):
        history.gauge("pciemon_device_holder_info", 1, port="p", address=link, kind="mount", holder=f"/{link}")
    assert [alert["holder"] for alert in history.firing("PcieLinkDown")] == ["Held by the mount /dead."]
