"""`memsluice train reader`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from memsluice_lab.extras import require


def train_reader(
    real: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="A folder of public messages, as train-*.jsonl.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="A folder. Default: replace the shipped weights.")
    ] = None,
    epochs: Annotated[int, typer.Option(min=1, help="Each takes about five minutes on two cores.")] = 8,
) -> None:
    """Rebuild the reader and the language model, and print their figures on held-out turns."""
    require("train reader", "torch", "peft", "onnx", "sklearn")
    from memsluice.extract.reading import Reader
    from memsluice.models import language
    from memsluice.models.encoder import minilm
    from memsluice.models.reader.tagger import ADAPTER, Tagger
    from memsluice.models.weights import read_weights, save_weights
    from memsluice.settings import load_settings
    from memsluice_lab.reader import corpus, training
    from memsluice_lab.reader.language import train_language
    from memsluice_lab.reader.scores import scores

    threads, written = load_settings().threads, corpus.written_examples()
    examples = [*written, *(corpus.real_examples(real) if real else ())]
    adapter_file, language_file = (out / path.name if out else path for path in (ADAPTER, language.WEIGHTS))
    save_weights(language_file, train_language(written, minilm(threads)))
    seen = [example for example in examples if not example.held_out]
    save_weights(adapter_file, training.train_reader(seen, corpus.statement_examples(), epochs))
    reader = Reader(Tagger(read_weights(adapter_file)), minilm(1), threads)
    typer.echo(json.dumps(scores(reader, [example for example in examples if example.held_out]), indent=2))
