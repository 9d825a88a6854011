"""The alerts on links and on pciemon itself, under promtool. Each test has cases that fire, and ones that must not."""
from rules import History


def add_link(history, port, address, *, lanes=16, speed=32e9, **info):
    at = {"port": port, "address": address}
    labels = {"devices": address, "upstream": port, "upstream_max": "Gen5 x16", "device_max": "Gen5 x16",
              "expected": "Gen5 x16", "class": "gpu"} | info
    history.gauge("pciemon_link_info", 1, **at, **labels)
    for metric, value in (("lanes", lanes), ("possible_lanes", 16), ("transfers_per_second", speed),
                          ("possible_transfers_per_second", 32e9)):
        history.gauge(f"pciemon_link_{metric}", value, **at)


def described(history, name, key="address"):
    return {alert[key]: alert["description"] for alert in history.firing(name)}


def test_saturation_is_a_warning_only_where_something_could_be_better():
    history = History(30)
    for port, rate, capacity, switch in (("drive", 3.2e9, 4e9, ""), ("slowed", 3.2e9, 8e9, ""),
                                         ("narrowed", 3.2e9, 4e9, ""), ("uplink", 3.2e9, 4e9, "true"),
                                         ("half", 2e9, 4e9, ""), ("stale", 10e9, 63e9, "")):
        history.counter("pciemon_dma_write_bytes_total", rate, port=port)
        history.gauge("pciemon_port_line_rate_bytes_per_second", 4e9, port=port)
        history.gauge("pciemon_port_capacity_bytes_per_second", capacity, port=port)
        history.gauge("pciemon_port_info", 1, port=port, devices="nvme0", switch=switch)
    history.gauge("pciemon_link_fault", 1, port="narrowed", address="d", kind="narrowed")
    alerts = history.firing("PcieLinkSaturated")
    assert {alert["port"]: alert["severity"] for alert in alerts} == {
        "drive": "info", "slowed": "warning", "narrowed": "warning", "uplink": "warning"}
    assert alerts[0]["description"] \
        == "Port drive on a, with nvme0, carries 80% of its line rate in direction from_device."


def test_a_dead_device_is_critical_at_once_and_a_reset_is_not():
    history = History(10)
    for address, kind, minutes in (("gone", "down", (8, 10)), ("mute", "unresponsive", (8, 10)),
                                   ("reset", "down", (4,))):
        add_link(history, "p", address, slot="3")
        history.gauge("pciemon_link_fault", lambda minute, minutes=minutes: 1 if minute in minutes else None,
                      port="p", address=address, kind=kind)
    assert [(alert["severity"], alert["description"]) for alert in history.firing("PcieLinkDown")] == [
        ("critical", "gone in slot 3 at gone on a has lost its link."),
        ("critical", "mute in slot 3 at mute on a no longer answers.")]


def test_a_narrow_link_alerts_where_the_daemon_calls_it_a_fault_or_is_too_old_to_say():
    history = History(20)
    add_link(history, "p", "narrowed", lanes=4, expected="Gen5 x8", slot="2")
    history.gauge("pciemon_link_fault", 1, port="p", address="narrowed", kind="narrowed")
    add_link(history, "q", "wired-so", lanes=8, expected="Gen5 x8")
    add_link(history, "r", "resting", lanes=1, speed=2.5e9)
    add_link(history, "s", "older-daemon", lanes=8, expected="")
    alerts = described(history, "PcieLinkNarrowed")
    assert alerts.keys() == {"narrowed", "older-daemon"}
    assert alerts["narrowed"] == ("The link from p (Gen5 x16) to narrowed (Gen5 x16) on a, which serves narrowed in "
                                  "slot 2, runs at x4, and should run at Gen5 x8.")


def test_only_a_link_that_stays_slow_under_its_own_load_alerts():
    history = History(30)
    for port, busy in (("busy", 1), ("idle", 0)):
        history.counter("pciemon_port_busy_seconds_total", busy, port=port)
        history.gauge("pciemon_port_busy_threshold_bytes_per_second", 630e6, port=port)
    add_link(history, "busy", "stuck", speed=5e9, carries_all="true")
    add_link(history, "idle", "resting", speed=2.5e9, carries_all="true")
    add_link(history, "busy", "flapping", speed=lambda minute: 32e9 if minute % 8 == 0 else 2.5e9, carries_all="true")
    add_link(history, "busy", "management", speed=2.5e9, **{"class": "management"})
    for address, port, rate in (("resting-neighbour", "busy", 0), ("stuck-behind-switch", "idle", 3.3e9)):
        add_link(history, port, address, speed=2.5e9, shares_port="true")
        history.gauge("pciemon_link_busy_threshold_bytes_per_second", 630e6, port=port, address=address)
        history.gauge("pciemon_device_info", 1, port=port, address=address, link=address, class_="gpu",
                      pci_bus_id=address)
        history.gauge("DCGM_FI_PROF_PCIE_RX_BYTES", rate, job="dcgm", instance="a:9400", pci_bus_id=address)
    alerts = described(history, "PcieLinkSlowWhileBusy")
    assert alerts.keys() == {"stuck", "stuck-behind-switch"}
    assert alerts["stuck"].endswith("which serves stuck, stays at 5 GT/s under load.")


def test_rising_errors_alert_and_old_ones_do_not_even_when_their_count_falls():
    history = History(40)
    counts = {"rising": ("correctable", lambda minute: 900 + 4 * max(minute - 20, 0)), "old": ("fatal", 3),
              "odd-one": ("correctable", lambda minute: float(minute > 30)),
              "new-fatal": ("fatal", lambda minute: float(minute > 30)),
              "lost-a-function": ("correctable", lambda minute: 900 if minute < 34 else 500)}
    for address, (severity, count) in counts.items():
        add_link(history, "p", address)
        history.gauge("pciemon_link_errors_total", count, port="p", address=address, end="upstream", severity=severity)
    alerts = described(history, "PcieLinkErrors")
    assert alerts.keys() == {"rising", "new-fatal"}
    assert alerts["rising"] == ("The upstream end of the link from p to rising on a, which serves rising, reported 56 "
                                "correctable errors in 15 minutes.")


def until(last_minute):
    return lambda minute: 1 if minute <= last_minute else None


def test_a_vanished_device_alerts_until_it_is_accepted():
    history = History(120)
    history.gauge("pciemon_build_info", 1)
    history.gauge("pciemon_host_info", 1, counters="supported")
    history.gauge("pciemon_device_missing_info", 1, port="p", address="d", name="nvme2", slot="7")
    history.gauge("pciemon_device_info", until(100), port="q", address="accepted")
    history.gauge("pciemon_device_missing_info", until(110), port="q", address="accepted")
    for instance, daemon in (("older-daemon", 1), ("stopped", until(100))):
        history.gauge("pciemon_build_info", daemon, instance=instance)
        history.gauge("pciemon_device_info", until(100), instance=instance, port="p", address="d", name="nvme2")
    alerts = described(history, "PcieDeviceGone", key="instance")
    assert alerts.keys() == {"a", "older-daemon"}
    assert alerts["a"].startswith("nvme2 in slot 7 at d on a has vanished.")


def test_a_dead_daemon_alerts_and_a_host_that_was_taken_out_of_the_fleet_does_not():
    history = History(60)
    for instance, job, up, daemon in (("alive", "pciemon", 1, 1), ("never-seen", "pciemon", 0, None),
                                      ("dead", "pcie", lambda minute: float(minute <= 20), until(20)),
                                      ("textfile", "node", 1, until(20)), ("retired", "pciemon", until(20), until(20)),
                                      ("stranger", "node", 0, None)):
        history.gauge("up", up, job=job, instance=instance)
        if daemon:
            history.gauge("pciemon_build_info", daemon, job=job, instance=instance, version="1")
    assert described(history, "PcieDaemonDown", key="instance").keys() == {"never-seen", "dead", "textfile"}


def test_a_stale_textfile_alerts():
    history = History(30)
    history.gauge("pciemon_textfile_timestamp_seconds", lambda minute: 60 * minute, instance="fresh")
    history.gauge("pciemon_textfile_timestamp_seconds", 600)
    assert described(history, "PcieTextfileStale", key="instance") == {
        "a": "node_exporter on a serves PCIe figures that are 20m 0s old."}


def test_counters_that_are_down_alert_only_where_they_can_exist():
    history = History(20)
    for instance, counters, up in (("xeon", "supported", 0), ("fine", "supported", 1), ("amd", "unsupported", 0),
                                   ("vm", "virtual", 0)):
        history.gauge("pciemon_counters_up", up, instance=instance)
        history.gauge("pciemon_host_info", 1, instance=instance, counters=counters)
    assert described(history, "PcieCountersDown", key="instance").keys() == {"xeon"}


def test_a_contradicted_mapping_alerts():
    history = History(20)
    for port, confirmed in (("wrong", 0), ("right", 1)):
        history.gauge("pciemon_port_confirmed", confirmed, port=port, by="probe")
        history.gauge("pciemon_port_info", 1, port=port, devices="eth0")
    assert described(history, "PcieMappingContradicted", key="port").keys() == {"wrong"}


def test_coverage_is_judged_against_the_planned_share():
    history = History(46)
    for port, planned, observed in (("crowded", 1, 0.25), ("sharing", 0.1, 0.1)):
        history.counter("pciemon_planned_seconds_total", planned, port=port, flow="dma_read")
        history.counter("pciemon_observed_seconds_total", observed, port=port, flow="dma_read")
    assert described(history, "PcieCoverageLow", key="port") == {
        "crowded": "Port crowded on a is counted for 25% of its planned time, so its figures are rougher estimates."}


def test_time_that_is_left_out_for_good_alerts_and_one_stall_does_not():
    history = History(26)
    history.counter("pciemon_left_out_seconds_total", 1, port="spoiled", flow="dma_read")
    history.gauge("pciemon_left_out_seconds_total", lambda minute: 20.0 * (minute > 15), port="stalled",
                  flow="dma_read")
    assert described(history, "PcieTrafficLeftOut", key="port").keys() == {"spoiled"}


def test_traffic_without_a_port_alerts_if_it_is_much_and_not_by_choice():
    history = History(30)
    for host, rate, of_ports, mapping in (("lost", 3e9, 1e9, "unknown"), ("trickle", 2e7, 0, "unknown"),
                                          ("small-share", 1e8, 9e9, "unknown"), ("whole-stack", 3e9, 0, "kernel")):
        history.counter("pciemon_dma_write_bytes_total", rate, instance=host, port="socket0/stack3/all", stack="3")
        history.gauge("pciemon_port_info", 1, instance=host, port="socket0/stack3/all", kind="unattributed",
                      mapping=mapping)
        history.counter("pciemon_dma_write_bytes_total", of_ports, instance=host, port="p", stack="2")
    assert described(history, "PcieTrafficUnattributed", "instance") == {
        "lost": "On lost, 3000 MB/s are counted where no port is known to be. Run 'pciemon doctor' there."}
