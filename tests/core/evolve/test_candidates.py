from datetime import UTC, datetime, timedelta

from memsluice.domain.entry import Entry, Record
from memsluice.domain.verdicts import Statement
from memsluice.evolve.candidates import narrow
from memsluice.evolve.pool import PooledRecord
from memsluice.models.encoder import minilm
from memsluice.models.topics import topics_of
from memsluice_schemas.turns import Decision

UNRELATED = ["I knit socks.", "My uncle is a vet.", "I can't whistle.", "I love plums.", "My kettle is broken."]


def pairs_for(texts, new=None, speakers=None, filtered=True):
    pool, statements = [], []
    for at, (text, vector) in enumerate(zip(texts, minilm(1).encode(texts), strict=True)):
        time = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=at)
        tags = topics_of([vector])[0]
        record = Record(id=f"r{at}", text=text, statement=text, type="fact", start=0, end=1, vector=vector, tags=tags)
        entry = Entry(
            tenant="t", user_id="u", key=f"k{at}", id=f"t{at}", time=time, received_at=time, text=text,
            speaker=speakers and speakers[at], decision=Decision(route="evolve"), records=(record,),
        )  # fmt: skip
        pool.append(PooledRecord(entry, record))
        statements.append(Statement(text, vector, time))
    return narrow(pool, statements, new or [len(texts) - 1], filtered).pairs


def test_only_the_contradicted_fact_reaches_the_judge_though_no_word_is_shared():
    texts = ["I live in Tartu.", *UNRELATED, "We relocated to Bilbao in May."]
    assert pairs_for(texts) == [(0, 6)]
    assert len(pairs_for(texts, filtered=False)) == 5


def test_repeats_reach_the_judge_in_any_language():
    assert pairs_for(["I'm allergic to mustard.", *UNRELATED, "I have a mustard allergy."]) == [(0, 6)]
    assert pairs_for(["我住在成都。", "我住在成都。"]) == [(0, 1)]


def test_speakers_do_not_contradict_each_other():
    assert pairs_for(["I live in Tartu.", "I live in Bilbao."], speakers=["Ana", "Bo"]) == []


def test_shared_images_are_not_judged():
    assert pairs_for(["[image: a heron on a post]", "[image: a heron on a post]"]) == []


def test_a_late_arrival_meets_the_values_just_before_and_after_it():
    texts = [f"My bus stop is number {number}." for number in range(11, 21)]
    assert {(4, 5), (5, 6)} <= set(pairs_for(texts, new=[5]))
