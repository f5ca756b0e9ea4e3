from datetime import date, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memsluice.domain.entry import Record
from memsluice.extract.local import extract_local


def last_drafts(*turns):
    """The last turn's drafts, once each turn before it has its records."""
    context = []
    for entry in turns:
        drafts = extract_local(entry, context[-4:]) if entry.decision.route != "skip" else []
        records = tuple(Record(id="r", text=draft.statement, **vars(draft)) for draft in drafts)
        context.append(entry.replace(records=records))
    return drafts


def statements(*turns):
    return [draft.statement for draft in last_drafts(*turns)]


def test_each_fact_has_its_own_record_and_span(turn):
    entry = turn("Hi there! I rent in Ghent and I play the oboe. How are you?", "filler fact profile request")
    drafts = last_drafts(entry)
    assert [(draft.statement, draft.type) for draft in drafts] == [
        ("I rent in Ghent", "fact"),
        ("I play the oboe.", "profile"),
    ]
    assert [entry.text[draft.start : draft.end] for draft in drafts] == ["I rent in Ghent", "and I play the oboe."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("oh btw my lease ends in june lol", ["My lease ends in june"]),
        ("Thanks, Priya! Well, I keep goats.", ["I keep goats."]),
        ("i keep goats", ["i keep goats"]),
        ("Well water is all I drink.", ["Well water is all I drink."]),
        ("I live in Graz and work as a nurse.", ["I live in Graz", "I work as a nurse."]),
        ("I'm coeliac and allergic to bees.", ["I'm coeliac", "I'm allergic to bees."]),
        ("My son lives in Bern and teaches maths.", ["My son lives in Bern", "My son teaches maths."]),
        ("I keep goats. I keep goats.", ["I keep goats."]),
        ("I swam across the bay. It took an hour.", ["I swam across the bay. It took an hour."]),
        ("They changed my shift to nights.", ["They changed my shift to nights."]),
        ("I code in Zig.\n```\nconst a = 1;\n```", ["I code in Zig."]),
        ("Um amigo meu mora em Braga.", ["Um amigo meu mora em Braga."]),
        ("I smoke.", ["I smoke."]),
    ],
)
def test_the_speakers_words_change_only_to_stand_alone(turn, text, expected):
    assert statements(turn("hello", "filler", speaker="Priya"), turn(text, speaker="Omar")) == expected


@pytest.mark.parametrize(
    "text", ["It was so amazing!", "We can make a real difference together!", "Where is Lima?", "yes"]
)
def test_a_sentence_that_tells_nothing_is_no_record(turn, text):
    assert statements(turn(text, "detail")) == []


@pytest.mark.parametrize("role", ["assistant", "system", "tool"])
def test_only_users_state_facts(turn, role):
    assert statements(turn("You keep goats in Ghent.", role=role)) == []


@pytest.mark.parametrize(("text", "override"), [("ok", "forced"), ("?", "forced"), ("Nina mbuzi wawili.", "language")])
def test_a_turn_kept_by_force_or_for_its_language_has_a_record(turn, text, override):
    assert statements(turn(text, "filler", override=override)) == [text]


def test_a_doubtful_turn_has_a_record_only_if_it_states_something(turn):
    assert statements(turn("My ferns have mildew.", "status", worth=0.35)) == ["My ferns have mildew."]
    assert statements(turn("Your ferns look splendid.", "reaction", worth=0.35)) == []


def test_the_label_dates_a_sentence_without_a_verb(turn):
    days = [last_drafts(turn("eye test on Monday", label))[0].dimensions.time.start for label in ("plan", "event")]
    assert days == [date(2024, 5, 20), date(2024, 5, 13)]


def test_a_date_in_a_later_sentence_does_not_date_the_one_before(turn):
    drafts = last_drafts(
        turn("I gave a talk on tides. It made me think of the voyage I began three years ago.", "event")
    )
    assert [draft.dimensions.time and draft.dimensions.time.start.year for draft in drafts] == [None, 2021]


def test_talk_about_the_listener_is_no_record_but_an_instruction_is(turn):
    assert statements(turn("Your garden looks splendid.", "detail", speaker="Omar")) == []
    assert statements(turn("Been reading the atlas you sent.", "detail", speaker="Omar")) != []
    assert statements(turn("You must use metric units.", "profile", speaker="Omar")) == ["You must use metric units."]


def test_labels_give_the_type(turn):
    drafts = last_drafts(turn("My parcel is late. I rowed yesterday. [image: a red boat]", "passing event detail"))
    assert [(draft.type, draft.passing) for draft in drafts] == [
        ("fact", True),
        ("episodic", False),
        ("episodic", False),
    ]
    assert drafts[1].dimensions.time.start == date(2024, 5, 14)


@pytest.mark.parametrize(
    ("before", "text", "expected"),
    [
        ("My colleague Dara rang.", "She is learning Czech.", "My colleague Dara is learning Czech."),
        ("I had lunch with Tomas.", "He's a glazier.", "Tomas is a glazier."),
        ("I bumped into my plumber Joe.", "His van was stolen.", "My plumber Joe's van was stolen."),
        ("My dentist is Dr Amari.", "She retires next year.", "My dentist Dr Amari retires next year."),
        ("My sister is Catholic.", "She lives in Cork.", "My sister lives in Cork."),
        ("My uncle Stefan visited.", "He keeps pigeons.", "My uncle Stefan keeps pigeons."),
        ("I spoke to Marek.", "He breeds alpacas.", "Marek breeds alpacas."),
        ("Noor came round.", "I lent her my tent.", "I lent Noor my tent."),
        ("I have a brother.", "His birthday is in June.", "My brother's birthday is in June."),
        ("my sister ana called", "shes pregnant", "My sister ana is pregnant"),
        ("My mum and my dad visited.", "He has a new hip.", "My dad has a new hip."),
        ("I adopted a cat called Fig.", "She hates fish.", "Fig hates fish."),
        ("I visited my parents.", "They live in Cork.", "My parents live in Cork."),
        ("I bought a loom yesterday.", "It's made of ash.", "The loom's made of ash."),
        ("I live in Ghent.", "I moved there in 2019.", "I moved to Ghent in 2019."),
        ("My neighbour Mohammed rang.", "He keeps pigeons.", "My neighbour Mohammed keeps pigeons."),
        ("Yusuf popped round.", "He keeps pigeons.", "Yusuf keeps pigeons."),
        ("Dr Amari changed my pills.", "She keeps pigeons.", "Dr Amari keeps pigeons."),
        ("my mum and dad visited", "they live in cork", "My mum and dad live in cork"),
        ("My neighbour Mohammed rang.", "He keeps pigeons.", "My neighbour Mohammed keeps pigeons."),
        ("Yusuf popped round.", "He's bought a loom.", "Yusuf's bought a loom."),
        ("Noor came round.", "I slept in her tent.", "I slept in Noor's tent."),
        ("Noor came round.", "I row with her twice a week.", "I row with Noor twice a week."),
        ("lunch w my pal marta was fun", "she sells kites", "My pal marta sells kites"),
        ("My best friend is Greta.", "She lives in Turku.", "My best friend Greta lives in Turku."),
        ("My wife is a doctor.", "She works nights.", "My wife works nights."),
        ("My mum's friend Carol came by.", "She flies gliders.", "My mum's friend Carol flies gliders."),
        ("I had lunch with Tom and Anna.", "They expect twins.", "Tom and Anna expect twins."),
        ("My cousins Eva and Nils rang.", "They run a dairy.", "My cousins Eva and Nils run a dairy."),
        ("My mum and my dad visited.", "They live in Cork.", "My mum and dad live in Cork."),
        ("My aunt rang.", "She bought a castle, can you believe it?", "My aunt bought a castle"),
        ("I work at Fernwood.", "I've worked there since 2019.", "I've worked at Fernwood since 2019."),
    ],
)
def test_a_pronoun_with_one_reading_is_resolved(turn, before, text, expected):
    assert statements(turn(before), turn(text)) == [expected]


@pytest.mark.parametrize(
    ("before", "text"),
    [
        ("My sister met my aunt.", "She is learning Czech."),
        ("Greta outran Anna.", "She is learning Czech."),
        ("My cousins Eva and Nils rang.", "She is learning Czech."),
        ("I had lunch with Tom, Eva and Anna.", "They are learning Czech."),
        ("Lisbon exhausted me.", "She is learning Czech."),
        ("My brother rang.", "She is learning Czech."),
        ("I flew to Victoria.", "She is learning Czech."),
        ("I visited my parents.", "They changed my shift to nights."),
        ("I bought a loom.", "It's hard to find wool in Ghent."),
        ("I live in Ghent.", "There is a mill nearby."),
        ("My sister rang.", "My aunt says she is learning Czech."),
        ("I met Noor's husband.", "He is learning Czech."),
        ("Dad met Marek at the market.", "He is learning Czech."),
        ("I rang Marek about the plumber.", "He is learning Czech."),
        ("Peter proposed.", "She is learning Czech."),
        ("Mrs. Amari lives next door.", "He is learning Czech."),
        ("My name is Marek.", "He is learning Czech."),
        ("im marek btw", "He is learning Czech."),
        ("Thanks, Marek, that helps.", "He is learning Czech."),
        ("That helps, Marek.", "He is learning Czech."),
        ("I am reading Jane Austen.", "She is learning Czech."),
        ("Noor came round.", "I helped her move house."),
        ("I went out with friends and Marek.", "They are learning Czech."),
    ],
)
def test_an_unclear_pronoun_is_left_alone(turn, before, text):
    assert statements(turn(before), turn(text)) == [text]


def test_an_antecedent_carries_through_later_turns_but_not_to_another_day(turn):
    first = turn("My colleague Dara rang.")
    chain = [first, turn("She has a new job."), turn("How nice!", role="assistant"), turn("She starts at the mill.")]
    assert statements(*chain) == ["My colleague Dara starts at the mill."]
    later = turn("She is learning Czech.", time=first.time + timedelta(days=1))
    assert statements(first, later) == ["She is learning Czech."]


def test_another_speakers_relative_stays_theirs(turn):
    (draft,) = last_drafts(turn("My sister is here.", speaker="Omar"), turn("She taught me Czech.", speaker="Priya"))
    assert draft.statement == "Omar's sister taught me Czech."
    assert statements(turn("How is your sister?", role="assistant"), turn("She moved to Brno last year.")) == [
        "My sister moved to Brno last year."
    ]


@pytest.mark.parametrize(
    ("text", "speaker", "about"),
    [
        ("I keep goats.", None, None),
        ("I keep goats.", "Omar", "Omar"),
        ("My sister keeps goats.", None, "my sister"),
        ("My sister's flat is in Brno.", "Omar", "Omar's sister"),
        ("My friend Dara keeps goats.", "Omar", "Dara"),
        ("Dara lives in Brno.", None, "Dara"),
        ("My sister and I keep goats.", None, None),
        ("Thankfully, my goats are well.", None, None),
        ("Yoga is a big part of my week.", None, None),
        ("My dentist appointment is on Friday.", None, None),
        ("The dentist moved my appointment.", None, None),
    ],
)
def test_a_record_names_who_it_is_about(turn, text, speaker, about):
    assert [draft.about for draft in last_drafts(turn(text, speaker=speaker))] == [about]


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Are you colour-blind?", "yup", "I am colour-blind."),
        ("Got it. Do you drive?", "No, I don't.", "I don't drive."),
        ("Do you have any pets?", "nope", "I don't have any pets."),
        ("Have you ever been to Peru?", "Yes!", "I have been to Peru."),
        ("Do you cycle or walk?", "yes", "Do you cycle or walk? — yes"),
        ("Where do you live?", "Ghent", "I live in Ghent."),
        ("Where do you live?", "near Ghent", "I live near Ghent."),
        ("What's your dog's name?", "It's Fig.", "My dog's name is Fig."),
        ("How many kids do you have?", "three", "I have three kids."),
        ("Any injuries I should know about?", "a bad knee", "My injuries: a bad knee."),
        ("do u smoke", "nah", "I don't smoke."),
        ("shoe size", "44", "shoe size? — 44"),
        ("Window or aisle?", "window", "Window or aisle? — window"),
        ("Who do you live with?", "my sister", "Who do you live with? — my sister"),
        ("¿Dónde vives?", "En Lugo", "¿Dónde vives? — En Lugo"),
        ("Where do you live?", "I live in Ghent.", "I live in Ghent."),
        ("Do you have pets?", "Yes, I have a gecko.", "I have a gecko."),
        ("Anything else?", "我每周六练习书法。", "我每周六练习书法。"),
    ],
)
def test_a_short_answer_joins_its_question(turn, question, answer, expected):
    assert statements(turn(question, role="assistant"), turn(answer)) == [expected]


def test_a_greeting_is_no_answer(turn):
    asked = turn("How is the shop?", "request", speaker="Omar")
    assert statements(turn("Lovely day, right?", speaker="Omar"), turn("Yep, Omar.", speaker="Priya")) == []
    assert statements(asked, turn("Hey Omar! I hired a baker.", speaker="Priya")) == ["I hired a baker."]


def test_an_answer_may_follow_a_hesitation(turn):
    dialogue = turn("Where do you live?", role="assistant"), turn("hmm", "filler", route="skip"), turn("Ghent")
    assert statements(*dialogue) == ["I live in Ghent."]


def test_a_fragment_joins_the_message_that_it_continues(turn):
    assert statements(turn("my sister is moving to"), turn("lisbon")) == ["my sister is moving to lisbon"]
    (draft,) = last_drafts(turn("i got a job"), turn("at the mill"), turn("because rent went up"))
    assert draft.statement == "i got a job at the mill because rent went up"
    assert statements(turn("i got a job", speaker="Omar"), turn("at the mill", speaker="Priya")) == ["at the mill"]


PIECES = [
    "She ",
    "my sister ",
    "It's ",
    "and work ",
    "I live there",
    "yes",
    "?",
    ". ",
    "[image: x]",
    "in ",
    "Dara ",
    "\n",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), min_size=1, max_size=10).map("".join)


@settings(
    derandomize=True, max_examples=400, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(TEXTS, TEXTS, st.sampled_from(["user", "assistant"]))
def test_spans_lie_in_the_turn_and_never_overlap(turn, before, text, role):
    drafts = last_drafts(turn(before, role=role), turn(text, override="forced"))
    edges = [edge for draft in drafts for edge in (draft.start, draft.end)]
    assert edges == sorted(edges)
    assert all(draft.statement.strip() and draft.end <= len(text) for draft in drafts)
    assert bool(drafts) == bool(text.strip())
