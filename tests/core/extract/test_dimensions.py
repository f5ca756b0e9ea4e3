from datetime import UTC, date, datetime

import pytest

from memsluice.extract.dimensions import dimensions_of

SAID = datetime(2024, 5, 15, 12, tzinfo=UTC)


def test_a_statement_gives_all_its_dimensions():
    found = dimensions_of("I flew to New York yesterday to visit my aunt, because the flights were cheap.", SAID)
    assert found.time.start == date(2024, 5, 14)
    assert (found.location, found.purpose, found.reason) == ("New York", "visit my aunt", "the flights were cheap")


@pytest.mark.parametrize(
    ("statement", "location"),
    [
        ("I live in Rio de Janeiro.", "Rio de Janeiro"),
        ("We moved from Ghent to Lille.", "Lille"),
        ("I cycled across the Alps last year.", "the Alps"),
        ("I'm from Tartu.", "Tartu"),
        ("i live in derby now", "derby"),
        ("I read at the town library.", "the town library"),
        ("I sell prints on Etsy.", "Etsy"),
        ("I spoke to Dara in March.", None),
        ("I'm fluent in Czech.", None),
        ("I write tools in Python.", None),
        ("I sang at the Spanish class.", None),
        ("I live in fear.", None),
    ],
)
def test_location(statement, location):
    assert dimensions_of(statement, SAID).location == location


@pytest.mark.parametrize("statement", ["I want to learn Czech.", "It's a way to relax.", "The baby is due to arrive."])
def test_an_infinitive_is_not_always_a_reason_or_a_purpose(statement):
    found = dimensions_of(statement, SAID)
    assert (found.reason, found.purpose) == (None, None)


@pytest.mark.parametrize(
    ("statement", "keywords"),
    [
        ("I really love old steam trains and steam trains", ("old steam trains", "steam trains")),
        ("I repaired my sister's bike last Friday.", ("sister bike",)),
        ("Ich habe eine Katze und eine katze", ("Katze",)),
        ("我在成都的医院", ("成都", "医院")),
        ("मेरी बिल्ली पुणे में है।", ("बिल्ली पुणे",)),
    ],
)
def test_keywords_are_short_and_distinct(statement, keywords):
    assert dimensions_of(statement, SAID).keywords == keywords
