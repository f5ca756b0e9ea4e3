from functools import cache

import numpy as np
import pytest

from memsluice.domain.gate_state import GateState
from memsluice.errors import BadModelOutput, Misconfigured, Unavailable
from memsluice.extract.reading import Reader
from memsluice.gate.llm_judge import MAX_CALL_CHARS, MAX_CALL_TURNS, load_utility_judge
from memsluice.gate.policy import decide
from memsluice.models.encoder import minilm
from memsluice.models.llm import load_llm
from memsluice.models.reader.inputs import Said, Utterance
from memsluice.models.reader.tagger import ADAPTER, shipped_tagger
from memsluice.settings import Settings
from memsluice_lab.scripted_llm import Refusal, ScriptedLlm
from memsluice_schemas.turns import Turn


@cache
def utterance(text, previous=None, speaker=None):
    context = (Said("friend" if speaker else "assistant", previous),) if previous else ()
    said = Utterance(text, context, to_person=bool(speaker))
    return said, Reader(shipped_tagger(), minilm(1), 1).read(said)


def decision(text, previous=None, speaker=None, state=None):
    turn = Turn(user_id="u", text=text, speaker=speaker)
    return decide(turn, utterance(text, previous, speaker)[1], state or GateState(), Settings())


@pytest.mark.parametrize("text", ["im a locksmith", "My niece is deaf.", "we eloped", "I hate olives", "got fired"])
def test_a_short_fact_is_kept(text):
    assert decision(text).route != "skip"


@pytest.mark.parametrize(
    "text",
    [
        "Haha okay, okay, thank you so much, that is really great, have a lovely evening and talk to you soon!",
        "Hang on just a second, I need to go and see who that is ringing the doorbell, back in a moment.",
        "Can you explain to me in simple terms why the sky looks blue during the day and red at sunset?",
    ],
)
def test_a_long_empty_turn_is_skipped(text):
    assert decision(text).route == "skip"


@pytest.mark.parametrize(
    ("question", "answer"),
    [("Do you have children?", "yes"), ("Is there any food you can't eat?", "kiwi"), ("r u married", "nope")],
)
def test_a_short_answer_to_a_personal_question_is_kept(question, answer):
    assert decision(answer, question).route != "skip"


def test_the_same_answer_is_worthless_after_another_question_or_none():
    assert decision("yes", "Shall I go on?").route == decision("yes").route == "skip"


def test_a_reaction_that_names_something_is_kept_between_people_but_is_no_fact():
    text = "How did your pottery exhibition go?"
    assert decision(text, speaker="Ana").override == "unsure"
    assert not utterance(text, speaker="Ana")[1].facts
    assert decision("haha ok", speaker="Ana").route == "skip"


def test_a_correction_is_evolved_during_warm_up_and_a_new_fact_is_not():
    state = GateState()
    assert decision("I work as a baker in Ghent.", state=state).route == "construct"
    assert decision("My brother plays the oboe.", state=state).route == "construct"
    assert decision("I left the bakery and work as a tram driver now.", state=state).route == "evolve"


@pytest.mark.parametrize("content", [b"", b"not weights", ADAPTER.read_bytes()[:5000]], ids=len)
def test_a_file_without_weights_is_refused(tmp_path, content):
    (path := tmp_path / "weights.npz").write_bytes(content)
    with pytest.raises(Misconfigured, match="holds no weights"):
        load_utility_judge(Settings(utility_model=path), None)


@pytest.mark.parametrize("stored", [{"format": 1, "labels": ["filler"], "dense": [0.0]}, {"format": 99}])
def test_weights_distilled_for_another_gate_are_refused_by_name(tmp_path, stored):
    np.savez(path := tmp_path / "team.npz", **stored)
    with pytest.raises(Misconfigured, match=r"team\.npz was distilled for another version.*distill` again"):
        load_utility_judge(Settings(utility_model=path), None)


def judged(script, utterances):
    with ScriptedLlm(script) as server:
        options = Settings(threads=1, utility_judge="llm", llm_url=server.url, llm_model="m", llm_retries=0)
        return load_utility_judge(options, load_llm(options)).assess(utterances), server.calls


def rating_all(kind, score):
    return lambda call: {"ratings": [{"number": t["number"], "kind": kind, "score": score} for t in call.data["turns"]]}


def test_the_llm_rates_many_turns_a_call_and_answers_are_matched_by_number():
    def script(call):
        turns = reversed(call.data["turns"])
        return {"ratings": [{"number": t["number"], "kind": "plan", "score": int(t["text"]) % 11} for t in turns]}

    count = MAX_CALL_TURNS + 3
    assessments, calls = judged(script, [utterance(str(number), "Which?") for number in range(count)])
    assert [one.utility for one in assessments] == [number % 11 / 10 for number in range(count)]
    assert len(calls) == 2
    assert calls[0].data["turns"][0]["previous"] == "Which?"


def test_the_llm_overrules_the_reader_both_ways():
    (dismissed,), _ = judged(rating_all("filler", 7), [utterance("I am a pilot.")])
    assert (dismissed.utility_class, dismissed.utility, dismissed.worth) == ("transient", 0, 0)
    (prized,), _ = judged(rating_all("fact", 9), [utterance("ok thanks")])
    assert (prized.utility, prized.worth, prized.facts[0].statement) == (0.9, 1, "ok thanks")


def test_a_turn_too_long_for_the_llm_to_see_is_not_skipped_on_its_word():
    long = utterance("x" * (MAX_CALL_CHARS + 1))
    (assessment,), (call,) = judged(rating_all("filler", 0), [long])
    assert len(call.data["turns"][0]["text"]) == MAX_CALL_CHARS
    assert assessment.worth == 1


@pytest.mark.parametrize(
    ("script", "error"),
    [
        (lambda call: Refusal(503), Unavailable),
        (lambda call: "seven", BadModelOutput),
        (lambda call: {"ratings": []}, BadModelOutput),
        (rating_all("fact", 11), BadModelOutput),
        (rating_all("gossip", 5), BadModelOutput),
    ],
)
def test_an_llm_failure_is_never_a_score(script, error):
    with pytest.raises(error):
        judged(script, [utterance("I am a pilot.")])
