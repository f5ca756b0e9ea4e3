"""The whole cluster in containers, by docker-compose.yml."""

import secrets
import subprocess
from pathlib import Path

from dotenv import dotenv_values, set_key

from launcher.errors import LaunchError

_SECRETS = ("MEMSLUICE_ADMIN_KEY", "GRAFANA_ADMIN_PASSWORD")


def engine_answers() -> bool:
    try:
        for question in (["info"], ["compose", "version"]):
            subprocess.run(["docker", *question], capture_output=True, timeout=15, check=True)
    except (OSError, subprocess.SubprocessError):
        return False
    return True


def ensure_secrets(env_file: Path) -> str:
    """Add the secrets that `env_file` lacks, and return the admin key."""
    env_file.touch(mode=0o600)
    present = dotenv_values(env_file)
    for name in _SECRETS:
        if not present.get(name):
            set_key(env_file, name, secrets.token_hex(24), quote_mode="never")
    return str(dotenv_values(env_file)["MEMSLUICE_ADMIN_KEY"])


def compose(checkout: Path, *arguments: str) -> None:
    if subprocess.run(["docker", "compose", *arguments], cwd=checkout, stdout=2, check=False).returncode != 0:
        raise LaunchError(f"`docker compose {' '.join(arguments)}` failed. `docker compose logs` may say more.")
