"""The training loop that every fine-tuned pair model shares."""

import sys
from collections.abc import Callable, Sequence
from random import Random
from statistics import mean
from typing import Any

from memsluice.support.chunks import chunks

_BATCH = 32


def batches_by_length(tokens: Sequence[float], random: Random) -> list[list[int]]:
    """Row numbers, batched so that little is padding."""
    order = sorted(range(len(tokens)), key=lambda row: tokens[row] + 4 * random.random())
    batches = list(chunks(order, _BATCH))
    random.shuffle(batches)
    return batches


def fit(groups: list[dict[str, Any]], batches: Sequence[list[int]], loss_of: Callable[[list[int]], Any]) -> None:
    """`groups` are the optimiser's: weights, and their learning rate."""
    import torch
    from transformers import get_linear_schedule_with_warmup

    optimizer = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 20, len(batches))
    losses = []
    for step, batch in enumerate(batches, 1):
        loss = loss_of(batch)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_([weight for group in groups for weight in group["params"]], 1.0)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
        if step % 100 == 0:
            print(f"step {step} of {len(batches)}, loss {mean(losses[-100:]):.3f}", file=sys.stderr)
