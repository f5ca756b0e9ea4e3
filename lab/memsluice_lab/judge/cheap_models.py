"""Trains the two models that see only stored vectors: the screen and the topic tags."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from memsluice.models.screen import bag_of_words, overlap
from memsluice.models.weights import Weights
from memsluice.text.terms import terms, words
from memsluice_lab.judge.augment import Rewriter
from memsluice_lab.judge.corpus import Corpus
from memsluice_lab.pairs.groups import VERDICTS, Group, Pair

_PROJECTED = 64
_HIDDEN = 48
_VOCABULARY = 400
_STEPS = 2000
_DROPOUT = 0.3
# A pair that the screen drops is never judged, so a miss costs more than a false alarm.
_LABEL_WEIGHTS = (1.0, 4.0, 4.0)
_UNRELATED = 60_000


def train_topics(corpus: Corpus) -> Weights:
    from sklearn.linear_model import LogisticRegression

    groups = corpus.written + corpus.filled[::7]
    rows = [(text, group.topic) for group in groups for text in (group.earlier, *group.texts("SM"))]
    rows += [(text, "other") for text in corpus.small_talk[::10]]
    model = LogisticRegression(C=10, max_iter=300)
    model.fit(corpus.vectors([text for text, _ in rows]), [topic for _, topic in rows])
    return {"names": model.classes_.astype(str), "weights": model.coef_.T, "bias": model.intercept_}


def _without_near_misses(group: Group) -> Group:
    """Telling a change from its near misses is the judge's job. A screen that tries it loses real changes."""
    if not group.texts("S"):
        return group
    return replace(group, later=[(label, text) for label, text in group.later if label != "K"])


def _screen_pairs(corpus: Corpus, lookalikes: list[Pair]) -> list[Pair]:
    random = corpus.random
    written = corpus.labelled(list(map(_without_near_misses, corpus.written)))
    reworded = map(Rewriter(random).vary, written)
    pairs = written + [new for new, old in zip(reworded, written, strict=True) if new.label == old.label]
    pairs += corpus.labelled(list(map(_without_near_misses, corpus.filled))) + 2 * lookalikes
    groups = corpus.written + corpus.filled[::5]
    pairs += [Pair(text, group.earlier, "K") for group in groups for text in group.texts("K")[:2]]
    for _ in range(_UNRELATED // 2):
        first, second = random.sample(groups, 2)
        if first.topic != second.topic:
            pairs.append(Pair(first.earlier, random.choice(second.later)[1], "K"))
        pairs.append(Pair(random.choice([first.earlier, random.choice(corpus.chat)]), random.choice(corpus.chat), "K"))
    return pairs


def _logits(weights: dict[str, Any], vectors: Any, bags: Any, overlaps: Any) -> Any:
    """`memsluice.models.screen.pair_scores` before its softmax, with dropout. Inputs hold a batch of both sides."""
    import torch

    cosine = (vectors[0] * vectors[1]).sum(1, keepdim=True)
    vectors, bags = (side * (torch.rand_like(side) > _DROPOUT) / (1 - _DROPOUT) for side in (vectors, bags))
    first, second = vectors @ weights["projection"]
    hidden = (first * second) @ weights["product"] + first @ weights["earlier"] + vectors[1] @ weights["later"]
    hidden = hidden + (bags @ weights["wording"]).sum(0) + overlaps @ weights["overlap"]
    hidden = (hidden + (cosine - 0.3) * weights["cosine"] + weights["bias"]).relu()
    return torch.nn.functional.pad(hidden @ weights["output"] + weights["output_bias"], (1, 0))


def train_screen(corpus: Corpus, lookalikes: list[Pair]) -> Weights:
    import torch

    pairs = _screen_pairs(corpus, lookalikes)
    rows = {text: row for row, text in enumerate(dict.fromkeys(text for pair in pairs for text in pair[:2]))}
    common = Counter(word for text in rows for word in dict.fromkeys(words(text))).most_common(_VOCABULARY)
    vocabulary = {word: column for column, (word, _) in enumerate(common)}
    stems = {text: frozenset(terms(text)) for text in rows}
    vectors = torch.from_numpy(corpus.vectors(list(rows)))
    bags = torch.from_numpy(np.stack([bag_of_words(text, vocabulary) for text in rows]))
    overlaps = torch.from_numpy(np.concatenate([overlap([stems[pair.earlier]], stems[pair.later]) for pair in pairs]))
    sides = torch.tensor([[rows[pair.earlier] for pair in pairs], [rows[pair.later] for pair in pairs]])
    labels = torch.tensor([VERDICTS.index(pair.label) for pair in pairs])
    weights = {
        "projection": 3 * torch.pca_lowrank(vectors, _PROJECTED)[2],
        "product": 0.1 * torch.randn(_PROJECTED, _HIDDEN),
        "earlier": 0.05 * torch.randn(_PROJECTED, _HIDDEN),
        "later": 0.1 * torch.randn(vectors.shape[1], _HIDDEN),
        "wording": torch.zeros(2, bags.shape[1], _HIDDEN),
        "overlap": 0.3 * torch.randn(2, _HIDDEN),
        "cosine": 6 * torch.randn(_HIDDEN),
        "bias": torch.zeros(_HIDDEN),
        "output": 0.2 * torch.randn(_HIDDEN, 2),
        "output_bias": torch.zeros(2),
    }
    optimizer = torch.optim.AdamW([weight.requires_grad_() for weight in weights.values()], weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 8e-3, total_steps=_STEPS, pct_start=0.05)
    for _ in range(_STEPS):
        batch = torch.randint(len(pairs), (256,))
        logits = _logits(weights, vectors[sides[:, batch]], bags[sides[:, batch]], overlaps[batch])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, labels[batch], torch.tensor(_LABEL_WEIGHTS)).backward()
        optimizer.step()
        schedule.step()
    trained = {name: weight.detach().contiguous().numpy() for name, weight in weights.items()}
    # The cosine was centred only to train faster.
    return trained | {"bias": trained["bias"] - 0.3 * trained["cosine"], "vocabulary": np.array(list(vocabulary))}
