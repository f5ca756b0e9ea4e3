"""Trains the model that tells people's names from other words."""

import json
from pathlib import Path
from typing import Annotated

import typer

_DATA = Path(__file__).parent / "data" / "names"
_DECAY = 1e-5


def train_names(
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Default: replace the shipped weights.")] = None,
) -> None:
    """Rebuild the model that tells names from other words, and print its cross-validated figures."""
    import numpy as np
    import regex

    from memsluice.extract.names import LEAST_IF_CAPITALISED, LEAST_IN_LOWER_CASE, WEIGHTS, word_features
    from memsluice.models.encoder import minilm
    from memsluice.models.weights import save_weights
    from memsluice_lab.recall.fitting import fit_classes, held_out_chances
    from memsluice_lab.utility.examples import own_examples

    people, others = ((_DATA / name).read_text("utf-8").split() for name in ("people.txt", "others.txt"))
    # In a turn that is typed with capitals, a word without one is no name.
    tidy = " ".join(example.text for example in own_examples() if example.english and example.text[0].isupper())
    ordinary = sorted(set(regex.findall(r"(?<= )\p{Ll}{2,}\b", tidy)) - {name.lower() for name in people})
    features = word_features(minilm(1).encode([*people, *others, *ordinary]))
    classes = (np.arange(len(features)) < len(people)).astype(int)
    save_weights(out or WEIGHTS, {"weights": fit_classes(features, classes, _DECAY)})
    chances = np.split(held_out_chances(features, classes, _DECAY)[:, 1], [len(people), len(people) + len(others)])
    report = {
        "names found": (chances[0] >= LEAST_IF_CAPITALISED).mean(),
        "names found in lower case": (chances[0] >= LEAST_IN_LOWER_CASE).mean(),
        "places and brands taken for names": (chances[1] >= LEAST_IF_CAPITALISED).mean(),
        "ordinary words taken for names": (chances[2] >= LEAST_IN_LOWER_CASE).mean(),
    }
    typer.echo(json.dumps(report, indent=2))
