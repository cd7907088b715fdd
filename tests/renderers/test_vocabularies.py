import pytest
from tiktoken_ext import openai_public

from renderers import vocabularies

TOKENS = [256, 32, 195, 169]


@pytest.fixture
def parses(monkeypatch):
    """Has an item for each time that tiktoken was asked for the vocabulary of the encoding `small`."""
    asked = []

    def small():
        asked.append("small")
        ranks = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256}
        return {"name": "small", "pat_str": r"\s+|\S+", "mergeable_ranks": ranks, "special_tokens": {"<|end|>": 257}}

    monkeypatch.setitem(openai_public.ENCODING_CONSTRUCTORS, "small", small)
    return asked


def tokens(folder):
    return vocabularies.load("small", folder).encode_ordinary("ab é")


def test_a_vocabulary_is_parsed_once(parses, tmp_path):
    assert tokens(tmp_path / "new") == tokens(tmp_path / "new") == TOKENS
    assert len(parses) == 1


@pytest.mark.parametrize("damage", [lambda _: b"", lambda kept: kept[:-9], lambda kept: kept.replace(b"\2ab", b"\2ba")])
def test_a_damaged_or_half_written_cache_is_made_again(parses, tmp_path, damage):
    tokens(tmp_path)
    (file,) = tmp_path.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert tokens(tmp_path) == tokens(tmp_path) == TOKENS
    assert len(parses) == 2


def test_another_version_of_tiktoken_does_not_use_the_cache(parses, tmp_path, monkeypatch):
    tokens(tmp_path)
    monkeypatch.setattr(openai_public, "__file__", __file__)
    assert tokens(tmp_path) == TOKENS
    assert len(parses) == 2


def test_a_cache_that_cannot_be_written_is_done_without(parses, tmp_path):
    (tmp_path / "taken").touch()
    assert tokens(tmp_path / "taken") == tokens(tmp_path / "taken") == TOKENS
    assert len(parses) == 2
