import hashlib
import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from databases import LOGIC, debian, metamath_accepts, saved
from helpers import cli, read_jsonl, steps, write_jsonl
from ray_cluster import ray_cluster

from proofgauge import ProofgaugeError, load_tasks
from proofgauge.api.train import train
from proofgauge.core.options.checking import LocalOptions
from proofgauge.core.options.search import SearchOptions
from proofgauge.metamath import _native
from proofgauge.metamath.database.model import open_database
from proofgauge.metamath.database.writing import rewritten
from proofgauge.metamath.learning import shapes
from proofgauge.metamath.learning.experience import critic_targets, explore, outcomes
from proofgauge.metamath.learning.folder import load_network, read_weights
from proofgauge.metamath.learning.network_learner import NetworkLearner
from proofgauge.metamath.learning.online import lesson_of
from proofgauge.metamath.learning.searchers import Searcher, SearcherConfig
from proofgauge.metamath.learning.synth import synth
from proofgauge.metamath.learning.train import Plan
from proofgauge.metamath.learning.training_split import TrainingSplit
from proofgauge.metamath.proving.network_policy import NetworkPolicy
from proofgauge.metamath.proving.proof_env import MetamathProofEnv
from proofgauge.metamath.proving.steps import replayed
from proofgauge.models.record import read_record
from proofgauge.provers.search import SEARCHES
from proofgauge.training.loop import Training
from proofgauge.training.options import TrainOptions

TINY_DECODER = {"method": "gpt-f", "layers": 1, "width": 64, "valid_rows": 20}
SHORT = {"steps": 200, "batch_size": 32, "checkpoint_every": 100, "learning_rate": 0.004}
TEST_THEOREMS = 55
LIMITS = SearchOptions(search_steps=200, search_time=3600)


@pytest.fixture
def with_torch():
    pytest.importorskip("torch").set_num_threads(1)
    pytest.importorskip("transformers")


def trained(tasks, folder, jobs=1, **how):
    train(str(tasks), folder, TrainOptions(**how), LocalOptions(jobs=jobs))
    return folder


@pytest.fixture(scope="module")
def model(library, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    return trained(library, folder, **SHORT)


@pytest.fixture(scope="module")
def blank(library, tmp_path_factory):
    return trained(library, tmp_path_factory.mktemp("blank"), steps=1, learning_rate=1e-9)


def proved(tasks, folder, *flags):
    done = cli("run", tasks, "--split", "test", *steps(40), *flags, "-o", folder)
    cli("export", folder, "-o", results := folder.with_suffix(".jsonl"))
    return sum(row["accepted"] for row in read_jsonl(results)), done


def test_layout_is_the_native_one(library):
    stats, weights = (
        TrainingSplit.of_tasks(load_tasks(library), "").usage_stats,
        shapes.first_weights(1),
    )
    back = shapes.unpacked(_native.Network(stats, shapes.packed(weights)).weights())
    assert all(np.array_equal(back[name], weights[name]) for name in weights)


@pytest.mark.slow
def test_tiny_model_learns_and_ranks_assertions_that_it_never_saw(library, model, blank):
    split = TrainingSplit.of_tasks(load_tasks(library), "")
    database = split.database
    used = {label for _, cited in split.citations for label in cited}

    def likelihoods(folder):
        """Of each held-out proof's last label, where no training proof has it, and else."""
        network, sums = load_network(folder, read_record(folder), database), [0.0, 0.0]
        for theorem in split.held_out:
            env, last = MetamathProofEnv(database, theorem), database.library.trace(theorem)[-1][0]
            policy = _native.NetworkPolicy(network, env.native, 0)
            ranked, *_ = policy.propose(env.native.root, 999, True)
            odds = [
                2.718**score for step, score in ranked if step.split()[0] == database.label(last)
            ]
            sums[last in used] += sum(odds) if len(ranked) > 1 else 0
        return sums

    (unseen, seen), (blank_unseen, blank_seen) = likelihoods(model), likelihoods(blank)
    assert seen > 4 * blank_seen
    assert unseen > blank_unseen
    curve = read_jsonl(model / "losses.jsonl")
    losses = [row["loss"] for row in curve]
    assert sum(losses[-10:]) < 0.7 * sum(losses[:10])
    assert [row["step"] for row in curve if "valid" in row] == [100, 200]
    names = {path.name for path in model.iterdir()}
    assert names == {"networks.safetensors", "citations.json", "losses.jsonl", "proofgauge.json"}


@pytest.mark.slow
def test_wider_look_keeps_the_first_steps_and_leaves_less_out(library, model):
    split = TrainingSplit.of_tasks(load_tasks(library), "")
    network, widened, with_values = load_network(model, read_record(model), split.database), 0, 0
    for theorem in split.in_split("valid")[-60:]:
        env = MetamathProofEnv(split.database, theorem)
        policy = _native.NetworkPolicy(network, env.native, 40_000)
        (few, _, rest), (many, _, less) = (
            policy.propose(env.native.root, n, True) for n in (4, 40)
        )
        assert all(env.apply(env.root, step) is not None for step, _ in many)
        if len(many) > 4:
            widened += 1
            assert less < rest
            assert {step for step, _ in few} <= {step for step, _ in many}
            assert sum(np.exp(score) for _, score in many) + np.exp(less) == pytest.approx(1, 1e-3)
            with_values += any("{{" in step for step, _ in many)
    assert widened > 20
    assert with_values > 5


@pytest.mark.slow
@pytest.mark.parametrize("search", SEARCHES)
def test_each_search_proves_more_with_it_and_metamath_agrees(
    search, library, model, blank, tmp_path
):
    count, done = proved(library, tmp_path / "run", "--prover", search, "--model", model)
    untrained, _ = proved(library, tmp_path / "blank", "--prover", search, "--model", blank)
    assert TEST_THEOREMS - count < (TEST_THEOREMS - untrained) / 2
    assert "training data" not in done.stderr
    cli("mm", "write", library, "--answers", tmp_path / "run", "-o", tmp_path / "out.mm")
    assert metamath_accepts(tmp_path / "out.mm")


def test_report_scores_shorter_search_times(library, tmp_path):
    count, _ = proved(library, tmp_path / "run", "--prover", "auto", "--limit", 10)
    rows = read_jsonl(tmp_path / "run.jsonl")
    found = [row for row in rows if row["accepted"]]
    assert all(row["search_seconds"] >= 0 for row in found)
    for number, row in enumerate(found):
        row["search_seconds"] = 100 if number else 2000
    score = json.loads(cli("report", write_jsonl(tmp_path / "r.jsonl", rows), "--json").stdout)
    curve = {time: round(10 * point["value"]) for time, point in score["by_search_time"].items()}
    assert curve == {"36": 0, "108": count - 1, "360": count - 1, "1080": count - 1}
    assert count > 1


def with_other_held_out_proofs(library, folder):
    """Each is made to take a detour, so that it has other steps and cites other labels."""
    split = TrainingSplit.of_tasks(load_tasks(library), "")
    database, proofs = split.database, {}
    for theorem in (t for t in split.held_out if t > database.theorem("mp2b")):
        env = MetamathProofEnv(database, theorem)
        proof = replayed(env)
        proofs[theorem] = env.text_of(type(proof)("idi", (proof,)))
    assert len(proofs) > 100
    assert "?" not in proofs.values()
    other = saved(folder, b"".join(rewritten(database, proofs)))
    cli("extract", other, "--held-out", 0.1, "-o", folder / "tasks.jsonl")
    return folder / "tasks.jsonl"


@pytest.mark.slow
def test_no_held_out_proof_reaches_a_model_or_a_synthetic_theorem(library, tmp_path, with_torch):
    def made_from(tasks, folder):
        folder.mkdir()
        generator = trained(tasks, folder / "generator", method="generator", steps=3)
        synth(
            tasks,
            load_tasks(tasks),
            more := folder / "more.mm",
            200,
            ["forward", "unfold"],
            generator,
            0,
        )
        models = [
            generator,
            trained(tasks, folder / "networks", steps=3, batch_size=256, synthetic=(more,)),
            trained(tasks, folder / "decoder", steps=3, **TINY_DECODER),
        ]
        new_text = more.read_text().partition("from training set")[2].partition("\n")[2]
        assert new_text.count("$p") == 200
        return new_text, [read_record(model).files for model in models]

    other = with_other_held_out_proofs(library, tmp_path)
    assert made_from(library, tmp_path / "a") == made_from(other, tmp_path / "b")
    cited = json.loads((tmp_path / "a/networks/citations.json").read_text())
    assert set(cited) == {task.id for task in load_tasks(library) if task.split == "train"}


@pytest.mark.slow
def test_searches_of_test_statements_learn_the_same_whatever_their_proofs(library, model, tmp_path):
    def reports(tasks):
        split = TrainingSplit.of_tasks(load_tasks(tasks), "")
        database, weights = split.database, shapes.packed(read_weights(model))
        searcher = Searcher(SearcherConfig(database.path, database.sha256, split.citations, LIMITS))
        return [searcher.search(t, 0, weights) for t in split.in_split("test")[3:9]]

    ours = reports(library)
    assert all(report.proof for report in ours)
    other = with_other_held_out_proofs(library, tmp_path)
    assert ours == reports(other)

    def learned(tasks):
        stats = TrainingSplit.of_tasks(load_tasks(tasks), "").usage_stats
        learner = NetworkLearner(stats, read_weights(model), _native.Course.PROVER, 1)
        learner.update([lesson_of(stats, report) for report in ours], 0.01, 0)
        return hashlib.sha256(learner.network.weights()).digest()

    assert learned(library) == learned(other)


@pytest.mark.slow
def test_base_that_has_seen_what_is_held_out_is_refused(library, model, tmp_path):
    cli("extract", library.with_name("db.mm"), "--held-out", 0.3, "-o", tmp_path / "more.jsonl")
    with pytest.raises(ProofgaugeError, match="theorems that are held out here"):
        trained(tmp_path / "more.jsonl", tmp_path / "m", base=str(model))


@pytest.mark.slow
def test_resumed_training_ends_with_the_same_weights_on_any_number_of_cores(
    library, model, tmp_path, monkeypatch
):
    save = Training._save

    def save_and_stop(self):
        save(self)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Training, "_save", save_and_stop)
        trained(library, tmp_path, **SHORT)
    with pytest.raises(ProofgaugeError, match="seed was 0 and is now 1"):
        trained(library, tmp_path, **SHORT, seed=1)
    assert read_record(trained(library, tmp_path, 3, **SHORT)).files == read_record(model).files


@pytest.mark.slow
def test_damaged_mismatched_and_overfamiliar_models(library, model, tmp_path):
    def run(tasks, folder, *flags, status=2):
        flags = flags or ("--prover", "best-first")
        output = ("--limit", 9, *steps(20), "-o", tmp_path / "run")
        return cli("run", tasks, "--model", folder, *flags, *output, status=status).stderr

    cli("extract", debian("ql"), "-o", tmp_path / "ql.jsonl")
    assert "trained on another database" in run(tmp_path / "ql.jsonl", model)
    assert "no language model" in run(library, model, "--prover", "whole-proof")
    copy = Path(shutil.copytree(model, tmp_path / "copy"))
    with (copy / "networks.safetensors").open("r+b") as file:
        file.seek(1_000_000)
        file.write(b"junk")
    assert "networks.safetensors: the model is damaged" in run(library, copy)
    (copy / "proofgauge.json").write_text('{"format": 3}')
    assert "needs a newer proofgauge" in run(library, copy)
    assert "are in the model's training data" in run(library, model, status=0)
    assert "trained on some of these tasks" in cli("report", tmp_path / "run").stdout


@pytest.mark.slow
def test_search_gives_its_goals_values(library, model):
    split = TrainingSplit.of_tasks(load_tasks(library), "")
    network, depths = load_network(model, read_record(model), split.database), set()
    for theorem in split.in_split("valid")[-30:]:
        env = MetamathProofEnv(split.database, theorem)
        graph, proof = explore(env, NetworkPolicy(network, env, LIMITS), "best-first", LIMITS)
        assert dict(outcomes(graph))[env.root] == (proof is not None)
        proved = {node.goal for node in graph.nodes if node.proof}
        for way, value in critic_targets(graph, 20, random.Random(0)):
            goal = env.root
            for step, place in way:
                goal = env.apply(goal, step)[place]
            assert (value, goal in proved) == (0, False)
            depths.add(len(way))
    assert max(depths) > 1


FURTHER = {"batch_size": 64, "learning_rate": 0.003}
SEARCHED, UPDATES = 64, 16
ONLINE = ("--searches", SEARCHED, *steps(200), "--batch-size", 64, "--learning-rate", 0.003)


@pytest.fixture(scope="module")
def offline(library, model, tmp_path_factory):
    """It has had as many further updates as an online model, on the library alone."""
    folder = tmp_path_factory.mktemp("offline")
    return trained(library, folder, base=str(model), steps=UPDATES, **FURTHER)


def losses_on_searches(library, base, folders, **how):
    """Each model's loss on the proofs that `base` finds for the statements that were searched."""
    split = TrainingSplit.of_tasks(load_tasks(library), "")
    database, weights = split.database, shapes.packed(read_weights(base))
    searcher = Searcher(SearcherConfig(database.path, database.sha256, split.citations, LIMITS))
    first, *rest = Plan(split, TrainOptions(searches=SEARCHED, **how), [], None, 1).searched
    reports = [searcher.search(first, 0, weights), *(searcher.search(t, 0, None) for t in rest)]
    stats, course = split.usage_stats, _native.Course.PROVER
    lessons = [lesson_of(stats, report) for report in reports]
    learners = (NetworkLearner(stats, read_weights(folder), course, 1) for folder in folders)
    return [one.assess(lessons)["relevance"] for one in learners]


@pytest.mark.slow
def test_online_training_learns_from_test_statements_and_is_labelled(
    library, model, offline, tmp_path
):
    flags = ("--base", model, *ONLINE, "--transductive", "--jobs", 2)
    done = cli("train", library, *flags, "-o", online := tmp_path / "m")
    assert f"of {SEARCHED} searches found a proof" in done.stderr
    ours, *others = losses_on_searches(library, model, [online, model, offline], transductive=True)
    assert ours < 0.8 * min(others)
    _, done = proved(library, tmp_path / "run", "--prover", "htps", "--model", online)
    assert "Transductive" in done.stdout
    assert "Transductive" in cli("report", tmp_path / "run.jsonl").stdout


@pytest.mark.slow
@pytest.mark.exhaustive
def test_online_training_on_ray_learns_what_it_does_here(library, model, offline, tmp_path):
    pytest.importorskip("ray")
    flags = ("train", library, "--base", model, *ONLINE, "--jobs", 1)
    with ray_cluster(1) as cluster:
        env = cluster.token | {"OMP_NUM_THREADS": "1"}
        done = cli(*flags, "--ray", cluster.address, "-o", tmp_path / "ray", env=env)
    assert f"of {SEARCHED} searches" in done.stderr
    ours, *others = losses_on_searches(library, model, [tmp_path / "ray", model, offline])
    assert ours < 0.8 * min(others)
    cli(*flags, "-o", tmp_path / "here")
    there, here = read_record(tmp_path / "ray"), read_record(tmp_path / "here")
    assert (there.searched, there.files) == ([], here.files)


def test_search_steps_are_a_setting_only_where_they_are_given():
    how = {"method": "holophrasm", "searches": 8}
    assert "search_steps" not in TrainOptions(**how).settings
    assert TrainOptions(**how, search_steps=5).settings["search_steps"] == 5


@pytest.mark.slow
@pytest.mark.exhaustive
def test_decoder_learns_steps_and_then_outcomes(library, tmp_path, with_torch):
    from proofgauge.training.causal import Student

    first = trained(library, tmp_path / "first", steps=150, learning_rate=0.01, **TINY_DECODER)
    curve = read_jsonl(first / "losses.jsonl")
    assert curve[-1]["valid"]["loss"] < 0.4 * curve[0]["loss"]
    how = {"method": "gpt-f", "base": str(first), "searches": 8, "expansions": 2, "steps": 20}
    how |= {"search_steps": 200, "search_time": 3600}
    second = trained(library, tmp_path / "second", **how, learning_rate=0.005)
    outcome = [("GOAL [[ ]] |- ( ph -> ps ) OUTCOME", " UNPROVED\n")]
    before, after = (Student(str(folder)).assess(outcome)["loss"] for folder in (first, second))
    assert after < before / 2
    flags = ("--model", second, "--expansions", 2, "--tactics", 4, "--max-tokens", 60, "--limit", 3)
    proved(library, tmp_path / "run", "--prover", "best-first", *flags)
    assert all(row["usage"]["calls"] >= 8 for row in read_jsonl(tmp_path / "run.jsonl"))


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"lora": 4}, "--lora is not for --method holophrasm"),
        ({"transductive": True}, "--transductive needs --searches"),
        ({"search_steps": 5}, "--search-steps needs --searches"),
        ({"searches": 5}, "give it as --base"),
        ({"searches": 5, "base": "m", "steps": 5}, "leave out --steps"),
        ({"method": "next-tactic"}, "not for the language"),
        ({"base": "nowhere"}, "no model that"),
    ],
)
def test_flags_that_do_not_fit(how, cause, library, tmp_path):
    with pytest.raises(ProofgaugeError, match=cause):
        trained(library, tmp_path, **how)


def test_task_with_no_reference_lends_only_its_statement(library, tmp_path):
    rows = [
        row | {"reference": None} if n % 2 else row for n, row in enumerate(read_jsonl(library))
    ]
    split = TrainingSplit.of_tasks(load_tasks(write_jsonl(tmp_path / "half.jsonl", rows)), "")
    train_theorems = {row["id"] for row in rows if row["reference"] and row["split"] == "train"}
    assert set(map(split.database.label, split.train_theorems)) == train_theorems


@pytest.mark.slow
def test_prove_with_a_model_on_a_database_that_has_grown(library, model, tmp_path):
    text = library.with_name("db.mm").read_text()
    path = saved(
        tmp_path, text + "new $p |- ( ( ph /\\ ps ) -> ( ch -> ( ps /\\ ph ) ) ) $= ? $.\n"
    )
    cli("prove", path, "--model", model, *steps(2000), "--write")
    assert path.read_text().startswith(text)
    assert not open_database(path).faults
    other = saved(tmp_path, LOGIC + "t $p |- T. $= ? $.", "b.mm")
    assert "another database" in cli("prove", other, "--model", model, status=2).stderr
