"""The dashboards' files. tests/dashboards looks at what Grafana shows of them."""
import json
import re
import subprocess

import pytest
from daemons import ROOT

FILES = sorted((ROOT / "dashboards").glob("*.json"))
DASHBOARDS = [json.loads(path.read_text()) for path in FILES]
PANELS = [panel for board in DASHBOARDS for top in board["panels"] for panel in top.get("panels", [top])]
SOURCE = {"type": "prometheus", "uid": "${datasource}"}


def by_title(item):
    return item["title"]


@pytest.mark.parametrize("board", DASHBOARDS, ids=by_title)
def test_dashboard_linter_rules_for_variables(board):
    source, job, instance, *_ = board["templating"]["list"]
    assert (source["type"], source["name"], source["query"]) == ("datasource", "datasource", "prometheus")
    for variable, name in ((job, "job"), (instance, "instance")):
        wanted = {"name": name, "allValue": ".+", "refresh": 2, "datasource": SOURCE}
        assert {key: variable[key] for key in wanted} == wanted
    assert board["editable"] is False


@pytest.mark.parametrize("panel", PANELS, ids=by_title)
def test_every_panel_is_described_and_keeps_to_the_chosen_hosts(panel):
    assert panel["description"] and panel["fieldConfig"]["defaults"]["noValue"] and panel["datasource"] == SOURCE
    for target in panel["targets"]:
        assert not re.search(r'pciemon_[\w:]++(?!\{job=~"\$job", instance=~?"\$instance")', target["expr"])
        assert target.get("instant") or target["interval"] == "1m"


def test_the_files_are_what_the_generator_writes(tmp_path):
    subprocess.run([ROOT / "dashboards/generate", tmp_path], check=True)
    assert [(tmp_path / path.name).read_text() for path in FILES] == [path.read_text() for path in FILES]


def test_grafanas_schema_accepts_them_and_refuses_a_broken_one(schema_faults, tmp_path):
    def faults(*files):
        return schema_faults("dashboards.js", *files)
    assert faults(*FILES) == ""
    (tmp_path / "broken.json").write_text(
        FILES[1].read_text().replace('"editable"', '"editible"').replace('"placement": "right"', '"placement": "up"'))
    assert all(fault in faults(tmp_path / "broken.json") for fault in ("editible", "placement"))
