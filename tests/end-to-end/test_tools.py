import csv
import json
import os
import re
import resource
import signal
import subprocess

import pytest

NIC = "0000:40:01.0"


def run(binary, *arguments, status=0, **options):
    result = subprocess.run([binary, *arguments], capture_output=True, text=True, timeout=60, check=False, **options)
    assert result.returncode == status, result.stderr
    return result


def test_stat_rows_then_a_summary_as_json_lines(binary):
    output = run(binary, "stat", "--demo", "--json", "--interval=200ms", "--count=3", "--device=eth0").stdout
    rows = [json.loads(line) for line in output.splitlines()]
    assert [(row["type"], row["port"], row["simulated"]) for row in rows] \
        == [("interval", NIC, True)] * 3 + [("summary", NIC, True)]
    summary = rows[-1]
    assert summary["from_device_bytes_per_second"] == pytest.approx(1250e6, rel=0.05)
    assert summary["from_device_peak_bytes_per_second"] == pytest.approx(1250e6, rel=0.01)
    assert summary["dma_read_bytes"] == pytest.approx(sum(row["dma_read_bytes"] for row in rows[:3]))
    assert summary["from_device_samples_to_10_percent"] >= 3 and summary["from_device_samples_to_5_percent"] == 0


def test_stat_csv_is_rectangular_and_holds_no_formula(binary, tmp_path):
    (tmp_path / "c.yaml").write_text(f"""ports: {{{NIC}: {{name: '=cmd|"/c, calc"!A1'}}}}""")
    output = run(binary, "stat", "--demo", "--csv", "--interval=0.1", "--count=1", "--socket=0", "--config",
                 tmp_path / "c.yaml").stdout
    header, *rows = csv.reader(output.splitlines())
    assert len(rows) == 12 and {len(row) for row in rows} == {len(header)}
    assert {row[header.index("name")] for row in rows if NIC in row} == {"""'=cmd|"/c, calc"!A1"""}


def test_stat_runs_a_command_as_the_caller_and_passes_on_its_status(binary, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (300, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    result = run(binary, "stat", "--demo", "--histogram", "--output", tmp_path / "report", "--", "sh", "-c",
                 "id -u; ulimit -n; grep SigBlk /proc/self/status; sleep 0.3; exit 7", "--demo", status=7,
                 preexec_fn=limit)
    assert result.stdout.split() == [str(os.getuid()), "300", "SigBlk:", "0" * 16]
    report = (tmp_path / "report").read_text()
    assert all(text in report for text in ("simulated", "MEAN MB/s", "nvme3", "Percent of the time"))
    assert "no such command" in run(binary, "stat", "--demo", "--", "/no/such", status=127).stderr
    run(binary, "stat", "--demo", "--", "sh", "-c", "kill -9 $$", status=137)


@pytest.mark.parametrize("tool", [["stat", "--output=/dev/null"], ["identify", "--baseline=1ms"]])
def test_a_commands_words_are_passed_as_typed(binary, tmp_path, tool):
    words = ["[0-9]", "[a,b]", "[]", "", "--", "--help"]
    subprocess.run([binary, *tool, "--demo", "--", "sh", "-c", 'printf "%s\\n" "$@" > "$0"', tmp_path / "out", *words],
                   capture_output=True, timeout=60, check=False)
    assert (tmp_path / "out").read_text().splitlines() == words
    assert "put -- before the command 'sleep'" in run(binary, *tool, "--demo", "sleep", "1", status=2).stderr


def test_stat_sees_its_command_out_when_the_reader_goes_away(binary):
    with subprocess.Popen([binary, "stat", "--demo", "--interval=100ms", "--", "sh", "-c", "sleep 1; exit 7"],
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
    assert process.returncode == 7


def test_stat_ends_with_its_summary_on_ctrl_c(binary):
    with subprocess.Popen([binary, "stat", "--demo", "--interval=100ms"], stdout=subprocess.PIPE, text=True) as process:
        while "TIME" not in process.stdout.readline():
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert "PEAK MB/s" in process.stdout.read()
    assert process.returncode == 0


def test_stat_names_what_it_cannot_do_and_runs_nothing(binary, tmp_path):
    assert "no counted port matches 'eth9'" in run(binary, "stat", "--demo", "--device=eth9", status=1).stderr
    refused = run(binary, "stat", "--path.sysfs", tmp_path, "--", "touch", tmp_path / "ran", status=1)
    assert "cannot be counted" in refused.stderr and not (tmp_path / "ran").exists()


def test_topology_marks_the_slowest_hop_and_how_each_place_is_known(binary):
    text = run(binary, "topology", "--demo").stdout
    assert "part 0, root port 0000:10:01.0: card0, card1 [from a table, confirmed by the probe]" in text
    assert "link Gen5 x16, slot 1, its devices can demand 2.0x its capacity, slowest hop\n" \
        "           ceiling 57614 MB/s; payload 256 B, ASPM off\n        0000:11:00.0 switch" in text
    ports = {port["port"]: port for port in json.loads(run(binary, "topology", "--demo", "--json").stdout)["ports"]}
    assert [link["slowest"] for link in ports["0000:10:01.0"]["links"]] == [True, False, False]
    assert ports["0000:b0:01.0"]["devices"] == []


@pytest.mark.parametrize("source", [["--demo"], []], ids=["demo", "this machine"])
def test_a_capture_reads_back(binary, tmp_path, source):
    run(binary, "capture", *source, tmp_path / "machine.json")
    capture = ["--capture", tmp_path / "machine.json"]
    # A capture is for strangers, so it has no holders.
    captured, real = (re.sub(r"Note: which jobs.*\n", "", run(binary, "topology", *flags).stdout)
                      for flags in (capture, source))
    assert captured == re.sub(r"  held by .*", "", real)
    assert run(binary, "capture", *capture).stdout == (tmp_path / "machine.json").read_text()
    assert "cannot be counted" in run(binary, "stat", *capture, status=1).stderr


def test_doctor(binary, tmp_path):
    healthy = run(binary, "doctor", "--demo").stdout
    assert [line.split()[1] for line in healthy.splitlines() if line.startswith("ok")] \
        == ["CPU", "hypervisor", "kernel", "driver", "descriptors", "privilege", "mapping", "rivals", "settings",
            "GPUs"]
    empty = run(binary, "doctor", "--path.sysfs", tmp_path, status=1).stdout
    assert "FAILED   CPU" in empty and "no device is behind a root port" in empty


def test_doctor_for_scripts(binary):
    report = json.loads(run(binary, "doctor", "--demo", "--json", "--strict", status=1).stdout)
    assert (report["failures"], report["warnings"]) == (0, 2)
    assert {row["check"] for row in report["findings"] if row["result"] == "warning"} == {"links"}


def test_as_people_type(binary, tmp_path):
    rows = run(binary, "stat", "--demo", "--json", "--device=eth0", "--interval=100ms", "--count=010").stdout
    assert rows.count('"interval"') == 10
    run(binary, "serve", "--demo", "--check-config", "--log.level", "WARN", "--log.format=JSON")
    (tmp_path / "c.yaml").write_text("load: {every: 1M}")
    refusal = run(binary, "serve", "--check-config", "--config", tmp_path / "c.yaml", status=1).stderr
    assert "1m for a minute or 30d for a month, found '1M'" in refusal


@pytest.mark.parametrize("key, limit", [("a/" * 20_000, "512 bytes in a key"), ("a/" * 100, "16 folders")])
def test_a_capture_beyond_the_limits_is_refused_before_it_takes_memory(binary, tmp_path, key, limit):
    capture = json.loads(run(binary, "capture", "--demo").stdout)
    capture["sysfs"]["files"][key] = ""
    (tmp_path / "machine.json").write_text(json.dumps(capture))
    refused = run(binary, "topology", "--capture", tmp_path / "machine.json", status=1,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (50 << 20, 50 << 20)))
    assert f"the limit of {limit}" in refused.stderr
