"""stat, record and report, alone and beside a daemon."""
import json
import signal
import socket
import socketserver
import subprocess
import threading

import pytest
from daemons import ROOT, Daemon, need, wait_for
from scrape import Scrape

NIC = "0000:40:01.0"


def run(binary, *arguments, status=0, **options):
    result = subprocess.run([binary, *arguments], capture_output=True, text=True, timeout=60, check=False, **options)
    assert result.returncode == status, result.stderr
    return result


def report_of(binary, *arguments):
    return json.loads(run(binary, "report", "--json", *arguments).stdout)


def test_a_recording_of_the_demo_names_its_narrowed_link_first(binary, tmp_path):
    run(binary, "record", "--demo", "--", "sh", "-c", "sleep 2; exit 5", status=5, cwd=tmp_path)
    [found] = report_of(binary, tmp_path / "run.pciemon")["runs"]
    assert (found["host"], found["command"], found["exit_status"]) == ("demo", "sh -c 'sleep 2; exit 5'", 5)
    assert (found["causes"][0]["kind"], found["causes"][0]["place"]) == ("degraded_link", "0000:c1:00.0")
    text = run(binary, "report", "--device=eth0", cwd=tmp_path).stdout
    assert "All data is simulated" in text and "The evidence names no cause." in text and "nvme0" not in text


def test_the_demos_starved_gpu_is_one_finding(binary, tmp_path):
    run(binary, "record", "--demo", "--duration=10s", "--no-samples", "-o", tmp_path / "demo")
    [found] = report_of(binary, tmp_path / "demo")["runs"]
    assert [cause["kind"] for cause in found["causes"] if "card4" in cause["evidence"]] == ["starved_gpu"]


def test_a_stored_recording_opens_and_compares(binary, tmp_path):
    run(binary, "record", "--demo", "--duration=1s", "-o", tmp_path / "new")
    found = report_of(binary, ROOT / "tests/recordings/demo.pciemon", tmp_path / "new")
    assert found["runs"][0]["causes"][0]["kind"] == "degraded_link"
    assert "recording" not in str(found["runs"][0]["remarks"])
    [change] = [row for row in found["changes"] if (row["name"], row["direction"]) == ("eth0", "from_device")]
    assert change["second_bytes_per_second"] == pytest.approx(change["first_bytes_per_second"], rel=0.02)


def test_a_recording_opens_after_a_crash(binary, tmp_path):
    file = tmp_path / "run.pciemon"
    with subprocess.Popen([binary, "record", "--demo", "-o", file]) as recorder:
        wait_for(lambda: file.exists() and file.read_text().count('"values"') > 5)
        recorder.kill()
    [found] = report_of(binary, file)["runs"]
    assert found["seconds"] > 0.4 and "cut short" in found["remarks"][-1]


def test_report_names_what_it_cannot_read_and_overwrites_no_recording(binary, tmp_path):
    stored = ROOT / "tests/recordings/demo.pciemon"
    (tmp_path / "empty").touch()
    for file, cause in ((tmp_path / "empty", "is empty"), (tmp_path / "absent", "No such file"),
                        (tmp_path, "directory"), ("/dev/zero", "not a recording"),
                        (ROOT / "tests/captures/demo.json", "not a recording")):
        assert cause in run(binary, "report", file, status=1).stderr
    assert "does not end in .html" in run(binary, "report", stored, "--html", tmp_path / "empty", status=1).stderr


def test_record_keeps_every_earlier_recording(binary, tmp_path):
    for word in ("first", "second", "third"):
        run(binary, "record", "--demo", "--", "true", word, cwd=tmp_path)
    assert [report_of(binary, tmp_path / f"run.pciemon{ending}")["runs"][0]["command"] for ending in (".1", ".2", "")] \
        == ["true first", "true second", "true third"]


def test_a_full_standard_error_does_not_lose_the_commands_status(binary, tmp_path):
    with open("/dev/full", "w") as full:
        assert subprocess.call([binary, "record", "--demo", "--", "sh", "-c", "exit 5"], cwd=tmp_path, stderr=full) == 5


def test_a_full_disk_does_not_orphan_the_command(binary, tmp_path):
    result = run(binary, "record", "--demo", "-o", "/dev/full", "--", "touch", tmp_path / "ran", status=1)
    assert "No space left" in result.stderr and (tmp_path / "ran").exists()


def test_a_daemon_with_passwords_feeds_stat_and_record_through_its_local_socket(binary, folder):
    (folder / "web.yaml").write_text("basic_auth_users: {a: $2y$04$" + "a" * 53 + "}")
    daemon = ["--daemon", folder / "socket"]
    with Daemon(binary, "--demo", f"--web.config.file={folder}/web.yaml", f"--web.local-socket={folder}/socket"):
        summary = json.loads(run(binary, "stat", *daemon, "--json", "--device=eth0", "--", "sleep", "0.5").stdout)
        assert "IOMMU" not in run(binary, "stat", *daemon, "--", "sleep", "0.5").stdout
        run(binary, "record", *daemon, "--no-samples", "--duration=2s", "-o", folder / "run")
    assert summary["simulated"] and summary["dma_write_bytes"] == pytest.approx(1250e6 * summary["seconds"], rel=0.05)
    assert summary["own_from_device_bytes"] == pytest.approx(summary["dma_write_bytes"], rel=0.2)
    assert any("page-walk reads" in line for line in report_of(binary, folder / "run")["runs"][0]["host_side"])
    assert not (folder / "socket").exists()


def test_fifty_recordings_at_once_share_their_readings(binary, folder):
    with Daemon(binary, "--demo", f"--web.local-socket={folder}/socket"):
        command = [binary, "record", "--daemon", folder / "socket", "--no-samples", "--duration=4s", "-o"]
        recorders = [subprocess.Popen([*command, folder / f"run{number}"]) for number in range(50)]
        assert [recorder.wait() for recorder in recorders] == [0] * 50
    step_lengths = []
    for number in range(50):
        [found] = report_of(binary, folder / f"run{number}")["runs"]
        assert found["seconds"] < 5 or "Readings came late" in str(found["remarks"])
        [nic] = [port for port in found["ports"] if port["port"] == NIC]
        assert nic["from_device"]["bytes"] == pytest.approx(1250e6 * found["seconds"], rel=0.05)
        steps = [json.loads(line)[1] for line in (folder / f"run{number}").read_text().splitlines()[1:]]
        step_lengths += [round(step["until"] - step["from"], 5) for step in steps if "until" in step]
    assert len(set(step_lengths)) < 0.8 * len(step_lengths), "the recordings have few steps in common"


def test_steps_wait_for_a_daemon_that_has_used_up_its_budget_and_the_end_does_not(binary, folder):
    class Stingy(socketserver.StreamRequestHandler):
        def handle(self):
            request = self.request.recv(1024)
            if b"/run/reading/" in request:
                return self.wfile.write(b"HTTP/1.0 429 Too Many Requests\r\n\r\n")
            with socket.socket(socket.AF_UNIX) as daemon:
                daemon.connect(str(folder / "socket"))
                daemon.sendall(request)
                return self.wfile.write(daemon.makefile("rb").read())

    with Daemon(binary, "--demo", f"--web.local-socket={folder}/socket"), \
            socketserver.UnixStreamServer(str(folder / "stingy"), Stingy) as stingy:
        threading.Thread(target=stingy.serve_forever, daemon=True).start()
        record = run(binary, "record", "--daemon", folder / "stingy", "--no-samples", "-o", folder / "run", "--",
                     "sleep", "1")
        stingy.shutdown()
    assert record.stderr.count("limits the CPU time") == 1
    [found] = report_of(binary, folder / "run")["runs"]
    assert "Readings came late" in str(found["remarks"])
    [nic] = [port for port in found["ports"] if port["port"] == NIC]
    assert nic["from_device"]["bytes"] == pytest.approx(1250e6 * found["seconds"], rel=0.05)


def test_the_network_cannot_ask_for_readings_or_details(binary):
    with Daemon(binary, "--demo") as daemon:
        for path in ("/run/start", "/run/peaks", "/run/details", "/run/reading/0", "/run/urgent-reading/0"):
            with pytest.raises(OSError, match="404"):
                daemon.get(path)


def test_the_time_in_which_the_daemon_restarts_is_left_out(binary, folder):
    flags = ("--demo", f"--web.local-socket={folder}/socket")
    with Daemon(binary, *flags):
        stat = subprocess.Popen([binary, "stat", "--daemon", folder / "socket", "--json", "--device=eth0",
                                 "--interval=200ms"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        for _ in range(4):
            stat.stdout.readline()
    # On a slow host, the notice of the daemon's CPU limit comes first.
    assert "the run is not measured" in next(line for line in stat.stderr if "limits the CPU time" not in line)
    with Daemon(binary, *flags):
        while "dma_write_bytes" in stat.stdout.readline():
            pass
        stat.stdout.readline()
        stat.send_signal(signal.SIGHUP)
        summary = json.loads(stat.communicate()[0].splitlines()[-1])
    assert (summary["type"], stat.returncode) == ("summary", 0) and summary["left_out_seconds"] > 0.2
    assert summary["from_device_bytes_per_second"] == pytest.approx(1250e6, rel=0.05)


def test_a_daemon_that_never_returns_leaves_the_rest_of_the_run_out(binary, folder):
    source = ["--daemon", folder / "socket"]
    with Daemon(binary, "--demo", f"--web.local-socket={folder}/socket") as daemon:
        job = ["--", "sh", "-c", f"sleep 0.5; kill {daemon.process.pid}; sleep 1"]
        stat = [binary, "stat", *source, "--prometheus", "--interval=100ms", *job]
        scrape = Scrape(run(binary, "record", *source, "--no-samples", "-o", folder / "run", "--", *stat).stdout)
    assert scrape.value("pciemon_run_seconds") >= 1.5
    assert scrape.value("pciemon_run_left_out_seconds", port=NIC) > 0.5
    [found] = report_of(binary, folder / "run")["runs"]
    assert found["seconds"] >= 1.5 and "The daemon was away" in str(found["remarks"])


def test_under_nohup_a_hangup_ends_nothing(binary):
    with subprocess.Popen(["nohup", binary, "stat", "--demo", "--json", "--device=eth0", "--interval=100ms",
                           "--count=8"], stdout=subprocess.PIPE, text=True) as stat:
        stat.stdout.readline()
        stat.send_signal(signal.SIGHUP)
        assert len(stat.stdout.readlines()) == 8


def test_stat_for_the_textfile_collector(binary, tmp_path):
    run(binary, "stat", "--demo", "--prometheus", "--label", 'job_name=a "b"\\', "--label=user=ada", "-o",
        tmp_path / "job.prom", "--", "sleep", "0.5")
    text = (tmp_path / "job.prom").read_text()
    subprocess.run([need("promtool"), "check", "metrics"], input=text, text=True, check=True)
    scrape = Scrape(text)
    assert all(labels["user"] == "ada" for _, labels, _ in scrape.series)
    assert scrape.value("pciemon_run_bytes", port=NIC, direction="from_device") \
        == pytest.approx(1250e6 * scrape.value("pciemon_run_seconds"), rel=0.05)
    assert scrape.value("pciemon_run_faults", name="eth1") == 1
    for label in ("port=1", "1st=a", "a-b=c", "=a", "bare"):
        assert "expected NAME=VALUE" in run(binary, "stat", "--demo", "--prometheus", "--label", label, status=2).stderr
