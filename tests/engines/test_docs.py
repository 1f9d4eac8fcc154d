"""The parts of docs/deployment.md that need a server. tests/test_docs.py runs the rest."""

import json
import re
import threading
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from wsgiref.simple_server import make_server

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text("utf-8")


def example(heading):
    """The first code under a heading, and the output that is shown for it."""
    section = PAGE.partition(f"\n## {heading}\n")[2]
    return re.search(r"```python.*?\n(.*?)```\n(?:\n```text\n(.*?)```)?", section, re.S).groups()


@pytest.fixture
def trained(tmp_path, monkeypatch):
    """The page's variables after training, in a folder that holds the recipe's file."""
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec(example("From training to one file")[0], namespace)
    return namespace


def test_the_web_handler_needs_only_the_file(trained):
    service = {}
    exec(example("A web handler")[0], service)

    def post(body):
        thread = threading.Thread(target=server.handle_request)
        thread.start()
        with closing(HTTPConnection(*server.server_address, timeout=60)) as connection:
            connection.request("POST", "/", body)
            response = connection.getresponse()
            result = response.status, json.load(response)
        thread.join()
        return result

    with make_server("127.0.0.1", 0, service["app"]) as server:
        saturday = {"day": "2024-08-03", "city": "Rome", "price": None}
        assert post(json.dumps(saturday)) == (200, {"sales": pytest.approx(20.5 + 20 + 30, abs=0.05)})
        status, answer = post(json.dumps(saturday | {"day": "soon"}))
        assert status == 400 and 'Found: "soon"' in answer["error"]
        assert [post(body)[0] for body in ("{", "{}", "[1]")] == [400] * 3


def test_the_postgres_view(postgres, postgres_server, trained, monkeypatch, capsys):
    from psycopg.conninfo import make_conninfo

    monkeypatch.setenv("DATABASE_URL", make_conninfo(**postgres_server))
    code, shown = example("A PostgreSQL view")
    capsys.readouterr()
    exec(code, trained)
    assert capsys.readouterr().out == shown


@pytest.mark.xdist_group("spark")
def test_the_spark_example(spark, trained, tmp_path):
    code = example("Streaming")[0] + example("Spark")[0]
    for name in ("new.parquet", "spark_features"):  # the JVM has its own working directory
        code = code.replace(f'"{name}"', repr(str(tmp_path / name)))
    exec(code, trained)
    assert (tmp_path / "spark_features" / "_SUCCESS").exists()
