"""The three questions about under-use, under promtool."""
import pytest
from rules import History

HOUR, DAY = 60, 24 * 60
GEN5_X16 = 63.015e9


def add_port(history, port, *, mean=0.0, peak=0.0, busy=0.0, threshold=GEN5_X16 / 100, up=lambda minute: True, **info):
    def while_up(value):
        return lambda minute: (value(minute) if callable(value) else value) if up(minute) else None
    labels = {"kind": "root_port", "name": port, "devices": port, "class": "gpu", "slot": "4",
              "mode": "Gen5 x16"} | info
    history.gauge("pciemon_port_info", while_up(1), port=port, **labels)
    for metric, value in (("capacity_bytes_per_second", GEN5_X16), ("lanes", 16), ("peak_bytes_per_second", peak),
                          ("busy_threshold_bytes_per_second", threshold)):
        history.gauge(f"pciemon_port_{metric}", while_up(value), port=port)
    for metric, rate in (("port_busy_seconds", busy), ("port_watched_seconds", 1), ("dma_read_bytes", mean),
                         ("dma_write_bytes", 0), ("mmio_write_bytes", 0)):
        history.counter(f"pciemon_{metric}_total", while_up(rate), port=port)


def add_card(history, port, address, device_class, rate=None, threshold=GEN5_X16 / 100):
    """Behind a switch. With a rate, it has a figure of its own."""
    at = {"port": port, "address": address}
    history.gauge("pciemon_link_info", 1, **at, devices=address, class_=device_class, slot="9", shares_port="true")
    history.gauge("pciemon_link_capacity_bytes_per_second", GEN5_X16, **at)
    history.gauge("pciemon_device_info", 1, **at, link=address, name=address, class_=device_class, pci_bus_id=address,
                  vendor_id="0x10de", device_id="0x2330")
    if threshold is not None:
        history.gauge("pciemon_link_busy_threshold_bytes_per_second", threshold, **at)
    if rate is not None and device_class == "gpu":
        history.gauge("DCGM_FI_PROF_PCIE_RX_BYTES", rate, job="dcgm", instance="a:9400", pci_bus_id=address)
    elif rate is not None:
        history.counter("pciemon_device_bytes_total", rate, **at, direction="to_device", source="net")


def idle(history):
    return {alert["devices"]: alert for alert in history.firing("PcieLinkUnderutilized")}


def test_an_idle_port_is_described_and_what_is_not_meant_to_be_busy_is_not():
    history = History(25 * HOUR)
    add_port(history, "card2", mean=2e6, peak=40e6)
    add_port(history, "nightly", busy=lambda minute: float(800 <= minute < 810))
    add_port(history, "spare", spare="true")
    add_port(history, "chipset", kind="chipset")
    add_port(history, "bmc", threshold=0, busy=1)
    add_port(history, "dead")
    history.gauge("pciemon_link_fault", 1, port="dead", address="d", kind="down")
    [(name, alert)] = idle(history).items()
    assert (name, alert["severity"], alert["category"], alert["class"]) == ("card2", "info", "usage", "gpu")
    assert alert["description"] == ("Port card2 on a, with card2 (gpu) in slot 4, was busy for 0% of the last day. "
                                    "Mean: 2.0 MB/s. Peak: 40.0 MB/s. Capacity: 63015 MB/s.")


def test_a_fresh_host_is_left_alone():
    history = History(20 * HOUR)
    add_port(history, "card2")
    assert idle(history) == {}


@pytest.mark.parametrize(("hours_away", "fires"), [(5, True), (20, False)])
def test_an_outage_mutes_it_only_if_most_of_the_day_is_missing(hours_away, fires):
    history = History(50 * HOUR)
    add_port(history, "card2", up=lambda minute: not (48 - hours_away) * HOUR < minute < 48 * HOUR)
    assert bool(idle(history)) == fires


def test_a_network_card_is_given_with_its_wire_speed_or_without_a_carrier():
    history = History(25 * HOUR)
    for name, wire in (("cabled", 3.125e9), ("loose", 0)):
        add_port(history, name, **{"class": "network"})
        history.gauge("pciemon_port_wire_bytes_per_second", wire, port=name)
    alerts = idle(history)
    assert alerts["cabled"]["description"].endswith("Capacity: 63015 MB/s. Wire speed: 3125 MB/s.")
    assert alerts["loose"]["description"].endswith("Capacity: 63015 MB/s. It has no carrier.")


def test_behind_a_switch_it_names_the_idle_card_and_spares_an_uplink_whose_cards_talk_to_each_other():
    history = History(25 * HOUR)
    for port in ("peers", "all-known", "none-known"):
        add_port(history, port, switch="true")
    add_card(history, "peers", "busy-gpu", "gpu", 9e9)
    add_card(history, "peers", "busy-nic", "network", 9e9)
    add_card(history, "peers", "idle-drive", "storage", 1e6)
    add_card(history, "peers", "spare-nic", "network", 0, threshold=None)
    add_card(history, "all-known", "idle-gpu", "gpu", 0)
    add_card(history, "all-known", "idle-nic", "network", 0)
    add_card(history, "none-known", "gpu0", "gpu")
    add_card(history, "none-known", "gpu1", "gpu")
    alerts = idle(history)
    assert alerts.keys() == {"idle-drive", "idle-gpu", "idle-nic", "none-known"}
    assert alerts["idle-drive"]["description"] == (
        "idle-drive (storage) in slot 9 at idle-drive on a was never busy for five minutes of the last day, by its own "
        "count. Mean: 1.0 MB/s. Peak: 1.0 MB/s. Capacity: 63015 MB/s.")
    assert alerts["none-known"]["description"].endswith("so they may be busy with each other.")


def test_the_functions_of_one_card_add_up():
    history = History(25 * HOUR)
    add_port(history, "p", switch="true", busy=1)
    add_card(history, "p", "nic", "network", 1e6)
    history.gauge("pciemon_device_info", 1, port="p", address="nic.1", link="nic", class_="network")
    history.counter("pciemon_device_bytes_total", 2e6, port="p", address="nic.1", direction="to_device", source="net")
    assert "Mean: 3.0 MB/s" in idle(history)["nic"]["description"]


def test_a_figure_that_has_only_just_appeared_proves_no_idle_day():
    history = History(25 * HOUR)
    add_port(history, "p", switch="true", busy=1)
    add_card(history, "p", "gpu", "gpu", lambda minute: 0 if minute > 22 * HOUR else None)
    assert idle(history) == {}


def test_a_duplicated_info_series_fails_no_rule():
    history = History(25 * HOUR)
    add_port(history, "card2")
    add_port(history, "p", switch="true", busy=1)
    add_card(history, "p", "nic", "network", 0)
    history.gauge("pciemon_link_fault", 1, port="p", address="nic", kind="narrowed")
    history.gauge("pciemon_link_lanes", 4, port="p", address="nic")
    for name, values in list(history.series.items()):
        if "_info{" in name:
            history.series[name.replace("{", '{renamed="true",')] = values
    assert [(alert["alertname"], alert["devices"]) for alert in history.firing()] == [
        ("PcieLinkNarrowed", "nic"), ("PcieLinkUnderutilized", "card2"), ("PcieLinkUnderutilized", "nic")]


def oversized_ports(days):
    history = History(days * DAY)
    add_port(history, "light", peak=2.1e9, busy=1)
    add_port(history, "weekly-job", peak=lambda minute: 30e9 if minute == 2 * DAY else 2.1e9, busy=1)
    add_port(history, "idle", peak=1e6)
    add_port(history, "bmc", peak=1e6, threshold=0)
    add_port(history, "spare", peak=2.1e9, spare="true")
    add_port(history, "full-cable", peak=3e9, busy=1)
    history.gauge("pciemon_port_wire_bytes_per_second", 3.125e9, port="full-cable")
    add_port(history, "onboard", peak=2.1e9, busy=1)
    history.gauge("pciemon_link_info", 1, port="onboard", address="d", onboard="true", slowest="true")
    return [alert["description"] for alert in history.firing("PcieLinkOversized")]


def test_a_port_is_oversized_after_a_week_in_a_quarter_of_its_lanes():
    assert oversized_ports(8) == [
        "Port light on a, with light in slot 4, is Gen5 x16, never above 2.1 GB/s in a week: x4 would do."]
    assert oversized_ports(3) == []


def add_lone_gpu(history, name, rate, model="0x2330"):
    add_port(history, name, mean=rate)
    history.gauge("pciemon_link_info", 1, port=name, address=name, class_="gpu", carries_all="true")
    history.gauge("pciemon_device_info", 1, port=name, address=name, name=name, class_="gpu", slot="4",
                  vendor_id="0x10de", device_id=model)


def test_a_gpu_behind_its_peers_is_named_by_its_port_or_by_its_own_figure():
    history = History(HOUR)
    for name, rate in (("fed0", 20e9), ("fed1", 20e9), ("starved", 700e6), ("unused", 0), ("slower", 9e9)):
        add_lone_gpu(history, name, rate)
    add_lone_gpu(history, "other-model", 700e6, model="0x27b8")
    add_port(history, "p", switch="true", mean=20.7e9)
    add_card(history, "p", "fed2", "gpu", 20e9)
    add_card(history, "p", "starved-behind-switch", "gpu", 700e6)
    alerts = history.firing("PcieDeviceBehindPeers")
    assert [alert["name"] for alert in alerts] == ["starved-behind-switch", "starved"]
    assert alerts[1]["description"] == (
        "starved in slot 4 at starved on a is fed 700 MB/s, while others of its model get up to 20000 MB/s.")


def test_gpus_that_are_all_lightly_fed_have_no_peer_to_be_behind():
    history = History(HOUR)
    for name, rate in (("a", 900e6), ("b", 60e6)):
        add_lone_gpu(history, name, rate)
    assert history.firing("PcieDeviceBehindPeers") == []
