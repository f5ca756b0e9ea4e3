"""`memsluice train extractor`. It prints its scores as JSON."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memsluice.errors import InvalidInput, Misconfigured
from memsluice_lab.extras import require

if TYPE_CHECKING:
    from memsluice.importers import ReadOptions
    from memsluice_lab.extractor.student import Recipe
    from memsluice_lab.extractor.windows import Labelled

TRAINING_PACKAGES = ("torch", "transformers", "datasets", "peft", "trl")


def train_extractor(
    dialogue: Annotated[
        Path | None, typer.Argument(exists=True, dir_okay=False, help="Your dialogue, in any format that ingest reads.")
    ] = None,
    synthetic: Annotated[int, typer.Option(min=0, help="Dialogues for the teacher to write and label.")] = 0,
    labelled: Annotated[
        list[Path] | None, typer.Option(exists=True, dir_okay=False, help="Labelled windows, as JSON Lines.")
    ] = None,
    bundled: Annotated[bool, typer.Option("--bundled", help="Use the labelled windows that ship here.")] = False,
    out: Annotated[Path, typer.Option(file_okay=False, help="For the labels, model and scores.")] = Path("extractor"),
    max_windows: Annotated[int, typer.Option(min=2, help="The most windows of your dialogue to label.")] = 5000,
    label_only: Annotated[bool, typer.Option("--label-only", help="Stop before training.")] = False,
    assistant: Annotated[list[str] | None, typer.Option(help="A sender in your dialogue who is not a user.")] = None,
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 03/04.")] = None,
    timezone: Annotated[str | None, typer.Option(help="The zone of times that have no offset.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Your dialogue's encoding.")] = None,
    base: Annotated[str, typer.Option(help="The chat model to tune: a hub name or a folder.")] = "Qwen/Qwen3-4B",
    epochs: Annotated[float, typer.Option(min=0.01, help="Passes over the windows.")] = 2,
    learning_rate: Annotated[float, typer.Option(min=1e-9, help="Its peak.")] = 5e-5,
    rank: Annotated[int, typer.Option(min=1, help="LoRA's rank. Alpha is twice this.")] = 16,
    batch: Annotated[int, typer.Option(min=1, help="Windows in one step.")] = 16,
    pack: Annotated[int, typer.Option(min=1, help="Short windows that share one copy of the instructions.")] = 1,
    bfloat16: Annotated[bool, typer.Option("--bfloat16/--float32", help="Older CPUs are faster in float32.")] = True,
) -> None:
    """Have a teacher LLM label dialogue, and fine-tune a small model on it to be the LLM extractor."""
    from memsluice.importers import ReadOptions
    from memsluice_lab.extractor.bundled import bundled_windows
    from memsluice_lab.extractor.windows import read_labelled

    if not (dialogue or synthetic or labelled or bundled):
        raise InvalidInput("nothing to learn from: give a dialogue file, --synthetic, --labelled or --bundled")
    if batch % pack:
        raise InvalidInput("--batch must be a multiple of --pack")
    if not label_only:
        _check_can_train(out / "model")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInput(f"--out: cannot make {out}: {error.strerror}") from None

    windows = bundled_windows() if bundled else []
    for path in labelled or ():
        windows += read_labelled(path)
    if dialogue or synthetic:
        options = ReadOptions("-", day_first, timezone, encoding, tuple(assistant or ()))
        windows += _taught(dialogue, options, max_windows, synthetic, out)
    if label_only:
        typer.echo(json.dumps({"windows": len(windows), "records": sum(len(window.records) for window in windows)}))
        return

    from memsluice_lab.extractor.student import Recipe

    report = _train(windows, base, Recipe(epochs, learning_rate, rank, batch, pack, bfloat16), out)
    typer.echo(json.dumps(report, indent=2))
    _say(f"To use it, serve {out / 'model'} and set MEMSLUICE_LLM_URL and MEMSLUICE_LLM_MODEL.")


def _check_can_train(model_folder: Path) -> None:
    """Before the teacher is paid."""
    require("training", *TRAINING_PACKAGES)
    if model_folder.exists():
        raise InvalidInput(f"{model_folder} exists: move it away, or choose another --out")


def _taught(dialogue: Path | None, options: "ReadOptions", most: int, synthetic: int, out: Path) -> "list[Labelled]":
    from memsluice.models.llm import load_llm
    from memsluice.settings import load_settings
    from memsluice_lab.extractor.dialogues import own_windows
    from memsluice_lab.extractor.teacher import Teacher

    settings = load_settings()
    llm = load_llm(settings)
    if llm is None:
        raise Misconfigured("labelling needs a teacher: set MEMSLUICE_LLM_URL and MEMSLUICE_LLM_MODEL")
    teacher = Teacher(llm, settings, out, _say)
    windows = own_windows(dialogue, options, settings, _say)[:most] if dialogue else []
    return teacher.label(windows + teacher.write(synthetic))


def _train(windows: "list[Labelled]", base: str, recipe: "Recipe", out: Path) -> dict[str, Any]:
    from memsluice_lab.extractor.scores import score
    from memsluice_lab.extractor.student import Student
    from memsluice_lab.extractor.windows import split

    seen, held_out = split(windows)
    _say(f"Training {base} on {len(seen)} windows, with {len(held_out)} held out.")
    student = Student(base, recipe.bfloat16)
    student.learn(seen, recipe, _say)
    student.save(out / "model")
    del student  # a GPU may have no room for two

    report: dict[str, Any] = {"format": 1, "base": base, "recipe": vars(recipe), "trained_on": len(seen)}
    report["held_out"] = {"windows": len(held_out), "records": sum(len(window.records) for window in held_out)}
    answers = {}
    for stage, name in (("before", base), ("after", str(out / "model"))):
        _say(f"Scoring {name}.")
        answers[stage] = Student(name, recipe.bfloat16).answers(held_out)
        report[stage] = score(held_out, answers[stage])
    with (out / "held-out.jsonl").open("w", encoding="utf-8") as file:
        for window, before, after in zip(held_out, answers["before"], answers["after"], strict=True):
            row = window.model_dump(mode="json") | {"before": before, "after": after}
            file.write(json.dumps(row, ensure_ascii=False) + "\n")
    (out / "scores.json").write_text(json.dumps(report, indent=2) + "\n", "utf-8")
    return report


def _say(message: str) -> None:
    typer.echo(message, err=True)
