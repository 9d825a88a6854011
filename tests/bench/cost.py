"""What the daemon costs on the simulator, natively. Each case runs at the same time as its peer."""
import contextlib
import http.client
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from daemons import ROOT, Child
from sysfs import Sysfs

SECONDS, SCRAPE_EVERY = 60, 15
EARLIER_COMMIT = "379e89a"
PCIEMON = ROOT / "build/bin/pciemon"
SIMULATOR = "build/tests/bench/simulated_server"
ON_LOOPBACK = "--web.listen-address=127.0.0.1:0"
FLOOD = """
import socket, sys, time
end = time.monotonic() + 20
while time.monotonic() < end:
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(sys.argv[1])
        client.sendall(f"GET {sys.argv[2]} HTTP/1.0\\r\\n\\r\\n".encode())
        client.makefile("rb").read()
"""


class Subject:
    def __init__(self, stack, name, command):
        self.name = name
        child = Child(command)
        stack.callback(child.process.kill)
        self.pid = child.process.pid
        self.address = child.wait_for_log(r'(?:listening on http://|"Listening on" address=)([\d.:]+)')[1]

    def of_all_threads(self, field):
        return sum(int(task.read_text().split()[field]) for task in Path(f"/proc/{self.pid}/task").glob("*/schedstat"))

    def usage(self):
        """CPU seconds, and how often a thread has woken."""
        return self.of_all_threads(0) / 1e9, self.of_all_threads(2)

    def peak_megabytes(self):
        return int(Path(f"/proc/{self.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def scrape(self):
        """Milliseconds and series."""
        start = time.perf_counter()
        connection = http.client.HTTPConnection(self.address)
        connection.request("GET", "/metrics")
        body = connection.getresponse().read()
        return 1000 * (time.perf_counter() - start), sum(not line.startswith(b"#") for line in body.splitlines())


def scrape_for_a_while(subjects, seconds):
    for _ in range(seconds // SCRAPE_EVERY):
        for subject in subjects:
            time.sleep(SCRAPE_EVERY / len(subjects))
            subject.scrape()


def shares_of_the_simulator(subjects):
    """By perf's samples of the simulator's own functions. Sampling costs time too, so it has a run to itself."""
    with tempfile.TemporaryDirectory() as folder:
        perf = subprocess.Popen(["perf", "record", "-q", "-e", "cpu-clock", "-F", "20000", "-o", f"{folder}/data", "-p",
                                 ",".join(str(subject.pid) for subject in subjects)])
        scrape_for_a_while(subjects, SCRAPE_EVERY)
        perf.terminate()
        perf.wait()
        samples = subprocess.check_output(["perf", "script", "-i", f"{folder}/data", "-F", "pid,ip,sym,dso"], text=True)
    by_subject = ([line for line in samples.splitlines() if int(line.split()[0]) == each.pid] for each in subjects)
    return [statistics.mean(bool(re.search(r"pciemon::(sim::|MemoryTree)|/libm\.", line)) for line in lines)
            for lines in by_subject]


def compare(cases):
    """The last case is the peer of the others."""
    with contextlib.ExitStack() as stack:
        subjects = [Subject(stack, *case) for case in cases.items()]
        time.sleep(10)
        before = [subject.usage() for subject in subjects]
        start = time.monotonic()
        scrape_for_a_while(subjects, SECONDS)
        rates = [[(now - then) / (time.monotonic() - start) for now, then in zip(subject.usage(), earlier)]
                 for subject, earlier in zip(subjects, before)]
        for subject, (cpu, wakeups), simulated in zip(subjects, rates, shares_of_the_simulator(subjects)):
            scrapes = []
            for _ in range(5):
                time.sleep(1.1)  # a new snapshot, so that no scrape comes from the cache
                scrapes.append(subject.scrape())
            print(f"| {subject.name} | {scrapes[-1][1]:,} | {cpu:.2%} | {cpu / rates[-1][0]:.2f}x | {simulated:.0%} "
                  f"| {wakeups:.0f} | {subject.peak_megabytes():.1f} MB "
                  f"| {statistics.median(time for time, _ in scrapes):.1f} ms |", flush=True)


def earlier_simulator():
    source = ROOT / "build" / EARLIER_COMMIT
    if not (source / SIMULATOR).exists():
        source.mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", source], check=True,
                       input=subprocess.check_output(["git", "-C", ROOT, "archive", EARLIER_COMMIT]))
        subprocess.run([source / "scripts/build", "simulated_server"], check=True)
    return source / SIMULATOR


def small():
    compare({"The demo, 12 ports": [PCIEMON, "serve", "--demo", ON_LOOPBACK],
             "The demo, with every port idle": [ROOT / SIMULATOR, "idle"],
             "The EPYC demo": [PCIEMON, "serve", "--demo=epyc", ON_LOOPBACK],
             "node_exporter": ["prometheus-node-exporter", ON_LOOPBACK]})


def dense():
    compare({"80 busy ports": [ROOT / SIMULATOR, "2"], "320 busy ports": [ROOT / SIMULATOR, "8"],
             f"320 busy ports, release {EARLIER_COMMIT}": [earlier_simulator(), "8"]})


def drives():
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        Path(folder).chmod(0o755)  # the daemon drops its privilege
        sysfs = Sysfs(Path(folder))
        for n in range(1000):
            domain, place = divmod(n, 200)
            drive = f"{domain:04x}:{place + 1:02x}:00.0"
            sysfs.add_drive(f"{domain:04x}:00:{place // 8:02x}.{place % 8}", drive, f"nvme{n}")
            sysfs.add_disk(drive, f"nvme{n}n1")
        daemon = Subject(stack, "", [PCIEMON, "serve", ON_LOOPBACK, *sysfs.flags,
                                     f"--web.local-socket={folder}/socket"])

        def share_during(command):
            before, start = daemon.usage()[0], time.monotonic()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            return (daemon.usage()[0] - before) / (time.monotonic() - start)
        alone = share_during(["sleep", "20"])
        recording = share_during([PCIEMON, "record", f"--daemon={folder}/socket", "--no-samples", "--duration=20s",
                                  "-o", f"{folder}/run"])
        steps = sum("until" in json.loads(line)[1] for line in Path(folder, "run").read_text().splitlines()[1:])
        flooded = {path: share_during([sys.executable, "-c", FLOOD, f"{folder}/socket", path])
                   for path in ("/metrics", "/run/details", f"/run/urgent-reading/{2**62}")}
    print(f"\n1,000 drives: {alone:.1%} of one core, and {recording:.1%} while `record` takes {steps} steps in 20 s.")
    print("While a client asks without a pause:", ", ".join(f"{path} {share:.1%}" for path, share in flooded.items()))


def month():
    days = [int(line) / 1e6 for line in subprocess.check_output([ROOT / SIMULATOR, "month"], text=True).split()]
    print(f"\nA simulated month: {days[0]:.2f} MB resident after day 1, {days[-1]:.2f} MB after day {len(days)}.")


def main(*names):
    print("| | Series | CPU, of one core | Of its peer's | In the simulator | Wake-ups/s | Peak resident | Scrape |")
    print("|---|---|---|---|---|---|---|---|")
    for part in (small, dense, drives, month):
        if part.__name__ in (names or ("small", "dense", "drives")):  # the month takes longer than all of these
            part()


if __name__ == "__main__":
    main(*sys.argv[1:])
