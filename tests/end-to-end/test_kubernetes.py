"""The Helm chart, as Helm renders it."""
import http.server
import json
import re
import subprocess
import urllib.request

import pytest
import yaml
from credentials import make_certificate
from daemons import HTTP, ROOT, Child, Daemon, need

CHART = ROOT / "packaging/helm"


@pytest.fixture
def render(helm):
    def objects(*settings):
        text = subprocess.run([helm, "template", "pciemon", CHART, *settings],
                              check=True, capture_output=True, text=True).stdout
        return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(text) if item}
    return objects


def test_the_schemas_accept_the_chart_and_refuse_a_broken_one(render, schema_faults):
    everything = "webConfigSecret=web,verifyAtFirstStart=true,nvml.enabled=true,prometheus.endpoint.scheme=https"
    text = json.dumps(list(render("--set", everything).values()))
    assert "nvml: true" in text
    assert schema_faults("kubernetes.js", text=text) == ""
    assert "DaemonSet" in schema_faults("kubernetes.js", text=text.replace("10100", '"port"'))


def test_it_holds_the_shipped_rules_and_dashboards_where_kube_prometheus_stack_looks(render, binary):
    objects = render("--set=prometheus.infoSeverity=info")
    groups = [group for name in ("recording-rules.yaml", "alerts.yaml")
              for group in yaml.safe_load((ROOT / "config" / name).read_text())["groups"]]
    assert objects["PrometheusRule", "pciemon"]["spec"]["groups"] == groups
    assert objects["ConfigMap", "pciemon-dashboards"]["data"] \
        == {f"pciemon-{name}": (ROOT / "dashboards" / name).read_text() for name in ("fleet.json", "host.json")}
    monitor, pod = objects["PodMonitor", "pciemon"], objects["DaemonSet", "pciemon"]["spec"]["template"]
    assert monitor["metadata"]["labels"] == {"release": "kube-prometheus-stack"}
    assert monitor["spec"]["selector"]["matchLabels"] == pod["metadata"]["labels"]
    assert pod["spec"]["containers"][0]["image"] \
        == subprocess.check_output([binary, "--version"], text=True).split(" (")[0].replace(" ", ":")


def test_verify_runs_only_if_asked_and_leaves_its_proofs_for_the_daemon(render):
    assert "initContainers" not in render()["DaemonSet", "pciemon"]["spec"]["template"]["spec"]
    pod = render("--set=verifyAtFirstStart=true")["DaemonSet", "pciemon"]["spec"]["template"]["spec"]
    [state] = [word for word in pod["containers"][0]["args"] if word.startswith("--path.state")]
    assert state in pod["initContainers"][0]["args"]


def test_a_level_of_privilege_is_one_value(render, schema_faults):
    def container(level):
        objects = render(f"--set=privilege={level}")
        assert schema_faults("kubernetes.js", text=json.dumps(list(objects.values()))) == ""
        return objects["DaemonSet", "pciemon"]["spec"]["template"]["spec"]["containers"][0]
    assert "SYS_ADMIN" not in container("perfmon")["securityContext"]["capabilities"]["add"]
    plain = container("none")
    assert plain["securityContext"]["capabilities"] == {"drop": ["ALL"]} and plain["securityContext"]["runAsNonRoot"]
    assert "--no-cpu-counters" in plain["args"]
    with pytest.raises(subprocess.CalledProcessError):
        container("root")


def test_the_pods_arguments_work_and_its_probe_survives_tls_on_a_node_without_counters(render, binary, folder):
    objects = render("--set=webConfigSecret=web")
    [container] = objects["DaemonSet", "pciemon"]["spec"]["template"]["spec"]["containers"]
    (folder / "pciemon.yaml").write_text(objects["ConfigMap", "pciemon"]["data"]["pciemon.yaml"])
    make_certificate(folder, "server")
    (folder / "web.yaml").write_text("tls_server_config: {cert_file: server.crt, key_file: server.key}")

    def here(words):
        mounts = "/etc/pciemon(-web)?|/host/sys|/host/state|/run/pciemon"
        return [re.sub(mounts, str(folder), word) for word in words[1:]]
    probe = [binary, *here(container["livenessProbe"]["exec"]["command"])]
    with Daemon(binary, *here(container["args"])) as daemon:
        assert daemon.url.startswith("https") and subprocess.check_output(probe, text=True) == "ok\n"
    assert subprocess.run(probe, capture_output=True, check=False).returncode == 1


# As kube-prometheus-stack's values have them.
STACKS_INHIBIT_RULES = [
    {"source_matchers": ["severity = critical"], "target_matchers": ["severity =~ warning|info"],
     "equal": ["namespace", "alertname"]},
    {"source_matchers": ["severity = warning"], "target_matchers": ["severity = info"],
     "equal": ["namespace", "alertname"]},
    {"source_matchers": ["alertname = InfoInhibitor"], "target_matchers": ["severity = info"], "equal": ["namespace"]},
    {"target_matchers": ["alertname = InfoInhibitor"]}]


def test_an_under_use_alert_gets_past_the_stacks_inhibit_rules(render, tmp_path):
    delivered = []

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            delivered.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"])
            self.send_response(200)
            self.end_headers()
    labels = next(rule["labels"] for group in render()["PrometheusRule", "pciemon"]["spec"]["groups"]
                  for rule in group["rules"] if rule.get("alert") == "PcieLinkUnderutilized")
    sent = [{"alertname": "InfoInhibitor"}, {"alertname": "OfAnotherChart", "severity": "info"},
            {"alertname": "PcieLinkUnderutilized"} | labels]
    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        (tmp_path / "config").write_text(json.dumps({
            "route": {"receiver": "all", "group_by": ["namespace"], "group_wait": "1s"},
            "receivers": [{"name": "all", "webhook_configs": [{"url": f"http://127.0.0.1:{receiver.server_port}"}]}],
            "inhibit_rules": STACKS_INHIBIT_RULES}))
        with Child([need("prometheus-alertmanager"), f"--config.file={tmp_path}/config", f"--storage.path={tmp_path}",
                    "--cluster.listen-address=", "--web.listen-address=127.0.0.1:0"]) as manager:
            url = "http://" + manager.wait_for_log(r'msg="Listening on" address=(\S+)')[1] + "/api/v2/alerts"
            alerts = json.dumps([{"labels": each | {"namespace": "pciemon"}} for each in sent]).encode()
            HTTP.open(urllib.request.Request(url, alerts, {"Content-Type": "application/json"}))
            receiver.timeout = 30
            receiver.handle_request()
    assert [alert["labels"]["alertname"] for alert in delivered] == ["PcieLinkUnderutilized"]
