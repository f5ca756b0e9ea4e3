"""Fine-tunes MiniLM to read a pair, as low-rank changes (LoRA) to its linear layers."""

from random import Random
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from memsluice.models.cross_encoder import MAX_TOKENS, base_model
from memsluice.models.encoder import minilm_tokenizer
from memsluice.models.weights import Weights
from memsluice.support.vectors import Matrix
from memsluice_lab.pairs.fitting import batches_by_length, fit
from memsluice_lab.pairs.groups import Pair

_BASE = "sentence-transformers/all-MiniLM-L6-v2"
_SMOOTHING = 0.02


class Lesson(NamedTuple):
    earlier: str
    later: str
    chances: Matrix
    """Of each label."""


def lessons_of(pairs: list[Pair], labels: tuple[str, ...]) -> list[Lesson]:
    chances = (1 - _SMOOTHING) * np.eye(len(labels), dtype=np.float32) + _SMOOTHING / len(labels)
    return [Lesson(pair.earlier, pair.later, chances[labels.index(pair.label)]) for pair in pairs]


def _features(model: Any, encodings: list[Any]) -> Any:
    """What `CrossEncoder` gives its head, for a padded batch."""
    import torch

    def padded(field: str) -> Any:
        return torch.nn.utils.rnn.pad_sequence([torch.tensor(getattr(row, field)) for row in encodings], True)

    mask, segments = padded("attention_mask"), padded("type_ids")
    with torch.autocast("cpu", torch.bfloat16):
        states = model(input_ids=padded("ids"), attention_mask=mask, token_type_ids=segments)[0].float()
    earlier, later = (
        (states * side[..., None]).sum(1) / side.sum(1, keepdim=True) for side in (mask - segments, segments)
    )
    return torch.cat([states[:, 0], earlier, later, (earlier - later).abs(), earlier * later], dim=1)


def _layout() -> Weights:
    """Where the default encoder's file holds each linear layer's 8-bit weights and their scales."""
    import onnx

    file = base_model()
    graph = onnx.load_from_string(file).graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    layout = {"base_checksum": np.array(crc32(file))}
    for node in graph.node:
        if node.op_type == "MatMulInteger":
            layer = node.name.removesuffix("/MatMul_quant").strip("/").replace("/", ".")
            parts = [tensors[node.input[1].replace("quantized", part)] for part in ("quantized", "scale")]
            layout[f"{layer}.offsets"] = np.array([file.index(onnx.numpy_helper.to_array(p).tobytes()) for p in parts])
    return layout


def train_adapter(
    epochs: list[list[Lesson]],
    rank: int,
    rate: float,
    random: Random,
    start: Weights | None = None,
    temperature: float = 1,
) -> Weights:
    """From nothing, or on from the adapter `start`. A higher temperature attends more to the unlikely labels."""
    import torch
    from peft import LoraConfig, inject_adapter_in_model
    from transformers import AutoModel

    base = AutoModel.from_pretrained(_BASE, add_pooling_layer=False, attn_implementation="eager")
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules=["query", "key", "value", "dense"])
    # Left in evaluation mode: dropout is slow on a CPU, and the rewording does its job.
    model = inject_adapter_in_model(config, base.bfloat16()).eval()
    adapted = {name: layer for name, layer in model.named_modules() if hasattr(layer, "lora_A")}
    for layer in adapted.values():
        # Only what is trained needs full precision.
        layer.lora_A.float()
        layer.lora_B.float()
        layer.cast_input_dtype_enabled = False
    head = torch.nn.Linear(5 * base.config.hidden_size, len(epochs[0][0].chances))
    # Views of the trained tensors, as they are stored.
    weights = {"head": head.weight.detach().T, "head_bias": head.bias.detach()}
    for name, layer in adapted.items():
        weights[f"{name}.down"] = layer.lora_A.default.weight.detach().T
        weights[f"{name}.up"] = layer.lora_B.default.weight.detach().T
    if start:
        for name, weight in weights.items():
            weight.copy_(torch.from_numpy(start[name]))

    lessons = [lesson for epoch in epochs for lesson in epoch]
    encodings = minilm_tokenizer(MAX_TOKENS).encode_batch([lesson[:2] for lesson in lessons])
    targets = torch.softmax(torch.from_numpy(np.log([lesson.chances for lesson in lessons])) / temperature, dim=1)
    batches, done = [], 0
    for epoch in epochs:
        lengths = [len(encoding) for encoding in encodings[done : done + len(epoch)]]
        batches += [[done + row for row in batch] for batch in batches_by_length(lengths, random)]
        done += len(epoch)

    def loss(rows: list[int]) -> Any:
        logits = head(_features(model, [encodings[row] for row in rows]))
        return torch.nn.functional.cross_entropy(logits / temperature, targets[rows])

    trained = [weight for weight in model.parameters() if weight.requires_grad]
    fit([{"params": trained, "lr": rate}, {"params": list(head.parameters()), "lr": rate / 2}], batches, loss)
    return {name: weight.numpy() for name, weight in weights.items()} | _layout()
