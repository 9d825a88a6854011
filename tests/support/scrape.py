"""Prometheus's text format, parsed for assertions."""
import re

LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Scrape:
    def __init__(self, text):
        self.text = text
        self.series = []
        for line in text.splitlines():
            if line and not line.startswith("#"):
                head, value = line.rsplit(" ", 1)
                self.series.append((head.partition("{")[0], dict(LABEL.findall(head)), float(value)))

    def find(self, metric, **wanted):
        """The labels and the value of each series that has the wanted labels."""
        return [(labels, value) for name, labels, value in self.series
                if name == metric and wanted.items() <= labels.items()]

    def value(self, metric, **wanted):
        found = self.find(metric, **wanted)
        assert len(found) == 1, f"{len(found)} series of {metric} with {wanted}"
        return found[0][1]

    def counters(self):
        return {(name, frozenset(labels.items())): value for name, labels, value in self.series
                if name.endswith(("_total", "_count", "_bucket"))}

    def assert_no_step_back_from(self, earlier):
        now = self.counters()
        for key, value in earlier.counters().items():
            assert now.get(key, value) >= value, key
