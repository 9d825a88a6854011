"""Runs a shell script on the virtual Xeon, with helpers to drive pciemon there."""
import shlex
import subprocess
from typing import NamedTuple

import pytest
from daemons import ROOT
from scrape import Scrape

XEON = ROOT / "tests/virtual-xeon"
# The PCI trees of real servers. They are other people's data, and lie outside the repository.
CAPTURED = ROOT.parent / "shared/machines"

PRELUDE = """
set -e
fetch() { busybox wget -q -O "/out/$1" http://127.0.0.1:10100/metrics 2>/dev/null; }
await() { for try in $(seq 200); do eval "$1" && return; sleep 0.3; done; echo "timed out: $1"; return 1; }
# Starts the daemon, through $launch if that is set.
serve() {
  $launch $pciemon serve --web.listen-address=127.0.0.1:10100 "$@" 2>>/out/log &
  pid=$!; await 'fetch started'
}
stop() { kill $pid; wait $pid; }
# Keeps a scrape, and what has really moved, under a name.
mark() { fetch "$1"; xeon truth > "/out/$1.truth"; }
# Reading the host's package database would take dpkg minutes here, so this one has only what /out/*.deb depend on.
own_dpkg_database() {
  mkdir -p /var/lib/db/info /var/lib/db/updates /var/lib/db/triggers; echo 1 > /var/lib/db/info/format
  needed=$(for deb in /out/*.deb; do dpkg-deb -f $deb Depends; done | tr ',|' '\\n\\n' | awk '{print $1}' | sort -u)
  providers=$(dpkg-query -W -f '${Package} ${Provides}\\n' | grep -wF "$needed" | cut -d' ' -f1)
  fields=$(for field in Package Status Architecture Version Provides; do printf '%s: ${%s}\\\\n' $field $field; done)
  dpkg-query -W -f "${fields}Maintainer: -\\nDescription: -\\n\\n" $providers > /var/lib/db/status
  mount --bind /var/lib/db /var/lib/dpkg
}
quiet() { xeon truth | while read device flow bytes; do xeon traffic $device $flow 0; done; }
"""


def captured(name):
    path = CAPTURED / f"{name}.json"
    return str(path) if path.exists() else pytest.skip(f"{path} is not here")


def thorough(*values):
    """A case of a parametrized test that CI leaves out, because another machine stands for it there."""
    return pytest.param(*values, marks=pytest.mark.thorough)


class Wiring(NamedTuple):
    places: dict  # each root port's socket, unit and part
    endpoints: dict  # each endpoint's root port


def wiring(machine, *options):
    """Who really counts each device."""
    text = subprocess.check_output([XEON / "run", machine, "--wiring", *options], text=True)
    rows = [line.split() for line in text.splitlines()[1:]]
    return Wiring({port: tuple(map(int, place)) for _, _, port, *place in rows},
                  {device: port for device, kind, port, *_ in rows if not kind.startswith("0x0604")})


class Guest:
    def __init__(self, binary, out, machine, script, *options):
        self.out = out
        out.chmod(0o777)
        command = f"pciemon={shlex.quote(str(binary))}\n{PRELUDE}{script}"
        result = subprocess.run([XEON / "run", machine, "--out", out, "--timeout=500", *options, command],
                                capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr + self.text("log")

    def text(self, name):
        return (self.out / name).read_text() if (self.out / name).exists() else ""

    def __getitem__(self, name):
        return Scrape((self.out / name).read_text())

    def truth(self, name, device, flow):
        rows = map(str.split, self.text(f"{name}.truth").splitlines())
        return next((int(moved) for *key, moved in rows if key == [device, flow]), 0)
