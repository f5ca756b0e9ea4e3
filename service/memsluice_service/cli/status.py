"""`memsluice status`."""

import typer

from memsluice_service.cli.common import Json, open_memory
from memsluice_service.cli.output import print_json, print_table


def status(as_json: Json = False) -> None:
    """Show the services, each stage's lag and the routing, and name what is wrong. Exits 1 if anything is."""
    with open_memory() as memory:
        health = memory.backend.health()
    if as_json:
        print_json(health)
    else:
        checks = ((check.name, "ok" if check.ok else "FAILING", check.detail) for check in health.checks)
        print_table(("part", "state", "detail"), checks, f"The {health.engine} engine")
        total = sum(health.routes.values()) or 1
        routes = [(route, f"{count:,}", f"{count / total:.0%}") for route, count in health.routes.items()]
        waiting = [(f"awaiting {work}", f"{count:,}", "") for work, count in health.awaiting.items() if count]
        if routes:
            print_table(("route", "turns", "share"), routes + waiting)
    if not all(check.ok for check in health.checks):
        raise typer.Exit(1)
