import json
import re
import subprocess
import urllib.request

import pytest
from daemons import HTTP, ROOT, Child, Daemon, Prometheus, need, wait_for
from rules import ALERTS, hastened_rules


def promtool(*arguments):
    result = subprocess.run([need("promtool"), *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_example_configuration_and_its_rules_are_valid():
    promtool("check", "config", "--lint-fatal", ROOT / "config/prometheus.yaml")


def test_the_recording_rules():
    promtool("test", "rules", ROOT / "tests/rules/records_test.yaml")


@pytest.mark.parametrize("rule", ALERTS, ids=lambda rule: rule["alert"])
def test_each_alert_has_labels_to_route_by_a_runbook_entry_and_cases(rule):
    name = rule["alert"]
    assert rule["labels"].keys() >= {"severity", "component", "category"}
    assert rule["annotations"].keys() - {"holder"} == {"summary", "description", "runbook", "runbook_url"}
    assert rule["annotations"]["runbook"] == f"runbook.md#{name.lower()}"
    assert rule["annotations"]["runbook_url"].endswith(f"/docs/runbook.md#{name.lower()}")
    assert f"\n## {name}\n" in (ROOT / "docs/runbook.md").read_text()
    assert any(f'"{name}"' in path.read_text() for path in (ROOT / "tests/end-to-end").glob("test_*_alerts.py"))


def test_the_demo_raises_exactly_the_alerts_that_it_deserves(binary, tmp_path):
    deserved = [("PcieDeviceBehindPeers", "card4"), ("PcieLinkNarrowed", "eth1"), ("PcieLinkOversized", "nvme3"),
                ("PcieLinkSaturated", "eth1"), ("PcieLinkUnderutilized", "card2")]
    rules = hastened_rules(tmp_path, "recording-rules.yaml", "alerts.yaml")
    with Daemon(binary, "--demo") as daemon, Prometheus(tmp_path, [daemon], rules) as prometheus:
        # The week's figures come last. By then, every rule has had its whole window.
        wait_for(lambda: prometheus.query("count_over_time(idle_link:pciemon_busy_seconds:sum7d[1m]) > 8"), 90)
        alerts = prometheus.api("alerts")["alerts"]
        assert all(rule["health"] == "ok" for group in prometheus.api("rules")["groups"] for rule in group["rules"])
    found = {(alert["labels"]["alertname"], alert["labels"].get("devices") or alert["labels"]["name"]):
             alert["annotations"]["description"] for alert in alerts}
    assert sorted(found) == deserved
    assert "card2 in slot 4 (0000:a1:00.0" in found["PcieLinkUnderutilized", "card2"]
    assert "Capacity: 15754 MB/s" in found["PcieLinkUnderutilized", "card2"]
    assert "is Gen4 x4, never above" in found["PcieLinkOversized", "nvme3"]
    best_fed = re.search(r"get up to (\d+) MB/s", found["PcieDeviceBehindPeers", "card4"])[1]
    assert int(best_fed) == pytest.approx(20_000, rel=0.05)


def test_the_alertmanager_example_hides_consequences_and_routes_by_severity(tmp_path):
    command = [need("prometheus-alertmanager"), f"--config.file={ROOT}/config/alertmanager.yaml",
               f"--storage.path={tmp_path}", "--cluster.listen-address=", "--web.listen-address=127.0.0.1:0"]
    sent = [("PcieLinkNarrowed", "p", "warning"), ("PcieLinkSaturated", "p", "warning"),
            ("PcieLinkSaturated", "q", "info"), ("PcieLinkDown", "r", "critical"), ("PcieLinkErrors", "r", "warning")]
    alerts = [{"labels": {"alertname": name, "instance": "a", "port": port, "address": port, "severity": severity,
                          "component": "pcie"}} for name, port, severity in sent]
    with Child(command) as manager:
        url = "http://" + manager.wait_for_log(r'msg="Listening on" address=(\S+)')[1] + "/api/v2/alerts"
        HTTP.open(urllib.request.Request(url, json.dumps(alerts).encode(), {"Content-Type": "application/json"}))

        def shown():
            return sorted((alert["labels"]["alertname"], alert["labels"]["port"], alert["receivers"][0]["name"])
                          for alert in json.load(HTTP.open(url + "?inhibited=false")))
        wait_for(lambda: len(shown()) == 3)
        assert shown() == [("PcieLinkDown", "r", "pager"), ("PcieLinkNarrowed", "p", "tickets"),
                           ("PcieLinkSaturated", "q", "digest")]
