import gzip
import json
import socket
import subprocess
import urllib.error
from concurrent.futures import ThreadPoolExecutor

import pytest
from daemons import HTTP, ROOT, Daemon, Prometheus, need, wait_for
from scrape import Scrape

STEADY_NIC = "0000:40:01.0"  # eth0 of the demo sends 500 MB/s and receives 1,250 MB/s


@pytest.fixture(scope="module")
def demo(binary):
    with Daemon(binary, "--demo") as daemon:
        wait_for(lambda: daemon.scrape().find("pciemon_dma_read_bytes_per_second"))
        yield daemon


def run(binary, *arguments):
    return subprocess.run([binary, *arguments], capture_output=True, text=True, timeout=30, check=False)


def test_promtool_has_no_complaint(demo):
    result = subprocess.run([need("promtool"), "check", "metrics"], input=demo.scrape().text, capture_output=True,
                            text=True, check=False)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_rate_in_prometheus_is_the_simulated_rate(binary, tmp_path):
    # Snapshots and scrapes are not in step, so a short range needs short intervals.
    (tmp_path / "fast.yaml").write_text("counting: {interval: 100ms}")
    with Daemon(binary, "--demo", "--config", tmp_path / "fast.yaml") as daemon, \
            Prometheus(tmp_path, [daemon]) as prometheus:
        wait_for(lambda: prometheus.query("count_over_time(pciemon_counters_up[1m]) > 11"), 60)
        for flow, rate in (("read", 500e6), ("write", 1250e6)):
            [(_, value)] = prometheus.query(f'rate(pciemon_dma_{flow}_bytes_total{{port="{STEADY_NIC}"}}[10s])')
            assert value == pytest.approx(rate, rel=0.03)


def test_the_demo_says_that_it_is_simulated(demo):
    assert demo.scrape().value("pciemon_build_info", simulated="true") == 1
    assert "simulated" in demo.get("/").read().decode().lower()
    assert "simulated" in demo.log()


def test_routes(demo):
    assert demo.get("/healthz").read() == b"ok\n"
    assert b'href="metrics"' in demo.get("/").read()
    with pytest.raises(urllib.error.HTTPError, match="404"):
        demo.get("/nothing")
    with pytest.raises(urllib.error.HTTPError, match="405"):
        HTTP.open(demo.url + "/metrics", data=b"x")


def test_gzip_only_on_request(demo):
    assert demo.get("/metrics").headers["Content-Encoding"] is None
    packed = demo.get("/metrics", **{"Accept-Encoding": "gzip"})
    assert packed.headers["Content-Encoding"] == "gzip"
    assert Scrape(gzip.decompress(packed.read()).decode()).value("pciemon_counters_up") == 1


def test_many_scrapers_see_consistent_counters(demo):
    def scraper(_):
        first = last = demo.scrape()
        while last.value("pciemon_samples_total") < first.value("pciemon_samples_total") + 20:
            earlier, last = last, demo.scrape()
            last.assert_no_step_back_from(earlier)
        return (last.value("pciemon_dma_read_bytes_total", port=STEADY_NIC)
                / last.value("pciemon_observed_seconds_total", port=STEADY_NIC, flow="dma_read"))

    # The bytes also cover the moments between two groups of events, which are estimated and not observed.
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(scraper, range(8))) == pytest.approx([500e6] * 8, rel=0.01)


def test_ipv6(binary):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this host has no IPv6 loopback")
    with Daemon(binary, "--demo", listen="[::1]:0") as daemon:
        assert daemon.scrape().value("pciemon_counters_up") == 1


def test_without_counters_it_stays_up_and_simulates_nothing(binary, tmp_path):
    with Daemon(binary, "--path.sysfs", tmp_path) as daemon:
        scrape = daemon.scrape()
        assert scrape.value("pciemon_counters_up") == 0
        assert scrape.value("pciemon_build_info", simulated="false") == 1
        assert "pciemon_dma_" not in scrape.text
        assert "PCIe traffic is not counted" in daemon.log()
        assert daemon.get("/healthz").status == 200


def test_flags_override_the_file(binary, tmp_path):
    (tmp_path / "c.yaml").write_text("web: {listen_address: '127.0.0.2:0'}\nlog: {format: logfmt, level: error}")
    with Daemon(binary, "--demo", "--config", tmp_path / "c.yaml", "--log.level=info", "--log.format=json") as daemon:
        assert daemon.address.startswith("127.0.0.1:")
        assert {json.loads(line)["level"] for line in daemon.log().splitlines()} == {"info", "warning"}


def test_check_config(binary, tmp_path):
    assert run(binary, "serve", "--check-config", "--config", ROOT / "config/pciemon.yaml").returncode == 0
    (tmp_path / "c.yaml").write_text("\ncounting: {intervall: 1s}")
    refused = run(binary, "serve", "--check-config", "--config", tmp_path / "c.yaml")
    assert refused.returncode == 1
    assert "c.yaml:2: counting: unknown key 'intervall'" in refused.stderr


def test_a_port_in_use_is_named(binary, demo):
    result = run(binary, "serve", "--demo", "--web.listen-address", demo.address)
    assert result.returncode == 1
    assert f"cannot listen on {demo.address}: Address already in use" in result.stderr
