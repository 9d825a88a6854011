"""How long Prometheus takes to evaluate the shipped rules for a fleet, beside those of an earlier commit.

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
EARLIER_COMMIT = "e4e351e"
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


def rule_sets():
    """The texts of the rule files. The earlier records are renamed, so that both sets can run in one Prometheus."""
    def earlier(path):
        text = subprocess.check_output(["git", "show", f"{EARLIER_COMMIT}:config/{path.name}"], cwd=ROOT, text=True)
        return re.sub(r"\b\w+:pciemon_|(?<=- alert: )", r"earlier_\g<0>", text)
    return {"now": [path.read_text() for path in FILES], EARLIER_COMMIT: [earlier(path) for path in FILES]}


def history_of(rows):
    """The history groups' series of one host: name, labels, days, value, and how fast that rises."""
    for name, labels, value, rate in rows:
        for prefix in ("", "earlier_"):
            if re.fullmatch("pciemon_port_(busy|watched)_seconds_total", name):
                recorded = f"{prefix}port:" + name.replace("_port", "").replace("_total", ":total")
                yield recorded, labels, 8 if "watched" in name else 1, 0, rate
            elif name == "pciemon_port_peak_bytes_per_second":
                yield f"{prefix}port:pciemon_megabytes_per_second:peak15m", labels, 7, value / 1e6, 0
                yield f"{prefix}port:pciemon_megabytes_per_second:mean15m", labels, 1, value / 2e6, 0
        if name == "pciemon_link_busy_threshold_bytes_per_second":
            for figure in ("peak", "mean"):
                yield f"earlier_link:pciemon_megabytes_per_second:{figure}15m", labels, 1, 9000, 0
        elif name == "pciemon_link_peak_bytes_per_second":
            yield "link:pciemon_megabytes_per_second:peak15m", labels, 8, value / 1e6, 0
            yield "link:pciemon_megabytes_per_second:mean15m", labels, 1, value / 2e6, 0
            yield "link:pciemon_busy_seconds:increase15m", labels, 7, 900 * (value > 0), 0


def backfill(folder, rows):
    now = int(time.time()) - 60
    with (folder / "history").open("w") as text:
        for name, labels, days, value, rate in history_of(rows):
            # A counter ends at 0, where the scraped one starts.
            samples = [f" {value + rate * (moment - now):.0f} {moment}\n"
                       for moment in range(now - days * DAY, now + 1, QUARTER_HOUR)]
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


def report(name, texts, prometheus):
    """Returns the seconds of one evaluation of every rule, and those of a minute at the groups' intervals."""
    once = each_minute = 0
    for group in (group for text in texts for group in yaml.safe_load(text)["groups"]):
        times = [(seconds_for(prometheus, rule), rule.get("alert") or rule["record"]) for rule in group["rules"]]
        seconds, minutes = sum(time for time, _ in times), int(group.get("interval", "1m").removesuffix("m"))
        longest, slowest = max(times)
        print(f"{name:8}{group['name']:18} every {minutes:2} min {seconds:6.2f} s  slowest: {slowest}, {longest:.2f} s")
        once, each_minute = once + seconds, each_minute + seconds / minutes
    return once, each_minute


def main():
    rows, sets = one_host(), rule_sets()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        backfill(folder, rows)
        with FleetPrometheus(folder, serve_fleet(rows)) as prometheus:
            time.sleep(SCRAPES * SCRAPE_SECONDS)
            for index, text in enumerate(text for texts in sets.values() for text in texts):
                (folder / f"{index}.rules").write_text(re.sub(r"(?m)^ +interval: .*\n", "", text))
            prometheus.configure(15, [folder / "*.rules"])
            prometheus.process.send_signal(1)
            has_run_twice = 'count_over_time(ALERTS{{alertname="{}PcieLinkUnderutilized"}}[5m]) > 1'
            wait_for(lambda: all(prometheus.query(has_run_twice.format(prefix)) for prefix in ("", "earlier_")), 300)
            for group in prometheus.api("rules")["groups"]:
                assert all(rule["health"] != "err" for rule in group["rules"]), group
            # Unloading the rules would end their series, so they only become too rare to run again.
            prometheus.configure(15, [folder / "*.rules"], evaluation_interval="1d")
            prometheus.process.send_signal(1)
            time.sleep(20)
            print(f"{prometheus.query('sum(scrape_samples_scraped)')[0][1]:,.0f} scraped series")
            now, earlier = (report(name, texts, prometheus) for name, texts in sets.items())
    for what, ours, theirs in zip(("every rule once", "in each minute"), now, earlier):
        print(f"{what}: {ours:.2f} s, and {theirs:.2f} s at {EARLIER_COMMIT}: {ours / theirs:.2f} times")


if __name__ == "__main__":
    main()
