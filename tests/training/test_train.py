"""`train` on a tiny model, which can learn one tactic by heart."""

import json
import shutil

import pytest
from helpers import cli, read_jsonl, write_jsonl
from tiny_model import make_model

from proofgauge import ProofgaugeError
from proofgauge.api.train import train
from proofgauge.core.options.checking import LocalOptions
from proofgauge.training.options import TrainOptions

pytestmark = pytest.mark.slow

SMALL = {"context_tokens": 60, "step_tokens": 200, "batch_size": 4, "micro_batch": 3}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    rows, header = [], ""
    for n, split in enumerate(["train"] * 6 + ["valid", "test"]):
        statement = f"theorem t{n} (a : Nat) : a < a + {n + 1}"
        rows.append(
            {"id": f"t{n}", "header": header, "statement": statement, "split": split, "module": "M"}
        )
        rows[-1]["reference"] = " := by omega"
        header += f"{statement} := by omega\n"
    return write_jsonl(tmp_path_factory.mktemp("tasks") / "tasks.jsonl", rows)


def weights(folder):
    from safetensors.torch import load_file

    return {
        name: tensor.tolist() for name, tensor in load_file(folder / "model.safetensors").items()
    }


def test_trained_folder_is_a_policy_that_knows_its_prompt_and_its_data(base, tasks, tmp_path):
    sizes = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    flags = ("--base", base, "--context", "state", "--steps", 120, "--learning-rate", 0.01, *sizes)
    cli("train", tasks, *flags, "-o", tmp_path / "model")
    losses = [row["loss"] for row in read_jsonl(tmp_path / "model" / "losses.jsonl")]
    assert losses[0] > 5 > 0.1 > losses[-1]
    assert json.loads((tmp_path / "model" / "proofgauge.json").read_text())["valid_loss"] < 0.2
    assert {p.suffix for p in (tmp_path / "model").iterdir()} <= {
        ".json",
        ".jsonl",
        ".jinja",
        ".safetensors",
    }
    search = (
        "--prover",
        "best-first",
        "--model",
        tmp_path / "model",
        "--max-tokens",
        20,
        "--seed",
        0,
    )
    done = cli("run", tasks, *search, "-o", tmp_path / "run")
    assert "6 of these tasks, such as t0, are in the model's training data" in done.stderr
    cli("export", tmp_path / "run", "-o", tmp_path / "rows")
    rows = read_jsonl(tmp_path / "rows")
    assert {(row["text"], row["accepted"], row["prover"]["context"]) for row in rows} == {
        ("by\n  omega", True, "state")
    }


@pytest.mark.parametrize("lora", [None, 4])
@pytest.mark.exhaustive("4")
def test_resumed_training_ends_with_the_same_weights(base, tasks, tmp_path, monkeypatch, lora):
    from proofgauge.training.loop import Schedule

    def go(name, **changes):
        how = {"base": str(base), "lora": lora, "steps": 7, "checkpoint_every": 2, **SMALL}
        train(str(tasks), tmp_path / name, TrainOptions(**how | changes), LocalOptions())

    go("whole")
    rate_at, taken = Schedule.rate_at, []

    def counting(schedule, step):
        taken.append(step)
        if len(taken) == 6:
            raise KeyboardInterrupt
        return rate_at(schedule, step)

    monkeypatch.setattr(Schedule, "rate_at", counting)
    with pytest.raises(KeyboardInterrupt):
        go("cut")
    with pytest.raises(ProofgaugeError, match="seed was 0 and is now 1"):
        go("cut", seed=1)
    shutil.copytree(tmp_path / "cut", tmp_path / "damaged")
    (tmp_path / "damaged" / "checkpoint.tensors").write_bytes(b"half")
    with pytest.raises(ProofgaugeError, match="checkpoint is damaged"):
        go("damaged")
    go("cut")
    go("cut")
    assert taken == [0, 1, 2, 3, 4, 5, 4, 5, 6]
    assert weights(tmp_path / "cut") == weights(tmp_path / "whole")
    unchanged = {
        name for name, value in weights(base).items() if value == weights(tmp_path / "cut")[name]
    }
    assert ("transformer.wte.weight" in unchanged) == bool(lora)
    assert "transformer.h.0.attn.c_attn.weight" not in unchanged


def test_loss_is_that_of_the_completion_however_rows_are_padded(base):
    import torch

    from proofgauge.training.causal import Student

    student, pairs = Student(str(base), rows_at_once=2), [("a long prompt", "xy"), ("b", "omega")]
    tokens = torch.tensor([[token for part in student._encode(pairs[1]) for token in part]])
    assert student.measure(pairs[1])[0] == pytest.approx(
        5 * student.model(tokens, labels=tokens).loss.item()
    )
    alone = sum(student.measure(pair)[0] for pair in pairs) / 7
    assert sum(student.losses_of(pairs)).item() == pytest.approx(alone)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"context_tokens": 400}, "takes 512: lower --context-tokens"),
        ({"base": "/no/such/model"}, "cannot be loaded"),
    ],
)
def test_what_cannot_be_trained_is_refused(base, tasks, tmp_path, changes, complaint):
    how = TrainOptions(**{"base": str(base), **SMALL} | changes)
    with pytest.raises(ProofgaugeError, match=complaint):
        train(str(tasks), tmp_path / "model", how, LocalOptions())
    with pytest.raises(ProofgaugeError, match="holds another model"):
        train(str(tasks), base, how, LocalOptions())
