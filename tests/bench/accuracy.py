"""pciemon, perf stat and pcm-iio under the same bursts on the virtual Ice Lake: their errors, and what they cost."""
import collections
import csv
import re
import sys
import tempfile
from pathlib import Path

from daemons import ROOT
from guest import XEON, Guest

BINARY = ROOT / "build/bin/pciemon"
SECONDS = 60
FLOWS = {"dma_read": "event=0x83,umask=4", "dma_write": "event=0x83,umask=1",
         "mmio_read": "event=0xc0,umask=4", "mmio_write": "event=0xc0,umask=1"}
# Each device's root port, socket, unit and part.
NIC = "0000:4b:00.0"
PLACES = {NIC: ("0000:4a:02.0", 0, 3, 0)} | {f"0000:b{n + 1}:00.0": (f"0000:b0:0{n + 2}.0", 1, 1, n) for n in range(4)}

WORKLOAD = f"""
cost() {{ echo $(( $(xeon msr_reads) + $(xeon msr_writes) )) $(awk '/CAL:/ {{print $2 + $3}}' /proc/interrupts); }}
workload() {{
  . {XEON}/four-drives.sh
  cost > /out/cost; sleep {SECONDS}; cost >> /out/cost
  quiet; xeon truth > /out/end.truth
}}
"""


def pciemon(boot):
    guest = boot("serve; sleep 2; fetch before; workload; sleep 2; fetch after")

    def grown(metric, **labels):
        return sum(value for _, value in guest["after"].find(metric, **labels)) \
            - sum(value for _, value in guest["before"].find(metric, **labels))
    counted = {(device, flow): grown(f"pciemon_{flow}_bytes_total", port=place[0])
               for device, place in PLACES.items() for flow in FLOWS if guest["after"].find(
                   "pciemon_dma_read_bytes_total", port=place[0])}
    seconds = grown("pciemon_planned_seconds_total", port=PLACES[NIC][0], flow="dma_read")
    return guest, counted, grown("pciemon_perf_calls_total") / seconds


def perf_stat(boot):
    groups = ["{" + ",".join(f"uncore_iio_1/{event},ch_mask={1 << part},fc_mask=7,name=b{part + 1}_{flow}/"
                             for flow, event in FLOWS.items()) + "}" for part in range(4)]
    guest = boot("export -f workload cost quiet; perf stat -x, -o /out/perf -C 1 "
                 + " ".join(f"-e '{group}'" for group in groups) + " -- bash -c workload")
    rows = re.findall(r"^(\d+),,(b\d)_(\w+),", guest.text("perf"), re.M)
    return guest, {(f"0000:{bus}:00.0", flow): 4 * int(count) for count, bus, flow in rows}, None


def pcm_iio(boot):
    # Its rows are rates over rounds whose real length it does not report, so the rounds are timed from outside.
    guest = boot("""stamp() { while IFS= read -r row; do echo "$EPOCHREALTIME,$row"; done; }
                    pcm-iio -csv 2>/out/pcm.log > >(stamp >/out/pcm) &
                    await '[ $(grep -c Socket,Name /out/pcm) -ge 2 ]'; workload; sleep 12""")
    counted, began, ended = collections.Counter(), None, None
    for time, *row in csv.reader(guest.text("pcm").splitlines()):
        if row[:2] == ["Socket", "Name"]:
            began, ended = ended, float(time)
        for device, (_, socket, unit, part) in PLACES.items():
            if began and row[:1] == [f"Socket{socket}"] and f"Stack {unit} " in row[1] and f"Part{part}" in row[2]:
                counted[device, "dma_write"] += float(row[3]) * (ended - began)
                counted[device, "dma_read"] += float(row[4]) * (ended - began)
    return guest, counted, None


def run_once(tool):
    with tempfile.TemporaryDirectory() as out:
        guest, counted, calls = tool(lambda script: Guest(BINARY, Path(out), "icx", WORKLOAD + script))
        errors = {key: abs(value / moved - 1) * 100 for key, value in counted.items()
                  if (moved := guest.truth("end", *key))}
        before, after = ([int(number) for number in line.split()] for line in guest.text("cost").splitlines())
    return (max((error for key, error in errors.items() if key[0] != NIC), default=None),
            max((error for key, error in errors.items() if key[0] == NIC), default=None),
            (after[0] - before[0]) / SECONDS, calls, (after[1] - before[1]) / SECONDS)


def spread(values, form):
    if None in values:
        return "n/a"
    least, most = form.format(min(values)), form.format(max(values))
    return least if least == most else f"{least} to {most}"


def main(runs=3):
    print("| | Worst shared port, % | Lone port, % | Register accesses/s | perf calls/s | Cross-CPU interrupts/s |")
    print("|---|---|---|---|---|---|")
    for name, tool in (("pciemon", pciemon), ("`perf stat`, a group for each part", perf_stat), ("`pcm-iio`", pcm_iio)):
        columns = zip(*(run_once(tool) for _ in range(runs)))
        cells = map(spread, columns, ["{:.1f}", "{:.2f}", "{:,.0f}", "{:,.0f}", "{:,.0f}"])
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
