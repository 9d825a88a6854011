"""Link health on the PCI trees of real servers."""
import pytest
from guest import Guest, captured


def degraded(scrape, what):
    possible = {labels["address"]: value for labels, value in scrape.find(f"pciemon_link_possible_{what}")}
    return [labels for labels, value in scrape.find(f"pciemon_link_{what}")
            if value < possible.get(labels["address"], 0)]


@pytest.fixture
def scrape_of(binary, tmp_path):
    return lambda name: Guest(binary, tmp_path, captured(name), "serve; sleep 3; fetch links")["links"]


def test_exactly_one_link_is_narrowed_on_the_downtrained_skylake(scrape_of):
    scrape = scrape_of("skx-2s-downtrained")
    assert degraded(scrape, "lanes") == [{"port": "0000:d7:00.0", "address": "0000:d8:00.0"}]
    assert degraded(scrape, "transfers_per_second") == []


def test_the_gpu_server_is_healthy_and_its_scrape_is_small(scrape_of):
    scrape = scrape_of("spr-2s-8gpu")
    assert len(scrape.find("pciemon_device_info", vendor="NVIDIA Corporation", device_id="0x2330")) == 8
    assert len(scrape.find("pciemon_link_lanes")) > 40
    assert degraded(scrape, "lanes") + degraded(scrape, "transfers_per_second") == []
    print(len(scrape.series), "series")
    assert len(scrape.series) <= 1500
