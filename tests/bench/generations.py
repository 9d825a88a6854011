"""Errors and kernel costs under bursts, with many drives and on each generation of the virtual Xeon."""
import json
import sys
import tempfile
from pathlib import Path

from daemons import ROOT
from guest import XEON, Guest, wiring

sys.path.insert(0, str(XEON))
from machines import MACHINES, NVME, Stack, describe  # noqa: E402

SECONDS = 60
# The rhythms of four-drives.sh. Each further set of four drives is a little slower, as real ones differ.
RHYTHMS = [(3e9, ""), (6e9, "16000 4000"), (6e9, "130000 20000"), (6e9, "1000000 200000")]


def one_stack(generation, uncore_bus, devices):
    accelerators = [] if generation == "skx" else [Stack(0, "0000:70", 8)]
    return describe(generation, [uncore_bus],
                    [Stack(0, "0000:00", 0), Stack(0, "0000:20", 1, dict.fromkeys(devices, NVME)), *accelerators])


CASES = {
    "Skylake, 4 drives": one_stack("skx", "0000:00", range(4)),
    "Sapphire Rapids, 4 drives": one_stack("spr-xcc", "0000:7e", (1, 3, 5, 7)),
    "Xeon 6, 4 drives": one_stack("gnr", "0000:7e", (2, 4, 6, 8)),
    "Xeon 6, 8 drives": one_stack("gnr", "0000:7e", range(2, 10)),
    "Sapphire Rapids, 24 drives on 6 stacks": MACHINES["spr-24-drives"],
}


def traffic(devices, generation):
    speed = 0.5 if generation == "skx" else 1  # Skylake's links are Gen3
    for index, device in enumerate(devices):
        for flow, (rate, rhythm) in (("dma_read", RHYTHMS[index % 4]), ("dma_write", RHYTHMS[3 - index % 4])):
            yield f"xeon traffic {device} {flow} {int(speed * rate * (1 - 0.01 * (index // 4)))} {rhythm}"


def measure(binary, name, machine):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        (out / "machine.json").write_text(json.dumps(machine))
        endpoints = wiring(out / "machine.json").endpoints
        guest = Guest(binary, out, out / "machine.json", f"""
            cost() {{ fetch $1; echo $(( $(xeon msr_reads) + $(xeon msr_writes) )) \\
              $(awk '/CAL:/ {{print $2 + $3}}' /proc/interrupts) > /out/$1.cost; }}
            serve; sleep 2
            {"; ".join(traffic(endpoints, machine["cpu"]["generation"]))}
            cost first; sleep {SECONDS}; cost last; quiet; sleep 2; mark end""")
        worst = max(abs(guest["end"].value(f"pciemon_{flow}_bytes_total", port=port)
                        / guest.truth("end", device, flow) - 1)
                    for device, port in endpoints.items() for flow in ("dma_read", "dma_write"))

        def costs(mark):
            return [sum(value for _, value in guest[mark].find(f"pciemon_perf_{what}_total"))
                    for what in ("enables", "calls")] + [int(word) for word in guest.text(f"{mark}.cost").split()]
        rates = [f"{(last - first) / SECONDS:,.0f}" for first, last in zip(costs("first"), costs("last"))]
    print(f"| {name} | {100 * worst:.2f} | {' | '.join(rates)} |", flush=True)


def main(binary=ROOT / "build/bin/pciemon", only=""):
    print("| | Worst port, % | Enables/s | perf calls/s | Register accesses/s | Cross-CPU interrupts/s |")
    print("|---|---|---|---|---|---|")
    for name, machine in CASES.items():
        if only in name:
            measure(binary, name, machine)


if __name__ == "__main__":
    main(*sys.argv[1:])
