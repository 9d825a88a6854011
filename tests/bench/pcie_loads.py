"""The loads that cross PCIe beside their peers, as the median ratio of alternating pairs."""
import json
import os
import re
import statistics
import subprocess
import tempfile

from daemons import ROOT
from load import compare, hpcc, ours

GPU_PAIRS = 3  # clpeak has no way to be brief


def compare_disk():
    with tempfile.NamedTemporaryFile(dir="/var/tmp") as file:
        for _ in range(16):
            file.write(os.urandom(1 << 24))
        file.flush()
        os.fsync(file.fileno())

        def fio(block, pattern):
            output = subprocess.check_output([
                "fio", "--name=peer", f"--filename={file.name}", "--readonly", "--ioengine=io_uring", "--direct=1",
                f"--bs={block}", "--iodepth=32", f"--rw={pattern}", "--runtime=1", "--time_based",
                "--output-format=json"])
            return json.loads(output)["jobs"][0]["read"]["bw_bytes"]
        for block, pattern, flags in ((131072, "read", []), (4096, "randread", ["--random"])):
            compare(f"Disk, {pattern} of {block // 1024} KiB", 1, "GB/s",
                    lambda: ours("disk", 1, file.name, f"--block-size={block}", *flags)["bytes_per_second"],
                    "`fio`", lambda: fio(block, pattern))


def compare_gpu():
    def pair():
        output = subprocess.check_output([ROOT / "build/bin/pciemon", "load", "gpu", "--device=0", "--json",
                                          "--duration=6s"])
        rows = json.loads(output)["results"]
        peer = subprocess.check_output(["clpeak", "--global-bandwidth", "--compute-sp", "--transfer-bandwidth"],
                                       text=True, stderr=subprocess.DEVNULL)

        def best(prefix, key="bytes_per_second"):
            return max(row[key] for row in rows if re.match(prefix, row["name"])) / 1e9

        def peers(heading, line):
            return max(map(float, re.findall(rf"{line} +: ([\d.]+)", peer.partition(heading)[2].partition("\n\n")[0])))
        return {"OpenCL upload, GB/s": (best(r"upload/page.*:\d{9}"), peers("Transfer", "enqueueWriteBuffer")),
                "OpenCL download, GB/s": (best(r"download/page.*:\d{9}"),
                                          peers("Transfer", "enqueueReadBuffer")),
                "OpenCL device memory, GB/s": (best("copy"), peers("Global memory", r"float\d*")),
                "OpenCL multiply-add, GFLOP/s": (best("multiply", "flops_per_second"), peers("Single", r"float\d*"))}
    runs = [pair() for _ in range(GPU_PAIRS)]
    for name in runs[0]:
        own, other = map(statistics.median, zip(*(run[name] for run in runs)))
        ratio = statistics.median(run[name][0] / run[name][1] for run in runs)
        print(f"| {name} | all | {own:.1f} | `clpeak` | {other:.1f} | {ratio:.2f}x |", flush=True)


def compare_mpi():
    def mpi_fft(*flags):
        output = subprocess.check_output(["mpirun", "--allow-run-as-root", "--mca", "btl", "self,vader", "-n", "2",
                                          ROOT / "build/bin/pciemon-mpi-fft", f"--size={points}", "--duration=1s",
                                          "--json", *flags])
        return json.loads(output)["results"][0]["flops_per_second"]
    points, rate = hpcc(2, "MPIFFT", 8400)
    compare(f"MPI FFT, {points:,}", 2, "GFLOP/s", mpi_fft, "`hpcc` MPIFFT", lambda: rate)
    compare(f"MPI FFT, {points:,}", 2, "GFLOP/s", mpi_fft, "`--alltoall`", lambda: mpi_fft("--alltoall"))


if __name__ == "__main__":
    print("| Load | Threads or ranks | pciemon | Peer | Its rate | Ratio |\n|---|---|---|---|---|---|")
    compare_disk()
    compare_gpu()
    compare_mpi()
