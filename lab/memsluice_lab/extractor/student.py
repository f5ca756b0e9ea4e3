"""The small model: LoRA training, export and plain generation. The only module here that needs torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import AutoModelForCausalLM, AutoTokenizer, PrinterCallback, TrainerCallback, set_seed
from trl import SFTConfig, SFTTrainer

from memsluice.errors import InvalidInput
from memsluice.support.chunks import chunks
from memsluice_lab.extractor.windows import Labelled

MAX_TOKENS = 12_288
GENERATION_BATCH = 20
_NO_LOSS = -100
# Labels hold no thinking. Set in the template, this is exported, so a server renders the prompt as training did.
_NO_THINKING = "{%- set enable_thinking = false -%}"


@dataclass(frozen=True)
class Recipe:
    epochs: float
    learning_rate: float
    rank: int
    batch: int
    pack: int
    bfloat16: bool


class _Progress(TrainerCallback):  # type: ignore[misc]
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if "loss" in logs:
            self._say(f"Step {state.global_step} of {state.max_steps}: loss {logs['loss']:.3f}")


class Student:
    def __init__(self, name: str, bfloat16: bool) -> None:
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
            self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16 if bfloat16 else torch.float32)
        except (OSError, ValueError) as error:
            raise InvalidInput(f"--base: cannot load {name}: {error}") from None
        if not self.tokenizer.chat_template:
            raise InvalidInput(f"--base: {name} has no chat template; choose a chat or instruct model")
        template = self.tokenizer.get_chat_template()
        if "enable_thinking" in template:
            self.tokenizer.chat_template = _NO_THINKING + template.removeprefix(_NO_THINKING)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.model.to("cuda" if torch.cuda.is_available() else "cpu")

    def tokens(self, window: Labelled) -> dict[str, list[int]]:
        """The prompt as a server renders it, then the answer. Only the answer has labels."""
        prompt = self._prompt(window)
        answer = self.tokenizer.encode(window.answer() + self.tokenizer.eos_token, add_special_tokens=False)
        return {"input_ids": prompt + answer, "labels": [_NO_LOSS] * len(prompt) + answer}

    def learn(self, windows: Sequence[Labelled], recipe: Recipe, say: Callable[[str], None]) -> None:
        """Trains an adapter and merges it into the model."""
        rows = [self.tokens(window) for window in windows]
        if (longest := max(len(row["input_ids"]) for row in rows)) > MAX_TOKENS:
            raise InvalidInput(f"a labelled window has {longest} tokens; the most is {MAX_TOKENS}")
        if recipe.pack > 1 and set(getattr(self.model.config, "layer_types", None) or ()) - {"full_attention"}:
            raise InvalidInput("--pack needs a model whose layers all use full attention")
        set_seed(0)
        on_gpu = self.model.device.type == "cuda"
        if recipe.pack > 1 and not on_gpu:
            self.model.set_attn_implementation("eager")  # with a mask, faster than the CPU's fused kernel
        with TemporaryDirectory() as scratch:
            trainer = SFTTrainer(
                model=self.model,
                processing_class=self.tokenizer,
                train_dataset=Dataset.from_list(rows),
                data_collator=packed,
                callbacks=[_Progress(say)],
                peft_config=LoraConfig(
                    r=recipe.rank, lora_alpha=2 * recipe.rank, target_modules="all-linear", task_type="CAUSAL_LM"
                ),
                args=SFTConfig(
                    output_dir=scratch,
                    num_train_epochs=recipe.epochs,
                    learning_rate=recipe.learning_rate,
                    warmup_steps=0.05,
                    per_device_train_batch_size=recipe.pack,
                    gradient_accumulation_steps=recipe.batch // recipe.pack,
                    bf16=recipe.bfloat16,
                    use_cpu=not on_gpu,
                    gradient_checkpointing=on_gpu,
                    dataset_kwargs={"skip_prepare_dataset": True},
                    max_length=None,
                    logging_steps=5,
                    disable_tqdm=True,
                    save_strategy="no",
                    report_to="none",
                ),
            )
            trainer.remove_callback(PrinterCallback)
            trainer.train()
        self.model = trainer.model.merge_and_unload()

    def save(self, folder: Path) -> None:
        self.model.config.use_cache = True
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def answers(self, windows: Sequence[Labelled]) -> list[str]:
        """Greedy and unconstrained, so invalid JSON shows. An answer may be half again as long as the longest label."""
        most = max(128, 3 * max(len(self.tokenizer.encode(window.answer())) for window in windows) // 2)
        answers = []
        for prompts in chunks(map(self._prompt, windows), GENERATION_BATCH):
            batch = self.tokenizer.pad({"input_ids": prompts}, return_tensors="pt").to(self.model.device)
            output = self.model.generate(
                **batch, max_new_tokens=most, do_sample=False, pad_token_id=self.tokenizer.pad_token_id
            )
            answers += self.tokenizer.batch_decode(output[:, batch["input_ids"].shape[1] :], skip_special_tokens=True)
        return answers

    def _prompt(self, window: Labelled) -> list[int]:
        rendered = self.tokenizer.apply_chat_template(window.prompt(), add_generation_prompt=True, return_dict=True)
        return list(rendered["input_ids"])


def packed(rows: Sequence[dict[str, list[int]]]) -> dict[str, Any]:
    """One sequence that holds the rows' common opening, the instructions, once.

    Each row sees that opening and itself, at its own positions, so the loss is the same as for separate rows.
    """
    if len(rows) == 1:
        ids = torch.tensor([rows[0]["input_ids"]])
        return {"input_ids": ids, "labels": torch.tensor([rows[0]["labels"]]), "attention_mask": torch.ones_like(ids)}
    columns = zip(*(row["input_ids"] for row in rows), strict=False)
    common = len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
    # A row keeps the last token of its prompt, which predicts the first of its answer.
    shared = min(common, *(row["labels"].count(_NO_LOSS) - 1 for row in rows))
    places = [(0, at) for at in range(shared)]
    places += [(number, at) for number, row in enumerate(rows) for at in range(shared, len(row["input_ids"]))]
    owner, position = torch.tensor(places).T
    visible = ((owner[:, None] == owner) | (position < shared)).tril()
    return {
        "input_ids": torch.tensor([[rows[number]["input_ids"][at] for number, at in places]]),
        "labels": torch.tensor([[rows[number]["labels"][at] for number, at in places]]),
        "position_ids": position[None],
        "attention_mask": torch.where(visible, 0.0, -torch.inf)[None, None],
    }
