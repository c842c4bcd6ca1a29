"""The command outlives a closed stream, cleans up after a signal, and shows that it is at work."""

import os
import signal
import subprocess
import sys

import pytest

from codegen.tuning import kem
from hqc_cli import main
from hqc_cli.commands import COMMANDS

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell and signals")

# This quick command writes a message to standard error, and then a result to standard output.
COMMAND = [sys.executable, "-m", "hqc_cli", "kat", "write", "--level", "1", "--count", "1"]


def redirected(redirection, *words):
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    return subprocess.run([*shell, *COMMAND, *words], capture_output=True, text=True)


def test_a_closed_stream_loses_only_its_own_text():
    without_output, without_messages = redirected(">&-"), redirected("<&- 2>&-")
    assert (without_output.returncode, without_messages.returncode) == (0, 0)
    (message,) = without_output.stderr.splitlines()
    assert "ss = " in without_messages.stdout
    assert message not in without_messages.stdout.splitlines()
    refused = redirected("2>&-", "--revision", "none")
    assert (refused.returncode, refused.stdout) == (2, "")


def test_the_result_outlives_the_reader_of_the_messages():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        done = subprocess.run(COMMAND, stdout=subprocess.PIPE, stderr=pipe, text=True)
    assert done.returncode == 0
    assert "ss = " in done.stdout


@pytest.fixture
def hang_up(monkeypatch):
    """Run a command that gets SIGHUP during its work and again while it cleans up. Return its status and its steps."""

    def run(handler):
        steps = []

        def command(_options):
            try:
                signal.raise_signal(signal.SIGHUP)
                steps.append("worked")
            finally:
                signal.raise_signal(signal.SIGHUP)
                steps.append("cleaned up")
            return ""

        monkeypatch.setitem(COMMANDS, "xor", command)
        previous = signal.signal(signal.SIGHUP, handler)
        try:
            status = main(["xor", "matrix"])
            assert signal.getsignal(signal.SIGHUP) is handler
        finally:
            signal.signal(signal.SIGHUP, previous)
        return status, steps

    return run


def test_a_hang_up_cleans_up(hang_up):
    assert hang_up(lambda *_: None) == (130, ["cleaned up"])


def test_under_nohup_the_work_goes_on(hang_up):
    assert hang_up(signal.SIG_IGN) == (0, ["worked", "cleaned up"])


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_terminal_shows_the_search_for_a_kem_before_it_ends(is_terminal, tmp_path, monkeypatch, capsys):
    shown = []

    def search(_self):
        shown.append(capsys.readouterr().err)
        raise KeyboardInterrupt

    monkeypatch.setattr(kem.KemSearch, "stored", lambda _self: [])
    monkeypatch.setattr(kem.KemSearch, "searched", search)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert main(["generate", "kem", "--level", "1", "--target", "c", "--out", str(tmp_path / "kem")]) == 130
    assert ("search for plans" in shown[0]) == is_terminal
