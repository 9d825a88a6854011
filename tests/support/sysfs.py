"""A made-up PCI tree in a folder, which the program reads through --path.sysfs."""
import shutil


class Sysfs:
    def __init__(self, folder):
        self.root = folder / "sys"
        self.devices = self.root / "bus/pci/devices"
        self.devices.mkdir(parents=True)
        self.flags = [f"--path.sysfs={self.root}", f"--path.procfs={folder}"]

    def write(self, address, name, text):
        path = self.devices / address / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")

    def set_mode(self, address, which, gigatransfers, lanes):
        self.write(address, f"{which}_link_speed", f"{gigatransfers} GT/s PCIe")
        self.write(address, f"{which}_link_width", lanes)

    def add(self, parent, address, ids, class_code, best=(16, 4), now=None):
        above = (self.devices / parent).resolve() if parent else self.root / f"devices/pci{address[:7]}"
        (above / address).mkdir(parents=True)
        for name, text in zip(("vendor", "device", "class"), (*ids.split(":"), class_code)):
            (above / address / name).write_text(f"0x{text}\n")
        (self.devices / address).symlink_to(f"../../../{(above / address).relative_to(self.root)}")
        self.set_mode(address, "max", *best)
        self.set_mode(address, "current", *(now or best))

    def add_drive(self, port, address, name):
        if not (self.devices / port).exists():
            self.add(None, port, "8086:347a", "060400")
        self.add(port, address, "144d:a80a", "010802")
        self.write(address, f"nvme/{name}/uevent", "")

    def add_disk(self, address, name):
        self.write(address, f"block/{name}/stat", "1 0 8 0 1 0 8 0 0 0 0")
        (self.root / "block").mkdir(exist_ok=True)
        (self.root / "block" / name).symlink_to((self.devices / address / "block" / name).resolve())

    def remove(self, address):
        folder = (self.devices / address).resolve()
        (self.devices / address).unlink()
        shutil.rmtree(folder)
