"""On a tiny model with random weights, which tests the plumbing and proves nothing."""

import shutil
from contextlib import closing

import pytest
from helpers import TRUE, cli, read_jsonl, write_jsonl
from tiny_model import make_model

from proofgauge.core import PromptTooLong, SetupError, Turn
from proofgauge.models import Sampling
from proofgauge.models.options import ModelOptions
from proofgauge.models.record import Record, write_record


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("model"))


def local(folder, **sampling):
    from proofgauge.models.local import LocalModel

    return LocalModel(str(folder), Sampling(api="completions", max_tokens=6, **sampling))


def test_local_folder_is_sampled_repeatably(folder, tmp_path):
    rows = [{"id": "a", "statement": TRUE}, {"id": "long", "header": "a " * 300, "statement": TRUE}]
    flags = ("--model", folder, "-n", 2, "--seed", 1, "--max-tokens", 6, "--context-tokens", 900)
    for name in ("first", "second"):
        cli("generate", write_jsonl(tmp_path / "t", rows), *flags, "-o", tmp_path / name, status=3)
    one, two, too_long, _ = read_jsonl(tmp_path / "first")
    assert (one["finish_reason"], one["usage"]["completion_tokens"]) == ("length", 6)
    assert one["text"] != two["text"]
    assert too_long["text"] is None
    assert "the model takes 512" in too_long["error"]
    assert read_jsonl(tmp_path / "first") == read_jsonl(tmp_path / "second")


def test_padded_batch_states_the_log_probabilities_of_a_plain_pass(folder):
    import torch

    from proofgauge.models.local import _Writing

    model, prompts = local(folder, temperature=0.7), [[5, 6, 7, 8, 9], [10, 11]]
    writing = _Writing(6, lambda tokens: len(tokens) == 4)
    with torch.inference_mode():
        model._generate(prompts, 3, writing)
        for row, tokens in enumerate(writing.tokens):
            prompt = prompts[row // 3]
            odds = model._model(torch.tensor([prompt + tokens])).logits[0].log_softmax(-1)
            expected = sum(odds[len(prompt) - 1 + n, token] for n, token in enumerate(tokens))
            assert writing.log_probabilities[row] == pytest.approx(float(expected), abs=1e-3)
    assert len(set(map(tuple, writing.tokens))) == 6


def test_prompt_above_the_window_costs_only_itself(folder):
    prompts = [[Turn("user", text)] for text in ("a" * 600, "a" * 510, "b")]
    above, just_under, replies = local(folder).sample(prompts, 3, 0, None)
    assert {type(failure) for failure in above + just_under} == {PromptTooLong}
    assert [reply.usage.prompt_tokens for reply in replies] == [1, 0, 0]


def test_damaged_weights_are_named(tmp_path):
    (make_model(tmp_path) / "model.safetensors").write_bytes(b"nonsense")
    with pytest.raises(SetupError, match="cannot be loaded"):
        local(tmp_path)


def test_trained_folder_goes_to_no_server_that_only_the_environment_names(
    folder, tmp_path, server, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    write_record(
        trained := shutil.copytree(folder, tmp_path / "m"),
        Record(format=1, settings={}, trained_on=[]),
    )
    for model, url, kind in (
        (trained, None, "LocalModel"),
        (trained, server.url, "Endpoint"),
        (folder, None, "Endpoint"),
    ):
        with closing(ModelOptions(model=str(model), base_url=url).open_model()) as opened:
            assert type(opened).__name__ == kind
