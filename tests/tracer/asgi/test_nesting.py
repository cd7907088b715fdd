import importlib

import pytest
from fastapi import FastAPI

import whatran
from tests.driving import visit

BADGES = """
from fastapi import FastAPI

app = FastAPI()
FIRST = "ACME-1111"

@app.get("/badge")
def badge(member_number: str):
    return {"code": FIRST.replace("1", "2")}

@app.get("/private")
def private():
    return 1 / 0
"""


@pytest.mark.parametrize("detail", ["requests", "full"])
def test_the_outer_tracer_keeps_private_what_the_inner_one_would(project, detail):
    (project / f"badges_{detail}.py").write_text(BADGES)
    inner = importlib.import_module(f"badges_{detail}").app
    inner.add_middleware(whatran.SessionTracer, redact=["member_number", r"ACME-\d+"], exclude_paths=["/private"])
    outer = FastAPI()
    outer.mount("/staff", inner)
    app = whatran.SessionTracer(outer, detail=detail)
    steps = visit(app, "GET /staff/private", "GET /staff/badge?member_number=M7654321", "GET /docs")
    assert [(step.path, step.status, step.detail) for step in steps] == [
        ("/staff/badge", 200, detail),
        ("/docs", 200, detail),
    ]
    raw = b"".join(file.read_bytes() for file in (project / ".whatran").iterdir())
    assert b"def badge" in raw
    assert [secret for secret in (b"M7654321", b"ACME-1111", b"ACME-2222") if secret in raw] == []
