"""`memsluice memory ...` and `memsluice consolidate`."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from memsluice.sdk import bulk
from memsluice_schemas.memories import MemoryType, MemoryView, Overruling
from memsluice_service.cli.common import Json, User, Yes, confirm, open_memory
from memsluice_service.cli.erasure import describe_erasure
from memsluice_service.cli.output import print_json, print_table, progress_bar, say, warn

Id = Annotated[str, typer.Argument(help="From `memsluice memory list`.")]

memory = typer.Typer(help="List, inspect, edit, overrule and delete single memories.")


@memory.command("list")
def list_memories(
    user: User,
    status: Annotated[
        Literal["current", "superseded", "merged", "withheld", "any"], typer.Option(help="Which.")
    ] = "current",
    type: Annotated[MemoryType | None, typer.Option(help="Only this type.")] = None,
    session: Annotated[str | None, typer.Option(help="Only this dialogue.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 100,
    as_json: Json = False,
) -> None:
    """List a user's memories, newest first."""
    with open_memory() as opened:
        show(opened.memories(user, status=status, type=type, session_id=session, limit=limit), as_json)


@memory.command("show")
def show_memory(id: Id, user: User, as_json: Json = False) -> None:
    """Show one memory with its dimensions, sources and links."""
    with open_memory() as opened:
        found = opened.get(id, user)
    say(found.model_dump_json(indent=None if as_json else 2))


@memory.command()
def history(id: Id, user: User, as_json: Json = False) -> None:
    """Show how a fact changed over time."""
    with open_memory() as opened:
        show(opened.history(id, user), as_json)


@memory.command()
def edit(
    id: Id, text: Annotated[str, typer.Argument(help="The new wording.")], user: User, as_json: Json = False
) -> None:
    """Reword a memory, and remove the old words from the turns that stated it."""
    with open_memory() as opened:
        show([opened.edit(id, text, user)], as_json)


def _overruling(action: Overruling | Literal["unpin"], help: str) -> None:
    @memory.command(action, help=help)
    def command(id: Id, user: User, as_json: Json = False) -> None:
        with open_memory() as opened:
            show([opened.overrule(id, action, user)], as_json)


_overruling("restore", "Make a superseded, merged or withheld memory current again. Its successor stays too.")
_overruling("retire", "Mark a memory as no longer true. It stays in history.")
_overruling("pin", "Make a memory stand whatever is said later, first in the profile.")
_overruling("unpin", "Let what is said from now on change a pinned memory.")


@memory.command()
def delete(
    id: Id,
    user: User,
    yes: Yes = False,
    preview: Annotated[bool, typer.Option("--preview", help="Say what would change, and change nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Erase a memory, its repeats, and the words that stated them."""
    with open_memory() as opened:
        if not (yes or preview):
            warn(describe_erasure(opened.delete(id, user, preview=True), "would erase"))
            confirm("Erase this memory?", yes)
        erased = opened.delete(id, user, preview=preview)
    if as_json:
        print_json(erased)
    else:
        say(describe_erasure(erased, "would erase" if preview else "erased"))


def consolidate(user: Annotated[str | None, typer.Option("--user", "-u", help="Default: every user.")] = None) -> None:
    """Finish extraction and sweep the short-term tier now, instead of in the background."""
    with open_memory() as opened, progress_bar("consolidating"):
        bulk.await_consolidation(opened.backend, opened.users() if user is None else [user])
    say("nothing is left to consolidate")


def show(memories: Sequence[MemoryView], as_json: bool) -> None:
    if as_json:
        for each in memories:
            print_json(each)
        return
    rows = ((each.id, each.valid_from.date(), each.type, each.status, each.text, each.why) for each in memories)
    print_table(("id", "said", "type", "status", "text", "why"), rows)
