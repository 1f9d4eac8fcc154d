import sys

import numpy as np
import pytest

from tests.frames import as_kind
from treefeat.core import progress

REPORTS = {
    "profile": lambda frame: frame.tf.profile("y"),
    "importance": lambda frame: frame.tf.importance("y", cv=2),
    "check_range": lambda frame: frame.tf.check_range(frame),
    "plot": lambda frame: frame.tf.plot.roc("y", cv=2),
}


@pytest.fixture
def frame(monkeypatch):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    return as_kind("polars", {"x": np.arange(40), "y": np.arange(40) >= 20})


@pytest.fixture
def in_terminal(monkeypatch):
    """Runs a function with a pseudo-terminal as standard error, and returns what that shows."""
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")

    def run(function):
        screen, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (24, 80))
        with open(screen, "rb", buffering=0) as shown, open(terminal, "w") as stderr, monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", stderr)
            function()
            print("end", file=stderr, flush=True)
            text = b""
            while b"end" not in text:
                text += shown.read(4096)
        return text.decode().strip()

    return run


@pytest.mark.parametrize("name", REPORTS)
def test_slow_work_shows_a_bar_only_in_a_terminal(frame, name, monkeypatch, capfd, in_terminal):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    REPORTS[name](frame)
    assert capfd.readouterr() == ("", "")
    assert f"{name}:   0%" in in_terminal(lambda: REPORTS[name](frame))


def test_quick_work_shows_no_bar(frame, in_terminal):
    assert in_terminal(lambda: list(progress.progress(range(3), "quick"))) == "end"
