"""An NLI model, fine-tuned on the written pairs. It is too slow to ship, but can label more pairs for the judge."""

from random import Random
from typing import Any

import numpy as np

from memsluice.support.vectors import Matrix
from memsluice_lab.pairs.fitting import batches_by_length, fit
from memsluice_lab.pairs.groups import VERDICTS, Pair

NLI_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
_LEARNING_RATE = 8e-5


class NliModel:
    def __init__(self) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        self._tokenizer = AutoTokenizer.from_pretrained(NLI_MODEL)
        self._model = AutoModelForSequenceClassification.from_pretrained(NLI_MODEL).eval()
        self._order = [self._model.config.label2id[label] for label in ("neutral", "contradiction", "entailment")]

    def learn(self, pairs: list[Pair], random: Random) -> None:
        import torch

        def loss(rows: list[int]) -> Any:
            targets = torch.tensor([VERDICTS.index(pairs[row].label) for row in rows])
            return torch.nn.functional.cross_entropy(self._logits([pairs[row][:2] for row in rows]), targets)

        self._model.base_model.embeddings.requires_grad_(False)
        trained = [weight for weight in self._model.parameters() if weight.requires_grad]
        batches = batches_by_length([len(pair.earlier + pair.later) / 4 for pair in pairs], random)
        fit([{"params": trained, "lr": _LEARNING_RATE}], batches, loss)

    def logits(self, pairs: list[tuple[str, str]]) -> Matrix:
        """Of keep both, supersede and merge."""
        import torch

        logits = np.zeros((len(pairs), len(VERDICTS)), np.float32)
        self._model.bfloat16()  # it learns no more, so needs no full precision
        with torch.inference_mode():
            for rows in batches_by_length([len("".join(pair)) / 4 for pair in pairs], Random(0)):
                logits[rows] = self._logits([pairs[row] for row in rows]).numpy()
        return logits

    def _logits(self, pairs: list[tuple[str, str]]) -> Any:
        import torch

        with torch.autocast("cpu", torch.bfloat16):
            outputs = self._model(**self._tokenizer(pairs, padding=True, return_tensors="pt"))
        return outputs.logits.float()[:, self._order]
