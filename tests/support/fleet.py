"""A Prometheus that has scraped simulated hosts once a minute, and what Grafana shows of it."""
import contextlib
import json
import math
import re
import subprocess
import time
import zlib

from daemons import ROOT, Child, Daemon, Prometheus, need
from sysfs import Sysfs

END = 1_800_000_000
VIEWER = ROOT / "build/grafana-view/view"
MINUTE, QUARTER_HOUR, WEEK = 60, 900, 7 * 86400


def scrape_each_kind(binary, folder):
    """By kind of host: each series' name, labels, value, and how fast that rises."""
    sysfs = Sysfs(folder)
    sysfs.add(None, "0000:00:03.0", "1af4:1045", "00ff00")
    sysfs.add(None, "0000:00:04.0", "1af4:1042", "010000")
    sysfs.add_disk("0000:00:04.0", "vda")
    (folder / "load.yaml").write_text("load: {kernels: {stream: {size: 1MB, duration: 40ms, threads: 1}}}\n"
                                      "counting: {ddio: true}")
    flags = {"xeon": ["--demo", "--config", folder / "load.yaml"], "epyc": ["--demo=epyc"], "plain": sysfs.flags}
    with contextlib.ExitStack() as stack:
        daemons = {kind: stack.enter_context(Daemon(binary, *words)) for kind, words in flags.items()}
        time.sleep(3)
        earlier = {kind: daemon.scrape().counters() for kind, daemon in daemons.items()}
        time.sleep(10)
        return {kind: [(name, labels, value, (value - earlier[kind].get((name, frozenset(labels.items())), value)) / 10)
                       for name, labels, value in daemon.scrape().series] + [("up", {}, 1, 0)]
                for kind, daemon in daemons.items()}


def records_of(rows):
    """What the history rules would have made of these series: name, labels, value, and for how long."""
    means = {}
    for name, labels, value, rate in rows:
        link = {key: labels.get(key) for key in ("port", "address")}
        if name == "pciemon_link_bytes_total":
            means[tuple(link.items())] = max(rate / 1e6, means.get(tuple(link.items()), 0))
        elif name == "pciemon_link_peak_bytes_per_second":
            yield "link:pciemon_megabytes_per_second:peak15m", link, value / 1e6, WEEK
        elif name == "pciemon_link_busy_seconds_total":
            yield "link:pciemon_busy_seconds:increase15m", link, min(rate, 1) * QUARTER_HOUR, WEEK
            yield "link:pciemon_busy_seconds:sum7d", link, min(rate, 1) * WEEK, QUARTER_HOUR
            if rate == 0:
                yield "idle_link:pciemon_busy_seconds:sum7d", link, 0, QUARTER_HOUR
    yield from (("link:pciemon_megabytes_per_second:mean15m", dict(link), mean, WEEK) for link, mean in means.items())


def samples_of(host, rows, minutes, has_history, dead_minutes, swell):
    def series(name, labels):
        pairs = labels | {"job": "pciemon", "instance": host}
        return name + "{" + ",".join(f"{key}={json.dumps(text)}" for key, text in pairs.items()) + "}"
    for name, labels, value, rate in rows:
        phase = zlib.crc32((host + labels.get("port", "")).encode())
        text = series(name, labels)
        for minute in range(minutes + 1):
            is_up = minute <= minutes - dead_minutes
            total = value + rate * MINUTE * (minute + ("bytes" in name) * swell * 5 * math.sin(minute / 5 + phase))
            total *= 1 + swell * ("peak_bytes" in name)
            if is_up or name == "up":
                yield f"{text} {total if is_up else 0} {END - 23 - (minutes - minute) * MINUTE}\n"
    for name, labels, value, seconds in records_of(rows) if has_history else []:
        text = series(name, labels)
        yield from (f"{text} {value} {moment}\n"
                    for moment in range(END - 100 - seconds + QUARTER_HOUR, END, QUARTER_HOUR))


class StoredFleet(Prometheus):
    def __init__(self, folder, hosts, *, minutes=65, has_history=True, dead=(), swell=0):
        """`hosts` has each host's series. The dead ones have not answered for ten minutes."""
        with (folder / "samples").open("w") as file:
            for host, rows in hosts.items():
                file.writelines(samples_of(host, rows, minutes, has_history, 10 * (host in dead), swell))
            file.write("# EOF\n")
        subprocess.run([
            need("promtool"), "tsdb", "create-blocks-from", "--quiet", "--max-block-duration=500h", "openmetrics",
            folder / "samples", folder / "data"], check=True)
        Child.__init__(self, [need("prometheus"), "--config.file=/dev/null", f"--storage.tsdb.path={folder}/data",
                              "--web.listen-address=127.0.0.1:0"])
        self.url = "http://" + self.wait_for_log(r'msg="Listening on" address=(\S+)')[1]
        self.wait_for_log("ready to receive web requests")

    def view(self, board, *flags, seconds=3600, **variables):
        """Each panel as Grafana shows it, by its title. A table's rows are dictionaries."""
        since, until = (time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment)) for moment in (END - seconds, END))
        chosen = [f"--var={name.rstrip('_')}={value}" for name, value in variables.items()]
        panels = json.loads(
            subprocess.check_output([
                "node", VIEWER, ROOT / f"dashboards/{board}.json", self.url, "--json", "--from", since, "--to", until,
                *chosen, *flags]))["panels"]
        for panel in panels:
            assert not panel.get("errors") and not panel.get("picker"), panel
            assert not re.search("NaN|undefined|null|No data",
                                 json.dumps([panel.get("rows", ""), panel.get("message", "")])), panel
            panel["rows"] = [dict(zip(panel["headers"], row)) for row in panel.get("rows", [])]
        return {panel["title"]: panel for panel in panels if panel["type"] != "row"}
