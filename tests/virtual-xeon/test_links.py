"""Link health on the PCI trees of real servers."""
import pytest
from guest import Guest, captured
from rules import History


def degraded(scrape, what):
    possible = {labels["address"]: value for labels, value in scrape.find(f"pciemon_link_possible_{what}")}
    return [labels for labels, value in scrape.find(f"pciemon_link_{what}")
            if value < possible.get(labels["address"], 0)]


@pytest.fixture
def scrape_of(binary, tmp_path):
    return lambda name, *flags: Guest(binary, tmp_path, captured(name), "serve; sleep 3; fetch links", *flags)["links"]


def test_exactly_one_link_is_narrowed_on_the_downtrained_skylake(scrape_of):
    scrape = scrape_of("skx-2s-downtrained")
    assert degraded(scrape, "lanes") == [{"port": "0000:d7:00.0", "address": "0000:d8:00.0"}]
    assert degraded(scrape, "transfers_per_second") == []


def test_the_gpu_server_is_healthy_and_its_scrape_is_small(scrape_of):
    scrape = scrape_of("spr-2s-8gpu", "--devices")
    assert len(scrape.find("pciemon_device_info", vendor="NVIDIA Corporation", device_id="0x2330")) == 8
    assert len(scrape.find("pciemon_link_lanes")) > 40
    assert degraded(scrape, "lanes") + degraded(scrape, "transfers_per_second") == []
    print(len(scrape.series), "series")
    assert len(scrape.series) < 1800


# Every GPU, drive and network card moves half of what its link can carry, for 0.8 s in every 2 s.
ORDINARY_TRAFFIC = """
import json, sys
for port in json.load(sys.stdin)["ports"]:
    links = {link["address"]: link for link in port["links"]}
    working = [device for device in port["devices"] if device["class"] in ("gpu", "network", "storage")]
    for device in working if port["kind"] == "root_port" else []:
        link = links[device["link"]]
        capacity = link["possible"]["gigatransfers_per_second"] * link["current"]["lanes"] * 1e9 / 8
        rate = capacity / 2 / sum(other["link"] == device["link"] for other in working)
        flow = "dma_read" if device["class"] == "gpu" else "dma_write"
        print("xeon traffic", device["address"], flow, int(rate), 2000000, 800000)
"""


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["skx-2s-downtrained", "clx-2s-sriov", "icx-2s-nvme", "spr-2s-8gpu", "emr-2s",
                                  "srf-2s-two-domains", "spr-2s-mcc"])
def test_captured_machine_raises_only_real_faults_in_a_week(binary, tmp_path, name):
    (tmp_path / "traffic.py").write_text(ORDINARY_TRAFFIC)
    script = """$pciemon topology --json | python3 /out/traffic.py >/out/traffic.sh; sh -e /out/traffic.sh
                serve; sleep 8; fetch first; sleep 12; fetch second"""
    guest = Guest(binary, tmp_path, captured(name), script, "--devices")
    first, second = guest["first"], guest["second"]
    watched = [max(value for _, value in scrape.find("pciemon_port_watched_seconds_total"))
               for scrape in (first, second)]
    history = History(minutes=7 * 24 * 60 + 120)
    history.continue_scrapes(first, second, watched[1] - watched[0])
    faults = [("PcieLinkNarrowed", "0000:d8:00.0")] if name == "skx-2s-downtrained" else []
    assert [(alert["alertname"], alert.get("address") or alert["description"]) for alert in history.firing()] == faults
