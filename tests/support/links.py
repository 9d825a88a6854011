"""Made-up series of one link, as the daemon would export them."""
GEN5_X16 = 63.015e9


def add_card(history, name, *, port=None, mean=0.0, peak=0.0, busy=0.0, up=lambda minute: True, instance="a", **info):
    """With source="none" it has no figure. A value is a number, or a function of the minute."""
    def while_up(value):
        return lambda minute: (value(minute) if callable(value) else value) if up(minute) else None
    at = {"instance": instance, "port": port or name, "address": name}
    labels = {"devices": name, "class_": "gpu", "slot": "4", "mode": "Gen5 x16", "source": "cpu", "trust": "confirmed",
              "meant_to_be_busy": "true", "could_lose_lanes": "true", "card": f"{name} in slot 4"} | info
    history.gauge("pciemon_link_usage_info", while_up(1), **at, **labels)
    history.gauge("pciemon_device_info", while_up(1), **at, link=name, name=name, class_=labels["class_"],
                  slot="4", pci_bus_id=name, vendor_id="0x10de", device_id=labels.get("product", "0x2330"))
    if labels["mode"]:
        history.gauge("pciemon_link_capacity_bytes_per_second", while_up(GEN5_X16), **at)
        history.gauge("pciemon_link_lane_capacity_bytes_per_second", while_up(GEN5_X16 / 16), **at)
    if port:
        history.gauge("pciemon_link_busy_threshold_bytes_per_second", GEN5_X16 / 100, **at)
    if labels["source"] == "none":
        return
    history.gauge("pciemon_link_peak_bytes_per_second", while_up(peak), **at)
    history.counter("pciemon_link_bytes_total", while_up(mean), **at, direction="to_device")
    if labels["mode"]:
        history.counter("pciemon_link_busy_seconds_total", while_up(busy), **at)
        history.counter("pciemon_link_watched_seconds_total", while_up(1), **at)


def add_gpu_of_dcgm(history, name, port, rate, instance="a", **exporter):
    add_card(history, name, port=port, instance=instance, source="none", trust="")
    exporter = {"job": "dcgm", "instance": "10.1.2.3:9400" if exporter else f"{instance}:9400"} | exporter
    history.gauge("DCGM_FI_PROF_PCIE_RX_BYTES", rate, pci_bus_id=name, **exporter)
