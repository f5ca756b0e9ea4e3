"""One contract for both indexes."""

from datetime import date

import numpy as np
import pytest

from memsluice.domain.entry import Entry, Record
from memsluice.domain.identity import Subject
from memsluice.stores import labels
from memsluice.stores.index import Search, TermStatistics, Where, scan, scan_subjects, update
from memsluice.stores.key_value import DocumentCollection
from memsluice.stores.markers import bury
from memsluice.support.vectors import pack
from memsluice.text.terms import terms
from memsluice_schemas.api import Problem
from memsluice_schemas.memories import Dimensions, Period
from memsluice_schemas.messages import Sentence
from memsluice_schemas.turns import Decision
from support import day


def direction(*weights):
    return pack(np.pad(np.array(weights, np.float32), (0, 384 - len(weights))))


def entry(subject, number, text="words", vectors=(), **fields):
    fields = {"time": day(number), "received_at": day(0), "decision": Decision(route="construct"), **fields}
    sentences = tuple(Sentence(start=0, end=1, vector=vector) for vector in vectors)
    key = subject.turn_key(str(number))
    return Entry(
        tenant=subject.tenant,
        user_id=subject.user_id,
        key=key,
        id=str(number),
        text=text,
        sentences=sentences,
        **fields,
    )


def ids(entries):
    return [int(each.id) for each in entries]


@pytest.fixture
def ana(tenant):
    return Subject(tenant, "ana")


@pytest.fixture
def index(runtime):
    return runtime.index


def fill(index, entries):
    assert all(index.write(entries))
    index.refresh()


def test_a_write_succeeds_only_on_the_version_that_was_read(index, ana):
    (first,) = index.write([entry(ana, 1)])
    assert index.write([entry(ana, 1, "a second creation")]) == [None]
    (second,) = index.write([first.replace(text="changed")])
    assert index.write([first.replace(text="stale")]) == [None]
    assert index.get([(ana, first.key), (ana, "missing")]) == [second, None]


def test_an_update_retries_when_another_writer_comes_between(index, ana):
    (stored,) = index.write([entry(ana, 1, "a")])
    rivals = [stored.replace(text="ab")]

    def append(latest):
        index.write([rivals.pop()] if rivals else [])
        return latest.replace(text=latest.text + "c")

    update(index, ana, [stored.key], append)
    assert index.get([(ana, stored.key)])[0].text == "abc"


def test_the_same_user_id_in_another_tenant_is_another_subject(index, ana):
    other = Subject(ana.tenant + "-2", "ana")
    fill(index, [entry(ana, 1, "kayak", [direction(1)])])
    searches = [Search(Where(), 5), Search(Where(), 5, terms=("kayak",)), Search(Where(), 5, vector=direction(1))]
    assert index.search(other, searches).hits == [[], [], []]
    assert index.get([(other, ana.turn_key("1"))]) == [None]
    assert [ids(hits) for hits in index.search(ana, searches).hits] == [[1], [1], [1]]


def test_vectors_rank_an_entry_by_its_nearest_and_follow_changes(index, ana):
    fill(index, [entry(ana, 1, vectors=[direction(1, 1)]), entry(ana, 2, vectors=[direction(-1), direction(1, 0.1)])])
    nearest = [Search(Where(), 5, vector=direction(1))]
    assert ids(index.search(ana, nearest).hits[0]) == [2, 1]
    update(index, ana, [ana.turn_key("2")], lambda each: each.replace(sentences=each.sentences[:1]))
    fill(index, [entry(ana, 3, vectors=[direction(1)]), entry(ana, 4)])
    assert ids(index.search(ana, nearest).hits[0]) == [3, 1, 2]


def test_a_filtered_vector_search_looks_past_any_number_of_nearer_entries(index, ana):
    crowd = [entry(ana, number, vectors=[direction(1, number / 1000)]) for number in range(200)]
    fill(index, [*crowd, entry(ana, 200, vectors=[direction(-1)], session_id="far")])
    found = index.search(ana, [Search(Where().having(labels.session("far")), 2, vector=direction(1))])
    assert ids(found.hits[0]) == [200]


def test_keywords_rank_rare_terms_first_and_the_census_counts_them(index, ana):
    cold = Decision(route="skip")
    rows = ["the red boat", "a red car", "one red kayak", "green tea"]
    fill(index, [*(entry(ana, at, text) for at, text in enumerate(rows)), entry(ana, 9, "red", decision=cold)])
    kept, wanted = Where().having(*labels.KEPT), tuple(terms("red kayaks"))
    found = index.search(ana, [Search(kept, 9, terms=wanted), Search(kept, 9, terms=())], TermStatistics(kept, wanted))
    assert ids(found.hits[0])[0] == 2 and sorted(ids(found.hits[0])) == [0, 1, 2]
    assert (found.hits[1], found.total, found.frequencies) == ([], 4, {"red": 3, "kayak": 1})


def test_a_period_matches_when_it_happened_or_when_it_was_said(index, ana):
    march = Period(start=date(2024, 3, 1), end=date(2024, 3, 31))
    ides = Dimensions(time=Period(start=date(2024, 3, 15), end=date(2024, 4, 2)))
    record = Record(id="x-0", text="", statement="", type="episodic", start=0, end=0, dimensions=ides)
    fill(index, [entry(ana, 1), entry(ana, 70), entry(ana, 200, records=(record,))])
    assert ids(scan(index, ana, Where(during=march))) == [70, 200]
    assert ids(scan(index, ana, Where(since=day(1), until=day(70)))) == [1, 70]


def test_pages_run_both_ways_and_leave_out_tombstones(index, ana):
    fill(index, [entry(ana, number) for number in range(5)])
    bury(index, [(ana, ana.turn_key("2"))])
    index.refresh()
    first = index.page(ana, Where(), 2)
    assert ids(first + index.page(ana, Where(), 9, first[-1].order)) == [0, 1, 3, 4]
    assert ids(index.page(ana, Where(), 9, first[-1].order, newest_first=True)) == [0]
    assert index.count(ana, Where().having(labels.ERASED)) == 1
    index.drop_tombstones(ana)
    assert index.get([(ana, ana.turn_key("2"))]) == [None]


def test_subjects_are_listed_by_tenant_and_by_what_they_await(index, ana):
    ben = Subject(ana.tenant, "ben")
    fill(index, [entry(ana, 1), entry(ben, 1, awaiting="evolution"), entry(Subject(ana.tenant + "-2", "cy"), 1)])
    assert list(scan_subjects(index, tenant=ana.tenant)) == [ana, ben]
    assert list(scan_subjects(index, Where().having(labels.awaiting("evolution")), ana.tenant)) == [ben]


def test_the_shelf_shows_a_write_at_once(runtime, tenant):
    documents = DocumentCollection(runtime.key_values, tenant, Problem)
    for name in "cab":
        documents.put(name, Problem(detail=name), owner="x" if name < "c" else "y")
    documents.delete("a", "missing")
    assert documents.get("a", "b") == {"b": Problem(detail="b")}
    assert [each.detail for each in documents.scan()] == ["b", "c"]
    assert [each.detail for each in documents.scan("y")] == ["c"] and documents.count() == 2
