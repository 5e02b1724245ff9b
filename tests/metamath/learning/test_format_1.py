"""Networks that were stored in model format 1."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from helpers import cli, read_jsonl, steps

from proofgauge import load_tasks
from proofgauge.metamath.learning import shapes
from proofgauge.metamath.learning.folder import read_weights, save_networks
from proofgauge.metamath.learning.migration import FORMAT_1, MARK_PLACES, from_format_1
from proofgauge.metamath.learning.training_split import TrainingSplit
from proofgauge.models.record import Record, digests_of, read_record, write_record

# Those of a model that format 1's `train` made of the library. Its tables are too large to keep.
SMALL_WEIGHTS = Path(__file__).parents[2] / "data/format-1/small-weights.safetensors"
SETTINGS = {
    **dict.fromkeys(["base", "epochs", "batch_size", "searches"]),
    **{"objective": "holophrasm", "steps": 2, "learning_rate": 1e-9, "seed": 0, "synthetic": []},
    **{"search_time": 1.0, "transductive": False, "steps_a_proof": 16},
}
SAME_COMMAND = ("--steps", 2, "--learning-rate", 1e-9, "--steps-a-proof", 16)


def old_weights(is_trained=True):
    kept = safetensors.numpy.load_file(SMALL_WEIGHTS) if is_trained else {}
    return {
        name: kept.get(name, np.zeros(shape)).astype(np.float32) for name, shape in FORMAT_1.items()
    }


def old_folder(library, folder, weights):
    folder.mkdir()
    split = TrainingSplit.of_tasks(load_tasks(library), "")
    files = digests_of(save_networks(folder, weights, split))
    settings, database = SETTINGS | {"tasks": split.digest}, split.database.sha256
    record = Record(format=1, settings=settings, trained_on=[], database=database, files=files)
    write_record(folder, record)
    return folder


def test_migrated_networks_give_the_same_scores():
    rng = np.random.default_rng(0)
    old = {name: rng.standard_normal(shape, np.float32) / 8 for name, shape in FORMAT_1.items()}
    new = from_format_1(old)
    assert {n: w.shape for n, w in new.items()} == {n: s for n, (s, _) in shapes.WEIGHTS.items()}
    bags, codes, rule, formula = (rng.standard_normal(n) for n in (384, 192, 64, 64))
    marks = rng.integers(16, size=shapes.MARKS)

    hidden = (bags @ old["inner"] + old["inner_bias"]).clip(0)
    for_rules, _, for_marks, payoff = np.split(
        hidden @ old["outer"] + old["outer_bias"], [64, 128, 176]
    )
    rows = 16 * np.arange(20) + marks[MARK_PLACES]
    units = (for_marks + old["marks"][rows].sum(0) + rule @ old["rule_to_marks"]).clip(0)
    score = for_rules @ rule + old["standings"][rows[:7]].sum() + units @ old["from_marks"]

    hidden = (bags @ new["from_bags"] + codes @ new["from_codes"] + new["hidden_bias"]).clip(0)
    units = hidden @ new["to_marks"] + new["marks_bias"] + rule @ new["rule_to_marks"]
    units += new["marks"][range(shapes.MARKS), marks].sum(0) + formula @ new["formula_to_marks"]
    units = units.clip(0)
    first = (hidden @ new["to_rules"] + new["rules_bias"]) @ rule
    first += new["standings"][range(19), marks[:19]].sum()
    second = units @ new["from_marks"] + (units @ new["to_deep"]).clip(0) @ new["from_deep"]
    assert first + second == pytest.approx(score)
    odds = hidden @ new["hidden_to_payoff"] + units @ new["marks_to_payoff"] + new["payoff_bias"]
    assert odds == pytest.approx(payoff)


@pytest.mark.slow
def test_its_folder_proves_and_is_trained_further(library, tmp_path):
    def proved(model):
        flags = ("--split", "test", "--prover", "best-first", *steps(10), "--model", model)
        cli("run", library, *flags, "-o", run := model.with_suffix(".run"))
        cli("export", run, "-o", results := model.with_suffix(".jsonl"))
        return sum(row["accepted"] for row in read_jsonl(results))

    model = old_folder(library, tmp_path / "old", old_weights())
    assert proved(model) > 1.1 * proved(old_folder(library, tmp_path / "blank", old_weights(False)))
    assert "trained already" in cli("train", library, *SAME_COMMAND, "-o", model).stderr
    cli("train", library, "--base", model, "--steps", 3, "-o", further := tmp_path / "further")
    assert read_record(further).format == 2
    assert np.allclose(read_weights(further)["marks"], read_weights(model)["marks"], atol=0.01)


@pytest.mark.slow
def test_its_checkpoint_gives_the_first_weights(library, tmp_path):
    settings = SETTINGS | {"tasks": TrainingSplit.of_tasks(load_tasks(library), "").digest}
    tensors = {f"weight/{name}": weight for name, weight in old_weights().items()}
    about = {"format": "1", "settings": json.dumps(settings)}
    tensors["losses"] = np.ones(1)
    safetensors.numpy.save_file(tensors, tmp_path / "checkpoint.tensors", about)
    cli("train", library, *SAME_COMMAND, "-o", tmp_path)
    migrated = from_format_1(old_weights())["marks"]
    assert np.allclose(read_weights(tmp_path)["marks"], migrated, atol=1e-6)
