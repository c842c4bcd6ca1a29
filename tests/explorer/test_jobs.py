"""Long jobs: executors, interruptions, and the file of kept results."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import pytest

from explorer.experiments.jobs import run as running
from explorer.experiments.jobs.run import Job, Refusal, Task, run
from explorer.experiments.jobs.version import code_version
from hqcpy import RequestError

SQUARES = [0, 1, 4, 9, 16]


def job(work, count=5, **options):
    return Job("squares", "number", [Task(i, partial(work, i)) for i in range(count)], ("hqcpy",), **options)


@pytest.fixture
def keep(tmp_path):
    return tmp_path / "kept.jsonl"


@pytest.fixture
def resume(keep, tmp_path):
    """Run the five squares on `keep`, and say which of them had to be computed."""

    def call():
        log = tmp_path / "computed"
        log.write_text("")

        def square(i):
            with log.open("a") as file:
                file.write(str(i))
            return i * i

        assert run(job(square, threads=True), keep=keep, jobs=1, progress=False) == SQUARES
        return log.read_text()

    return call


def test_lambdas_run_on_every_executor():
    squares = job(lambda i: (i * i, os.getpid()))
    with ThreadPoolExecutor(2) as threads, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as spawned:
        for options in ({"jobs": 2}, {"executor": threads}, {"executor": spawned}):
            results, workers = zip(*run(squares, progress=False, **options))
            assert list(results) == SQUARES
            assert (os.getpid() in workers) == (options.get("executor") is threads)
        assert threads.submit(int).result() == spawned.submit(int).result() == 0  # they are left running


def test_finished_work_is_not_done_again(resume, caplog):
    assert resume() == "01234"
    assert resume() == ""
    assert not caplog.records


def test_a_file_can_be_cut_anywhere(resume, keep):
    resume()
    whole = keep.read_bytes()
    for length in range(0, len(whole), 7):
        keep.write_bytes(whole[:length])
        complete = max(0, whole[: length + 1].count(b"\n") - 1)
        assert len(resume()) == 5 - complete
        assert keep.read_bytes().startswith(whole[:length])
        assert resume() == ""


def test_a_changed_result_is_noticed(resume, keep, caplog):
    resume()
    keep.write_text(keep.read_text().replace('"result":9', '"result":8') + "[1]\n\0\0\0")
    assert resume() == "3"
    assert "4 of the 5 results needed. Not used: 3 damaged" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved(resume, keep, encoding):
    resume()
    lines = [line for line in keep.read_text().splitlines() if '"result":16' not in line]
    keep.write_bytes("\r\n\r\n".join(lines).encode(encoding))
    assert resume() == "4"
    assert resume() == ""


def test_other_inputs_and_versions_are_noticed_and_kept(resume, keep, caplog, monkeypatch):
    resume()
    cubes = job(lambda i: i**3, threads=True)._replace(name="cubes")
    assert run(cubes, keep=keep, progress=False) == [0, 1, 8, 27, 64]
    assert "5 for other inputs" in caplog.text
    with monkeypatch.context() as patch:
        patch.setattr(running, "code_version", lambda _: "99")
        assert resume() == "01234"
    assert "10 from another version" in caplog.text
    assert resume() == ""


def test_the_version_follows_the_sources(tmp_path, monkeypatch):
    (package := tmp_path / "edited_package").mkdir()
    (package / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    versions = []
    for text in (b"[1,\n2]", b"[1,\r\n2]", b"[1,\n3]"):
        (package / "prices.json").write_bytes(text)
        versions.append(code_version.__wrapped__((package.name,)))
    assert versions[0] == versions[1] != versions[2]


def test_a_worker_of_another_version_is_refused(monkeypatch):
    monkeypatch.setattr(running, "code_version", lambda _: threading.current_thread().name)
    with pytest.raises(RequestError, match="a worker has version"):
        run(job(abs, threads=True), progress=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("my thesis\n", "not a file of kept"),
        ("[1]", "not a file of kept"),
        ('{"journal": "hqc-toolkit", "format": 2}', "format 2"),
    ],
)
def test_other_files_are_left_alone(resume, keep, text, message):
    keep.write_text(text)
    with pytest.raises(RequestError, match=message):
        resume()
    assert keep.read_text() == text


def test_bad_input(keep, tmp_path):
    keep.touch()
    for options, message in [
        ({"keep": tmp_path}, "not a plain file"),
        ({"keep": keep / "below"}, "cannot keep results"),
        ({"keep": True}, "keep must be"),
        ({"jobs": 0}, "jobs must be"),
        ({"executor": 4}, "executor must be"),
        ({"executor": ThreadPoolExecutor(), "jobs": 2}, "either an executor or"),
    ]:
        with pytest.raises(RequestError, match=message):
            run(job(abs), **options)
    lock = threading.Lock()
    with pytest.raises(RequestError, match="cannot be sent to a worker"):
        run(job(lambda _: lock.locked()))


def test_a_refusal_is_a_result_but_is_not_kept(resume, keep):
    def refuse_two(i):
        if i == 2:
            raise RequestError("not now")
        return i * i

    assert run(job(refuse_two, threads=True), keep=keep, progress=False) == [0, 1, Refusal("not now"), 9, 16]
    assert resume() == "2"


def test_an_error_stops_the_job_and_keeps_what_came_before(resume, keep):
    with pytest.raises(ZeroDivisionError):
        run(job(lambda i: i * i // (i < 3), threads=True), keep=keep, jobs=1, progress=False)
    assert resume() == "34"


def test_a_worker_that_dies(resume, keep):
    with pytest.raises(BrokenExecutor, match="repeat the call to resume"):
        run(job(lambda i: i * i if i < 3 else os._exit(1)), keep=keep, jobs=1, progress=False)
    assert resume() == "34"


def test_progress_goes_to_standard_error_and_starts_from_what_is_kept(keep, capsys):
    run(job(abs, 3, threads=True), keep=keep, progress=False)
    assert capsys.readouterr() == ("", "")
    run(job(abs, threads=True), keep=keep)
    out, err = capsys.readouterr()
    assert not out
    assert "3/5" in err


SCRIPT = """
import os, sys, time
from functools import partial
from pathlib import Path
from tqdm import tqdm
from explorer.experiments.jobs.run import Job, Task, run

def square(i, keep=Path(sys.argv[1])):
    tqdm(disable=True)
    if i == 3:
        while keep.read_text().count("\\n") < 4:
            time.sleep(0.01)
        print(os.getpid(), flush=True)
        time.sleep(600)
    return i * i

tasks = [Task(i, partial(square, i)) for i in range(5)]
run(Job("squares", "number", tasks, ("hqcpy",)), keep=sys.argv[1], jobs=1, progress=False)
"""


@pytest.mark.parametrize("stop", ["Ctrl-C", "kill"])
def test_an_interrupted_script_resumes_and_leaves_no_worker(resume, keep, tmp_path, stop):
    """The script has no guard for __main__."""
    (script := tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, script, keep],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        assert int(process.stdout.readline()) != process.pid
        os.killpg(process.pid, signal.SIGINT) if stop == "Ctrl-C" else process.kill()
        _, err = process.communicate(timeout=300)  # the pipes close when the worker, too, has gone
    assert ("repeat the call to resume" in err) == (stop == "Ctrl-C")
    assert "leaked" not in err or stop == "kill"
    assert resume() == "34"
