import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memsluice.errors import InvalidInput
from memsluice.importers import BadRecord, ReadOptions, read_turns

HEADER = ["user_id", "session_id", "role", "time", "text"]
ROWS = [
    ["bo", "s1", "user", "2024-03-05 09:15:00", 'I live in Zürich, near the "See"; mostly'],
    ["bo", "s1", "assistant", "2024-03-05 09:16:00", "Two lines:\nand a café"],
]
seeded = settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])


def table(*rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def outline(items):
    return [item.place if isinstance(item, BadRecord) else item.text for item in items]


CLEAN = table(HEADER, *ROWS)
FORMS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "excel unicode text": table(HEADER, *ROWS, delimiter="\t").encode("utf-16"),
    "semicolons": "sep=;\n" + table(HEADER, *ROWS, delimiter=";"),
    "pipes": table(HEADER, *ROWS, delimiter="|", quoting=csv.QUOTE_ALL),
    "titles": table(["Messages"], ["User", "bo"], [], HEADER, *ROWS),
    "bracketed title": table(["[Export] chats"], HEADER, *ROWS),
    "empty rows": table(HEADER, [], ROWS[0], [""] * 5, ["  "], ROWS[1]),
    "repeated header": table(HEADER, ROWS[0], HEADER, ROWS[1]),
    "synonyms": table(["Customer ID ", "ConversationId", "Sender", "Created At", "MESSAGE"], *ROWS),
    "reordered": table(*(["other", *reversed(row), ""] for row in (HEADER, *ROWS))),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_turns(read, form):
    turns = read(FORMS[form])
    assert [[t.user_id, t.session_id, t.role, f"{t.time:%F %T}", t.text] for t in turns] == ROWS
    assert turns == read(CLEAN)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Je préfère le thé à la crème, c’est très bon"),
        ("cp1252", "Mañana iré a España con mi niño"),
        ("cp1252", "It costs £5"),
        ("cp1250", "Bydlím v Přerově a mám rád černý čaj s mlékem"),
        ("cp1251", "Я живу в Москве и очень люблю чай с лимоном"),
        ("cp932", "私は東京に住んでいます。毎朝コーヒーを飲みます。"),
        ("gb18030", "我住在北京，每天早上都喝一杯咖啡，然后去公司上班。"),
    ],
)
def test_a_spreadsheets_code_page_is_read_when_named_and_never_guessed(read, encoding, text):
    content = table(["role", "text"], ["user", text]).encode(encoding)
    assert outline(read(content, encoding=encoding)) == [text]
    with pytest.raises(InvalidInput, match=r"not valid text.*--encoding"):
        read(content)


def test_a_sender_is_a_role_or_a_name(read):
    turns = read("sender,text\nCustomer,a\nAGENT.,b\nMr Talbot,c\nSupportBot,d\nAva,e", assistants=("ava",))
    assert [(turn.role, turn.speaker) for turn in turns] == [
        ("user", None),
        ("assistant", None),
        ("user", "Mr Talbot"),
        ("assistant", "SupportBot"),
        ("assistant", "Ava"),
    ]
    assert [turn.speaker for turn in read("author,text\nAva,a\nBo,b")] == ["Ava", "Bo"]


def test_a_name_opposite_the_user_is_not_guessed(write):
    with pytest.raises(InvalidInput, match=r"line 3: .*--assistant"):
        next(read_turns(write("sender,text\nuser,hi\nAva,I am here to help"), ReadOptions("ana")))


@pytest.mark.parametrize(
    "content",
    [
        "user,text\nuser,q\nbot,a",
        "is_bot,body\nFALSE,q\nTRUE,a",
        "direction,body\ninbound,q\noutbound,a",
        "id,prompt,response\n1,q,a",
        "user,assistant\nq,a",
        "user_id,message,bot_response\nNULL,q,a",
    ],
)
def test_other_ways_to_say_who_speaks(read, content):
    turns = read(content)
    assert [(t.user_id, t.role, t.text) for t in turns] == [("ana", "user", "q"), ("ana", "assistant", "a")]
    assert turns[0].id != turns[1].id


def test_message_numbers_that_restart_in_each_dialogue_stay_distinct(read):
    assert [turn.id for turn in read("chat_id,message_id,text\na,1,x\nb,1,y\nb,m7,z")] == ["a:1", "b:1", "m7"]


def test_metadata_and_remember_columns(read):
    turn, bad = read(table(["text", "metadata", "remember"], ["a", '{"app": 1}', "Never"], ["b", "{", ""]))
    assert (turn.metadata, turn.remember, bad.place) == ({"app": 1}, "never", "line 3")


def test_a_bad_row_costs_only_itself(read):
    rows = ["role,text", 'user,"a "quote"', "user,a", "user,one, two", "user", "wizard,b", 'user,"c', 'd"']
    rows += ["user," + "x" * 300_000, "user,e\x00", 'user,"cut sh']
    expected = ["line 2", "a", "line 4", "line 5", "line 6", "c\nd", "line 9", "e�", "line 11"]
    assert outline(read("\n".join(rows))) == expected


def test_a_stray_quote_is_reported_with_every_line_that_it_swallowed(read):
    assert outline(read('role,text\nuser,a\nuser,"open\nuser,b\nuser,c')) == ["a", "lines 3 to 5"]
    assert outline(read('role\ttext\nuser\t"Dune" is good\nuser\tplain')) == ["line 2", "plain"]


def test_two_text_columns_are_refused(read):
    with pytest.raises(InvalidInput, match="two columns"):
        read("text,Text\na,b")


@seeded
@given(st.lists(st.text('ab ,;|\t"\né{', min_size=1).filter(str.strip), min_size=1), st.sampled_from(",;\t|"))
def test_any_text_survives_a_table(read, texts, separator):
    content = table(["role", "text"], *(["user", text] for text in texts), delimiter=separator)
    assert outline(read(content)) == [text.strip() for text in texts]


@seeded
@given(st.binary(max_size=60))
def test_bytes_after_a_good_row_are_refused_only_if_they_are_not_utf_8(read, tail):
    content = b"role,text\nuser,good\n" + tail
    if tail.decode(errors="ignore").encode() != tail:
        with pytest.raises(InvalidInput, match="not valid text"):
            read(content)
    else:
        first, *rest = read(content)
        assert first.text == "good" and all(isinstance(item, BadRecord) or item.id for item in rest)
