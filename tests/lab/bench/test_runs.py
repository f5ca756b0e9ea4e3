import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import memsluice
from bench_data import SESSIONS, locomo, longmemeval, saved, saved_lines
from memsluice import Memory
from memsluice.errors import InvalidInput, Unavailable
from memsluice_lab import scripted_answers
from memsluice_lab.bench import product
from memsluice_lab.bench.cache import Cache, digest_files
from memsluice_lab.bench.datasets import read_locomo
from memsluice_lab.bench.product import Product
from memsluice_lab.bench.runner import sample_questions
from memsluice_lab.scripted_llm import Refusal, ScriptedLlm

LOCAL = [f"--system={name}" for name in ("memsluice", "bm25", "dense", "hybrid", "evolve-every-turn")]


def rows(output, title):
    (found,) = (rows for name, rows in output["tables"].items() if name.startswith(title))
    return found


def script(call):
    if call.answer_type == "Answer":
        return {"answer": "Biscuit" if "greyhound" in call.data["question"] else "Not mentioned."}
    if call.answer_type == "Judgement":
        return {"correct": call.data["reference"].lower() in call.data["answer"].lower()}
    return scripted_answers.answer(call)


@pytest.fixture
def llm(monkeypatch):
    with ScriptedLlm(script) as server:
        monkeypatch.setenv("MEMSLUICE_LLM_URL", server.url)
        monkeypatch.setenv("MEMSLUICE_LLM_MODEL", "scripted")
        monkeypatch.setenv("MEMSLUICE_LLM_RETRIES", "0")
        yield server


def test_without_an_llm_it_reports_evidence_routing_and_cost(bench, data, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMSLUICE_RETENTION_DAYS", "1")
    output = bench("locomo", data, *LOCAL)
    assert [row["1,000 tokens"] for row in rows(output, "Evidence recall by budget, 3 questions")] == [1] * 5
    assert "multi-hop (1)" in rows(output, "Evidence recall by category")[0]
    gated, ungated = rows(output, "Routing")
    assert gated["skip"] > 0 == gated["evidence skipped"] == gated["prompt tokens"]
    assert ungated["evolve"] == 1
    assert ungated["pairs judged"] > gated["pairs judged"]
    assert not (tmp_path / "default-store").exists()


def test_longmemeval_and_own_chats_print_markdown(bench, tmp_path):
    printed = bench("longmemeval", saved(tmp_path / "long.json", longmemeval()), "--system=memsluice", text=True)
    assert "| budget | system | single-session-user (1) |" in printed
    log = saved_lines(tmp_path / "log.jsonl", [{"id": "a", "text": "I keep bees."}])
    asked = saved_lines(tmp_path / "q.jsonl", [{"question": "Do I keep bees?", "answer": "yes", "evidence": ["a"]}])
    assert "| memsluice | 1.000 |" in bench("chats", log, asked, "--system=memsluice", text=True)


def test_an_endpoint_answers_and_judges_without_a_hint(bench, data, llm):
    (row,) = rows(bench("locomo", data, "--system=bm25"), "Answers by scripted")
    assert row["F1"]["mean"] == row["judged accuracy"]["mean"] == 0.5
    assert row["F1, adversarial (1)"] == row["accuracy, adversarial (1)"] == 1
    asked = [call for call in llm.calls if call.answer_type == "Answer"]
    assert len(asked) == 4
    assert len({call.body["messages"][0]["content"] for call in asked}) == 1
    assert all(set(call.data) == {"notes", "today", "question"} for call in asked)


def test_a_second_run_asks_nothing_and_reports_the_same_tokens(bench, data, llm):
    first = bench("locomo", data, "--system=memsluice")
    calls = len(llm.calls)
    assert bench("locomo", data, "--system=memsluice") == first
    assert len(llm.calls) == calls
    writing = [call for call in llm.calls if call.answer_type in ("Extraction", "PairVerdicts")]
    assert first["runs"][0]["cost"]["prompt"] == sum(len(call.prompt.split()) for call in writing) > 0
    assert rows(first, "Answers")[0]["tokens to answer"] > 0


def test_an_outage_stops_the_run_and_the_next_resumes(bench, data, llm):
    llm.script = lambda call: Refusal(503) if len(llm.calls) > 4 else script(call)
    with pytest.raises(Unavailable):
        bench("locomo", data, "--system=bm25")
    llm.script = script
    llm.calls.clear()
    assert rows(bench("locomo", data, "--system=bm25"), "Answers")[0]["F1"]["mean"] == 0.5
    assert len(llm.calls) == 4


def test_another_model_is_asked_afresh(bench, data, llm, monkeypatch):
    bench("locomo", data, "--system=bm25", "--sample=1")
    monkeypatch.setenv("MEMSLUICE_LLM_MODEL", "other")
    bench("locomo", data, "--system=bm25", "--sample=1")
    assert [call.body["model"] for call in llm.calls] == ["scripted"] * 2 + ["other"] * 2


def test_a_store_whose_extraction_failed_is_not_scored_or_kept(bench, data, llm):
    llm.script = lambda call: "no JSON"
    with pytest.raises(Unavailable, match="was not stored"):
        bench("locomo", data, "--system=memsluice")
    llm.script = script
    assert rows(bench("locomo", data, "--system=memsluice"), "Evidence recall by budget")[0]["1,000 tokens"] == 1


def test_secrets_are_masked_before_a_baseline_shows_them_to_the_endpoint(bench, tmp_path, llm):
    sessions = [(SESSIONS[0][0], [("Tom", "Hi"), ("Tom", "I paid for the greyhound with 4111 1111 1111 1111.")])]
    bench("locomo", saved(tmp_path / "card.json", locomo(sessions)), "--system=bm25")
    sent = " ".join(call.prompt for call in llm.calls)
    assert "I paid for the greyhound" in sent
    assert "4111 1111" not in sent


def test_a_turn_that_is_never_to_be_remembered_reaches_no_endpoint(bench, tmp_path, llm):
    rows = [{"id": "a", "text": "I keep bees."}, {"id": "b", "text": "I keep bees illegally.", "remember": "never"}]
    asked = saved_lines(tmp_path / "q.jsonl", [{"question": "Do I keep bees?", "answer": "yes"}])
    bench("chats", saved_lines(tmp_path / "log.jsonl", rows), asked, *LOCAL)
    sent = " ".join(call.prompt for call in llm.calls)
    assert "I keep bees." in sent
    assert "illegally" not in sent


def test_changed_data_is_not_served_from_the_cache(bench, data):
    before = bench("locomo", data, "--system=bm25", "--system=memsluice")
    saved(data, locomo([(time, [(speaker, "Ok.") for speaker, _ in turns]) for time, turns in SESSIONS]))
    after = bench("locomo", data, "--system=bm25", "--system=memsluice")
    assert rows(after, "Evidence recall by budget")[0] != rows(before, "Evidence recall by budget")[0]
    assert rows(after, "Routing")[0]["skip"] > rows(before, "Routing")[0]["skip"]


def test_settings_from_the_environment_change_the_identity(tmp_path, monkeypatch, tokens):
    seen = [Product("", tmp_path).identity, Product("", tmp_path, scripted=tokens).identity]
    for name, value in (("LOW_THRESHOLD", "0.2"), ("FUSION", "rrf"), ("DISABLE", '["shadow_fallback"]')):
        monkeypatch.setenv(f"MEMSLUICE_{name}", value)
        seen.append(Product("", tmp_path).identity)
    monkeypatch.setenv("MEMSLUICE_UTILITY_MODEL", str(tmp_path / "weights.npz"))
    for weights in (b"one", b"two"):
        (tmp_path / "weights.npz").write_bytes(weights)
        seen.append(Product("", tmp_path).identity)
    assert len(set(seen)) == len(seen)


def test_a_digest_of_files_ignores_the_folders_they_lie_in(tmp_path):
    def digest_in(*folders):
        files = [tmp_path / folder / name for folder, name in zip(folders, ("one.py", "two.py"), strict=True)]
        for file in files:
            file.parent.mkdir()
            file.write_text(file.name)
        return digest_files(files)

    assert digest_in("a", "b") == digest_in("z", "y")


@pytest.mark.parametrize("file", ["gate/policy.py", "gate/utility.npz", "recall/recaller.py"])
def test_changed_product_code_changes_the_identity(tmp_path, monkeypatch, request, file):
    product._code.cache_clear()  # the checkout may have been edited since an earlier test filled it
    before = Product("", tmp_path).identity
    copy = shutil.copytree(Path(memsluice.__file__).parent, tmp_path / "memsluice")
    monkeypatch.setattr(memsluice, "__file__", str(copy / "__init__.py"))
    request.addfinalizer(product._code.cache_clear)
    product._code.cache_clear()
    assert Product("", tmp_path).identity == before
    with (copy / file).open("ab") as changed:
        changed.write(b"\n")
    product._code.cache_clear()
    assert Product("", tmp_path).identity != before


def test_writing_runs_no_recall_code(tmp_path):
    """Stores outlive a change under recall/, which is sound only while this holds."""
    code = (
        "import sys, memsluice; memory = memsluice.Memory(sys.argv[1]);"
        "memory.remember(['I live in Oslo.', 'I moved to Rome.'], 'u'); memory.consolidate('u'); memory.turns('u');"
        "print([name for name in sys.modules if name.startswith('memsluice.recall')])"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).strip() == "[]"


def test_a_degraded_recall_is_not_scored(runner, data, monkeypatch):
    recall = Memory.recall
    monkeypatch.setattr(Memory, "recall", lambda *a, **k: recall(*a, **k).model_copy(update={"degraded": ("dense",)}))
    with pytest.raises(Unavailable, match="without dense"):
        runner.run(Product("", runner.cache.folder), read_locomo(data))


def test_ablations_that_only_change_reading_share_a_store(bench, data, tmp_path):
    variants = ["no-gate", "no-shadow-fallback", "rrf-fusion"]
    whole, ungated, *others = rows(bench("ablations", data, *(f"--variant={name}" for name in variants)), "Ablations")
    assert ungated["skip"] == 0 < whole["skip"]
    assert [row["change at 1,000"]["mean"] for row in others] == [0, 0]
    assert len(list((tmp_path / "cache" / "stores").iterdir())) == 2


def test_under_noise_the_gate_spends_fewer_prompt_tokens(bench, data):
    output = bench("noise", data, "--ratio=0", "--ratio=0.75")
    clean, noisy = rows(output, "Routing under noise")
    assert (clean["turns"], clean["noise skipped"], noisy["turns"]) == (7, None, 28)
    gated, ungated = rows(output, "The LLM path")[2:]
    assert 0 < gated["cut"] == pytest.approx(1 - gated["prompt tokens a turn"] / ungated["prompt tokens a turn"])
    assert ungated["prompt tokens a turn"] == pytest.approx(ungated["to extract"] + ungated["to judge"])


def test_the_sample_depends_only_on_its_seed(data):
    conversations = read_locomo(data) * 10
    drawn = sample_questions(conversations, 5, seed=1)
    assert len(drawn) == 5
    assert drawn == sample_questions(conversations, 5, seed=1) != sample_questions(conversations, 5, seed=2)
    assert len(sample_questions(conversations, 500, seed=1)) == 40


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["locomo", "--system=grep"], "'grep' is not one of memsluice, bm25"),
        (["locomo", "--sample=2"], "pass --reader"),
        (["locomo", "--plot=plot.txt"], "--plot must name"),
        (["ablations", "--variant=none"], "is not one of no-gate"),
        (["noise", "--ratio=75"], "from 0 to 0.95"),
    ],
)
def test_bad_options_are_refused_before_any_work(bench, data, tmp_path, arguments, cause):
    with pytest.raises(InvalidInput, match=cause):
        bench(*arguments, data)
    assert not (tmp_path / "cache" / "stores").exists()


@pytest.mark.parametrize("command", ["locomo", "ablations", "noise"])
def test_questions_without_evidence_cannot_be_scored_on_it(bench, tmp_path, command):
    with pytest.raises(InvalidInput, match="no question cites evidence"):
        bench(command, saved(tmp_path / "bare.json", locomo(questions=[])))


def test_a_cache_serves_one_run_at_a_time_and_names_damage(runner, tmp_path):
    with pytest.raises(InvalidInput, match="another run"):
        Cache(runner.cache.folder)
    (tmp_path / "results.db").write_text("not a database, but long enough to be read as one" * 5)
    with pytest.raises(InvalidInput, match="cannot keep results"):
        Cache(tmp_path)
    assert not (tmp_path / ".gitignore").exists()
