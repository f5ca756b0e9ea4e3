"""`memsluice demo`."""

import json
import tempfile
from importlib.resources import files

from memsluice.sdk.memory import Memory
from memsluice_service.cli.output import print_table, say, warn

_USER = "demo"
_NOW = "2025-06-03T12:00:00Z"
_QUESTIONS = (
    ("A correction replaces a fact", "Where do I live?", None),
    ("The same question, as things stood in February", "Where do I live?", "2025-02-01"),
    ("A dated question", "What did I do in March?", None),
    ("A skipped turn is still found", "Did I mention the doorbell?", None),
)


def demo() -> None:
    """Run a short, noisy conversation through a throwaway embedded store, and ask it some questions."""
    lines = files("memsluice_service").joinpath("demo.jsonl").read_text("utf-8").splitlines()
    turns = [{**turn, "session_id": turn["time"][:10]} for turn in map(json.loads, lines)]
    warn("The first run downloads a 23 MB encoder.")
    # Whatever endpoint is configured, the demo runs locally and costs nothing.
    local = {"llm_url": None, "utility_judge": "local", "query_parser": "local", "retention_days": None}
    with tempfile.TemporaryDirectory() as folder, Memory(folder, **local) as memory:
        rows = (
            (turn["time"][:10], receipt.route, receipt.rpe, receipt.override, turn["text"])
            for turn, receipt in zip(turns, memory.remember(turns, _USER), strict=True)
        )
        print_table(("said", "route", "RPE", "override", "text"), rows, "The gate routes each turn")
        rows_of_memories = (
            (each.type, each.status, each.dimensions.time and each.dimensions.time.start, each.text)
            for each in reversed(memory.memories(_USER, status="any"))
        )
        print_table(("type", "status", "happened", "text"), rows_of_memories, "The memories drawn from them")
        for point, question, as_of in _QUESTIONS:
            result = memory.recall(question, _USER, now=as_of or _NOW, as_of=as_of)
            found = ((item.kind, item.status, item.time.date(), item.text) for item in result.items[:2])
            print_table(("kind", "status", "said", "text"), found, f"{point}: {question}")
    say("Next: memsluice ingest YOUR_CHAT_EXPORT --user me")
