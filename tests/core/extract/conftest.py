from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from memsluice.domain.entry import Entry
from memsluice.text.sentences import split_sentences
from memsluice_schemas.messages import Sentence
from memsluice_schemas.turns import Decision

WEDNESDAY = datetime(2024, 5, 15, 12, tzinfo=UTC)
TRANSIENT = ("filler", "status", "tangent", "reaction", "request")


@pytest.fixture
def turn():
    """Makes the next turn of a dialogue, as the gate leaves it. `labels` has one label, or one for each unit."""
    numbers = count()

    def make(text, labels="fact", *, role="user", route=None, override=None, worth=None, **fields):
        number, spans = next(numbers), split_sentences(text)
        each = labels.split() if " " in labels else [labels] * len(spans)
        sentences = tuple(
            Sentence(start=start, end=end, label=label, worth=worth or (0.05 if label in TRANSIENT else 0.9))
            for (start, end), label in zip(spans, each, strict=True)
        )
        route = route or ("construct" if role == "user" else "reply")
        return Entry(
            **{"time": WEDNESDAY + timedelta(seconds=number), **fields},
            tenant="default",
            user_id="u",
            key=f"key{number}",
            id=f"t{number}",
            role=role,
            text=text,
            received_at=WEDNESDAY,
            decision=Decision(route=route, override=override),
            sentences=sentences if role == "user" else (),
            awaiting="extraction" if route == "construct" else None,
        )

    return make
