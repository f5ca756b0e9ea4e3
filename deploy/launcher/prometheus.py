"""Prometheus, scraping fixed targets and evaluating memsluice's alert rules."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from launcher.ports import HOST
from launcher.service import Command, Service
from launcher.tools import install

ALERT_RULES = Path(__file__).resolve().parents[1] / "prometheus" / "alerts.yml"


class Prometheus(Service):
    """`targets` maps each job to its `host:port` addresses; `scrape_interval` is in seconds."""

    name = "Prometheus"

    def __init__(
        self,
        data: Path | str,
        port: int | None = None,
        *,
        targets: Mapping[str, Sequence[str]],
        scrape_interval: float = 1,
    ) -> None:
        super().__init__(data, port)
        self.targets = targets
        self.scrape_interval = scrape_interval

    def prepare(self) -> Command:
        interval = f"{round(self.scrape_interval * 1000)}ms"
        settings = {
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "rule_files": [str(ALERT_RULES)],
            "scrape_configs": [
                {"job_name": job, "static_configs": [{"targets": list(addresses)}]}
                for job, addresses in self.targets.items()
            ],
        }
        config = self.data / "prometheus.yml"
        config.write_text(json.dumps(settings, indent=2))
        return Command(
            [
                install().bin / "prometheus",
                f"--config.file={config}",
                f"--storage.tsdb.path={self.data / 'tsdb'}",
                f"--web.listen-address={HOST}:{self.port}",
            ]
        )

    def answers(self) -> bool:
        return self._http_ok("/-/ready")
