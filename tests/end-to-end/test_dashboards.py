import contextlib
import json
import math
import re
import subprocess

import pytest
from daemons import ROOT, Daemon, Prometheus, wait_for
from rules import hastened_rules, without_waiting

FILES = sorted((ROOT / "dashboards").glob("*.json"))
DASHBOARDS = [json.loads(path.read_text()) for path in FILES]
PANELS = [panel for board in DASHBOARDS for panel in board["panels"] if panel["type"] not in ("row", "text")]
SOURCE = {"type": "prometheus", "uid": "${datasource}"}


def by_title(item):
    return item["title"]


def expand(query):
    query = without_waiting(query)
    return re.sub(r"\$(job|instance|port|class|model)", ".*", re.sub(r"\$__(rate_interval|range)", "10s", query))


@pytest.fixture(scope="module")
def prometheus(binary, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        config = tmp_path_factory.mktemp("config") / "load.yaml"
        config.write_text("load: {kernels: {stream: {size: 1MB, duration: 40ms, threads: 1}}}\n"
                          "counting: {ddio: true, iommu: true}")
        hosts = [stack.enter_context(Daemon(binary, demo, "--config", config))
                 for demo in ("--demo", "--demo", "--demo=epyc")]
        folder = tmp_path_factory.mktemp("prometheus")
        server = stack.enter_context(Prometheus(folder, hosts, hastened_rules(folder, "recording-rules.yaml")))
        wait_for(lambda: len(server.query("count by (instance) (idle_link:pciemon_busy_seconds:sum7d)")) == 2, 90)
        wait_for(lambda: server.query("pciemon_load_bytes_per_second"), 120)
        yield server


@pytest.mark.parametrize("panel", PANELS, ids=by_title)
def test_every_query_returns_data_with_the_labels_that_the_panel_shows(prometheus, panel):
    columns = [name for step in panel.get("transformations", [])[:1] for name in step["options"]["include"]["names"]]
    for target in panel["targets"]:
        rows = prometheus.query(expand(target["expr"]))
        assert rows and all(math.isfinite(value) for _, value in rows)
        shown = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")) + columns)
        shown = {name for name in shown if not name.startswith("Value")}
        assert shown <= {label for labels, _ in rows for label in labels}
        assert "instance" in shown or not any("instance" in labels for labels, _ in rows)


@pytest.mark.parametrize("board", DASHBOARDS, ids=by_title)
def test_every_variable_has_values(prometheus, board):
    for variable in board["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        values = prometheus.api(f"label/{label}/values", **{"match[]": expand(selector)})
        assert len(values) == {"job": 1, "instance": 3, "class": 4, "product": 7, "port": 16}[label]


@pytest.mark.parametrize("board", DASHBOARDS, ids=by_title)
def test_dashboard_linter_rules_for_variables(board):
    source, job, instance, *_ = board["templating"]["list"]
    assert (source["type"], source["name"], source["query"]) == ("datasource", "datasource", "prometheus")
    for variable, name in ((job, "job"), (instance, "instance")):
        wanted = {"name": name, "multi": True, "allValue": ".+", "refresh": 2, "datasource": SOURCE}
        assert {key: variable[key] for key in wanted} == wanted
    assert board["editable"] is False


@pytest.mark.parametrize("panel", PANELS, ids=by_title)
def test_dashboard_linter_rules_for_panels(panel):
    assert panel["description"] and panel["fieldConfig"]["defaults"]["unit"] and panel["targets"]
    assert panel["datasource"] == SOURCE
    for query in (target["expr"] for target in panel["targets"]):
        assert not re.search(r'pciemon_[\w:]++(?!\{job=~"\$job", instance=~"\$instance")', query)
        assert all(window == "$__rate_interval" for window in re.findall(r"\brate\([^\[]*\[(.*?)\]", query))
        assert all(re.findall(r"(rate\(|increase\()?\bpciemon_\w+_total", query))


def test_the_filters_choose_by_class_and_by_model(prometheus):
    [panel] = [panel for panel in PANELS if panel["title"] == "To each device"]

    def names(device_class, model):
        query = panel["targets"][0]["expr"].replace("$class", device_class).replace("$model", model)
        return {labels["name"] for labels, _ in prometheus.query(expand(query))}
    assert names("storage", ".*") == {"nvme0", "nvme1", "nvme2", "nvme3"}
    assert names(".+", ".*L40.*") == {"card3", "card4"}


def test_the_files_are_what_the_generator_writes(tmp_path):
    subprocess.run([ROOT / "dashboards/generate", tmp_path], check=True)
    assert [(tmp_path / path.name).read_text() for path in FILES] == [path.read_text() for path in FILES]


def test_grafanas_schema_accepts_them_and_refuses_a_broken_one(schema_faults, tmp_path):
    def faults(*files):
        return schema_faults("dashboards.js", *files)
    assert faults(*FILES) == ""
    (tmp_path / "broken.json").write_text(
        FILES[0].read_text().replace('"editable"', '"editible"').replace('"placement": "right"', '"placement": "up"'))
    assert all(fault in faults(tmp_path / "broken.json") for fault in ("editible", "placement"))
