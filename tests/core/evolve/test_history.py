"""Histories, with a judge that knows the answer, so that only the bookkeeping is under test."""

import itertools
import random
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsluice.domain.identity import Subject
from memsluice.domain.views import memory_view
from memsluice.engine.runtime import embedded_runtime
from memsluice.errors import Unavailable
from memsluice.evolve.evolver import Evolver
from memsluice.settings import Settings
from memsluice.stores.index import scan
from support import arrival, day, said, store


class Oracle:
    def judge(self, pairs):
        return ["merge" if earlier.text == later.text else "supersede" for earlier, later in pairs]


def evolve(runtime, subject, judge=Oracle):
    evolver = Evolver(runtime.index, runtime.embedder, runtime.manifests, judge(), runtime.settings)
    if waiting := [entry for entry in scan(runtime.index, subject) if entry.awaiting]:
        evolver.evolve(waiting)
    runtime.index.refresh()


def tell(runtime, subject, numbered_values):
    turns = [said(f"My parking bay is {value}.", at, id=str(at)) for at, value in numbered_values]
    store(runtime, [arrival(subject.tenant, subject.user_id, turn) for turn in turns])


def history(runtime, subject):
    views = [memory_view(entry, record) for entry in scan(runtime.index, subject) for record in entry.records]
    return [(view.status, view.source_ids, view.valid_until) for view in views]


def expected_history(values):
    rows = []
    for _, run in itertools.groupby(range(len(values)), values.__getitem__):
        first, *repeats = run = list(run)
        until = day(run[-1] + 1) if run[-1] + 1 < len(values) else None
        rows.append(("superseded" if until else "current", tuple(map(str, [first, *repeats])), until))
        rows += [("merged", (str(repeat),), until) for repeat in repeats]
    return rows


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["C14", "F2", "A9"]), min_size=1, max_size=6), st.randoms(use_true_random=False))
def test_any_order_and_batching_of_arrival_gives_the_same_history(values, rng):
    arriving = rng.sample(list(enumerate(values)), len(values))
    subject = Subject("t", "ana")
    with tempfile.TemporaryDirectory() as folder, closing(embedded_runtime(Settings(data=Path(folder)))) as runtime:
        while arriving:
            size = rng.randint(1, 3)
            tell(runtime, subject, arriving[:size])
            evolve(runtime, subject)
            del arriving[:size]
        assert history(runtime, subject) == expected_history(values)


def test_a_late_arrival_splits_a_fact_that_was_merged(runtime, tenant):
    subject = Subject(tenant, "ana")
    for batch in ([(0, "C14"), (2, "C14"), (3, "C14")], [(1, "F2")]):
        tell(runtime, subject, batch)
        evolve(runtime, subject)
    assert history(runtime, subject) == expected_history(["C14", "F2", "C14", "C14"])


def test_turns_that_share_a_time_keep_the_order_they_were_sent_in(runtime, tenant):
    subject, received_at = Subject(tenant, "ana"), day(5)
    turns = [said(f"My parking bay is {value}.", 0) for value in ("C14", "F2", "A9")]
    store(runtime, [arrival(tenant, "ana", turn, received_at) for turn in turns])
    evolve(runtime, subject)
    assert [status for status, _, _ in history(runtime, subject)] == ["superseded", "superseded", "current"]


@pytest.mark.parametrize("survivors", [0, 1, 2])
@pytest.mark.parametrize("failing_write", [0, 1])
def test_evolution_that_is_cut_short_at_any_write_is_finished_by_a_retry(
    runtime, tenant, monkeypatch, failing_write, survivors
):
    subject, values = Subject(tenant, "ana"), ["C14", "C14", "F2", "F2"]
    tell(runtime, subject, [(0, "C14")])
    evolve(runtime, subject)
    tell(runtime, subject, list(enumerate(values))[1:])
    write, calls = runtime.index.write, itertools.count()

    def failing(entries):
        if next(calls) != failing_write:
            return write(entries)
        write(sorted(entries, key=lambda entry: entry.key)[:survivors])
        raise Unavailable("cut short")

    monkeypatch.setattr(runtime.index, "write", failing)
    with pytest.raises(Unavailable):
        evolve(runtime, subject)
    runtime.index.refresh()
    evolve(runtime, subject)
    assert history(runtime, subject) == expected_history(values)


@settings(max_examples=15)
@given(st.lists(st.sampled_from(["C14", "F2", "A9"]), min_size=4, max_size=7), st.integers())
def test_batching_changes_nothing_even_when_the_judge_is_inconsistent(values, seed):
    class Erratic:
        def judge(self, pairs):
            sure = [random.Random(f"{seed}{earlier.time}{later.time}").random() < 0.6 for earlier, later in pairs]
            return [verdict if said else "keep_both" for verdict, said in zip(Oracle().judge(pairs), sure, strict=True)]

    singly, together = Subject("t", "ana"), Subject("t", "ben")
    with tempfile.TemporaryDirectory() as folder, closing(embedded_runtime(Settings(data=Path(folder)))) as runtime:
        for turn in enumerate(values):
            tell(runtime, singly, [turn])
            evolve(runtime, singly, Erratic)
        tell(runtime, together, list(enumerate(values)))
        evolve(runtime, together, Erratic)
        assert history(runtime, singly) == history(runtime, together)
