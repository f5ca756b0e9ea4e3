"""How one question is scored."""

from collections import Counter
from collections.abc import Mapping, Sequence

from memsluice.text.terms import terms, words
from memsluice_lab.bench.context import Hit
from memsluice_lab.bench.datasets import NOT_MENTIONED, Question

_ARTICLES = ("a", "an", "the")


def evidence_recall(question: Question, hits: Sequence[Hit]) -> float:
    """The share of the evidence turns that the hits cite."""
    cited = {source for hit in hits for source in hit.sources}
    return sum(id in cited for id in question.evidence) / len(question.evidence)


def answer_words(question: Question, hits: Sequence[Hit], texts: Mapping[str | None, str]) -> float | None:
    """Of the answer's words that its evidence holds, the share that the citing hits show. None if it holds none.

    A summary can cite the right turn and leave the answer out, which evidence recall alone would not notice.
    """
    wanted = set(terms(question.answer)) & {term for id in question.evidence for term in terms(texts[id])}
    shown = {term for hit in hits if not set(hit.sources).isdisjoint(question.evidence) for term in terms(hit.line)}
    return len(wanted & shown) / len(wanted) if wanted else None


def token_f1(answer: str, reference: str) -> float:
    """As in SQuAD: words count with their repeats, without case, punctuation or articles."""
    given, wanted = (Counter(word for word in words(text) if word not in _ARTICLES) for text in (answer, reference))
    # Abstaining is all or nothing.
    abstaining = [" ".join(words(text)).startswith(NOT_MENTIONED) for text in (answer, reference)]
    if any(abstaining):
        return float(all(abstaining))
    shared = (given & wanted).total()
    return 2 * shared / (given.total() + wanted.total()) if shared else 0.0
