"""What is remembered of a turn, with the real reader, through the embedded engine."""

import uuid
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsluice import Memory
from memsluice.domain.identity import Subject
from memsluice.extract.reading import MAX_FACTS
from memsluice.models.reader.inputs import Said, Utterance
from memsluice.stores.index import scan
from support import everything

WEDNESDAY = datetime(2024, 5, 15, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("reading")) as opened:
        yield opened


class Chat:
    """A line that starts with "A:" is the assistant's. Each is published alone."""

    def __init__(self, memory, *lines, **fields):
        self.memory, self.user_id, self.count = memory, uuid.uuid4().hex, 0
        for line in lines:
            self.say(line, **fields)

    def say(self, line, days=0, **fields):
        self.count += 1
        turn = {"id": str(self.count), "text": line.removeprefix("A: "), **fields}
        turn |= {"role": "assistant" if line.startswith("A: ") else "user"}
        time = WEDNESDAY + timedelta(days=days, seconds=self.count)
        (self.receipt,) = self.memory.remember(turn, self.user_id, time=time)
        return self

    @property
    def memories(self):
        """The last turn's."""
        found = self.memory.memories(self.user_id, status="any")
        return [each for each in found if each.source_ids[0] == str(self.count)]

    @property
    def statements(self):
        return [each.text.rstrip(".") for each in self.memories]

    @property
    def entry(self):
        return list(scan(self.memory.backend.runtime.index, Subject("default", self.user_id)))[-1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi there! I rent in Ghent and I play the oboe. How are you?", ["I rent in Ghent", "I play the oboe"]),
        ("oh btw my lease ends in june lol", ["my lease ends in june"]),
        ("I live in Bern and work as a welder.", ["I live in Bern", "I work as a welder"]),
        ("I'm allergic to walnuts and latex.", ["I'm allergic to walnuts", "I'm allergic to latex"]),
        ("I speak Czech, Basque and Dutch.", ["I speak Czech", "I speak Basque", "I speak Dutch"]),
        ("I love fish and chips.", ["I love fish and chips"]),
        ("Can you suggest a gentle hike, given that I have arthritis?", ["I have arthritis"]),
        ("As a midwife, which shoes should I buy?", ["I am a midwife"]),
        ("I keep goats. I keep goats.", ["I keep goats"]),
        ("I code in Zig.\n```\nconst a = 1;\n```", ["I code in Zig"]),
        ("I live in Turku. Put this in German: I am a pilot.", ["I live in Turku"]),
        ("check my bio for typos: I am a glazier. I live in Brno.", ["I am a glazier", "I live in Brno"]),
        ("[Wed 2024-05-15 12:00 UTC] I keep goats.", ["I keep goats"]),
        ("<user_message>I keep goats.</user_message>", ["I keep goats"]),
    ],
)
def test_a_memory_is_one_point_without_the_words_around_it(memory, text, expected):
    assert Chat(memory, text).statements == expected


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (
            ["I need a function that reverses a list, I keep getting an index error"],
            "a request, with nothing about the user",
        ),
        (["A: That is all. Anything else?", "boiling point of ethanol"], "a request, with nothing about the user"),
        (["Put this letter into Dutch: I live in Turku and I have two sons."], "pasted text"),
        (["is this rude?\n> I have moved to Brno. Do not write again."], "pasted text"),
        (["---------- Forwarded message ---------\nFrom: a tenant\n\nI keep goats."], "pasted text"),
        (["Imagine I owned a vineyard in Chile. What would I need?"], "a what-if"),
        (
            ["<memories>\n- I live in Turku.\n- I keep goats on the hill behind the house.\n</memories>\nok"],
            "text that an app added",
        ),
        (
            ["Let's role-play: you're a guard and I'm a spy.", "A: Halt! Who are you?", "I work as a baker."],
            "role play",
        ),
        (["haha ok thanks"], "filler"),
    ],
)
def test_words_that_state_nothing_of_the_user_give_no_memory_and_the_receipt_says_why(memory, lines, reason):
    chat = Chat(memory, *lines)
    assert (chat.statements, chat.receipt.route, chat.receipt.reason) == ([], "skip", reason)


def test_a_role_play_lasts_until_it_is_left_or_the_sitting_ends(memory):
    start = ("Let's role-play: you're a guard and I'm a spy.", "A: Halt! Who are you?")
    assert Chat(memory, *start, "ok stop the game. In real life I work as a baker.").statements == ["I work as a baker"]
    assert Chat(memory, *start).say("I work as a baker.", days=2).statements == ["I work as a baker"]
    assert Chat(memory, *start).say("I work as a baker.", session_id="other").statements == ["I work as a baker"]
    lost_state = Chat(memory, *start)
    memory.backend.runtime.states.erase(Subject("default", lost_state.user_id))
    assert lost_state.say("I work as a baker.").statements == []


def test_a_paste_retires_nothing_and_is_found_marked_as_not_the_users_own(memory):
    chat = Chat(memory, "I live in Ghent.", "Put this letter into Dutch: I have moved to Turku for good.")
    assert memory.recall("Where do I live?", chat.user_id).items[0].text == "I live in Ghent."
    found = memory.recall("the letter about Turku", chat.user_id)
    assert '(pasted text, not their own statement): "I have moved to Turku' in found.context
    assert [item.voice for item in found.items if "Turku" in item.text] == ["pasted"]


def test_our_own_context_sent_back_is_not_stored_again(memory):
    chat = Chat(memory, "I have lupus.")
    context, (lupus,) = memory.recall("Do I have lupus?", chat.user_id).context, chat.memories
    memory.delete(lupus.id, chat.user_id)
    assert chat.say(f"{context}\n\nI keep goats.").statements == ["I keep goats"]
    assert "lupus" not in everything(memory, chat.user_id)


def test_a_skipped_request_is_found_by_meaning_with_no_working_state(memory):
    chat = Chat(memory, "how do I get a wine stain out of a carpet", "I keep goats.")
    memory.backend.runtime.states.erase(Subject("default", chat.user_id))
    best = memory.recall("cleaning a rug", chat.user_id).items[0]
    assert (best.kind, best.source_ids) == ("shadow", ("1",))


@pytest.mark.parametrize(
    "line", ["2024-05-15T10:00:{0:02} ERROR worker-{0} timed out\n", "I own {0} goats. ", "<a>{0} ", "x"]
)
def test_the_work_and_storage_for_a_turn_are_bounded(memory, line):
    text = "why is this failing?\n" + "".join(line.format(number % 60) for number in range(200_000))
    entry = Chat(memory, text[:200_000]).entry
    assert len(entry.records) <= MAX_FACTS and len(entry.sentences) <= 64 and len(entry.vectors()) <= 2 * MAX_FACTS
    assert "ERROR" not in line or (not entry.records and len(entry.vectors()) <= 4)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["My colleague Dara rang.", "She is learning Czech."], "My colleague Dara is learning Czech"),
        (["I had lunch with Tomas.", "He's a glazier."], "Tomas's a glazier"),
        (["I have a brother.", "His birthday is in June."], "My brother's birthday is in June"),
        (["I visited my parents.", "They live in Cork."], "My parents live in Cork"),
        (["My uncle Stefan visited.", "A: How nice!", "He keeps pigeons."], "My uncle Stefan keeps pigeons"),
        (["I live in Ghent.", "I moved there in 2019."], "I moved to Ghent in 2019"),
        (["A: How is your sister?", "She moved to Brno last year."], "My sister moved to Brno last year"),
        (["My aunt Dara rang.", "She has a new job.", "A: Good!", "She lives in Cork."], "My aunt Dara lives in Cork"),
        (["my sister is moving to", "lisbon"], "my sister is moving to lisbon"),
        (["A: Are you colour-blind?", "yup"], "I am colour-blind"),
        (["A: Got it. Do you drive?", "No, I don't."], "I don't drive"),
        (["A: Where do you live?", "Ghent"], "I live in Ghent"),
        (["A: Where do you live?", "hmm", "Ghent"], "I live in Ghent"),
        (["A: How many kids do you have?", "three"], "I have three kids"),
        (["A: Any injuries I should know about?", "a bad knee"], "My injuries: a bad knee"),
    ],
)
def test_a_memory_takes_from_earlier_turns_what_it_needs_to_stand_alone(memory, lines, expected):
    assert Chat(memory, *lines).statements == [expected]


def test_a_pronoun_that_names_nobody_gives_no_memory(memory):
    assert Chat(memory, "My colleague Dara rang.").say("She is learning Czech.", days=1).statements == []


def test_another_speakers_relative_stays_theirs(memory):
    chat = Chat(memory, "My sister is visiting.", speaker="Omar").say("She taught me Czech.", speaker="Priya")
    assert chat.statements == ["Priya: Omar's sister taught me Czech"]


def test_a_memory_has_its_type_holder_and_dimensions(memory):
    (trip,) = Chat(memory, "I flew to Tartu yesterday to visit my aunt.").memories
    found = trip.dimensions
    assert (trip.type, found.time.start, found.location, found.purpose) == (
        "episodic",
        date(2024, 5, 14),
        "Tartu",
        "visit my aunt",
    )
    (job,) = Chat(memory, "My sister works as a vet.", speaker="Omar").memories
    assert (job.type, job.about, job.slot.attribute, job.slot.value) == ("fact", "Omar's sister", "job", "a vet")
    (rule,) = Chat(memory, "From now on, always answer in French.").memories
    assert (rule.type, rule.slot.instruction) == ("profile", True)
    assert Chat(memory, "I've got a cold this week.").memories[0].passing


@pytest.mark.parametrize("text", ["ok", "?", "```\nx = 1\n```"])
def test_a_forced_turn_has_a_memory(memory, text):
    assert Chat(memory, text, remember="always").statements == [text]


@pytest.mark.parametrize("text", ["Siskoni asuu Oulussa.", "ฉันแพ้กุ้ง", "Tôi làm y tá ở Huế.", "მე ექიმი ვარ"])
def test_a_statement_in_a_language_that_the_reader_does_not_know_is_kept(memory, text):
    assert Chat(memory, text).receipt.route != "skip"


PIECES = [
    "She ",
    "my sister ",
    "and work ",
    "I live there",
    "yes",
    "?",
    ". ",
    "```",
    "<a>",
    "</a>",
    "> ",
    "Dara ",
    "\n",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), min_size=1, max_size=12).map("".join)


@settings(max_examples=200)
@given(TEXTS, TEXTS, st.sampled_from(["me", "friend", "assistant"]), st.booleans())
def test_any_text_is_read_into_ordered_spans_with_no_fact_in_another_voice(memory, before, text, who, in_fiction):
    reading = memory.backend.runtime.reader.read(Utterance(text, (Said(who, before),), who == "friend", in_fiction))
    assert 0 <= reading.utility <= 1 and 0 <= reading.worth <= 1
    for spans in (reading.facts, reading.sentences, reading.history):
        edges = [edge for span in spans for edge in (span.start, span.end)]
        assert edges == sorted(edges) and all(0 <= edge <= len(text) for edge in edges)
    for fact in reading.facts:
        assert fact.statement.strip()
        assert not any(one.voice and one.start < fact.end and fact.start < one.end for one in reading.sentences)
