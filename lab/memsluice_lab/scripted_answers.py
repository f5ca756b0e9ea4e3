"""Plausible answers for a scripted LLM, for tests and benchmarks that need the LLM path but no model."""

from typing import Any

from memsluice.extract.prompt import CONTEXT_ID
from memsluice_lab.scripted_llm import Call


def extraction(call: Call) -> dict[str, Any]:
    """One record for each new turn, in the turn's own words."""
    turns = [turn for group in call.data for turn in group["turns"] if turn[0] != CONTEXT_ID]
    return {"records": [{"turn": number, "quote": text, "text": text, "type": "fact"} for number, _, text in turns]}


def verdicts(call: Call) -> dict[str, Any]:
    """Keeps both of every pair."""
    return {"verdicts": [{"pair": int(number), "verdict": "keep_both"} for number in call.data["pairs"]]}


def answer(call: Call) -> dict[str, Any]:
    """Answers an extraction or a judgement, whichever is asked for."""
    return verdicts(call) if call.answer_type == "PairVerdicts" else extraction(call)
