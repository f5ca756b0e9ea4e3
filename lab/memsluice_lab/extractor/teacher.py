"""The teacher writes dialogue and labels windows. Answers are saved as they come, so a rerun pays only for the rest."""

import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from memsluice.errors import BadModelOutput
from memsluice.extract.prompt import INSTRUCTIONS, Extraction, answer_type, prompt_data
from memsluice.models.llm import LanguageModel
from memsluice.settings import Settings
from memsluice_lab.extractor.dialogues import cut
from memsluice_lab.extractor.windows import Labelled, Line, Row, Window, read_rows, stand_in_time

Job = TypeVar("Job")

WRITING = """\
Write a natural dialogue to this brief. Invent the people and the details. People mention things about their lives in \
passing, and some turns hold nothing worth remembering. An AI assistant's speaker is "assistant" and its user's is \
"user". Between people, each speaker is a first name.
Answer in JSON: {"turns":[{"speaker":...,"text":...}]}"""

CASTS = ("a user and an AI assistant", "a user and an AI assistant", "two friends", "a group chat of three or four")
TOPICS = (
    "work", "study", "family", "health", "food", "travel", "money", "housing", "pets", "sport", "music", "books",
    "software", "shopping", "a repair", "a celebration", "a complaint", "a hobby", "childhood", "neighbours",
)  # fmt: skip
FEATURES = (
    "relative dates, such as last week", "pronouns that refer to earlier turns", "one-word answers to questions",
    "a correction", "reasons and aims", "a shared photo, as [image: caption]", "news about someone else",
    "mostly small talk", "a standing instruction", "hasty typing", "a language other than English",
)  # fmt: skip


class WrittenTurn(BaseModel):
    speaker: str
    text: str


class Dialogue(BaseModel):
    turns: list[WrittenTurn]


@dataclass(frozen=True)
class Teacher:
    llm: LanguageModel
    settings: Settings
    folder: Path
    say: Callable[[str], None]

    def write(self, count: int) -> list[Window]:
        """The windows of `count` synthetic dialogues."""
        journal = self.folder / "dialogues.jsonl"
        written = {one.dialogue: one for one in _saved(journal, Window)}
        names = [f"synthetic-{number}" for number in range(count)]
        missing = [name for name in names if name not in written]
        written |= {one.dialogue: one for one in self._work("dialogues to write", self._write, missing, journal)}
        return [window for name in names if name in written for window in cut(name, written[name].turns, self.settings)]

    def label(self, windows: Sequence[Window]) -> list[Labelled]:
        journal = self.folder / "windows.jsonl"
        known = {one.key: one for one in _saved(journal, Labelled)}
        wanted = {window.key: window for window in windows}
        missing = [window for key, window in wanted.items() if key not in known]
        known |= {one.key: one for one in self._work("windows to label", self._label, missing, journal)}
        if not (labelled := [known[key] for key in wanted if key in known]):
            raise BadModelOutput("none of the teacher's answers was usable")
        return labelled

    def _write(self, name: str) -> Window:
        def check(answer: Dialogue) -> None:
            if not any(line.new and line.text.strip() for line in _lines(answer, name)):
                raise ValueError("no person says anything")

        choose = random.Random(name)
        brief = {
            "between": choose.choice(CASTS),
            "topics": choose.sample(TOPICS, 2),
            "include": choose.sample(FEATURES, 3),
            "turns": choose.randint(2, 24),
            "date": f"{stand_in_time(name):%Y-%m-%d}",
        }
        return Window(dialogue=name, turns=_lines(self.llm.ask("extract", WRITING, brief, Dialogue, check), name))

    def _label(self, window: Window) -> Labelled:
        def check(answer: Extraction) -> None:
            # A student would learn to invent such records, and to miss their points if they were only dropped.
            if not all(map(window.grounds, answer.records)):
                raise ValueError("each record must cite a turn whose id is not 0, and copy its quote from that turn")

        parts = window.parts()
        answer = self.llm.ask("extract", INSTRUCTIONS, prompt_data(parts), answer_type(parts), check)
        return Labelled(dialogue=window.dialogue, turns=window.turns, records=tuple(answer.records))

    def _work(self, what: str, ask: Callable[[Job], Row], jobs: Sequence[Job], journal: Path) -> list[Row]:
        """An unusable answer is left for the next run. An outage stops this one."""
        if not jobs:
            return []
        self.say(f"{len(jobs)} {what}, with {self.settings.llm_model}.")
        done, failures = [], []
        pool = ThreadPoolExecutor(self.settings.llm_concurrency)
        try:
            with journal.open("a", encoding="utf-8") as file:
                for future in as_completed([pool.submit(ask, job) for job in jobs]):
                    try:
                        done.append(future.result())
                    except BadModelOutput as error:
                        failures.append(str(error))
                    else:
                        print(done[-1].model_dump_json(exclude_none=True), file=file, flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
        if failures:
            self.say(f"Left out {len(failures)} of them, which a rerun tries again. The last: {failures[-1]}.")
        return done


def _lines(dialogue: Dialogue, name: str) -> tuple[Line, ...]:
    return tuple(
        Line(
            role="assistant" if turn.speaker.lower() == "assistant" else "user",
            speaker=None if turn.speaker.lower() in ("user", "assistant") else turn.speaker,
            time=stand_in_time(name),
            text=turn.text,
        )
        for turn in dialogue.turns
    )


def _saved(journal: Path, kind: type[Row]) -> list[Row]:
    if not journal.exists():
        return []
    with journal.open("rb+") as file:
        whole, _, last = file.read().rpartition(b"\n")
        try:
            if last:
                kind.model_validate_json(last)
                file.write(b"\n")
        except ValueError:  # the last run was killed in the middle of a line
            file.truncate(len(whole) + bool(whole))
    return [row for _, row in read_rows(journal, kind)]
