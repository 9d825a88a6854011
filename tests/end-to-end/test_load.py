import json
import os
import pty
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from daemons import Daemon, wait_for


def load(binary, *arguments, **options):
    return subprocess.run([binary, "load", *arguments], capture_output=True, text=True, check=False, **options)


def report(binary, *arguments):
    result = load(binary, *arguments, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


@pytest.mark.parametrize("arguments", ["stream --size 8MB", "flops --precision single", "stride --size 1MiB",
                                       "gemm --size 100", "fft --size 3600"])
def test_every_kernel_reports_rates(binary, arguments):
    rows = report(binary, *arguments.split(), "--duration=50ms", "--threads=1")["results"]
    assert len({row["name"] for row in rows}) == len(rows) > 0
    for row in rows:
        assert row["bytes_per_second"] + row["flops_per_second"] > 0
        assert 0 <= row.get("mean_bytes_per_second", 0) <= row["bytes_per_second"] * 1.000001


@pytest.mark.parametrize("arguments, key, rate", [("stream --size 1MB --rate 200MB/s", "bytes_per_second", 200e6),
                                                  ("stream --size 100MB --rate 10MB/s", "bytes_per_second", 10e6),
                                                  ("flops --rate 10MFLOP/s", "flops_per_second", 10e6),
                                                  ("gemm --size 100 --rate 3MFLOP/s", "flops_per_second", 3e6)])
def test_a_rate_is_not_exceeded(binary, arguments, key, rate):
    [row] = report(binary, *arguments.split(), "--duration=1", "--threads=1")["results"]
    assert 0 < row[key] <= rate


def test_roofline_measures_draws_and_judges(binary, tmp_path):
    made = report(binary, "roofline", "--duration=100ms", "--size=8MB", "--svg", tmp_path / "plot.svg")
    rows = {row["name"]: row for row in made["results"]}
    assert made["ceilings"]["bytes_per_second"] == rows["triad"]["bytes_per_second"]
    assert rows["triad"]["flops_per_byte"] < rows["fft"]["flops_per_byte"] < rows["gemm"]["flops_per_byte"]
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall("{*}circle")) == len(rows) - 1
    given = load(binary, "roofline", "--memory-rate=200GB/s", "--compute-rate=4TFLOP/s", "--job-bytes=40MB",
                 "--job-flops=5e6", "--job-transfer=20MB", "--link-rate=25GB/s")
    assert "200 us of memory, 1.25 us of compute and 800 us of transfer: transfer limits it" in given.stdout


@pytest.mark.parametrize("arguments, cause", [
    ("stream --size 900TB", "cannot allocate"), ("fft --size 2^60", "cannot allocate"),
    ("gemm --size 1e9", "cannot allocate"), ("fft --size 7", "such as 6 or 8"), ("stream --size 0", "--size: expected"),
    ("stream --threads 8000", "this process may use"), ("flops --rate 1GB/s", "expected a rate of FLOPs"),
    ("gemm --size 200 --rate 1MFLOP/s", "one pass of gemm would take 16.00 s"),
    ("flops --duration soon", "--duration: expected"), ("flops --instruction-set neon", "this CPU has"),
])
def test_bad_input_is_named(binary, arguments, cause):
    result = load(binary, *arguments.split())
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr


def test_a_roofline_is_not_made_of_a_held_rate_nor_silently_of_a_cache(binary):
    assert load(binary, "roofline", "--rate=1GB/s").returncode == 2
    assert "not by STREAM's rules" in load(binary, "roofline", "--size=16kB", "--duration=6ms").stdout


def test_success_means_that_a_result_was_written(binary):
    assert report(binary, "stream", "--size=1000", "--sweep=size", "--duration=1ms")["results"]
    with open("/dev/full", "w", encoding="utf-8") as full:
        assert subprocess.call([binary, "load", "gemm", "--size=32", "--duration=1ms"], stdout=full) == 1


def test_it_stays_in_its_cpuset_shows_progress_and_stops_on_ctrl_c(binary):
    cpu = max(os.sched_getaffinity(0))
    terminal, line = pty.openpty()
    with subprocess.Popen([binary, "load", "flops", "--peak", "--duration=1h", "--json"], stdout=subprocess.PIPE,
                          stderr=line, preexec_fn=lambda: os.sched_setaffinity(0, {cpu})) as process:
        assert b"multiply_add" in os.read(terminal, 999)
        threads = [int(task.name) for task in Path(f"/proc/{process.pid}/task").iterdir()]
        assert [os.sched_getaffinity(thread) for thread in threads] == [{cpu}] * 2
        process.send_signal(signal.SIGINT)
        made = json.load(process.stdout)
    assert process.returncode == 0 and made["interrupted"] and made["results"][0]["flops_per_second"] > 0


def test_the_daemon_runs_a_schedule_and_outlives_a_failure(binary, folder):
    (folder / "c.yaml").write_text("load:\n  every: 1s\n  kernels:\n    fft: {size: 2^50}\n"
                                   "    stream: {size: 1MB, duration: 40ms, threads: 1}")
    with Daemon(binary, "--demo", "--config", folder / "c.yaml") as daemon:
        wait_for(lambda: daemon.scrape().value("pciemon_load_failures_total", kernel="fft") >= 2, 120)
        assert daemon.scrape().value("pciemon_load_bytes_per_second", kernel="stream", name="triad") > 0
        assert "the fft load failed: pciemon: cannot allocate" in daemon.log()


def test_the_daemons_load_is_an_idle_child_that_ends_with_it(binary, folder):
    (folder / "c.yaml").write_text("load: {kernels: {flops: {duration: 1h, threads: 1, rate: 1GFLOP/s}}}")
    with Daemon(binary, "--demo", "--config", folder / "c.yaml") as daemon:
        wait_for(lambda: daemon.scrape().value("pciemon_load_running", kernel="flops"))
        child = int(subprocess.check_output(["pgrep", "-P", str(daemon.process.pid)]))
        wait_for(lambda: Path(f"/proc/{child}/oom_score_adj").read_text() == "1000\n")
        assert os.sched_getscheduler(child) == os.SCHED_IDLE
    assert not Path(f"/proc/{child}").exists()


def test_the_load_is_off_by_default(binary):
    with Daemon(binary, "--demo") as daemon:
        assert "pciemon_load_" not in daemon.scrape().text
