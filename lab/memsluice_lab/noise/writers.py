"""Where noise comes from: a bundled set of lines, or an LLM."""

import random
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from pydantic import BaseModel

from memsluice.domain.arrivals import without_withheld
from memsluice_lab.bench.readers import Endpoint
from memsluice_lab.noise.inject import Kind
from memsluice_schemas.turns import Turn

_INSTRUCTIONS = """\
"before" holds the latest turns of a chat. Write one message that could follow them for each entry of "kinds", in \
order and in the chat's language:
filler: an acknowledgement or reaction, under 10 words
status: what the speaker is doing at this moment, under 15 words
tangent: a passing remark on something else, under 20 words
Make them differ, and let none state a lasting fact about anyone."""


@cache
def bundled(kind: Kind) -> tuple[str, ...]:
    return tuple((files("memsluice_lab") / "data" / "noise" / f"{kind}.txt").read_text("utf-8").splitlines())


class BundledLines:
    """Deals lines like cards, so none comes again until all of its kind have been used."""

    def __init__(self) -> None:
        self._decks: dict[Kind, list[str]] = {}

    def write(self, kinds: Sequence[Kind], before: Sequence[Turn], rng: random.Random) -> list[str]:
        return [self._deal(kind, rng) for kind in kinds]

    def _deal(self, kind: Kind, rng: random.Random) -> str:
        if not self._decks.get(kind):
            self._decks[kind] = rng.sample(bundled(kind), len(bundled(kind)))
        return self._decks[kind].pop()


class Messages(BaseModel):
    messages: list[str]


class LlmLines:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def write(self, kinds: Sequence[Kind], before: Sequence[Turn], rng: random.Random) -> list[str]:
        def check(answer: Messages) -> None:
            if len(answer.messages) != len(kinds) or not all(message.strip() for message in answer.messages):
                raise ValueError(f"expected exactly {len(kinds)} messages, none of them empty")

        shown = (without_withheld(turn) for turn in before)
        # The end of a long turn is what the next one follows.
        data = {"before": [[turn.speaker or turn.role, turn.text[-1000:]] for turn in shown], "kinds": list(kinds)}
        answer, _ = self._endpoint.ask(_INSTRUCTIONS, data, Messages, check)
        return [message.strip() for message in answer["messages"]]
