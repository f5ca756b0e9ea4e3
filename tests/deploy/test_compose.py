import json
import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
import yaml

from launcher.compose import ensure_secrets
from memsluice.settings import Settings

ROOT = Path(__file__).parents[2]
PROCESSES = ("init", "critic", "construct", "evolve", "api")


def compose_config(tools, folder):
    """Resolve a copy of the file, so that the developer's own .env plays no part."""
    shutil.copy(ROOT / "docker-compose.yml", folder)
    command = [tools.bin / "docker-compose", "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={"PATH": os.defpath}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("compose")


@pytest.fixture(scope="module")
def services(tools, folder):
    (folder / ".env").write_text("MEMSLUICE_RETENTION_DAYS=30\n")
    ensure_secrets(folder / ".env")
    done = compose_config(tools, folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_there_is_no_default_key(tools, tmp_path):
    (tmp_path / ".env").write_text("GRAFANA_ADMIN_PASSWORD=set\n")
    done = compose_config(tools, tmp_path)
    assert done.returncode != 0
    assert "MEMSLUICE_ADMIN_KEY" in done.stderr
    assert "make up" in done.stderr


def test_secrets_are_made_once_and_kept_private(tmp_path):
    key = ensure_secrets(tmp_path / ".env")
    assert len(key) >= 24
    assert ensure_secrets(tmp_path / ".env") == key
    assert ensure_secrets(tmp_path / "other") != key
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600


def test_ports_are_published_on_loopback_only(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}


def test_servers_are_pinned_checked_and_keep_their_data(services):
    for name in services.keys() - PROCESSES:
        assert services[name]["image"].partition(":")[2].count(".") == 2
        assert services[name]["healthcheck"]["test"]
        assert "volume" in {volume["type"] for volume in services[name]["volumes"]}


def test_mounted_folders_exist(services, folder):
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    sources = [Path(mount["source"]).relative_to(folder) for mount in mounts if mount["type"] == "bind"]
    assert sources
    assert all((ROOT / source).is_dir() for source in sources)


@pytest.mark.parametrize("name", PROCESSES)
def test_processes_get_valid_settings_including_those_in_the_env_file(services, name):
    given = {
        variable.removeprefix("MEMSLUICE_").lower(): value
        for variable, value in services[name]["environment"].items()
        if variable.startswith("MEMSLUICE_")
    }
    assert Settings(**given).retention_days == 30


@pytest.mark.parametrize("stage", ["critic", "construct", "evolve"])
def test_a_stage_can_be_scaled_and_prometheus_finds_its_replicas(services, stage):
    assert not {"ports", "container_name"} & services[stage].keys()
    jobs = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())["scrape_configs"]
    (discovery,) = next(job["dns_sd_configs"] for job in jobs if job["job_name"] == stage)
    assert discovery["names"] == [stage]
    assert str(discovery["port"]) == services[stage]["environment"]["MEMSLUICE_METRICS_PORT"]
