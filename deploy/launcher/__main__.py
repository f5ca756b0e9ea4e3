"""`python -m launcher install|up|down`."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from launcher.compose import compose, engine_answers, ensure_secrets
from launcher.errors import LaunchError
from launcher.local import LocalCluster, Ports
from launcher.tools import install

CHECKOUT = Path(__file__).resolve().parents[2]


def up(checkout: Path, use_docker: bool) -> None:
    if use_docker:
        stored_key = ensure_secrets(checkout / ".env")
        compose(checkout, "up", "--build", "--detach", "--wait")
        print("Grafana is at http://127.0.0.1:3000", file=sys.stderr)
        print("export MEMSLUICE_URL=http://127.0.0.1:8420")
        # Compose prefers the shell's value to the file's.
        print(f"export MEMSLUICE_API_KEY={shlex.quote(os.environ.get('MEMSLUICE_ADMIN_KEY') or stored_key)}")
        return
    install()
    cluster = LocalCluster(checkout / ".cluster", Ports())
    cluster.up()
    print(f"State and logs are in {checkout / '.cluster'}", file=sys.stderr)
    print(f"export MEMSLUICE_URL={cluster.api.url}")


def down(checkout: Path, use_docker: bool) -> None:
    LocalCluster(checkout / ".cluster", Ports()).down()
    if use_docker and (checkout / ".env").exists():
        compose(checkout, "down")


def main() -> None:
    parser = argparse.ArgumentParser(prog="launcher", description="Start and stop a memsluice cluster on loopback.")
    parser.add_argument("action", choices=["install", "up", "down"])
    parser.add_argument("--no-docker", action="store_true", help="use plain processes even where Docker runs")
    options = parser.parse_args()
    try:
        if options.action == "install":
            print(install().root)
        else:
            action = up if options.action == "up" else down
            action(CHECKOUT, use_docker=not options.no_docker and engine_answers())
    except LaunchError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
