"""The CPU and memory of the process that reads NVML, with eight GPUs of the stand-in library."""
import subprocess
import tempfile
import time
from pathlib import Path

from daemons import ROOT, Daemon, wait_for
from nvml import StandIn
from sysfs import Sysfs

SECONDS = 30


def measure(folder, mode):
    nvml, sysfs = StandIn(folder), Sysfs(folder)
    for number in range(8):
        nvml.add_gpu(sysfs, number, mode)
    (folder / "config").write_text("counting: {nvml: true}")
    flags = [*sysfs.flags, "--config", folder / "config"]
    with Daemon(ROOT / "build/bin/pciemon", *flags, env=nvml.environment) as daemon:
        wait_for(lambda: daemon.scrape().find("pciemon_device_bytes_total"))
        child = Path("/proc", subprocess.check_output(["pgrep", "-P", str(daemon.process.pid)], text=True).strip())

        def nanoseconds():
            return int((child / "schedstat").read_text().split()[0])
        before = nanoseconds()
        time.sleep(SECONDS)
        resident = int((child / "statm").read_text().split()[1]) * 4096
        print(f"{mode:7}{(nanoseconds() - before) / SECONDS / 1e7:6.3f} % of one core, {resident / 1e6:.0f} MB")


if __name__ == "__main__":
    for interface in ("gpm", "fields"):
        with tempfile.TemporaryDirectory() as name:
            Path(name).chmod(0o755)
            measure(Path(name), interface)
