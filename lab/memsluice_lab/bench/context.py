"""What a system found, as lines of a prompt. Every system is shown, charged and cut to a budget in the same way."""

from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from memsluice.errors import InvalidInput
from memsluice_schemas.recall import Item
from memsluice_schemas.turns import Turn

# An item earns nothing by citing more turns than this.
_CREDITED_SOURCES = 3


class Hit(NamedTuple):
    line: str
    sources: tuple[str, ...]


def turn_hit(turn: Turn) -> Hit:
    notes = [_day(turn.time)] if turn.time else []
    return Hit(_line(notes, turn.speaker or turn.role, turn.text), (turn.id or "",))


def item_hit(item: Item) -> Hit:
    notes = [_day(item.time)]
    if period := item.happened:
        notes.append("happened " + " to ".join(dict.fromkeys(map(_day, (period.start, period.end)))))
    if item.status == "superseded":
        notes.append("no longer true")
    speaker = item.speaker or ("assistant" if item.kind == "reply" else "user")
    return Hit(_line(notes, speaker, item.text), item.source_ids[:_CREDITED_SOURCES])


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _line(notes: list[str], speaker: str, text: str) -> str:
    return " ".join(f"[{'; '.join(notes) or 'undated'}] {speaker}: {text}".split())


class TokenCounter:
    def __init__(self, name: str) -> None:
        """`name` is a tokenizer.json, or a model on Hugging Face that has one."""
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from tokenizers import Tokenizer

        try:
            known = name if Path(name).is_file() else try_to_load_from_cache(name, "tokenizer.json")
            self.file = Path(known if isinstance(known, str) else hf_hub_download(name, "tokenizer.json"))
            self._tokenizer = Tokenizer.from_file(str(self.file))
        except Exception as error:
            raise InvalidInput(f"--tokenizer: could not load {name}: {error}") from error
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._count_line = lru_cache(maxsize=20_000)(lambda line: self.count(line + "\n"))

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def fit(self, hits: Iterable[Hit], budget: int) -> list[Hit]:
        """The best hits that fit. One that is too long is passed over, so that a long reply can't block the rest."""
        fitting = []
        for hit in hits:
            if (cost := self._count_line(hit.line)) <= budget:
                fitting.append(hit)
                budget -= cost
        return fitting
