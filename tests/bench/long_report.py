"""The page, time and memory of `report --html` for 100 minutes of the demo, with samples of 128 busy CPUs."""
import json
import random
import resource
import subprocess
import tempfile
import time
import zlib
from pathlib import Path

from daemons import ROOT

BINARY, STEPS, FUNCTIONS, FUNCTIONS_IN_A_STEP = ROOT / "build/bin/pciemon", 60_000, 20_000, 100


def line_of(text):
    return f'["{zlib.crc32(text.encode()):08x}",{text}]\n'


def lengthen(short, long):
    header, *lines = short.read_text().splitlines(keepends=True)
    entries = [json.loads(line)[1] for line in lines]
    layout = max(entry.get("layout", 0) for entry in entries)
    steps = [entry for entry in entries if "values" in entry and entry["layout"] == layout]
    weights = [1 / rank for rank in range(1, FUNCTIONS + 1)]
    choices = [set(random.choices(range(FUNCTIONS), weights, k=FUNCTIONS_IN_A_STEP)) for _ in range(499)]
    samples = [",".join(f'{{"name":"model::layer<{n}>::forward","program":"train","counts":[[TENTH,{n % 2},'
                        f'{1 + 200 // (n + 1)}]]}}' for n in chosen) for chosen in choices]
    with long.open("w") as file:
        file.write(header + "".join(line for line in lines if '"values"' not in line))
        for tenth in range(STEPS):
            file.write(line_of(json.dumps(steps[tenth % len(steps)] | {"from": tenth / 10, "until": (tenth + 1) / 10})))
            file.write(line_of('{"samples":[' + samples[tenth % len(samples)].replace("TENTH", str(tenth)) + "]}"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([BINARY, "record", "--demo", "--duration=3s", "-o", folder / "short"], check=True)
        lengthen(folder / "short", folder / "long")
        start = time.monotonic()
        subprocess.run([BINARY, "report", folder / "long", "--html"], check=True, stdout=subprocess.DEVNULL)
        print(f"{(folder / 'long').stat().st_size / 1e6:.0f} MB make a page of "
              f"{(folder / 'long.html').stat().st_size / 1e6:.1f} MB, in {time.monotonic() - start:.0f} s and "
              f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3:.0f} MB of memory")
