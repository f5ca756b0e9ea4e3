"""Compares what a run stored with what was acknowledged, and with a calm run."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass


@dataclass(frozen=True)
class Audit:
    acknowledged: int
    lost: int
    duplicated: int
    crossed: int
    erased: int
    resurrected: int
    subjects_unlike_calm: int

    @property
    def clean(self):
        return not (self.lost or self.duplicated or self.crossed or self.resurrected or self.subjects_unlike_calm)


def _rows(exports, kind):
    return [
        (f"{tenant}/{row['user_id']}", row) for tenant, rows in exports.items() for row in rows if row["kind"] == kind
    ]


def current_facts(exports):
    facts = defaultdict(set)
    for owner, row in _rows(exports, "memory"):
        if row["status"] == "current":
            facts[owner].add((row["text"], tuple(row["source_ids"])))
    return facts


def audit(acknowledged, erased, exports, calm_exports, recalled):
    """`exports` holds each tenant's export, and `recalled` (owner, item) pairs from recalls. `erased` is by id."""
    turns, memories = _rows(exports, "turn"), _rows(exports, "memory")
    stored = {row["id"]: row for _, row in turns if row["status"] != "failed" and not row["awaiting"]}
    lost = sum(stored.get(turn.id, {}).get("text") != turn.text for _, turn in acknowledged if turn.id not in erased)

    copies = Counter(row["id"] for _, row in turns)
    copies.update((row["source_ids"][0], row["text"]) for _, row in memories)
    copies.update((row["id"], source) for _, row in memories for source in row["source_ids"])

    owners = {row["id"]: owner for owner, row in memories}
    crossed = sum(row["metadata"]["owner"] != owner for owner, row in turns)
    for owner, row in memories:
        crossed += any(not source.startswith(f"{owner}/") for source in row["source_ids"])
        crossed += any(owners.get(other) != owner for other in filter(None, [row["successor"], *row["links"]]))
    crossed += sum(not source.startswith(f"{owner}/") for owner, item in recalled for source in item.source_ids)

    facts, calm_facts = current_facts(exports), current_facts(calm_exports)
    unlike = sum(facts[owner] != calm_facts[owner] for owner in {*facts, *calm_facts})
    duplicated = sum(count - 1 for count in copies.values())
    return Audit(
        len(acknowledged),
        lost,
        duplicated,
        crossed,
        len(erased),
        _resurrected(acknowledged, erased, exports, recalled),
        unlike,
    )


def _resurrected(acknowledged, erased, exports, recalled):
    """Erased turns whose id is still shown, or whose text is, though no turn of that subject that stays has it."""
    shown, staying = defaultdict(str), defaultdict(str)
    for tenant, rows in exports.items():
        for row in rows:
            shown[f"{tenant}/{row.get('user_id')}"] += json.dumps(row, ensure_ascii=False)
    for owner, item in recalled:
        shown[owner] += item.model_dump_json()
    for _, turn in acknowledged:
        staying[turn.metadata["owner"]] += "" if turn.id in erased else turn.text
    return sum(
        f'"{turn.id}"' in shown[owner] or (turn.text in shown[owner] and turn.text not in staying[owner])
        for _, turn in erased.values()
        for owner in [turn.metadata["owner"]]
    )
