"""D-MEM's utility judge: a language model scores each turn, many turns to a call."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import BaseModel

from memsluice.errors import Misconfigured
from memsluice.gate.utility import LIKELY, Assessment, LocalUtilityJudge, UtilityJudge, Utterance
from memsluice.models.encoder import minilm
from memsluice.models.llm import LanguageModel
from memsluice.models.utility.classifier import Classifier, shipped_classifier
from memsluice.models.utility.labels import CLASS_OF, Label
from memsluice.settings import Settings

MAX_CALL_TURNS = 20
MAX_CALL_CHARS = 12_000

INSTRUCTIONS = """\
You decide which chat turns an assistant's long-term memory should keep. Rate each turn by its most lasting part.
"previous" is what was said just before: use it to understand a short answer, and do not rate it.
Kinds, with their range of scores:
Transient, 0: filler (greetings, thanks, laughter), status (what the speaker is doing this minute), \
tangent (weather, trivia, idle musing), reaction (a comment or question on the other person's news), \
request (a one-off question or instruction that reveals nothing about the speaker).
Matters for days or weeks, 3 to 5: passing (a temporary state or problem), plan, event (something that happened), \
detail (particulars of any of these).
Matters for months or longer, 6 to 10: milestone (a life change), fact (identity, relationships, possessions, health), \
profile (preferences, habits, values, standing instructions).
Give exactly one rating for each turn, with its number."""


class Rating(BaseModel):
    number: int
    kind: Label
    score: int


class Ratings(BaseModel):
    ratings: list[Rating]


def rate(llm: LanguageModel, turns: Sequence[tuple[str, str]]) -> list[Rating]:
    """A rating of each (previous, text). A failure is raised, never turned into a score."""
    return [rating for batch in _batches(turns) for rating in _rate_batch(llm, batch)]


def _batches(turns: Sequence[tuple[str, str]]) -> Iterator[list[tuple[str, str]]]:
    batch: list[tuple[str, str]] = []
    size = 0
    for previous, text in turns:
        if batch and (len(batch) == MAX_CALL_TURNS or size + len(previous) + len(text) > MAX_CALL_CHARS):
            yield batch
            batch, size = [], 0
        batch.append((previous, text[:MAX_CALL_CHARS]))
        size += len(previous) + len(text)
    if batch:
        yield batch


def _rate_batch(llm: LanguageModel, batch: list[tuple[str, str]]) -> list[Rating]:
    def check(answer: Ratings) -> None:
        if sorted(rating.number for rating in answer.ratings) != list(range(1, len(batch) + 1)):
            raise ValueError(f"it must rate each of the turns 1 to {len(batch)} exactly once")
        if not all(0 <= rating.score <= 10 for rating in answer.ratings):
            raise ValueError("a score lies outside 0 to 10")

    turns = [
        {"number": number, **({"previous": previous} if previous else {}), "text": text}
        for number, (previous, text) in enumerate(batch, start=1)
    ]
    answer = llm.ask("utility", INSTRUCTIONS, {"turns": turns}, Ratings, check)
    return sorted(answer.ratings, key=lambda rating: rating.number)


class LlmUtilityJudge:
    """The model rates whole turns. Their sentences are still labelled by the local judge."""

    def __init__(self, llm: LanguageModel, local: UtilityJudge, *, use_previous: bool = True) -> None:
        self._llm = llm
        self._local = local
        self._use_previous = use_previous

    def assess(self, utterances: Sequence[Utterance]) -> list[Assessment]:
        spoken = [utterance for utterance in utterances if utterance.sentences]
        turns = [(one.previous.text if one.previous and self._use_previous else "", one.text) for one in spoken]
        ratings = iter(rate(self._llm, turns))
        return [
            _overruled(local, next(ratings), len(utterance.text) > MAX_CALL_CHARS) if utterance.sentences else local
            for utterance, local in zip(utterances, self._local.assess(utterances), strict=True)
        ]


def _overruled(local: Assessment, rating: Rating, cut_short: bool) -> Assessment:
    utility_class = CLASS_OF[rating.kind]
    if utility_class == "transient":
        # The model did not see the end of a turn that was cut short, so it cannot vouch for skipping it.
        return replace(local, utility_class=utility_class, utility=0.0, worth=float(cut_short), unknown_language=False)
    sentences = list(local.sentences)
    best = max(range(len(sentences)), key=lambda at: sentences[at].worth)
    if sentences[best].worth < LIKELY:
        # Otherwise the turn would be kept, and the extractor would find nothing in it.
        sentences[best] = sentences[best].model_copy(update={"label": rating.kind, "worth": LIKELY})
    return Assessment(tuple(sentences), utility_class, utility=rating.score / 10, worth=1.0)


def load_utility_judge(settings: Settings, llm: LanguageModel | None) -> UtilityJudge:
    classifier = Classifier.load(settings.utility_model) if settings.utility_model else shipped_classifier()
    use_previous = settings.gate != "paper"
    local = LocalUtilityJudge(classifier, minilm(settings.threads), use_previous=use_previous)
    if settings.utility_judge == "local" or settings.gate == "off":
        return local
    if llm is None:
        raise Misconfigured("MEMSLUICE_UTILITY_JUDGE=llm needs MEMSLUICE_LLM_URL")
    return LlmUtilityJudge(llm, local, use_previous=use_previous)
