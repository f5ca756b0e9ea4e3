"""Models that answer a question from a context, and judge an answer. No prompt names the question's category."""

from functools import cached_property
from typing import Any, Protocol

from pydantic import BaseModel

from memsluice.errors import Misconfigured
from memsluice.models.llm import OpenAiCompatible
from memsluice.settings import Settings
from memsluice.text.secrets import mask_values
from memsluice_lab.bench.cache import Cache, digest, versions
from memsluice_lab.bench.datasets import NOT_MENTIONED, Question
from memsluice_lab.bench.systems import HEADLINE_BUDGET, metered

_ANSWER = f"""\
Answer the question from the notes, each of which starts with the day it was said. Answer in a few words, and give \
dates as calendar dates. If the notes do not hold the answer, or hold it only for someone else, answer \
"{NOT_MENTIONED}"."""
_JUDGE = f"""\
Decide whether "answer" gives the same information as "reference" for this question. Wording, extra detail and the \
form of a date do not matter. If the reference is "{NOT_MENTIONED}", only an answer that says so, or rejects the \
question's premise, is correct."""
# FLAN models were taught to abstain with this word.
_ABSTENTION = "unanswerable"
_LOCAL_PROMPT = f'{{notes}}\n\n{{question}} (If the question is {_ABSTENTION}, say "{_ABSTENTION}")'
_LOCAL_ANSWER_TOKENS = 24


class Answer(BaseModel):
    answer: str


class Judgement(BaseModel):
    correct: bool


class Reader(Protocol):
    name: str
    budget: int
    """The tokens of context that it is given."""

    def answer(self, question: Question, notes: list[str]) -> tuple[str, int]:
        """The answer, and the tokens that it took when it was first asked."""


class Endpoint:
    """The LLM of MEMSLUICE_LLM_URL. It is asked nothing twice."""

    budget = HEADLINE_BUDGET

    def __init__(self, settings: Settings, cache: Cache) -> None:
        if not settings.llm_url:
            raise Misconfigured("this needs an LLM: set MEMSLUICE_LLM_URL and MEMSLUICE_LLM_MODEL")
        self.name = settings.llm_model or ""
        self._settings = settings
        self._cache = cache
        self._llm = OpenAiCompatible(settings)

    def answer(self, question: Question, notes: list[str]) -> tuple[str, int]:
        today = f"{question.now:%Y-%m-%d}" if question.now else None
        reply, tokens = self.ask(_ANSWER, {"notes": notes, "today": today, "question": question.question}, Answer)
        return reply["answer"], tokens

    def judge(self, question: Question, answer: str) -> tuple[bool, int]:
        data = {"question": question.question, "reference": question.answer, "answer": answer}
        reply, tokens = self.ask(_JUDGE, data, Judgement)
        return reply["correct"], tokens

    def ask(self, instructions: str, data: Any, shape: type[BaseModel], check: Any = None) -> tuple[Any, int]:
        """The answer as JSON, and the tokens that the endpoint charged for it."""
        sent = mask_values(data) if self._settings.mask_secrets else data

        def call() -> tuple[BaseModel, int]:
            with metered() as spent:
                reply = self._llm.ask("query", instructions, sent, shape, check)
            return reply, spent["prompt"] + spent["completion"]

        key = digest(self._settings.llm_url, self.name, instructions, sent, shape.model_json_schema())
        reply, tokens = self._cache.through(key, call)
        return reply, tokens


class LocalReader:
    """An instruction-tuned sequence-to-sequence model, such as google/flan-t5-base, in bfloat16."""

    # With the question, this fits the 512 tokens that T5 was trained on.
    budget = 400

    def __init__(self, name: str, cache: Cache) -> None:
        self.name = name
        self._cache = cache
        self._libraries = versions("torch", "transformers")
        if not all(self._libraries.values()):
            raise Misconfigured("a local reader needs torch and transformers: install memsluice[lab]")

    def answer(self, question: Question, notes: list[str]) -> tuple[str, int]:
        prompt = _LOCAL_PROMPT.format(notes="\n".join(notes), question=question.question)
        key = digest(self.name, self._libraries, prompt, _LOCAL_ANSWER_TOKENS)
        answer, tokens = self._cache.through(key, lambda: self._generate(prompt))
        return (NOT_MENTIONED if answer.lower() == _ABSTENTION else answer), tokens

    def _generate(self, prompt: str) -> tuple[str, int]:
        tokenizer, model = self._model
        given = tokenizer(prompt, return_tensors="pt", verbose=False)
        (made,) = model.generate(**given, max_new_tokens=_LOCAL_ANSWER_TOKENS, do_sample=False)
        return tokenizer.decode(made, skip_special_tokens=True).strip(), len(given.input_ids[0]) + len(made)

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        try:
            model = AutoModelForSeq2SeqLM.from_pretrained(self.name, dtype="bfloat16")
            return AutoTokenizer.from_pretrained(self.name), model
        except (OSError, ValueError) as error:
            raise Misconfigured(f"--reader: could not load {self.name}: {error}") from error
