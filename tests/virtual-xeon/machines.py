"""Small made-up servers, one for each generation, in the form that firmware.py reads."""
from dataclasses import dataclass, field
from typing import Any

NVME = ("0x144d", "0xa80a", "0x010802")
NIC = ("0x8086", "0x159b", "0x020000")
GPU = ("0x10de", "0x2330", "0x030200")
ON_CHIP_USB = ("0x1022", "0x14c9", "0x0c0330")
SWITCH = ("0x1000", "0xc030", "0x060400")


@dataclass
class Stack:
    socket: int
    bus: str
    sad: int
    # What is plugged into the root port with each device number; None leaves the slot empty.
    slots: dict[int, tuple[str, str, str] | None] = field(default_factory=dict)


def function(address: str, parent: str | None, ids: tuple[str, str, str]) -> dict[str, Any]:
    return {"address": address, "parent": parent, "vendor": ids[0], "device": ids[1], "class": ids[2]}


def describe(generation: str, uncore_buses: list[str], stacks: list[Stack]) -> dict[str, Any]:
    devices = [function("0000:00:1f.0", None, ("0x8086", "0xa1c1", "0x060100"))]  # the chipset
    if generation == "icx":  # one UPI link for each socket; Linux finds function 1 only beside a function 0
        devices += [function(f"{bus}:02.{n}", None, ("0x8086", f"0x344{n}", "0x110100"))
                    for bus in uncore_buses for n in (0, 1)]
    for stack in stacks:
        domain, number = stack.bus.split(":")
        for offset, (device, card) in enumerate(stack.slots.items(), start=1):
            port = f"{stack.bus}:{device:02x}.0"
            devices.append(function(port, None, ("0x8086", "0x347a", "0x060400")))
            if card:
                devices.append(function(f"{domain}:{int(number, 16) + offset:02x}:00.0", port, card))
    return {
        "cpu": {"generation": generation, "sockets": len(uncore_buses)},
        "uncore_buses": uncore_buses,
        "stacks": [{"socket": s.socket, "root_bus": s.bus, "sad_id": s.sad} for s in stacks],
        "devices": devices,
    }


def with_chipset_stack(generation: str, chipset_sad: int, sads: list[int]) -> dict[str, Any]:
    """Sapphire or Emerald Rapids. Bus order is not decoder order, and socket 1 uses its chipset lanes for a card."""
    return describe(generation, ["0000:7e", "0000:fe"], [
        Stack(0, "0000:00", chipset_sad),
        Stack(0, "0000:10", sads[3], {1: GPU}),
        Stack(0, "0000:20", sads[0], {1: NIC, 5: NIC}),
        Stack(0, "0000:30", sads[4], {1: None, 7: NVME}),
        Stack(0, "0000:70", 8),
        Stack(1, "0000:80", chipset_sad, {1: NIC}),
        Stack(1, "0000:90", sads[2], {1: NVME, 3: NVME, 5: NVME, 7: NVME}),
        Stack(1, "0000:a0", sads[1], {1: GPU}),
        Stack(1, "0000:f0", 8),
    ])


def xeon6(generation: str, sockets: int) -> dict[str, Any]:
    """A PCI domain for each socket, so that bus numbers repeat. One stack has all eight parts populated."""
    stacks = []
    for socket in range(sockets):
        stacks.append(Stack(socket, f"{socket:04x}:00", 8))
        stacks.append(Stack(socket, f"{socket:04x}:20", 26 + socket % 2 * 2, {2: GPU}))
    stacks.append(Stack(sockets - 1, f"{sockets - 1:04x}:40", 1, dict.fromkeys(range(2, 10), NVME)))
    return describe(generation, [f"{socket:04x}:fe" for socket in range(sockets)], stacks)


def storage_server() -> dict[str, Any]:
    """Sapphire Rapids with 24 drives, four on each of six stacks."""
    stacks = []
    for socket in range(2):
        stacks += [Stack(socket, f"0000:{8 * socket + sad:x}0", sad, dict.fromkeys((1, 3, 5, 7), NVME))
                   for sad in (1, 2, 3)]
        stacks += [Stack(socket, f"0000:{8 * socket:x}0", 0), Stack(socket, f"0000:{8 * socket + 7:x}0", 8)]
    return describe("spr-xcc", ["0000:7e", "0000:fe"], stacks)


def gpu_server() -> dict[str, Any]:
    """Sapphire Rapids with eight switches, each with a GPU and a network card, at Gen5 x16."""
    buses = {f"0000:{8 * socket + sad:x}0": (socket, sad) for socket in range(2) for sad in (1, 2, 3, 4)}
    stacks = [Stack(socket, bus, sad, {1: SWITCH}) for bus, (socket, sad) in buses.items()]
    for socket in range(2):
        stacks += [Stack(socket, f"0000:{8 * socket:x}0", 0), Stack(socket, f"0000:{8 * socket + 7:x}0", 8)]
    machine = describe("spr-xcc", ["0000:7e", "0000:fe"], stacks)
    for bus in buses:
        for bay, card in enumerate((GPU, NIC)):
            port = f"{bus[:-1]}2:0{bay}.0"
            machine["devices"] += [function(port, f"{bus[:-1]}1:00.0", SWITCH),
                                   function(f"{bus[:-1]}{3 + bay}:00.0", port, card)]
    for device in machine["devices"][1:]:
        device |= {f"{which}_link_{what}": value for which in ("max", "current")
                   for what, value in (("speed_gts", 32), ("width", 16))}
    return machine


def epyc(generation: str, buses: dict[str, tuple[int, int, list[tuple[str, str, str]]]]) -> dict[str, Any]:
    """For each root bus: its socket, its root complex and its cards. Each also has an on-chip USB controller."""
    sockets = 1 + max(socket for socket, _, _ in buses.values())
    devices = [function(f"0000:00:{0x18 + socket:x}.0", None, ("0x1022", "0x14ad", "0x060000"))
               for socket in range(sockets)]
    for bus, (_, _, cards) in buses.items():
        devices += [function(f"{bus}:0{device}.0", None, ("0x1022", "0x149f", "0x060000")) for device in (1, 7)]
        below = {f"01.{number}": card for number, card in enumerate(cards, start=1)}
        for offset, (place, card) in enumerate((below | {"07.1": ON_CHIP_USB}).items(), start=1):
            devices += [function(f"{bus}:{place}", None, ("0x1022", "0x14ab", "0x060400")),
                        function(f"{bus[:-1]}{offset}:00.0", f"{bus}:{place}", card)]
    return {"cpu": {"generation": generation, "sockets": sockets, "model_name": "AMD EPYC"},
            "stacks": [{"socket": socket, "root_bus": bus, "sad_id": n} for bus, (socket, n, _) in buses.items()],
            "devices": devices}


MACHINES = {
    "skx": describe("skx", ["0000:00", "0000:80"], [
        Stack(0, "0000:00", 0),
        Stack(0, "0000:17", 1, {0: NIC, 2: NIC}),
        Stack(0, "0000:3a", 2, {0: GPU}),
        Stack(1, "0000:80", 0),
        Stack(1, "0000:85", 1, {0: None, 1: NVME, 2: NVME, 3: NVME}),
        Stack(1, "0000:d7", 3, {0: GPU}),
    ]),
    "icx": describe("icx", ["0000:7e", "0000:fe"], [
        Stack(0, "0000:00", 0),
        Stack(0, "0000:4a", 4, {2: NIC}),
        Stack(1, "0000:80", 0),
        Stack(1, "0000:97", 1, {2: NIC, 4: None}),
        Stack(1, "0000:b0", 2, {2: NVME, 3: NVME, 4: NVME, 5: NVME}),
    ]),
    "spr-xcc": with_chipset_stack("spr-xcc", 0, [1, 2, 3, 4, 5]),
    "spr-mcc": with_chipset_stack("spr-mcc", 3, [0, 1, 2, 4, 5]),
    "emr": with_chipset_stack("emr", 0, [1, 2, 3, 4, 5]),
    "spr-8-gpus": gpu_server(),
    "spr-24-drives": storage_server(),
    "gnr": xeon6("gnr", 4),
    "srf": xeon6("srf", 1),
    "genoa": epyc("genoa", {f"0000:{2 * i:x}0": (i // 4, (2, 3, 1, 0)[i % 4], cards) for i, cards in enumerate(
        [[NIC], [GPU], [NVME], [NIC], [GPU], [NVME], [NVME], [NIC]])}),
    # The second socket has a PCI domain of its own, so that bus numbers repeat.
    "turin": epyc("turin", {"0000:00": (0, 4, []), "0000:40": (0, 6, [NVME]), "0000:a0": (0, 2, [NIC, NVME]),
                            "0001:00": (1, 4, [GPU]), "0001:40": (1, 6, [NVME])}),
}
MACHINES["icx-host"] = MACHINES["icx"] | {"cpu": MACHINES["icx"]["cpu"] | {"host_counters": True}}
