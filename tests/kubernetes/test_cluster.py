"""The chart on a real API server, which has no nodes. scripts/test --cluster runs this."""
import contextlib
import json
import socket
import ssl
import subprocess
import urllib.error
import urllib.request

import pytest
from daemons import ROOT, need, wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def running(log, *command):
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield
        finally:
            process.kill()


@pytest.fixture
def api(tmp_path):
    subprocess.run([need("openssl"), "genrsa", "-out", tmp_path / "server.key"], check=True)
    (tmp_path / "tokens").write_text("secret,admin,1,system:masters\n")
    store, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                         urllib.request.HTTPSHandler(context=ssl._create_unverified_context()))

    def call(path, body=None):
        request = urllib.request.Request(f"https://127.0.0.1:{port}{path}", body and json.dumps(body).encode(),
                                         {"Authorization": "Bearer secret", "Content-Type": "application/json"})
        return json.load(opener.open(request, timeout=20))

    def answers(path):
        with contextlib.suppress(OSError):
            return call(path)
    call.answers = answers
    call.helm_flags = [f"--kube-apiserver=https://127.0.0.1:{port}", "--kube-token=secret",
                       "--kube-insecure-skip-tls-verify", "--kubeconfig=/dev/null"]
    with running(tmp_path / "etcd.log", need("etcd"), f"--data-dir={tmp_path}/etcd", f"--listen-client-urls={store}",
                 f"--advertise-client-urls={store}", f"--listen-peer-urls={peer}"), \
            running(tmp_path / "api.log", need("kube-apiserver"), f"--etcd-servers={store}", f"--secure-port={port}",
                    "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
                    "--allow-privileged", f"--cert-dir={tmp_path}", f"--token-auth-file={tmp_path}/tokens",
                    "--service-account-issuer=test", f"--service-account-key-file={tmp_path}/server.key",
                    f"--service-account-signing-key-file={tmp_path}/server.key"):
        wait_for(lambda: answers("/api/v1/namespaces/default"), 120)
        yield call


def define(api, kind):
    """The operator's own schemas are checked by test_kubernetes.py."""
    plural, group = kind.lower() + "s", "monitoring.coreos.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    api("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                 "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}]}})
    wait_for(lambda: api.answers(f"/apis/{group}/v1/{plural}"))


def test_the_chart_installs_upgrades_and_leaves_nothing(api, helm):
    def run(*words):
        subprocess.run([helm, *words, *api.helm_flags], check=True)
    for kind in ("PodMonitor", "PrometheusRule"):
        define(api, kind)
    run("install", "pciemon", ROOT / "packaging/helm")
    [rules] = api("/apis/monitoring.coreos.com/v1/prometheusrules")["items"]
    assert '"severity": "notice"' in json.dumps(rules["spec"]) and '"severity": "info"' not in json.dumps(rules["spec"])
    run("upgrade", "pciemon", ROOT / "packaging/helm", "--set=verifyAtFirstStart=true")
    [daemons] = api("/apis/apps/v1/daemonsets")["items"]
    assert daemons["spec"]["template"]["spec"]["initContainers"][0]["name"] == "verify"
    run("uninstall", "pciemon")
    assert api("/apis/apps/v1/daemonsets")["items"] == []


@pytest.mark.parametrize("values, strictest", [("privilege=full", "privileged"), ("privilege=perfmon", "privileged"),
                                               ("privilege=none", "privileged"),
                                               ("privilege=none,hostSysfs=false", "restricted")])
def test_each_level_is_admitted_and_meets_its_pod_security_level(api, helm, values, strictest):
    subprocess.run([helm, "install", "pciemon", ROOT / "packaging/helm", f"--set={values},prometheus.enabled=false",
                    *api.helm_flags], check=True)
    [daemons] = api("/apis/apps/v1/daemonsets")["items"]
    assert api("/api/v1/namespaces/default/serviceaccounts/pciemon")

    def is_admitted_at(level):
        api("/api/v1/namespaces",
            {"metadata": {"name": level, "labels": {"pod-security.kubernetes.io/enforce": level}}})
        api(f"/api/v1/namespaces/{level}/serviceaccounts", {"metadata": {"name": "pciemon"}})
        try:
            return api(f"/api/v1/namespaces/{level}/pods",
                       {"metadata": {"name": "pod"}, "spec": daemons["spec"]["template"]["spec"]})
        except urllib.error.HTTPError as refusal:
            assert "violates PodSecurity" in refusal.read().decode()
    assert next(level for level in ("restricted", "baseline", "privileged") if is_admitted_at(level)) == strictest
