"""What the models are trained on: written groups, filled templates, and pairs that have nothing to decide."""

from random import Random

import numpy as np

from memsluice.models.encoder import minilm
from memsluice.vectors import Matrix, unpack
from memsluice_lab.judge.augment import Rewriter, implied_pairs
from memsluice_lab.judge.groups import Group, Pair, chat_turns, written_groups
from memsluice_lab.judge.templates import template_groups

SEED = 7
_TEMPLATE_ROUNDS = 30
_ROUNDS_PER_EPOCH = 11
_PLAIN_ROUNDS = 28
_CHATTY_ROUNDS = 45
_CHATTY_REPEATS = 5
_STANDING = ("fact", "profile", "milestone", "request")
# Under these topics a statement can end a fact of any other.
_LOOSE_TOPICS = ("other", "identity")
_PARAPHRASE = 0.75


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


class Corpus:
    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors
        self.random = Random(SEED)
        self.written = written_groups(held_out=False)
        self.filled = template_groups(_TEMPLATE_ROUNDS, self.random)
        turns = chat_turns(held_out=False)
        self.chat = [text for _, text in turns]
        self.small_talk = [text for kind, text in turns if kind not in _STANDING]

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
        pairs += self.labelled(template_groups(_ROUNDS_PER_EPOCH, self.random))
        rewriter = Rewriter(self.random)
        return [rewriter.vary(pair) for pair in pairs]

    def refinement(self, lookalikes: list[Pair]) -> list[Pair]:
        """The pairs that wording gives no cue to, mixed with part of an epoch so that the rest is not forgotten."""
        pairs = self.labelled(template_groups(_PLAIN_ROUNDS, self.random, "plain"))
        # A group without changes or repeats is one subject talked about at length.
        pairs += self.labelled([group for group in self.written if not group.texts("SM")])
        rewriter = Rewriter(self.random)
        usual = self.epoch(lookalikes)
        return [rewriter.vary(pair) for pair in pairs] + self.random.sample(usual, 2 * len(usual) // 3)

    def chatty(self, lookalikes: list[Pair]) -> list[Pair]:
        """Changes told as people chat, and changes that never happened, mixed with part of a refinement."""
        groups = _CHATTY_REPEATS * written_groups(held_out=False, files="chatty/*.txt")
        groups += template_groups(_CHATTY_ROUNDS, self.random, "chatty")
        rewriter = Rewriter(self.random)
        pairs = [rewriter.vary(pair) for group in groups for pair in group.pairs()]
        usual = self.refinement(lookalikes)
        return pairs + self.random.sample(usual, 3 * len(usual) // 5) + self.random.sample(lookalikes, len(pairs) // 10)

    def _nearest(self, earlier: list[tuple[str, str]], later: list[tuple[str, str]]) -> list[Pair]:
        cosines = self.vectors([text for _, text in later]) @ self.vectors([text for _, text in earlier]).T
        topics = np.array([topic for topic, _ in earlier])
        pairs = []
        for (topic, text), row in zip(later, cosines, strict=True):
            nearest = np.argsort(-np.where((topics == topic) | (row > _PARAPHRASE), -1, row))[:4]
            pairs.append(Pair(earlier[self.random.choice(nearest.tolist())][1], text, "K"))
        return pairs
