"""What the models are trained on: written groups, filled templates, and pairs that have nothing to decide."""

from itertools import permutations
from random import Random

import numpy as np

from memsluice.models.encoder import minilm
from memsluice.support.vectors import Matrix, unpack
from memsluice_lab.judge.augment import Rewriter, implied_pairs
from memsluice_lab.judge.templates import template_groups
from memsluice_lab.pairs.groups import Group, Pair, is_held_out, written_groups
from memsluice_lab.reader.corpus import written_examples
from memsluice_lab.reader.markup import Example

SEED = 7
_TEMPLATE_ROUNDS = 30
_ROUNDS_PER_EPOCH = {"facts": 8, "plain": 16, "chatty": 16}
# Under these topics a statement can end a fact of any other.
_LOOSE_TOPICS = ("other", "identity")
_PARAPHRASE = 0.75
_NEIGHBOURS = 6


class Vectors:
    """The default encoder, with a memory."""

    def __init__(self) -> None:
        self.known: dict[str, bytes] = {}

    def packed(self, texts: list[str]) -> list[bytes]:
        new = [text for text in texts if text not in self.known]
        self.known.update(zip(new, minilm(1).encode(new), strict=True))
        return [self.known[text] for text in texts]

    def __call__(self, texts: list[str]) -> Matrix:
        return unpack(self.packed(texts))


def _chat_turns() -> list[Example]:
    """The reader's short English chat."""
    turns = [one for one in written_examples() if one.source == "kinds" and len(one.text.split()) >= 4]
    return [one for one in turns if not is_held_out(one.text)]


class Corpus:
    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors
        self.random = Random(SEED)
        self.written = written_groups(held_out=False)
        self.filled = template_groups(_TEMPLATE_ROUNDS, self.random)
        turns = _chat_turns()
        self.chat = [turn.text for turn in turns]
        self.small_talk = [turn.text for turn in turns if turn.act not in ("statement", "request")]

    def labelled(self, groups: list[Group]) -> list[Pair]:
        return [pair for group in groups for pair in group.pairs() + implied_pairs(group, self.random)]

    def lookalikes(self) -> list[Pair]:
        """Statements that resemble each other but come from different topics, or from small talk."""
        groups = [group for group in self.written + self.filled[::10] if group.topic not in _LOOSE_TOPICS]
        facts = [(group.topic, group.earlier) for group in groups]
        changes = [(group.topic, text) for group in groups for text in group.texts("S")]
        chat = [("chat", text) for text in self.chat]
        small_talk = [("small talk", text) for text in self.small_talk]
        return self._nearest(facts, changes) + self._nearest(chat + facts, small_talk)

    def epoch(self, lookalikes: list[Pair]) -> list[Pair]:
        """Every written pair once, and fresh samples of the rest, all reworded at random."""
        pairs = self.labelled(self.written)
        pairs += self.random.sample(lookalikes, len(pairs) // 8)
        for name, rounds in _ROUNDS_PER_EPOCH.items():
            pairs += self.labelled(template_groups(rounds, self.random, name))
        rewriter = Rewriter(self.random)
        return [rewriter.vary(pair) for pair in pairs]

    def unlabelled(self) -> list[tuple[str, str]]:
        """Statements that nobody wrote as a pair, but that are alike enough to reach the judge."""
        random, pairs = self.random, list[tuple[str, str]]()
        for group, nearest in zip(self.written, self._neighbours([one.earlier for one in self.written]), strict=True):
            for other in (self.written[at] for at in random.sample(nearest, 3)):
                later = random.sample([other.earlier, *other.texts("KSM"), *other.texts("S")], 2)
                pairs += [(group.earlier, text) for text in later]
            within = [
                pair for pair in permutations([group.earlier, *group.texts("KSM")], 2) if pair[0] != group.earlier
            ]
            pairs += random.sample(within, min(3, len(within)))
        for text, nearest in zip(self.chat, self._neighbours(self.chat), strict=True):
            pairs += [(text, self.chat[at]) for at in random.sample(nearest, 3)]
        return list(dict.fromkeys(pairs))

    def _neighbours(self, texts: list[str]) -> list[list[int]]:
        vectors = self.vectors(texts)
        return [np.argsort(-row)[1 : 1 + _NEIGHBOURS].tolist() for row in vectors @ vectors.T]

    def _nearest(self, earlier: list[tuple[str, str]], later: list[tuple[str, str]]) -> list[Pair]:
        cosines = self.vectors([text for _, text in later]) @ self.vectors([text for _, text in earlier]).T
        topics = np.array([topic for topic, _ in earlier])
        pairs = []
        for (topic, text), row in zip(later, cosines, strict=True):
            nearest = np.argsort(-np.where((topics == topic) | (row > _PARAPHRASE), -1, row))[:4]
            pairs.append(Pair(earlier[self.random.choice(nearest.tolist())][1], text, "K"))
        return pairs
