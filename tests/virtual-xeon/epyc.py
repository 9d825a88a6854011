"""The board of a virtual EPYC. A stack of its machine is a root complex, and `sad_id` is that one's number."""
import random

from firmware import Board, Generation, bus_of, split

FIRST_DESTINATION = 0x20
BUS_RANGES = 0xC80
EPYCS = {name: Generation(model, {n: n for n in range(8)}, 8, 0, 32, parts=1)
         for name, model in (("genoa", 17), ("turin", 2))}


class EpycBoard(Board):
    generations = EPYCS
    driver = "fabric"

    def cpu_identity(self) -> str:
        return f"vendor=AuthenticAMD,family={25 if self.name == 'genoa' else 26},model={self.generation.model}"

    def counter_units(self) -> list[bytes]:
        return []

    def renumber(self, seed: int) -> None:
        """Makes the step from a complex's ID to its event wrong, as it may be: nobody has published a measurement."""
        for socket in range(self.sockets):
            stacks = [stack for _, stack in sorted(self.stacks.items()) if stack["socket"] == socket]
            complexes = [stack["sad_id"] for stack in stacks]
            random.Random(seed + socket).shuffle(complexes)
            for stack, number in zip(stacks, complexes):
                self.stacks[stack["root_bus"]] = stack | {"true_complex": number}

    def add_socket_registers(self, socket: int) -> None:
        """Each socket's fabric routes the buses of both sockets."""
        roots = [(*split(f"{bus}:0.0")[:2], stack) for bus, stack in sorted(self.stacks.items())]
        registers = self.registers.setdefault(f"0000:00:{0x18 + socket:x}.0", {})
        for i, (domain, first, stack) in enumerate(roots):
            last = min([bus for other, bus, _ in roots if other == domain and bus > first], default=256) - 1
            destination = FIRST_DESTINATION + stack["sad_id"] | stack["socket"] << (8 if self.name == "genoa" else 7)
            registers[BUS_RANGES + 8 * i] = 3 | domain << 8 | first << 16
            registers[BUS_RANGES + 8 * i + 4] = destination | last << 16

    def port_type(self, address: str) -> str | None:
        return None if self.devices[address]["class"].startswith("0x0600") else super().port_type(address)

    def wiring(self, address: str) -> tuple[int, int, int] | None:
        top = self.top_of(address)
        if not self.devices[top]["class"].startswith("0x0604"):
            return None
        stack = self.stacks[bus_of(top)]
        return stack["socket"], stack.get("true_complex", stack["sad_id"]), 0
