from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsluice.errors import InvalidInput
from memsluice.importers import BadRecord, ReadOptions, read_turns
from memsluice.importers.times import read_time

MOMENT = datetime(2024, 3, 25, 14, 30, tzinfo=UTC)


def log(*times):
    return "time;text\n" + "".join(f"{time};hi\n" for time in times)


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-25T14:30:00Z",
        "2024-03-25 15:30:00+0100",
        "2024-03-25 14:30:00 UTC",
        "2024/03/25 14:30",
        "25/03/2024 14:30",
        "25.03.2024, 14:30",
        "25. 3. 2024 14:30",
        "14:30 25-03-2024",
        "3/25/24 2:30 PM",
        "3/25/2024, 2:30:00\u202fPM",
        "25 Mar 2024 14:30",
        "25-Mar-24 14:30",
        "March 25th, 2024 at 2:30pm",
        "Mon, 25 Mar 2024 09:30:00 -0500",
        "Mon Mar 25 2024 15:30:00 GMT+0100 (Central European Standard Time)",
        "20240325143000",
        "1711377000",
        "1711377000.000",
        "1711377000000",
        "1711377000000000",
        "45376.6041666667",
        "45376,6041666667",
    ],
)
def test_spellings_of_one_moment(read, spelling):
    assert read(log(spelling))[0].time == MOMENT


def test_date_and_time_in_two_columns(read):
    assert read("Date,Time,Message\n25/03/2024,14:30,hi")[0].time == MOMENT


def test_one_clear_date_settles_the_order_for_the_file(read):
    assert read(log("03/04/2024", "25/04/2024"))[0].time.month == 4
    assert read(log("03/04/2024", "04/25/2024"))[0].time.month == 3


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/01/2024", "03/04/2024 10:00"], "line 3: the date 03/04/2024"),
        (["24/03/05"], "line 2: the date 24/03/05"),
        (["25/03/2024", "03/25/2024"], "line 2 has 25/03/2024, and line 3 has 03/25/2024"),
    ],
)
def test_an_unclear_order_stops_before_the_first_turn(write, times, message):
    with pytest.raises(InvalidInput, match=f"{message}.*--day-first or --month-first"):
        next(read_turns(write(log(*times)), ReadOptions("ana")))


def test_the_stated_order_is_never_swapped(read):
    april, iso, bad = read(log("03/04/2024", "2024/03/04", "03/25/2024"), day_first=True)
    assert (april.time.month, iso.time.month) == (4, 3)
    assert "03/25/2024" in bad.cause


def test_the_zone_applies_only_to_local_times(read):
    times = ["2024-03-25 10:30", "2024-03-25T14:30Z", "1711377000", "25 Mar 2024 10:30 EDT", "45376.4375"]
    assert {turn.time for turn in read(log(*times), timezone="America/New_York")} == {MOMENT}


@pytest.mark.parametrize("time", ["14:30", "March 25", "25 Mar 2024 10:30 EDT", "12", "31/02/2024", "1.7E+12", "soon"])
def test_a_time_that_would_need_a_guess_is_reported(read, time):
    (bad,) = read(log(time))
    assert isinstance(bad, BadRecord) and bad.cause.startswith("time: ")


@settings(derandomize=True, deadline=None)
@given(
    st.datetimes(datetime(1980, 1, 1), datetime(2030, 1, 1)),
    st.sampled_from(
        ["%d/%m/%Y %T", "%m-%d-%Y %I:%M:%S %p", "%Y.%m.%d %T", "%d %b %Y %T", "%T %d.%m.%Y", "%b %d %Y %T"]
    ),
)
def test_any_time_survives_its_spelling(time, spelling):
    read = read_time(time.strftime(spelling), UTC, lambda: not spelling.startswith("%m"))
    assert read == time.replace(microsecond=0, tzinfo=UTC)
