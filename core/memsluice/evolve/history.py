"""Settles a fact's history from verdicts, by when things were said and never by when they arrived.

Records that state the same fact form runs. A run ends at the first later record that contradicts the
fact; its first record stands for it, and the others are merged into that one. So "Leeds, Porto, Leeds"
is three runs, in whatever order the three arrive.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from memsluice.domain.entry import Mention, Successor
from memsluice.domain.verdicts import Verdict
from memsluice.evolve.ledger import Ledger


@dataclass(frozen=True)
class Ruling:
    earlier: str
    later: str
    verdict: Verdict
    why: str


def settle(ledger: Ledger, rulings: Sequence[Ruling]) -> None:
    """Apply rulings, but none against a person's word. Applying them again changes nothing."""
    # One later record at a time, so that the outcome does not depend on how turns fell into batches.
    in_order = sorted(rulings, key=lambda ruling: ledger.mention(ruling.later).order)
    for _, own in groupby(in_order, lambda ruling: ruling.later):
        allowed = [ruling for ruling in own if _is_allowed(ledger, ruling)]
        # A fact that a person ruled on takes repeats, but is never joined to another.
        held = [one for one in allowed if one.verdict == "merge" and ledger[_head(ledger, one.earlier)].overrule]
        _settle_together(ledger, [one for one in allowed if one.verdict != "merge" or not held or one is held[0]])


def _is_allowed(ledger: Ledger, ruling: Ruling) -> bool:
    earlier, later = ledger[ruling.earlier], ledger[ruling.later]
    # Search may not have shown yet that one of them is withheld.
    if earlier.withheld or later.withheld:
        return False
    if ruling.verdict == "merge" and earlier.superseded_by and earlier.superseded_by.said_first:
        return False
    is_retired = earlier.overrule is not None and earlier.overrule.action == "retire"
    return not is_retired and (ruling.verdict == "supersede" or later.overrule in (None, earlier.overrule))


def _settle_together(ledger: Ledger, rulings: Sequence[Ruling]) -> None:
    heads = {id: _head(ledger, id) for ruling in rulings for id in (ruling.earlier, ruling.later)}
    group_of = _groups((heads[ruling.earlier], heads[ruling.later]) for ruling in rulings if ruling.verdict == "merge")

    members: dict[str, set[str]] = defaultdict(set)
    endings: dict[str, list[Successor]] = defaultdict(list)
    for ruling in rulings:
        is_reversed = ruling.verdict == "precede"
        older, newer = (ruling.later, ruling.earlier) if is_reversed else (ruling.earlier, ruling.later)
        group = group_of.get(heads[older], heads[older])
        members[group].update((older, heads[older]))
        if ruling.verdict == "merge":
            members[group].update((newer, heads[newer]))
        else:
            endings[group].append(Successor(**dict(ledger.mention(newer)), why=ruling.why, said_first=is_reversed))
    for group, ids in members.items():
        _settle_fact(ledger, ids, endings[group])
    for ruling in rulings:
        if ruling.verdict == "merge" and ledger[ruling.later].merged_into and not ledger[ruling.later].merged_why:
            ledger.change(ruling.later, merged_why=ruling.why)


def _head(ledger: Ledger, id: str) -> str:
    head = ledger[id].fact_id
    return head if head in ledger else id


def _groups(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """For each id, one id of those it is connected to."""
    groups: dict[str, list[str]] = {}
    for pair in pairs:
        small, large = sorted((groups.setdefault(id, [id]) for id in pair), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    return {id: group[0] for id, group in groups.items()}


def _settle_fact(ledger: Ledger, ids: set[str], endings: list[Successor]) -> None:
    mentions = {id: ledger.mention(id) for id in ids}
    # What the heads say of their repeats, so that a repeat is loaded only if that changes.
    recorded: dict[str, tuple[str, Successor | None]] = {}
    for record in [ledger[id] for id in ids]:
        endings += filter(None, [record.superseded_by])
        for repeat in record.repeats:
            mentions[repeat.id] = repeat
            recorded[repeat.id] = (record.id, record.superseded_by)
    endings = [one for one in endings if all(ledger[id].yields_to(one.received_at) for id in ids)]
    endings.sort(key=lambda ending: ending.order)

    def ending_of(mention: Mention) -> Successor | None:
        return next((ending for ending in endings if ending.said_first or ending.order > mention.order), None)

    for ending, run in groupby(sorted(mentions.values(), key=lambda mention: mention.order), ending_of):
        head, *repeats = run
        moved = [repeat.id for repeat in repeats if repeat.id in ids or recorded[repeat.id] != (head.id, ending)]
        ledger.load([head.id, *moved])
        ledger.change(head.id, merged_into=None, merged_why=None, repeats=tuple(repeats), superseded_by=ending)
        for id in moved:
            ledger.change(id, merged_into=head.id, repeats=(), superseded_by=ending)
