from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsluice.text.dates import find_period, find_periods

WEDNESDAY = datetime(2024, 5, 15, 12, tzinfo=UTC)


def span(text, anchor=WEDNESDAY, **options):
    found = find_period(text, anchor, **options)
    if found is None:
        return None
    start, end, precision = found.period.start, found.period.end, found.period.precision
    return str(start) if start == end and precision == "day" else f"{start} {end} {precision}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I pruned the vine yesterday", "2024-05-14"),
        ("We got back the day before yesterday", "2024-05-13"),
        ("slept badly last night", "2024-05-14"),
        ("exam tmrw", "2024-05-16"),
        ("bowled last nite", "2024-05-14"),
        ("I saw her last week", "2024-05-06 2024-05-12 week"),
        ("I landed 36 hours ago", "2024-05-14"),
        ("I fly out the day after tomorrow", "2024-05-17"),
        ("I fell three days ago", "2024-05-12"),
        ("I fell a couple of days ago", "2024-05-13"),
        ("I fell a few days ago", "2024-05-10 2024-05-13 day"),
        ("We met two weeks ago", "2024-05-01 2024-05-01 week"),
        ("We met 6 months ago", "2023-11-01 2023-11-30 month"),
        ("We met half a year ago", "2023-11-01 2023-11-30 month"),
        ("We met twenty-five years ago", "1999-01-01 1999-12-31 year"),
        ("We met a decade ago", "2014-01-01 2014-12-31 year"),
        ("I was ill last week", "2024-05-06 2024-05-12 week"),
        ("I was ill the week before last", "2024-04-29 2024-05-05 week"),
        ("I'm away next week", "2024-05-20 2024-05-26 week"),
        ("I joined last month", "2024-04-01 2024-04-30 month"),
        ("I retire next year", "2025-01-01 2025-12-31 year"),
        ("We camped last weekend", "2024-05-11 2024-05-12 day"),
        ("We camped over the weekend", "2024-05-11 2024-05-12 day"),
        ("We're camping this weekend", "2024-05-18 2024-05-19 day"),
        ("We camped two weekends ago", "2024-05-04 2024-05-05 day"),
        ("I rowed last Wednesday", "2024-05-08"),
        ("I rowed last Mon", "2024-05-13"),
        ("I rowed on Friday", "2024-05-10"),
        ("I'm rowing on Friday", "2024-05-17"),
        ("On Friday I'll row", "2024-05-17"),
        ("My viva is on Monday", "2024-05-20"),
        ("I have a viva on Monday", "2024-05-20"),
        ("I see the vet on Monday", "2024-05-20"),
        ("I booked a table for Friday", "2024-05-17"),
        ("I was told the viva is on Friday", "2024-05-17"),
        ("I rowed on Tuesday last week", "2024-05-07"),
        ("I rowed two Saturdays ago", "2024-05-04"),
        ("I start a week on Monday", "2024-05-27"),
        ("I fell on the 2nd of last month", "2024-04-02"),
        ("My viva is in three days", "2024-05-18"),
        ("We move in two months", "2024-07-01 2024-07-31 month"),
        ("I've been ill for the past 3 days", "2024-05-12 2024-05-15 day"),
        ("I've lived here for five years", "2019-01-01 2024-05-15 year"),
    ],
)
def test_relative_dates(text, expected):
    assert span(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The deadline is 2024-09-03", "2024-09-03"),
        ("I was born on 4 March 1987", "1987-03-04"),
        ("I was born on March 4th, 1987", "1987-03-04"),
        ("We married on the twenty-first of June", "2023-06-21"),
        ("I'm getting married on June 21", "2024-06-21"),
        ("my scan is on 12 may", "2025-05-12"),
        ("They moved my scan to 19 July", "2024-07-19"),
        ("They moved my scan from 12 July to 19 July", "2024-07-19"),
        ("It's not on Monday, it's on Friday", "2024-05-17"),
        ("Signed on 25/12/2023", "2023-12-25"),
        ("Signed on 12/25/23", "2023-12-25"),
        ("Signed on 3.4.2023", "2023-04-03"),
        ("The rent is due on the 3rd", "2024-06-03"),
        ("I moved in March", "2024-03-01 2024-03-31 month"),
        ("I moved in October", "2023-10-01 2023-10-31 month"),
        ("I'm moving in March", "2025-03-01 2025-03-31 month"),
        ("my visa expires in august", "2024-08-01 2024-08-31 month"),
        ("I moved last May", "2023-05-01 2023-05-31 month"),
        ("I moved in March last year", "2023-03-01 2023-03-31 month"),
        ("I left in Sept 2019", "2019-09-01 2019-09-30 month"),
        ("I graduated in 2011", "2011-01-01 2011-12-31 year"),
        ("I graduated in '98", "1998-01-01 1998-12-31 year"),
        ("I've rowed since 2019", "2019-01-01 2024-05-15 year"),
        ("I lived there from 2012 to 2015", "2012-01-01 2015-12-31 year"),
        ("I'm away 3-9 June", "2024-06-03 2024-06-09 day"),
        ("I'm away from 28 December to 3 January", "2024-12-28 2025-01-03 day"),
        ("I'm away from Friday to Monday", "2024-05-17 2024-05-20 day"),
        ("I was away from November to February", "2023-11-01 2024-02-29 month"),
        ("I sailed last summer", "2023-06-01 2023-08-31 month"),
        ("I skied last winter", "2023-12-01 2024-02-29 month"),
        ("I sailed in the summer of 2018", "2018-06-01 2018-08-31 month"),
        ("We skied last Christmas", "2023-12-25"),
        ("We met at Easter", "2024-03-31"),
        ("I'm off in the first week of July", "2024-07-01 2024-07-07 week"),
    ],
)
def test_calendar_dates(text, expected):
    assert span(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Where did I go on Monday?", "2024-05-13"),
        ("Didn't we visit on Friday?", "2024-05-10"),
        ("Where did Anna and Tom fly on Friday?", "2024-05-10"),
        ("What did I have to do on Friday?", "2024-05-10"),
        ("Did I say I go on Friday?", "2024-05-17"),
        ("Did I say my lease ends on Friday?", "2024-05-17"),
        ("What did I book for Friday?", "2024-05-17"),
        ("What have I got on Friday?", "2024-05-17"),
        ("I was in Rome and fly home on Friday", "2024-05-17"),
        ("I was planning to go on Friday", "2024-05-17"),
        ("I booked the flight on Monday", "2024-05-13"),
        ("I got tickets for Saturday", "2024-05-18"),
        ("I got to see her on Sunday", "2024-05-12"),
        ("We saw each other on Sunday", "2024-05-12"),
        ("I'm still sore from Monday", "2024-05-13"),
        ("excited for Saturday", "2024-05-18"),
        ("I might go on Friday", "2024-05-17"),
        ("I was asked to present on 3 June", "2024-06-03"),
        ("I was asked to present by Friday", "2024-05-17"),
        ("I was asked to present and did so on Friday", "2024-05-10"),
        ("I've been invited to speak on Friday", "2024-05-17"),
        ("I took the kids today", "2024-05-15"),
        ("The site will go live on the 20th", "2024-05-20"),
    ],
)
def test_the_verb_that_governs_a_date_places_it(text, expected):
    assert span(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("last year on March 3 I fell", "2023-03-03"),
        ("In 2019, on June 5, we married", "2019-06-05"),
        ("We married on June 5 two years ago", "2022-06-05"),
        ("I go next month on the 3rd", "2024-06-03"),
        ("I fell on Monday last year", "2023-01-01 2023-12-31 year"),
        ("I quit in March, next year I'll travel", "2024-03-01 2024-03-31 month"),
        ("My exam is Friday the 24th", "2024-05-24"),
        ("I left two days before Christmas", "2023-12-23"),
        ("I was ill the week before 3 May", "2024-04-26 2024-05-02 week"),
        ("We went the weekend before 3 May", "2024-04-27 2024-04-28 day"),
        ("I'm going the Friday after next", "2024-05-24"),
        ("I left the summer before last", "2022-06-01 2022-08-31 month"),
        ("I quit a year ago today", "2023-05-15"),
        ("I'm away from the 20th to the 24th", "2024-05-20 2024-05-24 day"),
        ("I'm away between the 3rd and 9th of June", "2024-06-03 2024-06-09 day"),
        ("I'm away Fri-Sun", "2024-05-17 2024-05-19 day"),
        ("I worked from Monday to Friday", "2024-05-06 2024-05-10 day"),
        ("I worked from Monday to Wednesday last week", "2024-05-06 2024-05-08 day"),
        ("I taught from 2019 to last year", "2019-01-01 2023-12-31 year"),
        ("I moved 2-3 years ago", "2021-01-01 2022-12-31 year"),
        ("I moved a year and a half ago", "2022-01-01 2023-12-31 year"),
    ],
)
def test_phrases_combine(text, expected):
    assert span(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ayer compré un piano", "2024-05-14"),
        ("J'ai déménagé hier", "2024-05-14"),
        ("Ich fliege morgen nach Wien", "2024-05-16"),
        ("Ich bin letzte Woche umgezogen", "2024-05-06 2024-05-12 week"),
        ("Mi sono trasferito tre anni fa", "2021-01-01 2021-12-31 year"),
        ("Me mudé hace dos meses", "2024-03-01 2024-03-31 month"),
        ("Nací el 4 de marzo de 1987", "1987-03-04"),
        ("Я переехал вчера", "2024-05-14"),
        ("我昨天搬家了", "2024-05-14"),
        ("我上周六去爬山了", "2024-05-11"),
        ("2023年3月5日に結婚しました", "2023-03-05"),
        ("मैं पिछले साल पुणे आया", "2023-01-01 2023-12-31 year"),
    ],
)
def test_other_languages(text, expected):
    assert span(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "I may go, and this may help",
        "12 may come along",
        "We march for clean rivers",
        "I bought a gift for June",
        "My extension is 2019",
        "I walked in 2000 steps",
        "I row on Sundays",
        "I row every Sunday",
        "I usually ski in March",
        "My ferns die in the winter",
        "I sat in the sun",
        "It was due 03/04",
        "Signed on 03/04/2023",
        "I was born on 31 February 1990",
        "I read it in two days",
        "I haven't slept in three days",
        "It was my last year of school",
        "The next day I left",
        "I got it on Black Friday",
        "I live on the 3rd floor",
        "We use version 1.2.10",
        "I spent around 2000 on the sofa",
        "My pay went from 1900 to 2000",
        "I finish around 1930",
        "I work on 5/5 projects",
        "I need to run 5 times in a week",
        "The pills last 30 days",
        "They pushed it two weeks back",
        "I have booked a hotel for two weeks",
        "It was built a hundred and ten years ago",
        "It was her last night in Rome",
        "When did I last fall?",
        "I love this sun",
        "I watched Saturday Night Live",
        "I read USA Today",
        "I was born on 3 March",
        "I'll be free after June",
        "I saw him the other day",
        "Ich wohne hier",
        "Corro por la mañana",
        "Guten Morgen",
        "Kids today can't spell",
        "this spring is broken",
        "I live on the 3rd",
        "My office is on the 3rd, by the lift",
        "I was asked to present on Friday",
        "I was invited to speak in June",
    ],
)
def test_no_date_is_guessed(text):
    assert span(text) is None


def test_the_anchors_own_offset_decides_the_day():
    assert span("I swam yesterday", datetime.fromisoformat("2024-03-01T00:30:00+13:00")) == "2024-02-29"
    assert span("I swam yesterday", datetime.fromisoformat("2024-03-01T23:30:00-08:00")) == "2024-02-29"
    assert span("I swam 45 minutes ago", datetime.fromisoformat("2025-01-01T00:30:00+13:00")) == "2024-12-31"


@pytest.mark.parametrize(("day", "text"), [(10, "I bought a tree for Christmas"), (28, "I got socks for Christmas")])
def test_for_christmas_in_december_is_that_christmas(day, text):
    assert span(text, datetime(2024, 12, day, tzinfo=UTC)) == "2024-12-25"


@pytest.mark.parametrize(
    ("text", "yearly"),
    [
        ("in March", True),
        ("at Easter", True),
        ("last March", False),
        ("last year in March", False),
        ("on Friday", False),
    ],
)
def test_words_that_fit_any_year_are_marked(text, yearly):
    assert find_period(text, WEDNESDAY, query=True).yearly is yearly


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("trips in October", "2023-10-01 2023-10-31 month"),
        ("What did I plant in March?", "2024-03-01 2024-03-31 month"),
        ("Where am I going in October?", "2024-10-01 2024-10-31 month"),
        ("What did I do two weeks ago?", "2024-04-28 2024-05-04 week"),
        ("What did I cook the other day?", "2024-05-01 2024-05-14 day"),
    ],
)
def test_a_query_looks_back_unless_it_looks_ahead(text, expected):
    assert span(text, query=True) == expected


def test_each_date_comes_with_its_words():
    text = "Yesterday I booked a ferry for 12 July."
    assert [text[found.start : found.end] for found in find_periods(text, WEDNESDAY)] == ["Yesterday", "12 July"]


@settings(derandomize=True, deadline=None)
@given(
    st.dates(date(1900, 1, 1), date(2099, 12, 31)), st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y", "%d.%m.%Y"])
)
def test_a_written_date_reads_back(day, spelling):
    assert span(f"It was on {day:{spelling}}.") == str(day)


@settings(derandomize=True, deadline=None)
@given(st.dates(date(1900, 1, 1), date(2099, 12, 31)))
def test_last_week_is_the_previous_monday_to_sunday(day):
    period = find_period("last week", datetime(day.year, day.month, day.day, tzinfo=UTC)).period
    assert (period.start.weekday(), period.end - period.start) == (0, timedelta(6))
    assert timedelta(1) <= day - period.end <= timedelta(7)


WORDS = """from to since in on last next the of and - 29 31 0 999 2024 february may ſept friday week weekends years ago
    few twenty first winter easter was will yesterday İeri 3/31 年 月 日 前 hace
    before after day hours ſix or a half 3rd today"""


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(
    st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=3), max_size=9).map(" ".join),
    st.datetimes(datetime(1800, 1, 1), datetime(9000, 1, 1)),
)
def test_any_text_gives_ordered_spans(text, anchor):
    for found in find_periods(text, anchor):
        assert found.period.start <= found.period.end
        assert 0 <= found.start < found.end <= len(text)
