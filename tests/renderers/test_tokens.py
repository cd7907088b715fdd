import os
import socket
import subprocess
import sys

import pytest
import tiktoken
import tiktoken.registry
from hypothesis import given
from hypothesis import strategies as st

import whatran
from renderers.tokens import Tokenizer, Vocabulary

REPORT = """
import renderers.tokens as tokens
tokens.PATIENCE = float(__import__("sys").argv[1])
tokens.LONGEST_WAIT = 1e6
print(tokens.vocabulary("o200k_base").tokenizer().estimates)
"""


@pytest.fixture
def bytewise(monkeypatch):
    """A real encoding that needs no download: a token for each byte, and a special one."""
    ranks = {bytes([byte]): byte for byte in range(256)}
    made = {"name": "bytewise", "pat_str": r"\s+|\S+", "mergeable_ranks": ranks, "special_tokens": {"<|end|>": 256}}
    tiktoken.list_encoding_names()
    monkeypatch.setitem(tiktoken.registry.ENCODING_CONSTRUCTORS, "bytewise", lambda: made)
    loading = Vocabulary("bytewise")
    loading.start()
    return loading.tokenizer()


def test_the_text_of_a_special_token_is_ordinary_text(bytewise):
    assert not bytewise.estimates
    assert bytewise.count("a <|end|>") == 9


@pytest.mark.parametrize("character", ["a", " ", "=", "_"])
def test_an_endless_run_is_counted_without_the_tokenizer(character):
    def encode(text):
        assert len(text) < 100
        return list(text)

    assert Tokenizer(encode).count(f"1{character * 2_000_000}1") == 2_000_002


@given(text=st.text() | st.text("ab \n", min_size=200), budget=st.integers(30, 200))
def test_any_text_is_cut_to_any_budget(text, budget):
    tokenizer = Tokenizer()
    cut = tokenizer.cut(text, budget, "ask for more")
    assert tokenizer.count(cut) <= budget
    if tokenizer.count(text) <= budget:
        assert cut == text
    else:
        kept, _, rest = cut.rpartition("\n[")
        assert text.startswith(kept)
        assert rest == f"{len(text) - len(kept)} more characters were cut: ask for more]\n"


def test_a_budget_too_small_to_say_what_was_cut_is_an_error():
    with pytest.raises(whatran.WhatranError, match="Give at least"):
        Tokenizer().cut("word " * 100, 3)


def test_a_download_that_hangs_is_waited_for_once(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        environment = os.environ | {
            "https_proxy": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "TIKTOKEN_CACHE_DIR": str(tmp_path),
            **dict.fromkeys(("HOME", "XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), str(tmp_path)),
        }
        # The second run would never end, if it waited.
        for patience in ("0.5", "1e6"):
            command = [sys.executable, "-c", REPORT, patience]
            done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
            assert done.stdout == "True\n"
            assert "TIKTOKEN_CACHE_DIR" in done.stderr


EXIT_AT_ONCE = """
import atexit, threading
atexit.register(lambda: print([thread.name for thread in threading.enumerate()]))
from renderers import tokens
tokens.TICK = 60
tokens.vocabulary("o200k_base")
"""


def test_a_process_does_not_exit_under_a_vocabulary_that_is_being_built():
    assert subprocess.check_output([sys.executable, "-c", EXIT_AT_ONCE], text=True) == "['MainThread']\n"
