from hypothesis import given
from hypothesis import strategies as st

from memsluice.ingest.ids import with_ids
from memsluice_schemas.turns import Turn
from support import day

MESSAGES = st.lists(st.tuples(st.sampled_from(["user", "assistant"]), st.sampled_from(["yes", "no", "hi"])), max_size=8)


def ids(messages, **fields):
    return [turn.id for turn in with_ids([Turn(user_id="a", role=r, text=t, **fields) for r, t in messages], True)]


@given(MESSAGES, MESSAGES)
def test_a_history_keeps_its_ids_as_it_grows_and_they_are_distinct(start, more):
    grown = ids(start + more)
    assert grown[: len(start)] == ids(start)
    assert len(set(grown)) == len(grown)
    assert not set(grown) & set(ids(start + more, session_id="another"))


@given(MESSAGES)
def test_turns_that_share_a_time_are_still_distinct(messages):
    assert len(set(ids(messages, time=day(0)))) == len(messages)


def test_overlapping_extracts_of_a_timed_log_agree():
    log = [Turn(user_id="a", text="yes", time=day(number)) for number in range(4)]
    assert with_ids(log, True)[2:] == with_ids(log[2:], True)


def test_an_id_reveals_nothing_about_a_secret():
    assert ids([("user", "my password is Tr0mb0ne!9")]) == ids([("user", "my password is Ob0e!77x")])
