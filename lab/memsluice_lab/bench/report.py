"""Figures from runs, as Markdown tables. A figure after ± is one standard error."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from memsluice_lab.bench.readers import Reader
from memsluice_lab.bench.runner import Run, Scored
from memsluice_lab.bench.systems import BUDGETS, HEADLINE_BUDGET

_EVIDENCE = f"evidence at {HEADLINE_BUDGET:,}"


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float

    def __str__(self) -> str:
        return f"{self.mean:.3f} ± {self.error:.3f}"


Cell = str | int | float | Estimate | None
Row = dict[str, Cell]


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[Row]

    def markdown(self) -> str:
        """Columns that are empty throughout are left out."""
        columns = [name for name in self.rows[0] if any(row[name] is not None for row in self.rows)]
        body = [[row[name] for name in columns] for row in self.rows]
        lines: list[Sequence[Cell]] = [columns, ["---"] * len(columns), *body]
        return f"{self.title}\n\n" + "".join(f"| {' | '.join(map(_shown, line))} |\n" for line in lines)


@dataclass(frozen=True)
class NoiseLevel:
    ratio: float
    default: Run
    """With the environment's settings."""
    gated: Run
    ungated: Run
    """These two ran the LLM path: with the gate, and evolving every turn."""


def evidence(run: Run, budget: int = HEADLINE_BUDGET, category: str | None = None) -> float | None:
    return _mean(each.evidence.get(budget) for each in run.questions if category in (None, each.question.category))


def share(run: Run, group: str, route: str) -> float | None:
    routes = run.routes.get(group)
    return routes[route] / routes.total() if routes else None


def comparison(runs: Sequence[Run], reader: Reader | None) -> list[Table]:
    tables = []
    if counts := Counter(each.question.category for each in runs[0].questions if each.evidence):
        tables.append(Table(f"Evidence recall by budget, {counts.total()} questions", list(map(_by_budget, runs))))
        by_category = [_by_category(run, budget, counts) for budget in BUDGETS for run in runs]
        tables.append(Table("Evidence recall by category", by_category))
    if reader and (answered := sum(each.answer is not None for each in runs[0].questions)):
        title = f"Answers by {reader.name} from {reader.budget:,} tokens of context, {answered} questions"
        tables.append(Table(title, list(map(_answers, runs))))
    if stored := [run for run in runs if run.routes]:
        tables.append(Table("Routing, and the cost of writing a turn", list(map(_writing, stored))))
    return tables


def ablations(runs: Sequence[Run]) -> list[Table]:
    """The first run is the one that the others are compared with."""
    questions = sum(bool(each.evidence) for each in runs[0].questions)
    return [Table(f"Ablations, {questions} questions", [_ablation(runs[0], run) for run in runs])]


def noise(levels: Sequence[NoiseLevel]) -> list[Table]:
    cost = [_llm_path(level, run) for level in levels for run in (level.gated, level.ungated)]
    return [Table("Routing under noise", list(map(_routing, levels))), Table("The LLM path under noise", cost)]


def _by_budget(run: Run) -> Row:
    return {
        "system": run.name,
        **{f"{budget:,} tokens": evidence(run, budget) for budget in BUDGETS},
        f"answer words at {HEADLINE_BUDGET:,}": _mean(each.answer_words for each in run.questions),
    }


def _by_category(run: Run, budget: int, counts: Counter[str]) -> Row:
    figures = {f"{name} ({count})": evidence(run, budget, name) for name, count in sorted(counts.items())}
    return {"budget": budget, "system": run.name, **figures}


def _ablation(whole: Run, run: Run) -> Row:
    budgets = min(BUDGETS), HEADLINE_BUDGET
    return {
        "variant": run.name,
        _EVIDENCE: evidence(run),
        **{f"change at {budget:,}": None if run is whole else _change(whole, run, budget) for budget in budgets},
        "answer words": _mean(each.answer_words for each in run.questions),
        "skip": share(run, "all", "skip"),
        "pairs judged a turn": _a_turn(run, "pairs"),
        "prompt tokens a turn": _a_turn(run, "prompt") or None,
    }


def _routing(level: NoiseLevel) -> Row:
    run = level.default
    return {
        "noise": f"{level.ratio:.0%}",
        "turns": run.routes["all"].total(),
        **_mix(run),
        **{f"{group} skipped": share(run, group, "skip") for group in ("noise", "real", "evidence")},
        _EVIDENCE: evidence(run),
    }


def _llm_path(level: NoiseLevel, run: Run) -> Row:
    return {
        "noise": f"{level.ratio:.0%}",
        "system": run.name,
        "prompt tokens a turn": _a_turn(run, "prompt"),
        **{f"to {purpose}": _a_turn(run, f"{purpose} prompt") for purpose in ("extract", "judge")},
        "cut": _cut(level) if run is level.gated else None,
        _EVIDENCE: evidence(run),
        "change": _change(level.ungated, run, HEADLINE_BUDGET) if run is level.gated else None,
    }


def _answers(run: Run) -> Row:
    answered = [each for each in run.questions if each.answer is not None]
    categories = Counter(each.question.category for each in answered)

    def by_category(name: str, value: Callable[[Scored], float | None]) -> Row:
        return {
            f"{name}, {category} ({count})": _mean(
                value(each) for each in answered if each.question.category == category
            )
            for category, count in sorted(categories.items())
        }

    return {
        "system": run.name,
        "F1": _estimate(each.f1 for each in answered),
        **by_category("F1", lambda each: each.f1),
        "judged accuracy": _estimate(each.correct for each in answered),
        **by_category("accuracy", lambda each: each.correct),
        "tokens to answer": _mean(each.reading_tokens for each in answered),
        "tokens to judge": _mean(each.judging_tokens for each in answered) or None,
    }


def _writing(run: Run) -> Row:
    return {
        "system": run.name,
        **_mix(run),
        **{f"{group} skipped": share(run, group, "skip") for group in ("noise", "evidence")},
        "pairs judged": _a_turn(run, "pairs"),
        "prompt tokens": _a_turn(run, "prompt"),
        "completion tokens": _a_turn(run, "completion"),
    }


def _mix(run: Run) -> Row:
    gated = {route: share(run, "all", route) for route in ("skip", "construct", "evolve")}
    return {**gated, "reply": share(run, "all", "reply") or None}


def _a_turn(run: Run, cost: str) -> float:
    return run.cost[cost] / run.routes["all"].total()


def _cut(level: NoiseLevel) -> float | None:
    return 1 - level.gated.cost["prompt"] / level.ungated.cost["prompt"] if level.ungated.cost["prompt"] else None


def _change(before: Run, after: Run, budget: int) -> Estimate | None:
    """Paired by question, which makes the error far smaller than that of either run."""
    pairs = zip(before.questions, after.questions, strict=True)
    return _estimate(new.evidence[budget] - old.evidence[budget] for old, new in pairs if old.evidence)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _estimate(values: Iterable[float | None]) -> Estimate | None:
    if not (known := [float(value) for value in values if value is not None]):
        return None
    return Estimate(fmean(known), stdev(known) / math.sqrt(len(known)) if len(known) > 1 else 0.0)


def _shown(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}" if abs(cell) < 10 else f"{cell:,.1f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    # A category's name comes from the user's file.
    return "" if cell is None else "".join(c if c.isprintable() else " " for c in str(cell)).replace("|", "\\|")
