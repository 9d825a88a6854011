"""The alerts on links and on pciemon itself, under promtool. Each test has cases that fire, and ones that must not."""
from links import add_gpu_of_dcgm
from rules import History


def add_condition(history, address, kind, when=lambda minute: True, port="p", **info):
    labels = {"card": address, "upstream": port, "upstream_max": "Gen5 x16", "device_max": "Gen5 x16",
              "expected": "Gen5 x16"} | info
    history.gauge("pciemon_link_condition_info", lambda minute: 1 if when(minute) else None, port=port,
                  address=address, kind=kind, **labels)


def described(history, name, key="address"):
    return {alert[key]: alert["description"] for alert in history.firing(name)}


def test_lasting_saturation_is_a_warning_only_where_something_could_be_better():
    history = History(30)
    history.gauge("pciemon_build_info", 1)
    for address, avoidable, share in (("drive", "", 0.8), ("slowed", "true", 0.8),
                                      ("bursts", "true", lambda minute: 0.9 if minute % 4 else None)):
        history.gauge("pciemon_link_saturated_ratio", share, address=address, devices="nvme0", avoidable=avoidable,
                      direction="from_device")
    alerts = history.firing("PcieLinkSaturated")
    assert {alert["address"]: alert["severity"] for alert in alerts} == {"drive": "info", "slowed": "warning"}
    assert alerts[0]["description"] \
        == "The link of nvme0 (drive) on a carries 80% of its line rate in direction from_device."


def test_a_dead_device_is_critical_at_once_and_a_reset_is_not():
    history = History(10)
    for address, kind, minutes in (("gone", "down", (8, 10)), ("mute", "unresponsive", (8, 10)),
                                   ("reset", "down", (4,))):
        add_condition(history, address, kind, minutes.__contains__, card=f"{address} in slot 3")
    assert [(alert["severity"], alert["description"]) for alert in history.firing("PcieLinkDown")] == [
        ("critical", "gone in slot 3 on a has lost its link."),
        ("critical", "mute in slot 3 on a no longer answers.")]


def test_a_narrow_link_alerts_where_the_daemon_calls_it_a_fault():
    history = History(20)
    add_condition(history, "narrowed", "narrowed", problem="its link runs at Gen5 x4, and should run at Gen5 x8")
    add_condition(history, "resting", "slowed")
    assert described(history, "PcieLinkNarrowed") == {
        "narrowed": "narrowed on a: its link runs at Gen5 x4, and should run at Gen5 x8. The card supports Gen5 x16, "
                    "and its port p supports Gen5 x16."}


def test_a_card_without_its_driver_alerts_once_an_upgrade_would_be_over():
    history = History(30)
    for address, since in (("dead", 10), ("upgraded", 24)):
        add_condition(history, address, "abandoned", lambda minute, since=since: minute >= since,
                      problem="it has lost its driver, nvme")
    assert described(history, "PcieDeviceAbandoned") == {
        "dead": "dead on a: it has lost its driver, nvme. If that is meant, run 'pciemon accept' there."}


def test_a_damaged_list_of_devices_alerts():
    history = History(20)
    for instance, damaged in (("damaged", 1), ("fine", 0)):
        history.gauge("pciemon_device_list_damaged", damaged, instance=instance)
    assert described(history, "PcieDeviceListDamaged", key="instance").keys() == {"damaged"}


def test_only_a_link_that_stays_slow_under_its_own_load_alerts():
    history = History(34)
    for port, busy in (("busy", 1), ("idle", 0)):
        history.counter("pciemon_port_busy_seconds_total", busy, port=port)
    add_condition(history, "stuck", "slowed", port="busy", carries_all="true")
    history.gauge("pciemon_link_transfers_per_second", 5e9, port="busy", address="stuck")
    add_condition(history, "resting", "slowed", port="idle", carries_all="true")
    add_condition(history, "flapping", "slowed", lambda minute: minute % 8, port="busy", carries_all="true")
    for address, loaded in (("stuck-by-own-count", lambda minute: True), ("waking", lambda minute: minute % 6 == 0)):
        add_condition(history, address, "slowed")
        add_condition(history, address, "slow", loaded)
    for address, port, rate in (("resting-neighbour", "busy", 0), ("stuck-behind-switch", "idle", 3.3e9)):
        add_condition(history, address, "slowed", port=port)
        add_gpu_of_dcgm(history, address, port, rate)
    alerts = described(history, "PcieLinkSlowWhileBusy")
    assert alerts.keys() == {"stuck", "stuck-by-own-count", "stuck-behind-switch"}
    assert alerts["stuck"].startswith("The link of stuck on a stays at 5 GT/s, and is not resting.")


def test_a_burst_of_errors_alerts_with_its_count():
    history = History(40)
    add_condition(history, "rising", "errors", lambda minute: minute > 22, end="upstream", errors="correctable")
    history.gauge("pciemon_link_errors_total", lambda minute: 900 + 4 * max(minute - 20, 0), port="p", address="rising",
                  end="upstream", severity="correctable")
    assert described(history, "PcieLinkErrors") == {
        "rising": "The upstream end of the link of rising on a reported 56 correctable errors in 15 minutes."}


def until(last_minute):
    return lambda minute: 1 if minute <= last_minute else None


def test_a_vanished_device_alerts_until_it_is_accepted():
    history = History(120)
    history.gauge("pciemon_build_info", 1)
    history.gauge("pciemon_host_info", 1, counters="supported")
    history.gauge("pciemon_device_missing_info", 1, port="p", address="d", card="nvme2 (serial S1)",
                  problem="it has vanished")
    history.gauge("pciemon_device_info", until(100), port="q", address="accepted")
    history.gauge("pciemon_device_missing_info", until(110), port="q", address="accepted")
    alerts = described(history, "PcieDeviceGone", key="instance")
    assert alerts.keys() == {"a"}
    assert alerts["a"].startswith("nvme2 (serial S1) on a: it has vanished.")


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


def test_a_daemon_from_before_these_rules_alerts():
    history = History(20)
    history.gauge("pciemon_build_info", 1, instance="old", version="0.2.0")
    history.gauge("pciemon_build_info", 1, instance="new", version="0.3.0", revision="unknown")
    assert described(history, "PcieDaemonTooOld", key="instance") == {
        "old": "old runs pciemon 0.2.0, and these rules need 0.3.0 or later. "
               "Until it is upgraded, they can miss its faults."}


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
