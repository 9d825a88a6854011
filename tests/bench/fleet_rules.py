"""How long Prometheus takes to evaluate the shipped rules for a fleet.

Each host is the demo with eight switches of three cards each, padded to 1,500 series. The history group's series are
backfilled for as far as the rules look, and the scraped series are really scraped until the longest window over them is
as full as at an interval of 15 s. The rules run until every recorded series exists. Then each expression is timed
alone, while the scraping goes on: five groups at once on a small machine would mostly measure each other.
"""
import http.server
import json
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import yaml
from daemons import ROOT, Child, Daemon, Prometheus, wait_for
from rules import FILES

HOSTS, SERIES = int(sys.argv[1]) if sys.argv[1:] else 500, 1800
SCRAPE_SECONDS, SCRAPES = 5, 64  # 64 samples are 16 minutes at 15 s
QUARTER_HOUR, DAY = 900, 86400


def selector(name, labels):
    return name + "{" + ",".join(f'{key}="{text}"' for key, text in labels.items()) + "}"


def one_host():
    """Each series, with its value and how fast that rises."""
    with Daemon(ROOT / "build/bin/pciemon", "--demo") as daemon:
        time.sleep(3)
        first = daemon.scrape().counters()
        time.sleep(5)
        rows = [(name, labels, value, (value - first.get((name, frozenset(labels.items())), value)) / 5)
                for name, labels, value in daemon.scrape().series]
    ports = [labels["port"] for name, labels, *_ in rows if name == "pciemon_port_lanes"]
    for card in range(24):
        at = {"port": ports[card // 3], "address": f"0001:{card:02x}:00.0"}
        rows += [("pciemon_link_info", at | {"shares_port": "true", "class": "network", "devices": f"eth{card}"}, 1, 0),
                 ("pciemon_link_usage_info", at | {"meant_to_be_busy": "true", "could_lose_lanes": "true"}, 1, 0),
                 ("pciemon_link_busy_seconds_total", at, 0, 1), ("pciemon_link_watched_seconds_total", at, 0, 1),
                 ("pciemon_device_info", at | {"link": at["address"], "class": "network"}, 1, 0)]
        rows += [(f"pciemon_link_{name}", at, value, 0) for name, value in (
            ("lanes", 16), ("possible_lanes", 16), ("transfers_per_second", 32e9),
            ("possible_transfers_per_second", 32e9), ("busy_threshold_bytes_per_second", 6e8),
            ("capacity_bytes_per_second", 63e9), ("peak_bytes_per_second", 20e9))]
        rows += [("pciemon_link_bytes_total", at | {"direction": way}, 0, 9e9) for way in ("to_device", "from_device")]
        rows += [("pciemon_device_bytes_total", at | {"direction": way, "source": "net"}, 0, 9e9)
                 for way in ("to_device", "from_device")]
        rows += [("pciemon_link_errors_total", at | {"end": end, "severity": severity}, 0, 0)
                 for end in ("upstream", "device") for severity in ("correctable", "nonfatal", "fatal")]
    return rows + [("pciemon_padding", {"n": str(n)}, 0, 0) for n in range(SERIES - len(rows))]


def history_of(rows):
    """The history group's series of one host: name, labels, days, and value."""
    for name, labels, value, _ in rows:
        if name == "pciemon_link_peak_bytes_per_second":
            yield "link:pciemon_megabytes_per_second:peak15m", labels, 8, value / 1e6
            yield "link:pciemon_megabytes_per_second:mean15m", labels, 1, value / 2e6
            yield "link:pciemon_busy_seconds:increase15m", labels, 7, 900 * (value > 0)


def backfill(folder, rows):
    now = int(time.time()) - 60
    with (folder / "history").open("w") as text:
        for name, labels, days, value in history_of(rows):
            samples = [f" {value:.0f} {moment}\n" for moment in range(now - days * DAY, now + 1, QUARTER_HOUR)]
            for host in range(HOSTS):
                series = selector(name, labels | {"job": "pciemon", "instance": f"host{host}"})
                text.write(series + series.join(samples))
        text.write("# EOF\n")
    subprocess.run(["promtool", "tsdb", "create-blocks-from", "--quiet", "--max-block-duration=500h", "openmetrics",
                    folder / "history", folder / "data"], check=True)
    (folder / "history").unlink()


def serve_fleet(rows):
    series, start, pages = [(selector(name, labels), *rest) for name, labels, *rest in rows], time.time(), {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            second = int(time.time() - start)
            if second not in pages:
                pages[second] = "".join(f"{name} {value + rate * second}\n" for name, value, rate in series).encode()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(pages[second])

        def log_message(self, *_):
            pass
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"127.0.0.1:{server.server_port}"


class FleetPrometheus(Prometheus):
    def __init__(self, folder, address):
        self.data, self.address = folder, address
        self.configure(SCRAPE_SECONDS, [])
        Child.__init__(self, ["prometheus", f"--config.file={folder}/prometheus.yml",
                              f"--storage.tsdb.path={folder}/data", "--web.listen-address=127.0.0.1:0"])
        self.url = "http://" + self.wait_for_log(r'msg="Listening on" address=(\S+)')[1]
        self.wait_for_log("ready to receive web requests")

    def configure(self, scrape_seconds, rule_files, evaluation_interval="30s"):
        targets = [{"targets": [self.address], "labels": {"instance": f"host{host}"}} for host in range(HOSTS)]
        (self.data / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": f"{scrape_seconds}s", "evaluation_interval": evaluation_interval},
            "rule_files": [str(path) for path in rule_files],
            "scrape_configs": [{"job_name": "pciemon", "static_configs": targets}]}))


def seconds_for(prometheus, rule):
    def once():
        answer = prometheus.api("query", query=f"count({rule['expr']})", stats="true")
        return answer["stats"]["timings"]["evalTotalTime"]
    return statistics.median(once() for _ in range(5))


def report(texts, prometheus):
    once = each_minute = 0
    for group in (group for text in texts for group in yaml.safe_load(text)["groups"]):
        times = [(seconds_for(prometheus, rule), rule.get("alert") or rule["record"]) for rule in group["rules"]]
        seconds, minutes = sum(time for time, _ in times), int(group.get("interval", "1m").removesuffix("m"))
        longest, slowest = max(times)
        print(f"{group['name']:18} every {minutes:2} min {seconds:6.2f} s  slowest: {slowest}, {longest:.2f} s")
        once, each_minute = once + seconds, each_minute + seconds / minutes
    print(f"every rule once: {once:.2f} s; in each minute, at the groups' intervals: {each_minute:.2f} s")


def main():
    rows, texts = one_host(), [path.read_text() for path in FILES]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        backfill(folder, rows)
        with FleetPrometheus(folder, serve_fleet(rows)) as prometheus:
            time.sleep(SCRAPES * SCRAPE_SECONDS)
            for index, text in enumerate(texts):
                (folder / f"{index}.rules").write_text(re.sub(r"(?m)^ +interval: .*\n", "", text))
            prometheus.configure(15, [folder / "*.rules"])
            prometheus.process.send_signal(1)
            has_run_twice = 'count_over_time(ALERTS{alertname="PcieLinkUnderutilized"}[5m]) > 1'
            wait_for(lambda: prometheus.query(has_run_twice), 300)
            for group in prometheus.api("rules")["groups"]:
                assert all(rule["health"] != "err" for rule in group["rules"]), group
            # Unloading the rules would end their series, so they only become too rare to run again.
            prometheus.configure(15, [folder / "*.rules"], evaluation_interval="1d")
            prometheus.process.send_signal(1)
            time.sleep(20)
            print(f"{prometheus.query('sum(scrape_samples_scraped)')[0][1]:,.0f} scraped series")
            report(texts, prometheus)


if __name__ == "__main__":
    main()
