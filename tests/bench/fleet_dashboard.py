"""How long Prometheus takes for the fleet dashboard's queries, one after the other: [HOSTS] [DASHBOARD]

Each host is the demo, with an hour of scrapes and a week of history.
"""
import json
import re
import statistics
import sys
import tempfile
from pathlib import Path

from daemons import ROOT
from fleet import END, StoredFleet, scrape_each_kind

HOSTS = int(sys.argv[1]) if sys.argv[1:] else 100
DASHBOARD = Path(sys.argv[2]) if sys.argv[2:] else ROOT / "dashboards/fleet.json"
FIRST_SCREEN = 20  # rows of Grafana's grid


def seconds_for(prometheus, target):
    query = re.sub(r"\$(job|instance|class|model|port)", ".*", target["expr"])
    query = query.replace("$__rate_interval", "4m").replace("$__range", "1h")
    path, times = ("query", {"time": END}) if target.get("instant") \
        else ("query_range", {"start": END - 3600, "end": END, "step": 60})
    answers = [prometheus.api(path, query=query, stats="true", **times) for _ in range(5)]
    return statistics.median(answer["stats"]["timings"]["evalTotalTime"] for answer in answers)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        demo = scrape_each_kind(ROOT / "build/bin/pciemon", folder)["xeon"]
        with StoredFleet(folder, {f"host{number}": demo for number in range(HOSTS)}) as prometheus:
            panels = [p for top in json.loads(DASHBOARD.read_text())["panels"] for p in top.get("panels") or [top]]
            times = [(panel["gridPos"]["y"], sum(seconds_for(prometheus, target) for target in panel["targets"]),
                      panel["title"]) for panel in panels if panel.get("targets")]
    for _, seconds, title in times:
        print(f"{seconds:6.3f} s  {title}")
    print(f"first screen: {sum(seconds for row, seconds, _ in times if row < FIRST_SCREEN):.2f} s; "
          f"all: {sum(seconds for _, seconds, _ in times):.2f} s")


if __name__ == "__main__":
    main()
