"""The reward, its pool, and its adapters. Those of other packages skip without them."""

import asyncio
import json
import math
import multiprocessing
import os
import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from databases import LOGIC, saved
from forged import ANSWERS, REWARDS, TIMEOUT
from helpers import FALSE, cli, living, read_jsonl, task, wait_until, write_jsonl

from proofgauge import Checker, ProofgaugeError, Reward, compute_score, dataset_rows, load_tasks
from proofgauge.core.task import task_row

OPTIONS = {"timeout": TIMEOUT}
TASKS = [one for one, _ in ANSWERS]
TEXTS = [text for _, text in ANSWERS]


def pools():
    found = psutil.Process().children()
    return [p for p in living(found) if "proofgauge.server.pool" in p.cmdline()]


def test_trl_signature_with_plain_and_chat_completions():
    reward, rows = Reward(**OPTIONS), dataset_rows(TASKS)
    columns = {name: [row[name] for row in rows] for name in ("task", "task_id")}
    prompts = [row["prompt"] for row in rows]
    assert reward(prompts=prompts, completions=TEXTS, trainer_state=None, **columns) == REWARDS
    right, wrong = ({"role": "assistant", "content": text} for text in ("omega", "rfl"))
    chats = [
        [wrong, right],
        [right, wrong],
        [wrong, {"role": "tool", "content": "omega"}],
        [{"role": "assistant", "content": [{"type": "text", "text": "omega"}]}],
        [{"role": "assistant", "content": None}],
    ]
    assert reward(None, chats, task=[task()] * 5) == [1.0, 0.0, 0.0, 1.0, 0.0]
    assert reward(None, ["omega"] * 3, task=[task("theorem t : +"), None, task()]) == [
        None,
        None,
        1,
    ]
    with pytest.raises(ProofgaugeError, match="`task` column"):
        reward(prompts, TEXTS)
    with pytest.raises(ProofgaugeError, match="is no task"):
        reward(None, ["omega"], task=["goal"])


def test_verl_signature():
    def score(row, text):
        truth = row["reward_model"]["ground_truth"]
        given = {"data_source": row["data_source"], "extra_info": row["extra_info"]}
        return compute_score(solution_str=text, ground_truth=truth, **given, **OPTIONS)

    rows = dataset_rows([*TASKS, task("theorem t : +")], "verl")
    assert [score(*pair)["score"] for pair in zip(rows, TEXTS, strict=False)] == REWARDS
    assert score(rows[-1], "omega") == {"score": 0, "acc": 0, "no_verdict": 1}


def test_shaping_is_named_and_stays_under_a_proof():
    reward = Reward(shaping={"answered": 0.125, "elaborates": 0.25, "holes": 0.5}, **OPTIONS)
    assert reward.__name__ == "proofgauge_answered_elaborates_holes"
    assert reward(None, ["", "rfl", "sorry", "omega"], task=[task()] * 4) == [0, 0.125, 0.375, 1]
    two = "theorem a : True := {}\ntheorem b : False := sorry"
    assert reward(None, [two.format("trivial")], task=[task(two.format("sorry"))]) == [0.625]
    for shaping in ({"length": 0.1}, {"answered": 1}, {"answered": -1}):
        with pytest.raises(ProofgaugeError, match="shaping"):
            Reward(shaping=shaping)


def scored(reward):
    return reward(None, ["omega", "rfl"], task=[task()] * 2), len(pools())


def test_forks_and_copies_share_one_pool_which_is_started_again_if_it_dies():
    reward = Reward(**OPTIONS)
    assert scored(reward)[0] == [1, 0]
    with multiprocessing.get_context("fork").Pool(2) as forks:
        assert forks.map(scored, [reward] * 4) == [([1, 0], 0)] * 4
    for pool in pools():
        pool.kill()
    assert scored(pickle.loads(pickle.dumps(reward)))[0] == [1, 0]


def test_pool_ends_with_its_last_user_and_tells_why_it_cannot_start(tmp_path):
    cli("extract", saved(tmp_path, LOGIC), "-o", tmp_path / "t")
    theorem, others = load_tasks(tmp_path / "t")[0], pools()
    first = Checker(backend="metamath", shared=True, timeout=7)
    with first, pickle.loads(pickle.dumps(first)) as second:
        assert first.check(theorem, theorem.reference) and not second.check(theorem, "wp")
        (pool,) = set(pools()) - set(others)
        first.close()
        assert second.check(theorem, theorem.reference) and living([pool])
    wait_until(lambda: not living([pool]))
    with pytest.raises(ProofgaugeError, match="nowhere"):
        Reward(tmp_path / "nowhere")(None, ["omega"], task=[task()])


@pytest.fixture
def task_file(tmp_path):
    rows = [task_row(task(id="true", reference="by omega -- secret")), task_row(task(FALSE))]
    return write_jsonl(tmp_path / "tasks.jsonl", rows)


def test_data_sets_have_the_prompt_and_no_reference(task_file, tmp_path):
    import pyarrow.parquet

    for _ in range(2):
        cli("dataset", task_file, "--to", "trl", "-o", tmp_path / "trl.jsonl")
        cli("dataset", task_file, "--to", "verl", "-o", tmp_path / "verl.parquet")
    trl = read_jsonl(tmp_path / "trl.jsonl")
    verl = pyarrow.parquet.read_table(tmp_path / "verl.parquet").to_pylist()
    assert "a + b = b + a := by\n  sorry" in trl[0]["prompt"][0]["content"]
    assert [(r["prompt"], r["reward_model"]["ground_truth"]) for r in verl] == [
        (row["prompt"], row["task"]) for row in trl
    ]
    assert "secret" not in json.dumps(trl)
    assert "overwrite" in cli("dataset", task_file, "--to", "trl", "-o", task_file, status=2).stderr


@pytest.mark.slow
def test_inspect_task_and_scorer(task_file, tmp_path):
    inspect_ai = pytest.importorskip("inspect_ai")
    from inspect_ai.model import ModelOutput, get_model

    from proofgauge.adapters.inspect_task import prove

    def scores(source, outputs, **options):
        for output in outputs:
            output.usage = inspect_ai.model.ModelUsage()
        model = get_model("mockllm/model", custom_outputs=outputs)
        (log,) = inspect_ai.eval(
            prove(str(source), timeout=TIMEOUT, **options),
            model,
            max_samples=1,
            log_dir=str(tmp_path / "logs"),
            display="none",
        )
        assert log.status == "success", log.error
        return {sample.id: sample.scores["verdict"].value for sample in log.samples}

    def said(text):
        return ModelOutput.from_content("mockllm/model", text)

    def called(name, **arguments):
        return ModelOutput.for_tool_call("mockllm/model", name, arguments)

    known = write_jsonl(tmp_path / "known.jsonl", map(task_row, TASKS))
    expected = {one.id: "IC"[int(value)] for one, value in zip(TASKS, REWARDS, strict=True)}
    assert scores(known, list(map(said, TEXTS))) == expected
    outputs = [
        called("apply", tactics=["rfl", "omega"]),
        called("submit", answer="sorry"),
        said("No."),
    ]
    assert scores(task_file, outputs, tools=True) == {"true": "C", "goal": "I"}
    broken = write_jsonl(tmp_path / "broken.jsonl", [task_row(task("theorem t : +"))])
    assert math.isnan(scores(broken, [called("auto")], tools=True)["goal"])
    stops = ("model_length", "content_filter")
    refusals = [ModelOutput.from_content("mockllm/model", "No.", stop) for stop in stops]
    assert all(map(math.isnan, scores(task_file, refusals).values()))


@pytest.mark.slow
def test_verifiers_taskset(task_file, server, tmp_path):
    pytest.importorskip("verifiers.v1")

    def rewards(name, source, *flags):
        done = subprocess.run(
            [
                *(Path(sys.executable).with_name("vf-eval"), "proofgauge-verifiers", "-m", "m"),
                *("--no-push", "--no-rich", "-c", "1", "-o", tmp_path, "--run.name", name),
                *("--client.base-url", server.url, "--client.api-key-var", "OPENAI_API_KEY"),
                *("--env.agent.runtime.type", "subprocess", "--env.taskset.tasks", source),
                *("--env.taskset.task.checker", json.dumps(OPTIONS), *flags),
            ],
            capture_output=True,
            text=True,
            env=os.environ | {"OPENAI_API_KEY": "none"},
        )
        assert done.returncode == 0, done.stderr[-3000:]
        traces = [t for row in read_jsonl(tmp_path / name / "traces.jsonl") for t in row["traces"]]
        assert [t["errors"] for t in traces if t["errors"]] == []
        return {t["task"]["data"]["id"]: t["rewards"]["verdict"]["score"] for t in traces}

    def with_tools(exchange):
        if exchange.turn:
            return exchange.say("I give up.")
        return exchange.call(("apply", {"tactics": ["rfl", "omega"]}))

    server.script = with_tools
    assert rewards("tools", task_file, "--env.taskset.task.tools") == {"true": 1, "goal": 0}
    server.script = lambda exchange: exchange.say("```lean\nby omega\n```")
    assert rewards("one", task_file) == {"true": 1, "goal": 0}


@pytest.mark.slow
def test_verifiers_scores_known_answers(tmp_path):
    vf = pytest.importorskip("verifiers.v1")
    from proofgauge.adapters.verifiers_taskset import ProofState, ProofTaskset, ProofTasksetConfig

    source = write_jsonl(
        tmp_path / "t", map(task_row, [*TASKS, task("theorem t : +", id="broken")])
    )
    config = ProofTasksetConfig(tasks=str(source), task={"checker": OPTIONS})

    def score(one, text):
        about = {"task": vf.TraceTask(type="", data=one.data), "state": ProofState()}
        trace = vf.Trace(**about, agent=vf.AgentInfo(config=vf.AgentConfig()), root_reply=text)
        asyncio.run(one.score(trace))
        return trace.rewards["verdict"].score

    *known, broken = ProofTaskset(config)
    assert list(map(score, known, TEXTS)) == REWARDS
    with pytest.raises(vf.TaskError, match="broken_task"):
        score(broken, "omega")


@pytest.mark.slow
def test_verl_loads_the_function_and_its_manager_scores_with_it():
    loading = pytest.importorskip("verl.trainer.ppo.reward")
    import numpy
    import torch
    from omegaconf import OmegaConf
    from verl import DataProto
    from verl.workers.reward_manager import NaiveRewardManager

    function = {"path": "pkg://proofgauge", "name": "compute_score", "reward_kwargs": OPTIONS}
    config = OmegaConf.create({"reward": {"custom_reward_function": function}})
    # Each text is one token.
    tokenizer = SimpleNamespace(decode=lambda ids, **_: TEXTS[int(ids[0])])
    manager = NaiveRewardManager(tokenizer, 0, loading.get_custom_reward_fn(config))
    rows, ids = dataset_rows(TASKS, "verl"), torch.arange(len(TEXTS))[:, None]
    batch = DataProto.from_dict(
        {"prompts": ids, "responses": ids, "attention_mask": torch.ones(len(ids), 2).long()},
        {
            column: numpy.array([row[column] for row in rows], dtype=object)
            for column in ("data_source", "reward_model", "extra_info")
        },
    )
    assert manager(batch)[:, 0].tolist() == REWARDS
