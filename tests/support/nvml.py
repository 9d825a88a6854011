"""The stand-in for NVIDIA's library."""
import os
import subprocess

from daemons import ROOT


class StandIn:
    def __init__(self, folder):
        self.folder = folder
        subprocess.run(["cc", "-shared", "-fPIC", "-O1", ROOT / "tests/support/nvml_stand_in.c", "-o",
                        folder / "libnvidia-ml.so.1"], check=True)
        self.environment = os.environ | {"LD_LIBRARY_PATH": str(folder), "NVML_STAND_IN": str(folder)}

    def set(self, address, mode, to_device=3e9, from_device=1e9):
        (self.folder / "new").write_text(f"{mode} {to_device} {from_device}\n")
        (self.folder / "new").rename(self.folder / address)

    def offer_opencl(self):
        (self.folder / "copied").write_bytes(bytes(16))
        subprocess.run(["cc", "-shared", "-fPIC", ROOT / "tests/support/copying_opencl.c", "-o",
                        self.folder / "libOpenCL.so.1"], check=True)

    def add_gpu(self, sysfs, number, mode):
        """On a root port of its own, at Gen4 x16."""
        port, address = f"0000:{number + 1}0:01.0", f"0000:{number + 1}1:00.0"
        sysfs.add(None, port, "8086:347a", "060400", (16, 16))
        sysfs.add(port, address, "10de:2330", "030200", (16, 16))
        (sysfs.devices / address / "driver").symlink_to("../../../bus/pci/drivers/nvidia")
        self.set(address, mode)
        return address
