"""The daemon under abuse on loopback: idle and slow connections, then wrk during reloads."""
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from credentials import SECRET_HASH
from daemons import ROOT, Daemon
from scrape import Scrape

LOGIN = {"Authorization": "Basic YTpzZWNyZXQ="}  # a:secret


def scrape(daemon):
    return Scrape(daemon.get("/metrics", **LOGIN).read().decode())


def scrape_seconds(daemon):
    times = []
    for _ in range(5):
        time.sleep(1.1)
        start = time.perf_counter()
        daemon.get("/metrics", **LOGIN).read()
        times.append(time.perf_counter() - start)
    return max(times)


def crowd(daemon):
    alone = scrape_seconds(daemon)
    held = [socket.create_connection(("127.0.0.1", daemon.port)) for _ in range(250)]
    for slow in held[:25]:
        slow.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\nX-Slow: a")
    for deaf in held[25:50]:  # these ask, and never read the answers
        deaf.sendall(f"GET /metrics HTTP/1.1\r\nAuthorization: {LOGIN['Authorization']}\r\n\r\n".encode() * 100)
    print(f"Slowest scrape: {1000 * alone:.1f} ms alone, {1000 * scrape_seconds(daemon):.1f} ms beside 200 idle "
          "and 50 slow connections")
    for connection in held:
        connection.close()


def soak(daemon, folder, minutes):
    wrk = subprocess.Popen(["wrk", "-t1", "-c16", f"-d{minutes * 60}s", daemon.url + "/metrics",
                            "-H", f"Authorization: {LOGIN['Authorization']}"], stdout=subprocess.PIPE, text=True)
    history = [scrape(daemon)]
    while wrk.poll() is None:
        turn = len(history)
        (folder / "c.yaml").write_text(f"ports: {{40:01.0: {{name: name{turn}}}}}")
        (folder / "web.yaml").write_text(f"basic_auth_users: {{a: {SECRET_HASH}, user{turn // 10}: {SECRET_HASH}}}")
        daemon.reload()
        time.sleep(1)
        history.append(scrape(daemon))
        history[-1].assert_no_step_back_from(history[-2])
    print(wrk.stdout.read())
    print(f"{len(history) - 1} reloads, no counter stepped back, "
          f"{history[-1].value('pciemon_missed_intervals_total'):.0f} intervals missed")
    tenth = len(history) // 10
    for name, part in (("second", history[tenth:2 * tenth]), ("last", history[-tenth:])):
        resident, descriptors = (max(each.value(metric) for each in part)
                                 for metric in ("process_resident_memory_bytes", "process_open_fds"))
        print(f"In the {name} tenth: at most {resident / 1e6:.2f} MB resident and {descriptors:.0f} descriptors")


def main(minutes=10):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "c.yaml").write_text("")
        (folder / "web.yaml").write_text(f"basic_auth_users: {{a: {SECRET_HASH}}}")
        with Daemon(ROOT / "build/bin/pciemon", "--demo", "--config", folder / "c.yaml",
                    "--web.config.file", folder / "web.yaml") as daemon:
            crowd(daemon)
            soak(daemon, folder, minutes)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
