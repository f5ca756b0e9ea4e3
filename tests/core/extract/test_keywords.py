import pytest

from memsluice.extract.keywords import keywords_of


@pytest.mark.parametrize(
    ("statement", "keywords"),
    [
        ("I really love old steam trains and steam trains", ("old steam trains", "steam trains")),
        ("I repaired my sister's bike.", ("sister bike",)),
        ("Ich habe eine Katze und eine katze", ("Katze",)),
        ("我在成都的医院", ("成都", "医院")),
        ("मेरी बिल्ली पुणे में है।", ("बिल्ली पुणे",)),
    ],
)
def test_keywords_are_short_and_distinct(statement, keywords):
    assert keywords_of(statement) == keywords
