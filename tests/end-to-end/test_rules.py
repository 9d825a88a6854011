import re
import subprocess

import pytest
import yaml
from daemons import ROOT, Daemon, Prometheus, need, wait_for

ALERTS = [rule for group in yaml.safe_load((ROOT / "config/alerts.yaml").read_text())["groups"]
          for rule in group["rules"]]
RULE_TESTS = sorted((ROOT / "tests/rules").glob("*.yaml"))


def promtool(*arguments):
    result = subprocess.run([need("promtool"), *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_example_configuration_and_its_rules_are_valid():
    promtool("check", "config", ROOT / "config/prometheus.yaml")


@pytest.mark.parametrize("path", RULE_TESTS, ids=lambda path: path.name)
def test_promtool_cases(path):
    promtool("test", "rules", path)


@pytest.mark.parametrize("rule", ALERTS, ids=lambda rule: rule["alert"])
def test_each_alert_has_a_runbook_entry_and_cases_that_fire_and_stay_silent(rule):
    name = rule["alert"]
    assert rule["annotations"].keys() == {"summary", "description", "runbook"}
    assert rule["annotations"]["runbook"] == f"runbook.md#{name.lower()}"
    assert f"\n## {name}\n" in (ROOT / "docs/runbook.md").read_text()
    cases = [case for path in RULE_TESTS for test in yaml.safe_load(path.read_text())["tests"]
             for case in test.get("alert_rule_test", []) if case["alertname"] == name]
    assert {bool(case["exp_alerts"]) for case in cases} == {True, False}


def test_the_demo_raises_exactly_the_alerts_that_it_deserves(binary, tmp_path):
    # The shipped rules, with every window shrunk to 15 seconds and no waiting.
    for name in ("recording-rules.yaml", "alerts.yaml"):
        text = re.sub(r"\[\d+[mhd]\]", "[15s]", (ROOT / "config" / name).read_text())
        (tmp_path / name).write_text(re.sub(r"(?m)^ +(for|interval): .*\n", "", text))
    with Daemon(binary, "--demo") as daemon, Prometheus(tmp_path, [daemon], tmp_path.glob("*.yaml")) as prometheus:
        def firing():
            alerts = [alert for alert in prometheus.api("alerts")["alerts"] if alert["state"] == "firing"]
            return alerts if len(alerts) >= 3 else None
        alerts = wait_for(firing, 90)
        assert all(rule["health"] == "ok" for group in prometheus.api("rules")["groups"] for rule in group["rules"])
    assert sorted((alert["labels"]["alertname"], alert["labels"]["devices"]) for alert in alerts) == [
        ("PcieLinkNarrowed", "eth1"), ("PcieLinkSaturated", "eth1"), ("PcieLinkUnderutilized", "card2")]
    assert any("Port 0000:a0:01.0" in alert["annotations"]["description"] for alert in alerts)
