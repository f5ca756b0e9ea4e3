import json
from random import Random

import pytest

from memsluice.errors import InvalidInput
from memsluice.models.reader.inputs import windows_of
from memsluice.models.reader.labels import TAGS
from memsluice_lab.reader import corpus
from memsluice_lab.reader.markup import Mark, parse, read_dialogues
from memsluice_lab.reader.splicing import Splicer
from memsluice_lab.reader.targets import targets_of


def test_marks_come_out_of_the_text_and_pasted_html_stays_in():
    text, marks = parse("<f fact home>I live in <v>Graz</v></f>: <pasted><a>x</a></pasted>")
    assert text == "I live in Graz: <a>x</a>"
    assert set(marks) == {Mark(0, 14, "f", "fact home"), Mark(10, 14, "v"), Mark(16, 24, "pasted")}


@pytest.mark.parametrize("line", ["X: hello", "U request: <f gossip home>a</f>", "U request: <v>a", "U request: a</f>"])
def test_a_bad_line_is_named(tmp_path, line):
    (path := tmp_path / "chat-1.txt").write_text(f"U filler: ok\n{line}\n")
    with pytest.raises(InvalidInput, match=r"chat-1\.txt, line 2"):
        list(read_dialogues(path))


def test_a_pronoun_points_at_its_words_in_the_turn_before(tmp_path):
    (path := tmp_path / "chat-1.txt").write_text(
        "A: How is Dara?\nU statement: ok <f fact job><ref Dara>she</ref> bakes</f>"
    )
    (example,) = read_dialogues(path)
    (window,) = windows_of(example.utterance, [])
    targets = targets_of(example, window, is_first=True)
    assert [TAGS[row.argmax()] for row in targets.tags[1:4]] == ["other", "fact", "fact+"]
    first, last = (window.tokens[at] for at in targets.classes[2, 4:])
    assert example.utterance.texts[first.source][first.start : last.end] == "Dara"


def test_splicing_never_moves_a_mark_off_its_words():
    def values(examples):
        spans = (one.text[mark.start : mark.end] for one in examples for mark in one.marks if mark.tag == "v")
        return {"".join(filter(str.isalnum, span)) for span in spans}

    written = corpus.written_examples()[::5]
    epoch = Splicer(written, [], Random(0)).epoch()
    assert len(epoch) > len(written) and values(epoch) == values(written)


def test_real_messages_are_labelled_by_hash_and_span(tmp_path, monkeypatch):
    (tmp_path / "real").mkdir()
    (tmp_path / "real" / "a.tsv").write_text(
        f"{corpus.message_hash('d', 'hi, I row')}\tstatement\t4 9 f profile hobby\n"
    )
    rows = [{"dialogue": "d", "role": "user", "text": text} for text in ("unlabelled", "hi, I row")]
    (tmp_path / "train-a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.setattr(corpus, "DATA", tmp_path)
    (example,) = corpus.real_examples(tmp_path)
    assert example.marks == (Mark(4, 9, "f", "profile hobby"),) and example.utterance.context[0].text == "unlabelled"
