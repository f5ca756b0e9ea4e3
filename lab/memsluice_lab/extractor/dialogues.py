"""Cuts dialogue into the windows that the LLM extractor would be shown."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from memsluice.errors import InvalidInput
from memsluice.extract.prompt import plan_calls
from memsluice.importers import BadRecord, ReadOptions, read_turns
from memsluice.settings import Settings
from memsluice.text.secrets import mask
from memsluice_lab.extractor.windows import Line, Window, digest, stand_in_time


def own_windows(path: Path, options: ReadOptions, settings: Settings, say: Callable[[str], None]) -> list[Window]:
    """In a fixed shuffled order, so that the first few are a sample, and a larger sample holds a smaller one."""
    dialogues: dict[str, list[Line]] = defaultdict(list)
    for turn in read_turns(path, options):
        if isinstance(turn, BadRecord):
            say(f"Left out {turn.place}: {turn.cause}")
        elif turn.role in ("user", "assistant") and turn.remember != "never":
            # Without sessions, a user's day is a dialogue.
            dialogue = digest(repr((turn.user_id, turn.session_id or (turn.time and turn.time.date()))))
            line = Line(
                role="user" if turn.role == "user" else "assistant",
                speaker=turn.speaker,
                time=turn.time or stand_in_time(dialogue),
                text=mask(turn.text) if settings.mask_secrets else turn.text,
            )
            dialogues[dialogue].append(line)
    windows = [window for dialogue, lines in dialogues.items() for window in cut(dialogue, lines, settings)]
    if not windows:
        raise InvalidInput(f"{path.name} holds no user turns to label")
    return sorted(windows, key=lambda window: window.key)


def cut(dialogue: str, lines: Sequence[Line], settings: Settings) -> Iterator[Window]:
    new = [at for at, line in enumerate(lines) if line.new]
    starts = [0, *new[settings.window_turns :: settings.window_turns]]
    entries = [line.entry() for line in lines]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        for parts in plan_calls(entries[start:end], entries[max(0, start - settings.window_overlap) : start]):
            turns = (
                Line.model_validate(
                    part.entry.model_dump(include={"role", "speaker", "time"})
                    | {"text": part.text, "context": not part.new}
                )
                for part in parts
            )
            yield Window(dialogue=dialogue, turns=tuple(turns))
