import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsluice.domain.gate_state import GateState, Tail
from memsluice.errors import BadModelOutput, Misconfigured, Unavailable
from memsluice.gate.llm_judge import MAX_CALL_CHARS, MAX_CALL_TURNS, load_utility_judge
from memsluice.gate.policy import decide
from memsluice.gate.utility import LocalUtilityJudge, Utterance
from memsluice.models.encoder import minilm
from memsluice.models.llm import load_llm
from memsluice.models.utility.classifier import SHIPPED_WEIGHTS, shipped_classifier
from memsluice.models.utility.features import question_in
from memsluice.models.utility.labels import CLASS_OF, LABELS
from memsluice.settings import Settings
from memsluice.text.sentences import split_sentences
from memsluice_lab.scripted_llm import Refusal, ScriptedLlm
from memsluice_schemas.messages import Sentence
from memsluice_schemas.turns import Turn


def utterance(text, previous=None, speaker=None):
    spans = split_sentences(text)
    vectors = minilm(1).encode([text[start:end] for start, end in spans])
    sentences = tuple(Sentence(start=s, end=e, vector=v) for (s, e), v in zip(spans, vectors, strict=True))
    return Utterance(text, sentences, Tail(text=previous) if previous else None, speaker)


def assess(text, previous=None, speaker=None, **options):
    return load_utility_judge(Settings(threads=1, **options), None).assess([utterance(text, previous, speaker)])[0]


def decision(text, previous=None, speaker=None, state=None):
    turn = Turn(user_id="u", text=text, speaker=speaker)
    return decide(turn, assess(text, previous, speaker), state or GateState(), Settings())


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


def test_a_follow_up_counts_for_more_only_after_its_own_speakers_news():
    text, news = "It needs a new chain.", "I bought a tandem."
    assert decision(text, news).route != "skip"
    assert assess(text, news).worth > assess(text).worth == assess(text, "Tandems are slow.").worth
    assert assess(text, news, speaker="Omar").worth == assess(text, speaker="Omar").worth
    assert decision("It's raining again lol", news).route == "skip"


@pytest.mark.parametrize(
    ("question", "answer"),
    [("Do you have children?", "yes"), ("Is there any food you can't eat?", "kiwi"), ("r u married", "nope")],
)
def test_a_short_answer_to_a_personal_question_is_worth_keeping(question, answer):
    assert assess(answer, question).sentences[0].worth > 0.5


def test_the_same_answer_is_worthless_after_another_question_or_none():
    assert decision("yes", "Shall I go on?").route == decision("yes").route == "skip"


def test_the_papers_gate_does_not_see_the_previous_turn():
    assert assess("yes", "Do you have children?", gate="paper") == assess("yes")


def test_a_fact_among_pleasantries_is_picked_out():
    hello, fact, thanks = assess("Hi there! I teach woodwork at a prison. Thanks again!").sentences
    assert max(hello.worth, thanks.worth) < 0.2 < 0.8 < fact.worth
    assert [CLASS_OF[one.label] for one in (hello, fact)] == ["transient", "persistent"]


def test_a_reaction_that_names_something_is_kept_between_people_but_is_no_fact():
    text = "How did your pottery exhibition go?"
    assert decision(text, speaker="Ana").override == "unsure"
    assert assess(text, speaker="Ana").sentences[0].worth < 0.5
    assert decision("Oh wow, so cool!", speaker="Ana").route == "skip"


@pytest.mark.parametrize("text", ["Siskoni asuu Oulussa.", "ฉันแพ้กุ้ง", "Tôi làm y tá ở Huế.", "მე ექიმი ვარ"])
def test_an_unknown_language_is_kept_and_its_sentences_too(text):
    assessment = assess(text)
    assert assessment.unknown_language
    assert assessment.sentences[0].worth >= 0.5
    assert decision(text).route != "skip"


def test_a_correction_is_evolved_during_warm_up_and_a_new_fact_is_not():
    state = GateState()
    assert decision("I work as a baker in Ghent.", state=state).route == "construct"
    assert decision("My brother plays the oboe.", state=state).route == "construct"
    assert decision("I left the bakery and work as a tram driver now.", state=state).route == "evolve"


def test_only_a_short_answer_costs_another_embedding():
    class Counting:
        def __init__(self):
            self.texts = []

        def encode(self, texts):
            self.texts += texts
            return minilm(1).encode(texts)

    encoder = Counting()
    long = "I have two of them, and they are both at school"
    turns = [utterance(long, "Any kids?"), utterance("two", "Nice. Any kids?"), utterance("two", "Nice.")]
    LocalUtilityJudge(shipped_classifier(), encoder).assess(turns)
    assert encoder.texts == ["Any kids?"]


@pytest.mark.parametrize(
    ("previous", "question"),
    [("Great. Where from? Take your time.", "Where from?"), ("do u ski", "do u ski"), ("I see.", ""), (" ", "")],
)
def test_the_question_in_a_turn(previous, question):
    assert question_in(previous) == question


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(max_size=80), st.text(max_size=30))
def test_any_text_gets_labels_that_agree_with_its_worth(text, previous):
    assessment = assess(text, previous, "Ana")
    assert 0 <= assessment.utility <= 1
    assert 0 <= assessment.worth <= 1
    assert [(one.start, one.end) for one in assessment.sentences] == split_sentences(text)
    for sentence in assessment.sentences:
        assert sentence.label in LABELS
        assert sentence.worth <= 0.5 if CLASS_OF[sentence.label] == "transient" else sentence.worth >= 0.5


@pytest.mark.parametrize("content", [b"", b"not weights", SHIPPED_WEIGHTS.read_bytes()[:5000]], ids=len)
def test_a_file_without_weights_is_refused(tmp_path, content):
    (path := tmp_path / "weights.npz").write_bytes(content)
    with pytest.raises(Misconfigured, match="holds no weights"):
        assess("hi", utility_model=path)


def test_weights_of_another_format_are_refused(tmp_path):
    np.savez(path := tmp_path / "weights.npz", format=99)
    with pytest.raises(Misconfigured, match="another version"):
        assess("hi", utility_model=path)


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


def test_the_llm_overrules_the_classifier_both_ways():
    (dismissed,), _ = judged(rating_all("filler", 7), [utterance("I am a pilot.")])
    assert (dismissed.utility_class, dismissed.utility, dismissed.worth) == ("transient", 0, 0)
    (prized,), _ = judged(rating_all("fact", 9), [utterance("ok thanks")])
    assert (prized.utility, prized.sentences[0].label, prized.sentences[0].worth) == (0.9, "fact", 0.5)


def test_a_turn_too_long_for_the_llm_to_see_is_not_skipped_on_its_word():
    long = Utterance("x" * (MAX_CALL_CHARS + 1), utterance("x").sentences)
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
