"""`memsluice keys ...`."""

from contextlib import closing
from typing import Annotated

import typer

from memsluice_service.cli.common import Json, Yes, confirm, open_runtime
from memsluice_service.cli.output import print_table, say, warn
from memsluice_service.keys import RECHECK_SECONDS, Keys, Scope

keys = typer.Typer(help="API keys. Once one has existed, the server asks every caller for one.")


@keys.command()
def create(
    scope: Annotated[Scope, typer.Option(help="Each includes those before it.")] = "write",
    tenant: Annotated[str | None, typer.Option(help="Default: MEMSLUICE_TENANT.")] = None,
    name: Annotated[str | None, typer.Option(help="A note of who uses it.")] = None,
) -> None:
    """Make a key and print it. Only its hash is stored, so it is shown this once."""
    with closing(open_runtime("keys")) as runtime:
        secret, key = Keys(runtime).create(runtime.settings.tenant if tenant is None else tenant, scope, name)
    warn(f"key {key.id}: {key.scope} access to tenant {key.tenant}")
    say(secret)


@keys.command("list")
def list_keys(as_json: Json = False) -> None:
    """List the keys."""
    with closing(open_runtime("keys")) as runtime:
        found = Keys(runtime).all()
    if as_json:
        for key in found:
            print(key.model_dump_json(exclude={"hash"}))
        return
    rows = ((key.id, key.tenant, key.scope, key.created_at.date(), key.name) for key in found)
    print_table(("id", "tenant", "scope", "created", "name"), rows)


@keys.command()
def revoke(id: Annotated[str, typer.Argument(help="From `memsluice keys list`.")]) -> None:
    """Revoke a key."""
    with closing(open_runtime("keys")) as runtime:
        Keys(runtime).revoke(id)
    say(f"revoked; running servers refuse it within {RECHECK_SECONDS} s")


@keys.command("open")
def open_server(yes: Yes = False) -> None:
    """Let a loopback server answer without a key again, once every key is revoked."""
    confirm("Let anyone on this machine do anything?", yes)
    with closing(open_runtime("keys")) as runtime:
        Keys(runtime).open()
    say("a server on loopback now answers without a key")
