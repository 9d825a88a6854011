"""What the daemon costs on the simulator, natively, beside node_exporter on this machine."""
import http.client
import statistics
import subprocess
import time
from pathlib import Path

from daemons import ROOT, Child

SECONDS, SCRAPE_EVERY = 60, 15
SIMULATOR = ROOT / "build/tests/bench/simulated_server"


def cpu_seconds(pid):
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def scrape_milliseconds(address):
    start = time.perf_counter()
    connection = http.client.HTTPConnection(address)
    connection.request("GET", "/metrics")
    body = connection.getresponse().read()
    return 1000 * (time.perf_counter() - start), sum(not line.startswith(b"#") for line in body.splitlines())


def measure(name, command, pattern=r"listening on http://(\S+)/"):
    child = Child(command)
    try:
        address = child.wait_for_log(pattern)[1]
        time.sleep(5)
        before = cpu_seconds(child.process.pid)
        for _ in range(SECONDS // SCRAPE_EVERY):
            time.sleep(SCRAPE_EVERY)
            scrape_milliseconds(address)
        share = (cpu_seconds(child.process.pid) - before) / SECONDS
        scrapes = []
        for _ in range(9):
            time.sleep(1.1)  # a new snapshot, so that no scrape comes from the cache
            scrapes.append(scrape_milliseconds(address))
        milliseconds = statistics.median(time for time, _ in scrapes)
        print(f"| {name} | {scrapes[-1][1]:,} | {share:.2%} | {peak_megabytes(child.process.pid):.1f} MB "
              f"| {milliseconds:.1f} ms |", flush=True)
    finally:
        child.process.kill()


def main():
    print("| | Series | CPU, of one core | Peak resident | Scrape |\n|---|---|---|---|---|")
    measure("The demo, 12 ports", [ROOT / "build/bin/pciemon", "serve", "--demo", "--web.listen-address=127.0.0.1:0"])
    measure("The demo, with constant bursts", [SIMULATOR, "bursty"])
    for sockets in (2, 4, 8):
        measure(f"{sockets} sockets, {40 * sockets} ports", [SIMULATOR, str(sockets)])
    measure("node_exporter, for scale", ["prometheus-node-exporter", "--web.listen-address=127.0.0.1:0"],
            r'msg="Listening on" address=(\S+)')
    days = [int(line) / 1e6 for line in subprocess.check_output([SIMULATOR, "month"], text=True).split()]
    print(f"\nA simulated month: {days[0]:.2f} MB resident after day 1, {days[-1]:.2f} MB after day {len(days)}.")


if __name__ == "__main__":
    main()
