"""Every Grafana panel's query, against a real Prometheus that scrapes the running pipeline."""

import json
from itertools import count
from pathlib import Path

import httpx

import launcher
from memsluice_lab.deployment import COMMANDS
from support import eventually, said

DASHBOARDS = Path(__file__).parents[2] / "deploy/grafana/dashboards"


def panel_queries():
    for path in sorted(DASHBOARDS.glob("*.json")):
        for panel in json.loads(path.read_text("utf-8"))["panels"]:
            for target in panel.get("targets", []):
                yield f"{path.stem}: {panel['title']}", target["expr"].replace("$__rate_interval", "1m")


def test_every_panel_has_data(cluster, client_of, tenant, tmp_path):
    client, days = client_of(cluster, tenant), count()
    targets = {kind: [f"127.0.0.1:{each.port}" for each in cluster.running(kind)] for kind in COMMANDS}
    empty = list(panel_queries())
    assert len(empty) > 30

    def has_data(query):
        answer = httpx.get(f"{prometheus.url}/api/v1/query", params={"query": query}).json()
        assert answer["status"] == "success", (query, answer)
        return any(series["value"][1] != "NaN" for series in answer["data"]["result"])

    def all_filled():
        day = next(days)
        client.remember([said(f"My parking bay is now F{day}.", day), said("haha", day)], "ana", wait=True)
        client.recall("Which bay did you say?", "ana")
        empty[:] = [(name, query) for name, query in empty if not has_data(query)]
        return not empty or day > 60

    with launcher.Prometheus(tmp_path / "prometheus", targets=targets, scrape_interval=1) as prometheus:
        eventually(all_filled, 180)
    assert empty == []
