import io
import json
import zipfile

import pytest

from memsluice.errors import InvalidInput

START = 1_709_630_100


def chat(*texts, **fields):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[at % 2], "content": text} for at, text in enumerate(texts)], **fields}


def log(*calls):
    return "\n".join(map(json.dumps, calls))


def said(turns):
    return [(turn.role, turn.text) for turn in turns]


def dialogues(turns):
    sessions = {}
    for turn in turns:
        sessions.setdefault(turn.session_id, []).append(turn.text)
    return list(sessions.values())


def test_openai_messages_read_alike_in_every_wrapping(read):
    call = chat("I keep bees", "How many hives?", "Three")
    turns = read(call)
    assert said(turns) == [("user", "I keep bees"), ("assistant", "How many hives?"), ("user", "Three")]
    assert turns[0].session_id
    messages = call["messages"]
    for content in (messages, [messages], [call], log(call), log(*messages), log({"body": call}), {"data": [call]}):
        assert read(content) == turns


def test_a_growing_conversation_is_stored_once_with_the_time_of_each_call(read):
    texts = ["yes", "Sure?", "yes", "Fine", "I keep bees"]
    calls = [chat(*texts[:count], created=START + count) for count in (1, 3, 5)]
    for at, call in enumerate(calls):
        call["messages"].insert(0, {"role": "system", "content": f"This is call {at}"})
    turns = read(log(*calls))[1:]
    assert dialogues(turns) == [texts]
    assert [turn.time.timestamp() - START for turn in turns] == [1, 3, 3, 5, 5]
    assert [turn.id for turn in read(calls[-1])[1:]] == [turn.id for turn in turns]


def test_conversations_that_open_alike_stay_apart_as_they_grow(read):
    bees, ants = ["hi", "Hello", "I keep bees", "Nice", "Three hives"], ["hi", "Hello", "I keep ants", "Oh", "A farm"]
    calls = [chat(*texts[:count]) for count in (1, 3, 5) for texts in (bees, ants)]
    assert dialogues(read(log(*calls))) == [bees, ants]


def test_a_reply_regenerated_late_does_not_repeat_the_conversation(read):
    texts = [f"turn {n}" for n in range(9)]
    assert dialogues(read(log(chat(*texts, "one"), chat(*texts, "two")))) == [[*texts, "one", "two"]]


def test_a_call_names_its_user_its_dialogue_and_its_reply(read):
    answer = {"choices": [{"message": {"role": "assistant", "content": "Hello"}}]}
    turns = read(log({"request": chat("hi", user="bo"), "response": answer}, chat("hi", user="cy", thread_id="t")))
    assert [(turn.user_id, turn.text) for turn in turns] == [("bo", "hi"), ("bo", "Hello"), ("cy", "hi")]
    assert turns[2].session_id == "t"
    assert read(chat("hi", user_id="bo"))[0].user_id == "bo"


def test_a_bad_message_costs_only_itself(read):
    broken = chat("I keep bees", "x", "Three hives")
    broken["messages"][1] = 7
    _, first, bad, last = read([chat("hi"), broken])
    assert bad.place == "conversation 2, message 2"
    assert dialogues([first, last]) == [["I keep bees", "Three hives"]]


def test_ids_do_not_depend_on_a_secret(read):
    one, other = (read(chat(f"my password is {guess}"))[0] for guess in ("tr0ub4dor", "hunter22"))
    assert (one.id, one.session_id) == (other.id, other.session_id)


def test_sharegpt(read):
    steps = [("human", "Weather?"), ("function_call", "{}"), ("observation", "rain"), ("gpt", "It rains")]
    turns = read([{"id": "c1", "conversations": [{"from": who, "value": text} for who, text in steps]}])
    assert said(turns) == [("user", "Weather?"), ("tool", ""), ("tool", ""), ("assistant", "It rains")]
    assert {(turn.session_id, turn.speaker) for turn in turns} == {("c1", None)}


def chatgpt(**fields):
    def node(id, parent, role, parts, at, kind="text", **extra):
        content = {"content_type": kind, "parts": parts}
        message = {"id": id, "author": {"role": role}, "create_time": at and START + at, "content": content, **extra}
        return id, {"parent": parent, "message": message}

    nodes = [
        ("root", {"parent": None, "message": None}),
        node("h", "root", "user", ["hidden"], None, metadata={"is_visually_hidden_from_conversation": True}),
        node("old", "h", "user", ["I live in Oslo"], 1),
        node("new", "h", "user", [{"content_type": "image_asset_pointer"}, "I live in Bergen"], 5, "multimodal_text"),
        node("think", "new", "assistant", ["hmm"], 6, "thoughts"),
        node("call", "think", "assistant", ["search"], 6, recipient="web"),
        node("tool", "call", "tool", ["results"], 6),
        node("reply", "tool", "assistant", ["It rains.\ue200cite\ue202turn0search1\ue201"], 4),
    ]
    return {"conversation_id": "c", "create_time": START, "current_node": "reply", "mapping": dict(nodes), **fields}


@pytest.mark.parametrize("leaf", ["reply", None])
def test_chatgpt_gives_what_the_current_branch_shows_in_order(read, leaf):
    question, reply = read([chatgpt(current_node=leaf)])
    assert said([question, reply]) == [("user", "I live in Bergen"), ("assistant", "It rains.")]
    assert (question.id, question.session_id, question.time.timestamp()) == ("new", "c", START + 5)
    assert reply.time > question.time


def test_chatgpt_follows_a_switch_to_an_older_branch_and_survives_a_cycle(read):
    conversation = chatgpt(current_node="old")
    conversation["mapping"]["root"]["parent"] = "old"
    assert said(read([conversation])) == [("user", "I live in Oslo")]


def test_claude_gives_the_latest_branch_without_reasoning(read):
    def message(id, parent, sender, second, **fields):
        time = f"2024-03-05T09:15:0{second}Z"
        return {"uuid": id, "parent_message_uuid": parent, "sender": sender, "created_at": time, **fields}

    parts = [{"type": "thinking", "thinking": "hmm"}, {"type": "text", "text": "It rains."}]
    messages = [
        message("old", "0", "human", 0, text="I live in Oslo"),
        message("new", "0", "human", 1, text="I live in Bergen", content=[]),
        message("reply", "new", "assistant", 2, text="hmm It rains.", content=parts),
    ]
    unbranched = [{"uuid": "e", "sender": "human", "text": ""}, {"uuid": "f", "sender": "human", "text": "hi"}]
    turns = read([{"uuid": "c", "chat_messages": messages}, {"uuid": "d", "chat_messages": unbranched}])
    assert dialogues(turns) == [["I live in Bergen", "It rains."], ["hi"]]
    assert (turns[1].id, turns[1].role, turns[1].time.timestamp()) == ("reply", "assistant", START + 2)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(name, json.dumps(value))
    return buffer.getvalue()


def test_an_export_is_read_from_its_zip(read):
    assert read(zipped({"user.json": {}, "export/conversations.json": [chatgpt()]})) == read([chatgpt()])
    *turns, bad = read(zipped({"conversations-001.json": [7], "conversations-000.json": [chatgpt()]}))
    assert len(turns) == 2 and bad.place == "conversations-001.json, message 1"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"notes.json": []}), "no conversations.json"),
        (zipped({"xl/workbook.xml": []}), "save the sheet as CSV"),
        (zipped({"conversations.json": [chatgpt()]})[:200], "cut short"),
    ],
    ids=range(3),
)
def test_other_zips_are_refused(read, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content)


@pytest.mark.parametrize("wrap", [list, lambda rows: {"results": rows, "relations": []}, lambda rows: log(*rows)])
def test_mem0_memories_are_always_remembered(read, wrap):
    times = {"created_at": "2023-01-01T00:00:00-08:00", "updated_at": "2024-03-05T01:15:00-08:00"}
    memories = [
        {"id": "m1", "memory": "Keeps bees", "hash": "f", "metadata": {"app": "a"}, "user_id": "bo", **times},
        {"id": "m2", "memory": "Likes tea", "metadata": None, "updated_at": None, "agent_id": "x", "run_id": "r"},
    ]
    bees, tea = read(wrap(memories))
    assert (bees.user_id, bees.id, bees.time.timestamp(), bees.metadata) == ("bo", "m1", START, {"app": "a"})
    assert (tea.user_id, tea.session_id, tea.text, tea.remember) == ("ana", "r", "Likes tea", "always")
