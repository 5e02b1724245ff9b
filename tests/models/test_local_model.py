"""A tiny model with random weights, made here: it tests the plumbing and proves nothing."""

import pytest
from helpers import TRUE, cli, read_jsonl, write_jsonl

transformers = pytest.importorskip("transformers")
pytest.importorskip("torch")


def test_local_folder_is_sampled_repeatably(tmp_path):
    from tokenizers import Tokenizer, models, pre_tokenizers

    vocabulary = {word: n for n, word in enumerate(["?", "end", *map(str, range(500))])}
    words = Tokenizer(models.WordLevel(vocabulary, unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="end")
    tokenizer.chat_template = "{% for turn in messages %}{{ turn.content }}{% endfor %}"
    tokenizer.save_pretrained(tmp_path / "model")
    config = transformers.GPT2Config(
        vocab_size=len(vocabulary), n_positions=200, n_embd=8, n_layer=1, n_head=1, eos_token_id=1
    )
    transformers.set_seed(0)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path / "model")
    rows = [{"id": "a", "statement": TRUE}, {"id": "long", "header": "a " * 300, "statement": TRUE}]
    flags = ("--model", tmp_path / "model", "-n", 2, "--seed", 1, "--max-tokens", 6)
    for name in ("first", "second"):
        cli("generate", write_jsonl(tmp_path / "t", rows), *flags, "-o", tmp_path / name, status=3)
    one, two, too_long, _ = read_jsonl(tmp_path / "first")
    assert (one["finish_reason"], one["usage"]["completion_tokens"]) == ("length", 6)
    assert one["text"] != two["text"]
    assert too_long["text"] is None
    assert "the model takes 200" in too_long["error"]
    assert read_jsonl(tmp_path / "first") == read_jsonl(tmp_path / "second")
