"""Each kernel beside its peer: alternating, at the same size, mean against mean, as the median ratio of nine pairs."""
import gzip
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from daemons import ROOT

PAIRS = 9
ALL = len(os.sched_getaffinity(0))
ISA = "avx512" if " avx512f " in Path("/proc/cpuinfo").read_text() else "avx"


def ours(kernel, threads, *flags):
    output = subprocess.check_output([ROOT / "build/bin/pciemon", "load", kernel, "--json", "--duration=1s",
                                      f"--threads={threads}", *flags])
    return json.loads(output)["results"][-1]


def likwid(test, size, threads, line):
    """Its own calibration would take longer than the run, so the first run finds the iterations for the others."""
    limit = ["-s", "1"]

    def run():
        output = subprocess.check_output(["likwid-bench", "-t", test, "-w", f"N:{size}:{threads}", *limit], text=True,
                                         stderr=subprocess.DEVNULL)
        limit[:] = ["-i", re.search(r"Iterations per thread:\s+(\d+)", output)[1]]
        return 1e6 * float(re.search(rf"{line}:\s+(\S+)", output)[1])
    return run


def library(kind, size, threads):
    # Without these, OpenBLAS picks its best kernel by itself.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    peer = subprocess.Popen([ROOT / "build/tests/bench/library_peers", kind, str(size), str(threads)], text=True,
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=1, env=environment)

    def run():
        peer.stdin.write("\n")
        rate = float(peer.stdout.readline())
        time.sleep(0.2)  # its threads spin for a moment before they sleep
        return rate
    return run


def hpcc(ranks, section, order):
    """One run, ended after its FFT: the tests before that take minutes. Returns the length and FLOPs a second."""
    example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
    lines = (example.read_bytes() if example.exists() else gzip.open(f"{example}.gz").read()).decode().splitlines()
    lines[5], lines[10], lines[11] = f"{order} Ns", "1 Ps", f"{ranks} Qs"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "hpccinf.txt").write_text("\n".join(lines) + "\n")
        report = Path(folder, "hpccoutf.txt")
        report.touch()
        job = subprocess.Popen(["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n",
                                str(ranks), "hpcc"], cwd=folder, stderr=subprocess.DEVNULL,
                               env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
        while f"End of {section} section" not in report.read_text() and job.poll() is None:
            time.sleep(1)
        job.terminate()
        job.wait()
        text = report.read_text().partition(f"Begin of {section} section")[2]
    return int(re.search(r"Vector size:\s+(\d+)", text)[1]), 1e9 * float(re.search(r"Gflop/s:?\s+([\d.]+)", text)[1])


def compare(name, threads, unit, mine, peer_name, peer):
    pairs = [(mine(), peer()) for _ in range(PAIRS)]
    own, other = (statistics.median(side) / 1e9 for side in zip(*pairs))
    ratio = statistics.median(a / b for a, b in pairs)
    print(f"| {name} | {threads} | {own:.1f} {unit} | {peer_name} | {other:.1f} | {ratio:.2f}x |", flush=True)


def compare_on(threads):
    def flops(kernel, *flags):
        return lambda: ours(kernel, threads, *flags)["flops_per_second"]

    size = 3 * ours("stream", threads, "--only=triad")["array_bytes"]
    test = f"stream_mem_{ISA}_fma" if ISA == "avx" else "stream_mem_avx512"
    compare("Triad", threads, "GB/s", lambda: ours("stream", threads, "--only=triad")["mean_bytes_per_second"],
            f"`{test}`", likwid(test, f"{size // 1000}kB", threads, "MByte/s"))
    compare("Multiply-add, double", threads, "GFLOP/s", flops("flops", "--peak"), f"`peakflops_{ISA}_fma`",
            likwid(f"peakflops_{ISA}_fma", f"{16 * threads}kB", threads, "MFlops/s"))
    compare("GEMM, order 2048", threads, "GFLOP/s", flops("gemm", "--size=2048"), "OpenBLAS",
            library("gemm", 2048, threads))
    for points in (2**24, 2**8 * 3**4 * 5**4):
        compare(f"FFT, {points:,}", threads, "GFLOP/s", flops("fft", f"--size={points}"), "FFTW",
                library("fft", points, threads))


def main():
    print("| Kernel | Threads | pciemon | Peer | Its rate | Ratio |\n|---|---|---|---|---|---|")
    for threads in sorted({1, ALL}):
        compare_on(threads)
    for threads in sorted({1, ALL}):
        section = "SingleFFT" if threads == 1 else "MPIFFT"
        points, rate = hpcc(threads, section, 8400)
        compare(f"FFT, {points:,}", threads, "GFLOP/s",
                lambda: ours("fft", threads, f"--size={points}")["flops_per_second"], f"`hpcc` {section}", lambda: rate)


if __name__ == "__main__":
    main()
