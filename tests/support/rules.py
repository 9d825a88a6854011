"""The shipped rules under promtool, which evaluates them over made-up series."""
import json
import re
import subprocess
import tempfile
from pathlib import Path

import yaml
from daemons import ROOT, need
from scrape import LABEL

FILES = [ROOT / "config/recording-rules.yaml", ROOT / "config/alerts.yaml"]
GROUPS = [group for path in FILES for group in yaml.safe_load(path.read_text())["groups"]]
ALERTS = [rule for group in GROUPS for rule in group["rules"] if "alert" in rule]
ALERT_NAMES = sorted({rule["alert"] for rule in ALERTS})


def without_waiting(text):
    """Ten samples then stand for a day or a week of history."""
    return re.sub(r"(count_over_time\([^)]*\) >=) \d+", r"\1 10", text)


def hastened_rules(folder, *names):
    """Copies of the rule files, with every window shrunk to 15 seconds and no waiting."""
    for name in names:
        text = re.sub(r"\[\d+[mhd]\]", "[15s]", (ROOT / "config" / name).read_text())
        (folder / name).write_text(re.sub(r"(?m)^ +(for|interval): .*\n", "", without_waiting(text)))
    return [folder / name for name in names]


class History:
    """Series of the host "a", with a sample every two minutes. A value is a number, or a function of the minute that
    gives None where there is no sample."""
    STEP = 2

    def __init__(self, minutes):
        self.minutes = minutes
        self.series = {}

    def add(self, metric, labels, values):
        labels = {"job": "pciemon", "instance": "a"} | {name.rstrip("_"): text for name, text in labels.items()}
        selector = ",".join(f"{name}={json.dumps(text)}" for name, text in labels.items())
        self.series[f"{metric}{{{selector}}}"] = values

    def gauge(self, metric, value, **labels):
        if not callable(value):
            return self.add(metric, labels, f"{value:f}x{self.minutes // self.STEP}")
        samples, had_sample = [], False
        for sample in map(value, range(0, self.minutes + 1, self.STEP)):
            samples.append(f"{sample:f}" if sample is not None else "stale" if had_sample else "_")
            had_sample = sample is not None
        return self.add(metric, labels, " ".join(samples))

    def counter(self, metric, rate, **labels):
        """It rises by `rate` a second, and starts again from 0 after a gap."""
        if not callable(rate):
            return self.add(metric, labels, f"0+{rate * 60 * self.STEP:f}x{self.minutes // self.STEP}")
        total = 0

        def value(minute):
            nonlocal total
            total = 0 if rate(minute) is None else total + rate(minute) * 60 * self.STEP
            return None if rate(minute) is None else total
        return self.gauge(metric, value, **labels)

    def continue_scrapes(self, first, second, seconds_apart):
        """Each gauge stays as it is in the second scrape, and each counter goes on as it rose between the two."""
        used = set(re.findall(r"\bpciemon_\w+", " ".join(path.read_text() for path in FILES)))
        earlier = first.counters()
        for metric, labels, value in second.series:
            if metric in used and (metric, frozenset(labels.items())) in earlier:
                self.counter(metric, (value - earlier[metric, frozenset(labels.items())]) / seconds_apart, **labels)
            elif metric in used:
                self.gauge(metric, value, **labels)

    def complaints(self, **checks):
        """What promtool says of checks that expect nothing: it lists all that it got."""
        series = [{"series": name, "values": values} for name, values in self.series.items()]
        # promtool evaluates every group at one interval. For long runs it is that of the history group.
        test = {"rule_files": [str(path) for path in FILES], "group_eval_order": [group["name"] for group in GROUPS],
                "evaluation_interval": "15m" if self.minutes > 180 else "1m",
                "tests": [{"interval": f"{self.STEP}m", "input_series": series} | checks]}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "case.yaml").write_text(json.dumps(test))
            result = subprocess.run([need("promtool"), "test", "rules", f"{folder}/case.yaml"], capture_output=True,
                                    text=True, check=False)
        return result.returncode, result.stdout + result.stderr

    def store(self, folder, *records):
        """Writes a database for Prometheus, with these records of the history group and the last of each gauge."""
        queries = [(f'{{__name__=~"{"|".join(records)}"}}', minute) for minute in range(15, self.minutes + 1, 15)]
        queries.append(('{__name__=~"pciemon_.*(info|per_second)"}', self.minutes))
        _, said = self.complaints(promql_expr_test=[{"expr": query, "eval_time": f"{minute}m", "exp_samples": []}
                                                    for query, minute in queries])
        got = re.findall(r"(?m)^ *got: (.*)$", said)
        assert len(got) == len(queries), said
        lines = [f"{name}{{{labels.replace(', ', ',')}}} {value} {60 * minute}\n"
                 for (_, minute), samples in zip(queries, got)
                 for name, labels, value in re.findall(r'{__name__="(.*?)", (.*?)} ([^,]+)', samples)]
        folder.mkdir()
        (folder / "samples").write_text("".join(lines) + "# EOF\n")
        subprocess.run(["promtool", "tsdb", "create-blocks-from", "--quiet", "--max-block-duration=500h", "openmetrics",
                        folder / "samples", folder], check=True)

    def firing(self, *names):
        """The labels and annotations of each alert that fires at the end."""
        status, said = self.complaints(alert_rule_test=[
            {"alertname": name, "eval_time": f"{self.minutes}m", "exp_alerts": []} for name in names or ALERT_NAMES])
        alerts = [{name: json.loads(f'"{text}"') for name, text in LABEL.findall(labels + annotations)}
                  for labels, annotations in re.findall(r"Labels:(\{.*\})\s+Annotations:(\{.*\})", said)]
        assert (alerts or status == 0) and "err:" not in said and "error expanding" not in said, said
        return sorted(alerts, key=lambda alert: [alert.get(key, "") for key in ("alertname", "port", "address")])
