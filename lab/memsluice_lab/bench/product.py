"""memsluice under one choice of settings, driven through its SDK. Each conversation gets an embedded store."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import memsluice
import memsluice_schemas
from memsluice import Memory
from memsluice.errors import InvalidInput, Unavailable
from memsluice.settings import Settings, load_settings
from memsluice_lab import scripted_answers, scripted_llm
from memsluice_lab.bench import context, systems
from memsluice_lab.bench.cache import digest, digest_files, versions
from memsluice_lab.bench.context import Hit, TokenCounter, item_hit
from memsluice_lab.bench.datasets import Conversation, Question
from memsluice_lab.bench.systems import BUDGETS, Search, Written, metered
from memsluice_lab.scripted_llm import ScriptedLlm
from memsluice_schemas.turns import Receipt

# A deployment's retention period would erase old data sets, and its deadline would make results depend on load.
_PINNED = {"retention_days": None, "recall_deadline_seconds": 600}
_NO_LLM = {"llm_url": None, "llm_model": None, "llm_api_key": None, "utility_judge": "local", "query_parser": "local"}
# The utility model counts by its contents, wherever it lies.
_IRRELEVANT = {"data", "url", "api_key", "llm_api_key", "threads", "log_level", "utility_model"}
# Variants that differ only in these share a store.
_READING_SETTINGS = {"fusion", "query_parser", "reranker"}
_READING_PARTS = {"dimension_route", "assistant_recall", "shadow_fallback"}
# The product estimates tokens with a margin. Asking for more leaves the cut to the benchmark's own count.
_ASKED_TOKENS = 2 * max(BUDGETS)


class Product:
    def __init__(
        self, name: str, folder: Path, changes: Mapping[str, Any] | None = None, scripted: TokenCounter | None = None
    ) -> None:
        """`changes` go on top of the environment's settings.

        With `scripted`, the LLM extractor and judge run against a stand-in that counts the tokens of their prompts.
        """
        self.name = name
        self._folder = folder
        self._scripted = scripted
        self._overrides: dict[str, Any] = {**(changes or {}), **_PINNED, **(_NO_LLM if scripted else {})}
        self._overrides["disable"] = load_settings().disable | set(self._overrides.get("disable", ()))
        settings = load_settings(**self._overrides)
        files = [*filter(None, [settings.utility_model]), *([scripted.file] if scripted else [])]
        self._writer = digest(_code(reading=False), _values(settings, False), bool(scripted), digest_files(files))
        self.identity = digest(self._writer, _code(reading=True), _values(settings, True))

    def written(self, conversation: Conversation) -> Written:
        store = self._store(conversation)
        finished = store / "written.json"
        if not finished.exists():
            # Finishing a half-written store would leave out what its first half cost.
            shutil.rmtree(store, ignore_errors=True)
            written = self._write(conversation, store)
            draft = finished.with_suffix(".part")
            draft.write_text(written.model_dump_json(), "utf-8")
            draft.rename(finished)
        return Written.model_validate_json(finished.read_bytes())

    @contextmanager
    def open(self, conversation: Conversation) -> Iterator[Search]:
        self.written(conversation)
        with Memory(self._store(conversation), **self._overrides) as memory:

            def search(question: Question) -> list[Hit]:
                result = memory.recall(question.question, conversation.id, now=question.now, max_tokens=_ASKED_TOKENS)
                if result.degraded:
                    raise Unavailable(f"recall ran without {', '.join(result.degraded)}; run again to resume")
                return [item_hit(item) for item in result.items]

            yield search

    def _store(self, conversation: Conversation) -> Path:
        return self._folder / "stores" / digest(self._writer, conversation.turns)

    def _write(self, conversation: Conversation, store: Path) -> Written:
        with metered() as cost, self._endpoint() as endpoint, Memory(store, **self._overrides | endpoint) as memory:
            receipts = memory.remember(conversation.turns, conversation.id)
            _require_stored(receipts)
            try:
                memory.consolidate(conversation.id)
            finally:
                # Its own error points to `memsluice dead list`, which would look in the user's store.
                _require_stored(turn.receipt for turn in memory.turns(conversation.id))
        return Written(routes={receipt.id: receipt.route or "ignore" for receipt in receipts}, cost=cost)

    @contextmanager
    def _endpoint(self) -> Iterator[dict[str, Any]]:
        if self._scripted is None:
            yield {}
            return
        with ScriptedLlm(scripted_answers.answer, self._scripted.count) as llm:
            # In a backfill no user is idle, however slow this machine is.
            yield {"llm_url": llm.url, "llm_model": "scripted", "window_idle_seconds": 3600}


def _require_stored(receipts: Iterable[Receipt]) -> None:
    for receipt in receipts:
        if receipt.status in ("failed", "conflict"):
            kind = InvalidInput if receipt.status == "conflict" else Unavailable
            raise kind(f"turn {receipt.id} of {receipt.user_id} was not stored: {receipt.error}")


def _values(settings: Settings, reading: bool) -> dict[str, Any]:
    values = settings.model_dump(mode="json", exclude=_IRRELEVANT | (set() if reading else _READING_SETTINGS))
    return values | {"disable": sorted(settings.disable - (set() if reading else _READING_PARTS))}


@cache
def _code(reading: bool) -> str:
    """The source and weights that reading adds, or those that writing runs. Only `recall/` has no part in writing."""
    core, schemas = Path(memsluice.__file__).parent, Path(memsluice_schemas.__file__).parent
    files = [
        file
        for file in (*core.rglob("*"), *schemas.rglob("*"))
        if file.is_file() and file.suffix != ".pyc" and file.is_relative_to(core / "recall") == reading
    ]
    lab = (context,) if reading else (scripted_answers, scripted_llm, systems)
    files += [Path(__file__), *(Path(module.__file__ or "") for module in lab)]
    return digest(digest_files(files), versions("numpy", "onnxruntime", "pystemmer", "sentence-transformers"))
