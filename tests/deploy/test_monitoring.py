import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client import Counter, Gauge, Histogram

from memsluice.support import metrics

ROOT = Path(__file__).parents[2]
PROMETHEUS = ROOT / "deploy" / "prometheus"
DASHBOARDS = sorted((ROOT / "deploy" / "grafana" / "dashboards").glob("*.json"))
MANUAL = (ROOT / "docs" / "monitoring.md").read_text()
EXPORTED = {
    metric.describe()[0].name + ("_total" if isinstance(metric, Counter) else "")
    for metric in vars(metrics).values()
    if isinstance(metric, Counter | Gauge | Histogram)
}


def metrics_named_in(text):
    return {re.sub("_(bucket|count|sum)$", "", name) for name in re.findall(r"memsluice_[a-z_]+", text)}


@pytest.mark.parametrize("arguments", [("check", "config", "prometheus.yml"), ("test", "rules", "alerts.test.yml")])
def test_promtool(tools, arguments):
    done = subprocess.run([tools.promtool(), *arguments], cwd=PROMETHEUS, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_is_seen_to_fire_and_has_advice():
    groups = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"]
    alerts = {rule["alert"] for group in groups for rule in group["rules"]}
    cases = yaml.safe_load((PROMETHEUS / "alerts.test.yml").read_text())["tests"]
    assert {check["alertname"] for case in cases for check in case["alert_rule_test"] if check["exp_alerts"]} == alerts
    assert set(re.findall(r"`(Memsluice\w+)`", MANUAL)) == alerts


def test_alerts_dashboards_and_manual_use_the_metrics_that_exist():
    assert metrics_named_in((PROMETHEUS / "alerts.yml").read_text()) <= EXPORTED
    assert metrics_named_in("".join(file.read_text() for file in DASHBOARDS)) == EXPORTED
    assert metrics_named_in(MANUAL) == EXPORTED


@pytest.mark.parametrize("file", DASHBOARDS, ids=lambda file: file.stem)
def test_panels_fill_the_grid_without_overlap(file):
    boxes = [panel["gridPos"] for panel in json.loads(file.read_text())["panels"]]
    cells = [(box["x"] + x, box["y"] + y) for box in boxes for x in range(box["w"]) for y in range(box["h"])]
    height = max(y for _, y in cells) + 1
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(height)]
