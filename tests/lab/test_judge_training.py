from random import Random

import pytest

from memsluice.errors import Misconfigured
from memsluice.models.reader.inputs import Utterance
from memsluice_lab.judge import commands, corpus
from memsluice_lab.judge.augment import about, implied_pairs
from memsluice_lab.judge.templates import fill_group, template_groups
from memsluice_lab.pairs.groups import Group, read_groups, written_groups
from memsluice_lab.reader.markup import Example


def test_no_held_out_group_is_trained_on():
    training, held_out = ({group.earlier for group in written_groups(side)} for side in (False, True))
    assert held_out and len(training) > len(held_out) and not training & held_out


def test_a_bad_line_is_named(tmp_path):
    (tmp_path / "pairs.txt").write_text("# home | I live in Tartu.\nX I moved.\n")
    with pytest.raises(ValueError, match=r"pairs\.txt, line 2"):
        read_groups(tmp_path / "pairs.txt")


@pytest.mark.parametrize("seed", range(5))
def test_a_slot_keeps_its_value_and_a_numbered_one_differs(seed):
    template = Group("home", "i live in <city>.", [("M", "~"), ("S", "~city")])
    group = fill_group(template, {"city": ["Tartu", "Bilbao"]}, Random(seed))
    assert group.texts("M") == [group.earlier]
    assert {group.earlier, *group.texts("S")} == {"I live in Tartu.", "I live in Bilbao."}


@pytest.mark.parametrize("name", ["facts", "plain", "chatty"])
def test_every_shipped_template_fills_completely(name):
    texts = [text for group in template_groups(10, Random(0), name) for text in (group.earlier, *group.texts("KSM"))]
    assert texts and not [text for text in texts if set(text) & set("<>{}|~%")]


def test_the_teacher_is_asked_about_no_written_pair(monkeypatch):
    groups = written_groups(held_out=False)[::300]
    monkeypatch.setattr(corpus, "written_groups", lambda held_out: groups)
    monkeypatch.setattr(
        corpus,
        "_chat_turns",
        lambda: [Example(Utterance(f"I have {n} hens."), "statement", (), "kinds") for n in range(9)],
    )
    pairs = corpus.Corpus(corpus.Vectors()).unlabelled()
    assert len(pairs) > 5 * len(groups) and all(earlier != later for earlier, later in pairs)
    assert {pair[:2] for group in groups for pair in group.pairs()}.isdisjoint(pairs)


def test_a_statement_said_of_someone_else():
    assert about("Ana", "I still live with my aunt.") == "Ana still lives with their aunt."


def test_a_repeat_that_would_add_detail_is_not_taught_as_a_merge():
    group = Group("pet", "I have a three-legged whippet called Fig.", [("M", "I have a whippet.")])
    assert implied_pairs(group, Random(0)) == []


def test_training_without_the_lab_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr("memsluice_lab.extras.find_spec", lambda name: None)
    with pytest.raises(Misconfigured, match=r"memsluice\[lab\]"):
        commands.train_judge()
