from hypothesis import given
from hypothesis import strategies as st

from memsluice.domain.entry import REMOVED, Entry, Record
from memsluice.domain.masking import without_words
from memsluice_schemas.messages import Sentence
from memsluice_schemas.turns import Decision
from support import day


@given(st.lists(st.integers(1, 4), min_size=1, max_size=5), st.data())
def test_masking_removes_exactly_its_span_and_keeps_the_others_on_their_words(lengths, data):
    pieces = [chr(ord("A") + place) * length for place, length in enumerate(lengths)]
    text = " ".join(pieces)
    records = tuple(
        Record(
            id=piece,
            text=piece,
            statement=piece,
            type="fact",
            start=text.index(piece),
            end=text.index(piece) + len(piece),
        )
        for piece in pieces
    )
    whole = Sentence(start=0, end=len(text), vector=b"meaning")
    fields = {"tenant": "t", "user_id": "u", "key": "k", "id": "1", "time": day(0), "received_at": day(0)}
    entry = Entry(**fields, text=text, decision=Decision(route="construct"), sentences=(whole,), records=records)
    gone = data.draw(st.lists(st.sampled_from(pieces), min_size=1))

    masked = without_words(entry, gone)
    expected = [REMOVED if piece in gone else piece for piece in pieces]
    assert masked.text == " ".join(expected)
    assert [masked.text[record.start : record.end] for record in masked.records] == expected
    assert "".join(masked.text[each.start : each.end] for each in masked.sentences).replace(" ", "") == "".join(
        piece for piece in pieces if piece not in gone
    )
    assert not any(each.vector for each in masked.sentences)
