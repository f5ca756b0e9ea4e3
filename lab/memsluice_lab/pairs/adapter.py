"""Fine-tunes MiniLM to read a pair, as low-rank changes (LoRA) to its linear layers."""

import sys
from collections.abc import Iterator
from random import Random
from typing import Any
from zlib import crc32

import numpy as np

from memsluice.chunks import chunks
from memsluice.models.cross_encoder import MAX_TOKENS, base_model
from memsluice.models.encoder import minilm_tokenizer
from memsluice.models.weights import Weights
from memsluice_lab.pairs.groups import Pair

_BASE = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 32


def _batches(pairs: list[Pair], labels: tuple[str, ...], random: Random) -> Iterator[tuple[list[Any], list[int]]]:
    """Encodings and labels, batched by length so that little is padding."""
    encodings = minilm_tokenizer(MAX_TOKENS).encode_batch([(pair.earlier, pair.later) for pair in pairs])
    order = sorted(range(len(pairs)), key=lambda row: len(encodings[row]) + 4 * random.random())
    batches = list(chunks(order, _BATCH))
    random.shuffle(batches)
    for rows in batches:
        yield [encodings[row] for row in rows], [labels.index(pairs[row].label) for row in rows]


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


def train_adapter(epochs: list[list[Pair]], labels: tuple[str, ...], rank: int, rate: float, random: Random) -> Weights:
    import torch
    from peft import LoraConfig, inject_adapter_in_model
    from transformers import AutoModel, get_linear_schedule_with_warmup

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
    head = torch.nn.Linear(5 * base.config.hidden_size, len(labels))
    # Views of the trained tensors, as they are stored.
    weights = {"head": head.weight.detach().T, "head_bias": head.bias.detach()}
    for name, layer in adapted.items():
        weights[f"{name}.down"] = layer.lora_A.default.weight.detach().T
        weights[f"{name}.up"] = layer.lora_B.default.weight.detach().T
    trained = [weight for weight in (*model.parameters(), *head.parameters()) if weight.requires_grad]
    batches = [batch for pairs in epochs for batch in _batches(pairs, labels, random)]
    rates = [{"params": trained[:-2]}, {"params": trained[-2:], "lr": rate / 2}]
    optimizer = torch.optim.AdamW(rates, rate, weight_decay=0.05, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 20, len(batches))
    losses = []
    for step, (encodings, targets) in enumerate(batches, 1):
        logits = head(_features(model, encodings))
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(targets), label_smoothing=0.02)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
        if step % 100 == 0:
            print(f"step {step} of {len(batches)}, loss {np.mean(losses[-100:]):.3f}", file=sys.stderr)

    return {name: weight.numpy() for name, weight in weights.items()} | _layout()
