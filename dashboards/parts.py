"""The kinds of panel that the dashboards are made of, as Grafana's JSON."""
import re
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

SOURCE = {"type": "prometheus", "uid": "${datasource}"}
# With this as a query's least step, $__rate_interval holds two samples at Prometheus's default of one scrape a minute.
LEAST_STEP = "1m"


def scoped(expression: str) -> str:
    """Limits every metric, recorded or scraped, to the chosen jobs and hosts."""
    return re.sub(r"\b((?:\w+:)?pciemon_[\w:]+|up(?=\{))(?:\{([^}]*)\})?",
                  lambda m: f'{m[1]}{{job=~"$job", instance=~"$instance"{", " + m[2] if m[2] else ""}}}', expression)


def panel(kind: str, title: str, description: str, size: tuple[int, int], targets: list[Json], defaults: Json) -> Json:
    return {
        "type": kind, "title": title, "description": description, "datasource": SOURCE,
        "gridPos": {"w": size[0], "h": size[1]},
        "fieldConfig": {"defaults": defaults, "overrides": []},
        "targets": [target | {"expr": scoped(target["expr"]), "refId": chr(ord("A") + index), "datasource": SOURCE}
                    for index, target in enumerate(targets)],
    }


def steps(*colours: tuple[float, str], first: str = "text") -> Json:
    return {"mode": "absolute", "steps": [{"color": first, "value": None},
                                          *({"color": colour, "value": value} for value, colour in colours)]}


def stat(title: str, description: str, expression: str, *, if_empty: str, unit: str = "none", colour: str = "text",
         width: int = 5) -> Json:
    defaults = {"unit": unit, "noValue": if_empty, "thresholds": steps((1, colour))}
    return panel("stat", title, description, (width, 3), [{"expr": expression, "instant": True}], defaults) | {
        "options": {"colorMode": "value", "graphMode": "none", "reduceOptions": {"calcs": ["lastNotNull"]}}}


def graph(title: str, description: str, unit: str, queries: dict[str, str], *, if_empty: str, width: int = 12) -> Json:
    """`queries` are by their legends."""
    targets = [{"expr": expression, "legendFormat": legend, "interval": LEAST_STEP}
               for legend, expression in queries.items()]
    defaults = {"unit": unit, "min": 0, "noValue": if_empty, "custom": {"fillOpacity": 0, "showPoints": "never"}}
    return panel("timeseries", title, description, (width, 9), targets, defaults) | {"options": {
        "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []},
        "tooltip": {"mode": "multi", "sort": "desc"}}}


def heat_map(title: str, description: str, buckets: str, *, if_empty: str) -> Json:
    target = {"expr": buckets, "format": "heatmap", "legendFormat": "{{le}}", "interval": LEAST_STEP}
    return panel("heatmap", title, description, (12, 9), [target], {"unit": "none", "noValue": if_empty}) | {
        "options": {"calculate": False, "cellGap": 1, "yAxis": {"unit": "percentunit"},
                    "color": {"mode": "scheme", "scheme": "Oranges", "steps": 64}}}


@dataclass
class Column:
    title: str
    source: str  # a label, or "Value #A" and so on for the value of a query
    width: int | None = None  # in pixels. Those without one share what is left, and one of 0 is hidden.
    look: Json = field(default_factory=dict)  # Grafana's options of a field
    may_be_several: bool = False

    def override(self) -> Json:
        is_a_number = self.source.startswith("Value")
        # Without a noValue of its own, an empty cell would show the panel's message. A figure that is not known is NaN.
        options = {"noValue": "-" if is_a_number else " ", "unit": "none" if is_a_number else "string"} | self.look
        if is_a_number:
            options["mappings"] = [{"type": "special", "options": {"match": "nan", "result": {"text": "-"}}}]
        if self.width is not None:
            options |= {"custom.width": self.width} if self.width else {"custom.hidden": True}
        return {"matcher": {"id": "byName", "options": self.title},
                "properties": [{"id": name, "value": value} for name, value in options.items()]}


def in_words(texts: dict[str, str]) -> Json:
    return {"mappings": [{"type": "value", "options": {value: {"text": text} for value, text in texts.items()}}]}


def table(title: str, description: str, size: tuple[int, int], queries: list[str], columns: list[Column], *,
          rows_by: tuple[str, ...] = ("instance", "address"), order: list[tuple[str, bool]], if_empty: str) -> Json:
    """One row for each set of the labels `rows_by`. Grafana can merge queries only if each has a series for some row.

    `order` has the sources to sort by, the weightiest first, each with whether it descends.
    """
    targets = [{"expr": query, "instant": True, "format": "table"} for query in queries]
    made = panel("table", title, description, size, targets, {"noValue": if_empty, "custom": {"minWidth": 60}})
    made["fieldConfig"]["overrides"] = [column.override() for column in columns]

    several = {column.source for column in columns if column.may_be_several}
    sources = dict.fromkeys([*rows_by, *(column.source for column in columns), *(source for source, _ in order)])
    reducers = {source: "uniqueValues" if source in several else "firstNotNull"
                for source in sources if source not in rows_by}
    grouped = {source: f"{source} ({reducers[source]})" if source in reducers else source for source in sources}
    shown = {grouped[column.source]: column.title for column in columns}
    transformations = [
        ("merge", {}),
        ("groupBy", {"fields": {
            source: {"operation": "aggregate", "aggregations": [reducers[source]]} if source in reducers
            else {"operation": "groupby", "aggregations": []} for source in sources}}),
        ("convertFieldType", {"conversions": [{"targetField": grouped[source], "destinationType": "string",
                                               "joinWith": ", "} for source in sorted(several)]}),
        *(("sortBy", {"sort": [{"field": grouped[source], "desc": descends}]}) for source, descends in reversed(order)),
        ("organize", {"excludeByName": {name: True for name in grouped.values() if name not in shown},
                      "indexByName": {name: index for index, name in enumerate(shown)}, "renameByName": shown})]
    return made | {"options": {"showHeader": True, "cellHeight": "sm"},
                   "transformations": [{"id": name, "options": options} for name, options in transformations]}


def laid_out(panels: list[Json], top: int) -> list[Json]:
    x, y, height = 0, top, 0
    for item in panels:
        place = item["gridPos"]
        if x + place["w"] > 24:
            x, y, height = 0, y + height, 0
        place |= {"x": x, "y": y}
        x, height = x + place["w"], max(height, place["h"])
        laid_out(item.get("panels", []), y + 1)
    return panels


def collapsed_row(title: str, panels: list[Json]) -> Json:
    return {"type": "row", "title": title, "collapsed": True, "panels": panels, "gridPos": {"w": 24, "h": 1}}


def variable(name: str, selector: str, label: str, *, is_single: bool = False) -> Json:
    # "All" includes the series that lack the label, such as a card that pci.ids does not know.
    return {"type": "query", "name": name, "label": name.capitalize(), "datasource": SOURCE, "refresh": 2, "sort": 1,
            "query": f"label_values({selector}, {label})", "multi": not is_single, "includeAll": not is_single,
            "allValue": ".+" if name in ("job", "instance") else ".*"}


def dashboard(name: str, description: str, variables: list[Json], panels: list[Json]) -> Json:
    for number, item in enumerate((each for top in panels for each in (top, *top.get("panels", []))), start=1):
        item["id"] = number
    return {
        "uid": f"pciemon-{name}", "title": f"PCIe / {name.capitalize()}", "description": description,
        "tags": ["pciemon"], "schemaVersion": 38, "editable": False, "graphTooltip": 1, "refresh": "1m",
        "time": {"from": "now-1h", "to": "now"},
        "links": [{"type": "dashboards", "title": "PCIe", "tags": ["pciemon"], "asDropdown": False, "keepTime": True,
                   "includeVars": False, "icon": "external link", "tooltip": "", "targetBlank": False}],
        "templating": {"list": [
            {"type": "datasource", "name": "datasource", "label": "Data source", "query": "prometheus"}, *variables]},
        "panels": laid_out(panels, 0),
    }
