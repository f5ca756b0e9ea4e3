"""Needs the lab extra. The student is a tiny random Llama with a real chat model's tokenizer."""

import json

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

from memsluice.errors import InvalidInput
from memsluice_lab.extractor.bundled import bundled_windows
from memsluice_lab.extractor.command import train_extractor
from memsluice_lab.extractor.student import Student, packed

THINKS = "{% if add_generation_prompt and enable_thinking is not false %}<think>{% endif %}"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer.chat_template += THINKS
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=0.3,
    )
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)


def total_loss(student, windows):
    batch = packed([student.tokens(window) for window in windows])
    batch = {name: tensor.to(student.model.device) for name, tensor in batch.items()}
    with torch.no_grad():
        return student.model(**batch).loss.item() * (batch["labels"] != -100).sum().item()


@pytest.mark.parametrize("pack", [1, 2])
def test_training_exports_a_merged_model_that_has_learnt(base, tmp_path, capsys, pack):
    windows = bundled_windows()[:5]
    labels = tmp_path / "windows.jsonl"
    labels.write_text("".join(window.model_dump_json() + "\n" for window in windows), "utf-8")
    train_extractor(labelled=[labels], out=tmp_path, base=base, learning_rate=0.02, batch=2, pack=pack, bfloat16=False)

    report = json.loads(capsys.readouterr().out)
    assert report == json.loads((tmp_path / "scores.json").read_text())
    assert (report["trained_on"], report["held_out"]["windows"], report["before"]["valid_json"]) == (4, 1, 0)
    answers = json.loads((tmp_path / "held-out.jsonl").read_text("utf-8"))
    assert answers["before"] != answers["after"]

    exported = tmp_path / "model"
    assert not list(exported.glob("adapter*"))
    assert total_loss(Student(str(exported), False), windows) < total_loss(Student(base, False), windows)
    served = AutoTokenizer.from_pretrained(exported)
    assert "<think>" not in served.apply_chat_template(windows[0].prompt(), add_generation_prompt=True, tokenize=False)


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_packing_leaves_the_loss_as_it_is(base, attention):
    student, windows = Student(base, False), bundled_windows()[:3]
    student.model.set_attn_implementation(attention)
    apart = sum(total_loss(student, [window]) for window in windows)
    assert total_loss(student, windows) == pytest.approx(apart, rel=1e-5)


def test_only_the_answer_has_labels(base):
    student, window = Student(base, False), bundled_windows()[0]
    labels = [label for label in student.tokens(window)["labels"] if label != -100]
    assert student.tokenizer.decode(labels) == window.answer() + "<|im_end|>"


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="--base: cannot load"):
        Student(str(tmp_path), False)
