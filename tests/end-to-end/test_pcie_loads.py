import ctypes
import json
import os
import signal
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from daemons import ROOT, need, wait_for

MPIRUN = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "btl", "self,vader",
          "--mca", "oob_tcp_if_include", "lo"]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)


def report(*command):
    result = run(*command, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


COUNT_OPENCL_DEVICES = """
import ctypes, ctypes.util
devices = 0
if ctypes.util.find_library("OpenCL"):
    opencl = ctypes.CDLL("libOpenCL.so.1")
    platforms = (ctypes.c_void_p * 64)()
    opencl.clGetPlatformIDs(64, platforms, None)
    for platform in filter(None, platforms):
        count = ctypes.c_uint()
        opencl.clGetDeviceIDs(ctypes.c_void_p(platform), ctypes.c_uint64(0xFFFFFFFF), 0, None, ctypes.byref(count))
        devices += count.value
print(devices)
"""


@pytest.fixture
def opencl():
    """Asks in another process, because a driver starts threads, which would make later forks unsafe."""
    if int(subprocess.check_output([sys.executable, "-c", COUNT_OPENCL_DEVICES])) == 0:
        pytest.skip("there is no OpenCL device")


@pytest.fixture
def disk():
    """A folder that is on a disk, which /tmp need not be."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        yield Path(name)


def test_disk_only_reads_a_file(binary, disk):
    content = os.urandom(1 << 20)
    (disk / "data").write_bytes(content)
    changed = (disk / "data").stat().st_mtime_ns
    [row] = report(binary, "load", "disk", disk / "data", "--block-size=4KiB", "--depth=4", "--random",
                   "--duration=100ms")["results"]
    assert row["bytes"] >= 16384 and row["bytes"] % 4096 == 0  # The queue of four reads is filled at least once.
    assert row["bytes_per_second"] / row["reads_per_second"] == pytest.approx(4096)
    assert 0 < row["latency_p50_seconds"] <= row.get("latency_p99_seconds", float("inf"))
    assert ((disk / "data").read_bytes(), (disk / "data").stat().st_mtime_ns) == (content, changed)


def test_disk_holds_a_rate_on_its_scratch_file_and_leaves_nothing(binary, disk):
    start = time.monotonic()
    [row] = report(binary, "load", "disk", disk, "--size=1MiB", "--block-size=4KiB", "--rate=1MB/s",
                   "--duration=1")["results"]
    seconds = time.monotonic() - start
    # 20 ms of this rate are 20,000 bytes, which hold four whole blocks. A busy machine makes fewer such passes.
    assert row["bytes"] == 16384 * row["passes"] < 1.02e6
    assert row["bytes"] / seconds <= row["bytes_per_second"] <= 1e6
    assert not list(disk.iterdir())


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_scratch_file(binary, disk, how):
    with subprocess.Popen([binary, "load", "disk", disk, "--size=64MiB", "--duration=1h", "--rate=10MB/s"],
                          stdout=subprocess.DEVNULL) as process:
        wait_for(lambda: str(disk) in run("ls", "-l", f"/proc/{process.pid}/fd").stdout)
        process.send_signal(how)
    assert process.returncode == (0 if how == signal.SIGINT else -how)
    assert not list(disk.iterdir())


def forbid_io_uring():
    """As a container's seccomp profile does: system call 425 fails with EPERM."""
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 425), (0x06, 0, 0, 0x50001), (0x06, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc = ctypes.CDLL(None)
    assert libc.prctl(38, 1, 0, 0, 0) == 0  # PR_SET_NO_NEW_PRIVS
    assert libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0  # PR_SET_SECCOMP


def test_disk_works_where_io_uring_is_forbidden(binary, disk):
    result = run(binary, "load", "disk", disk, "--size=4MB", "--duration=50ms", preexec_fn=forbid_io_uring)
    assert result.returncode == 0, result.stderr


def test_disk_reads_several_paths_and_notes_a_sparse_one(binary, disk):
    (disk / "full").write_bytes(os.urandom(1 << 20))
    (disk / "sparse").touch()
    os.truncate(disk / "sparse", 1 << 20)
    made = report(binary, "load", "disk", disk / "full", disk / "sparse", "--duration=100ms", "--depth=010")
    assert [row["name"] for row in made["results"]] == [f"read {disk}/full", f"read {disk}/sparse", "read"]
    assert [note.split()[0] for note in made["notes"] if "holes" in note] == [f"{disk}/sparse"]


def refusal(*command, **options):
    result = run(*command, **options)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


def test_what_is_missing_is_named(binary, disk):
    assert "multiple of 512" in refusal(binary, "load", "disk", disk, "--block-size=1000")
    no_drivers = os.environ | {"OCL_ICD_VENDORS": str(disk)}
    assert "install ocl-icd-libopencl1" in refusal(binary, "load", "gpu", env=no_drivers)
    assert "there is no device 'nvme9'" in refusal(binary, "identify", "--demo", "--device=nvme9", "--", "true")
    assert "a simulated device cannot be loaded" in refusal(binary, "identify", "--demo", "--device=nvme0")


def test_a_path_that_is_no_disk_is_named(binary):
    assert "cannot read /dev/nvme99n1: No such file" in refusal(binary, "load", "disk", "/dev/nvme99n1")
    assert "not a block device" in refusal(binary, "load", "disk", "/dev/null")


@pytest.mark.usefixtures("opencl")
def test_an_unknown_gpu_is_named_beside_the_known_ones(binary):
    assert "there is no OpenCL device '77', only 0 (" in refusal(binary, "load", "gpu", "--device=77")
    assert "there is no OpenCL device '0000:fe:1f.7'" in refusal(binary, "load", "gpu", "--device=FE:1F.7")


@pytest.mark.usefixtures("opencl")
def test_a_cpu_is_not_passed_off_as_a_gpu(binary):
    only_pocl = os.environ | {"OCL_ICD_VENDORS": "pocl.icd"}
    assert "OpenCL offers no GPU, only 0 (" in refusal(binary, "load", "gpu", env=only_pocl)
    asked = run(binary, "load", "gpu", "--device=0", "--rate=10MB/s", "--size=4KiB", "--duration=50ms", env=only_pocl)
    assert "Note: This device is no GPU" in asked.stdout


@pytest.mark.usefixtures("opencl")
@pytest.mark.parametrize("only, names", [("upload", ["upload"]), ("download", ["download"]),
                                         ("both", ["upload", "download"])])
def test_gpu_holds_one_kind_of_transfer(binary, only, names):
    made = report(binary, "load", "gpu", "--device=0", "--size=1MiB", "--duration=100ms", "--only", only)
    assert [row["name"] for row in made["results"]] == [f"{name}/pinned/bytes:1048576" for name in names]


def test_an_amd_gpu_is_found_by_its_address(binary, tmp_path):
    subprocess.run(["cc", "-shared", "-fPIC", ROOT / "tests/support/amd_opencl.c", "-o", tmp_path / "libOpenCL.so.1"],
                   check=True)
    rocm = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    assert run(binary, "load", "gpu", "--device=0001:c5:00.0", env=rocm).stdout == "bus c5\n"
    assert "there is no OpenCL device" in refusal(binary, "load", "gpu", "--device=0000:00:00.0", env=rocm)


def test_a_missing_rdma_card_is_named(binary):
    assert "RDMA device" in refusal(binary, "load", "rdma", "--device=mlx5_99")


def test_verify_says_what_it_cannot_test_on_a_host_without_counters(binary, tmp_path):
    if os.geteuid() != 0:
        pytest.skip("verify takes root")
    (tmp_path / "sys/bus/pci/devices").mkdir(parents=True)
    flags = ["--path.sysfs", tmp_path / "sys", "--path.state", tmp_path / "state"]
    [claim] = report(binary, "verify", *flags)["claims"]
    assert (claim["claim"], claim["result"]) == ("place", "not_testable")
    assert json.loads((tmp_path / "state/verified.json").read_text())["format_version"] == 2
    trouble = run(binary, "verify", *flags, "--scratch", tmp_path / "nowhere")
    assert (trouble.returncode, trouble.stdout) == (2, "") and "nowhere' is no folder" in trouble.stderr


def test_only_the_gpu_load_needs_opencl(binary):
    libraries = run("ldd", binary).stdout
    assert "libc.so" in libraries and "OpenCL" not in libraries and "ibverbs" not in libraries


@pytest.mark.usefixtures("opencl")
def test_gpu_rows_feed_the_roofline(binary):
    made = report(binary, "load", "roofline", "--gpu", "--device=0", "--size=1MiB", "--duration=200ms",
                  "--job-bytes=1MB", "--job-transfer=1TB")
    rows = {row["name"]: row for row in made["results"]}
    assert {"upload/pinned/bytes:4096", "download/pageable/bytes:1048576", "copy/float", "copy/float16",
            "add/chains:1", "multiply_add/chains:4"} <= rows.keys() and len(rows) == 21
    assert made["ceilings"]["flops_per_second"] >= rows["multiply_add/chains:4"]["flops_per_second"] > 0
    assert made["job"]["limited_by"] == "transfer"
    assert [entry["flops_per_byte"] for entry in made["break_even"]] == [1, 10, 100, 1000]


def test_identify_keeps_standard_output_for_its_json(binary):
    result = run(binary, "identify", "--demo", "--json", "--baseline=500ms", "--", "echo", "noise")
    assert json.loads(result.stdout).keys() == {"found"} and "noise" in result.stderr


@pytest.fixture
def mpi_fft(binary):
    program = binary.with_name("pciemon-mpi-fft")
    return program if program.exists() else pytest.skip("MPI was not found when this was built")


# The program fails unless its result agrees with direct sums, and transforms back to its input.
@pytest.mark.parametrize("ranks, size, method", [(ranks, 3600 * 125, []) for ranks in range(1, 7)]
                         + [(3, 9, []), (4, 2**16, ["--alltoall"]), (5, 3375, ["--alltoall"])])
def test_the_mpi_fft_is_verified(mpi_fft, ranks, size, method):
    found = report(need("mpirun"), *MPIRUN, "-n", str(ranks), mpi_fft, f"--size={size}", "--duration=1ms", *method)
    assert found["host"] == os.uname().nodename and found["cpu"] and found["time"]
    [row] = found["results"]
    assert (row["points"], row["threads"]) == (size, ranks) and row["flops_per_second"] > 0


def test_a_length_that_the_ranks_cannot_share_is_named(mpi_fft):
    result = run(need("mpirun"), *MPIRUN, "-n", "3", mpi_fft, "--size=1024")
    assert result.returncode != 0 and "cannot transform 1024 points on 3 ranks" in result.stderr
