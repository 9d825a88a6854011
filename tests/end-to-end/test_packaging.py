import json
import re
import subprocess

import pytest
import yaml
from daemons import ROOT, Daemon

MANIFEST = list(yaml.safe_load_all((ROOT / "packaging/kubernetes.yaml").read_text()))


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def test_the_package_holds_everything_and_runs_outside_the_checkout(package, folder):
    output("dpkg-deb", "-x", package, folder)
    for path in ("etc/pciemon/pciemon.yaml", "usr/share/pciemon/alerts.yaml", "usr/share/pciemon/recording-rules.yaml",
                 "usr/share/pciemon/dashboards/host.json", "usr/share/man/man1/pciemon.1",
                 "usr/share/bash-completion/completions/pciemon", "usr/lib/systemd/system/pciemon.socket"):
        assert (folder / path).stat().st_size > 0
    assert "ExecStart=/usr/bin/pciemon serve --config /etc/pciemon/pciemon.yaml\n" \
        in (folder / "usr/lib/systemd/system/pciemon.service").read_text()
    assert not [path for path in folder.rglob("*") if "silicon" in path.name or "xeon" in path.name]
    with Daemon(folder / "usr/bin/pciemon", "--demo", cwd="/") as daemon:
        assert daemon.scrape().value("pciemon_counters_up") == 1


def test_installing_twice_keeps_the_users_configuration(binary, folder):
    install = ["cmake", "--install", binary.parents[1], "--prefix", folder]
    output(*install)
    (folder / "etc/pciemon/pciemon.yaml").write_text("# mine")
    output(*install)
    assert (folder / "etc/pciemon/pciemon.yaml").read_text() == "# mine"
    assert f"ExecStart={folder}/bin/pciemon " in (folder / "lib/systemd/system/pciemon.service").read_text()


def commands_and_flags(binary, *command):
    text = output(binary, *command, "--help")
    found = set(re.findall(r"(?m)^  (?:-\w,)?(--[\w.-]+)", text))
    for name in re.findall(r"(?m)^  ([a-z]+) ", text.partition("Subcommands:")[2]):
        found |= {name} | commands_and_flags(binary, *command, name)
    return found


def test_the_man_page_names_every_command_and_flag(binary):
    page = (ROOT / "packaging/pciemon.1").read_text().replace("\\-", "-")
    names = commands_and_flags(binary)
    assert {"serve", "--demo"} <= names
    assert not [name for name in names if name not in page]


@pytest.mark.parametrize("words, expected", [("se", "serve"), ("serve --web.li", "--web.listen-address")])
def test_completion(binary, words, expected):
    script = (f'. {ROOT}/packaging/completion.bash; COMP_WORDS=({binary} {words}); COMP_CWORD={len(words.split())};'
              '_pciemon; echo "${COMPREPLY[@]}"')
    assert output("bash", "-c", script).split() == [expected]


def test_the_kubernetes_schemas_accept_the_manifest_and_refuse_a_broken_one(schema_faults):
    assert schema_faults("kubernetes.js", text=json.dumps(MANIFEST)) == ""
    assert "DaemonSet" in schema_faults("kubernetes.js", text=json.dumps(MANIFEST).replace("10100", '"port"'))


def test_the_pods_arguments_and_configuration_are_accepted(binary, tmp_path):
    objects = {item["kind"]: item for item in MANIFEST}
    (tmp_path / "pciemon.yaml").write_text(objects["ConfigMap"]["data"]["pciemon.yaml"])
    [container] = objects["DaemonSet"]["spec"]["template"]["spec"]["containers"]
    arguments = [re.sub("/etc/pciemon|/host/sys", str(tmp_path), argument) for argument in container["args"]]
    assert output(binary, *arguments, "--check-config").endswith(": ok\n")
