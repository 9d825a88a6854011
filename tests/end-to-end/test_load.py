import json
import os
import pty
import re
import signal
import subprocess
import time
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
        if arguments.startswith("stream"):
            assert 0 < row["mean_bytes_per_second"] <= row["bytes_per_second"] * 1.000001


# A pass is 20 ms of the rate, unless the kernel cannot divide its work so finely. A busy machine makes fewer passes, so
# the lower bound comes from those that were made. tests/load/pacing_test.cpp checks the pauses with a fake clock.
@pytest.mark.parametrize("arguments, key, rate, work_in_a_pass", [
    ("stream --size 1MB --rate 200MB/s", "bytes_per_second", 200e6, 3_000_000),
    ("stream --size 100MB --rate 10MB/s", "bytes_per_second", 10e6, 200_000),
    ("flops --rate 10MFLOP/s", "flops_per_second", 10e6, 199_000),
    ("gemm --size 100 --rate 3MFLOP/s", "flops_per_second", 3e6, 2_000_000),
])
def test_a_rate_is_held(binary, arguments, key, rate, work_in_a_pass):
    start = time.monotonic()
    [row] = report(binary, *arguments.split(), "--duration=1", "--threads=1")["results"]
    seconds = time.monotonic() - start
    assert row["passes"] * work_in_a_pass / seconds <= row[key] <= rate


def test_roofline_measures_draws_and_judges(binary, tmp_path):
    made = report(binary, "roofline", "--duration=100ms", "--size=8MB", "--svg", tmp_path / "plot.svg")
    rows = {row["name"]: row for row in made["results"]}
    stands_in = made["disturbed"] and "exceeded the memory ceiling" in str(made["notes"])
    ceiling = max(rows.values(), key=lambda row: row["bytes_per_second"]) if stands_in else rows["triad"]
    assert made["ceilings"]["bytes_per_second"] == ceiling["bytes_per_second"]
    assert all(row.get("roof_ratio", 0) <= 1.1 for row in rows.values())
    assert rows["triad"]["flops_per_byte"] < rows["fft"]["flops_per_byte"] < rows["gemm"]["flops_per_byte"]
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall("{*}circle")) == len(rows) - 1
    given = load(binary, "roofline", "--memory-rate=200GB/s", "--compute-rate=4TFLOP/s", "--job-bytes=40MB",
                 "--job-flops=5e6", "--job-transfer=20MB", "--link-rate=25GB/s")
    assert "200 us of memory, 1.25 us of compute and 800 us of transfer: transfer limits it" in given.stdout


@pytest.mark.parametrize("arguments, cause", [
    ("stream --size 900TB", "cannot allocate"),
    ("fft --size 2^60", "cannot allocate"),
    ("gemm --size 1e9", "cannot allocate"),
    ("stream --threads 8000", "this process may use"),
    ("gemm --size 200 --rate 1MFLOP/s", "one pass of gemm would take 16.00 s"),
    ("flops --instruction-set neon", "this CPU has"),
    ("roofline --job-transfer 1MB", "--job-transfer needs --link-rate"),
])
def test_a_run_that_is_impossible_says_why(binary, arguments, cause):
    result = load(binary, *arguments.split())
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr


@pytest.mark.parametrize("kernel, flag, value, form", [
    ("fft", "--size", "7", "2^a 3^b 5^c points, such as 6 or 8"),
    ("stream", "--size", "0", "bytes such as 512MB or 2GiB"),
    ("stream", "--only", "sum", "one of copy, scale, add, triad"),
    ("gemm", "--size", "1MB", "a whole number such as 2000, 5e6 or 2^24"),
    ("flops", "--rate", "1GB/s", "a rate of FLOPs such as 20GFLOP/s"),
    ("disk", "--rate", "1GFLOP/s", "a rate of bytes such as 5GB/s"),
    ("flops", "--duration", "soon", "a time such as 500ms, 10s or 2h"),
])
def test_a_bad_value_names_its_flag_and_the_accepted_form(binary, kernel, flag, value, form):
    result = load(binary, kernel, flag, value)
    assert (result.returncode, result.stdout) == (2, "")
    assert f"{flag}: expected {form}, found '{value}'" in result.stderr


@pytest.mark.parametrize("name, lanes, cpu_flags", [
    ("avx512", 8, {"avx512f", "avx512vl", "avx512dq", "avx512bw"}),
    ("avx2", 4, {"avx2", "fma", "bmi2", "f16c"}),
    ("sse4", 2, {"sse4_2", "aes", "pclmulqdq"}),
    ("scalar", 1, set()),
])
def test_each_instruction_set_can_be_chosen(binary, name, lanes, cpu_flags):
    if not cpu_flags <= set(Path("/proc/cpuinfo").read_text(encoding="utf-8").split()):
        pytest.skip(f"this CPU lacks {name}")
    made = report(binary, "flops", "--peak", "--duration=1ms", "--instruction-set", name.upper())
    assert made["instruction_set"] == name
    assert [row["name"] for row in made["results"]] == [f"multiply_add/lanes:{lanes}/chains:12"]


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


def test_a_result_says_where_it_is_from_and_when_its_rate_was_missed(binary):
    made = report(binary, "flops", "--rate=900TFLOP/s", "--duration=50ms")
    assert made["host"] == os.uname().nodename and made["cpu"] in Path("/proc/cpuinfo").read_text(encoding="utf-8")
    assert made["cpu"] and made["time"].endswith("Z") and made["version"]
    assert made["notes"][0].startswith("The rate was missed")


def test_a_long_product_ends_with_the_duration_and_its_finished_part_is_verified(binary):
    """A whole pass of this would take minutes."""
    result = subprocess.run([binary, "load", "gemm", "--size=8000", "--threads=1", "--instruction-set=scalar",
                             "--duration=100ms"], capture_output=True, text=True, timeout=60, check=True)
    assert "results verified" in result.stdout


def test_scalar_code_has_no_packed_arithmetic(binary):
    code = subprocess.check_output(["objdump", "-dC", "--no-show-raw-insn", binary], text=True)
    kernels = [text for text in code.split("\n\n") if re.match(r"\w+ <.*load::N_SCALAR::", text)]
    assert len(kernels) > 10
    assert not [text.partition("\n")[0] for text in kernels if re.search(r"\t(add|mul)p[sd]", text)]


def test_a_kernels_help_lists_only_what_applies_to_it(binary):
    helps = {name: load(binary, name, "--help").stdout for name in ("stream", "disk", "gpu")}
    assert [name for name, text in helps.items() if "--instruction-set" in text] == ["stream"]
    assert [name for name, text in helps.items() if "--threads N" in text] == ["stream", "disk"]
