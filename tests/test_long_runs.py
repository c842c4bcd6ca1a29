"""The plugin for long runs: `--resume` and `--slice`, tried on a small project with its own repository."""

import subprocess
from datetime import date
from pathlib import Path

import pytest
from long_runs import digest_of_files, rotating_part

# Each test notes that it ran. Files in the ignored folder `out` tell a test to misbehave, and change no digest.
TESTS = """
import os
from pathlib import Path

import pytest

@pytest.fixture(autouse=True)
def note(request):
    with open("out/ran", "a") as file:
        file.write(request.node.name + "\\n")
    yield
    assert not Path("out", request.node.name + ".teardown").exists()

@pytest.mark.parametrize("name", "abcd")
def test(name):
    if Path("out", name + ".skip").exists():
        pytest.skip()
    if Path("out", name + ".kill").exists():
        os._exit(9)
    assert not Path("out", name + ".fail").exists()
"""
SHARING_TESTS = """
@pytest.fixture(scope="module", params="xyz")
def built(request):
    pass

def test_first(built):
    pass

@pytest.mark.parametrize("number", [1, 2])
def test_second(built, number):
    pass
"""
ALL = ["test[a]", "test[b]", "test[c]", "test[d]"]
IN_PARALLEL = ["-p", "xdist.plugin", "-n", "2", "--dist", "worksteal"]


class Project:
    def __init__(self, pytester):
        self._pytester = pytester
        self.root = pytester.path
        self.out = pytester.mkdir("out")
        (self.root / "test_it.py").write_text(TESTS)
        (self.root / ".gitignore").write_text("/*\n!/*.py\n")
        self.git("init")
        self.commit()

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Change")

    def run(self, *options):
        """Run pytest, keep what it printed and its exit status, and return the names of the tests that ran."""
        (self.out / "ran").write_text("")
        result = self._pytester.runpytest_subprocess("-p", "long_runs", *options)
        self.status = result.ret
        self.printed = "\n".join([*result.outlines, *result.errlines])
        return sorted((self.out / "ran").read_text().split())


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return Project(pytester)


@pytest.mark.parametrize("options", [[], IN_PARALLEL], ids=["alone", "parallel"])
def test_only_what_has_not_passed_runs_again(project, options):
    faults = [project.out / name for name in ("a.fail", "b.skip", "test[c].teardown")]
    for fault in faults:
        fault.touch()
    assert project.run("--resume", *options) == ALL
    assert project.status == pytest.ExitCode.TESTS_FAILED
    assert "0 tests passed in earlier runs and 1 in this one; the run is not complete" in project.printed

    for fault in faults:
        fault.unlink()
    assert project.run("--resume", *options) == ALL[:3]
    assert project.status == pytest.ExitCode.OK
    assert "1 tests passed in earlier runs and 3 in this one; the run is complete\n" in project.printed

    assert project.run("--resume", *options) == []
    assert project.status == pytest.ExitCode.OK
    assert "4 tests passed in earlier runs and 0 in this one; the run is complete\n" in project.printed


def test_a_skip_is_not_hidden(project):
    (project.out / "a.skip").touch()
    project.run("--resume")
    assert "3 in this one; the run is complete but for 1 skipped" in project.printed


def test_selecting_nothing_is_no_success(project):
    project.run("--resume")
    project.run("--resume", "-k", "nothing")
    assert project.status == pytest.ExitCode.NO_TESTS_COLLECTED


def test_a_killed_run_goes_on_where_it_stopped(project):
    (project.out / "c.kill").touch()
    assert project.run("--resume") == ALL[:3]
    (project.out / "c.kill").unlink()
    (record,) = (project.root / ".pytest_cache" / "d" / "passed").iterdir()
    with record.open("a") as file:
        file.write("test_it.py::te")
    assert project.run("--resume") == ALL[2:]
    assert project.run("--resume") == []


def test_a_crashed_worker_loses_only_its_test(project):
    (project.out / "b.kill").touch()
    assert project.run("--resume", *IN_PARALLEL) == ALL
    (project.out / "b.kill").unlink()
    assert project.run("--resume") == ["test[b]"]


def test_a_changed_file_or_a_cleared_cache_starts_afresh(project):
    project.run("--resume")
    assert project.run("--resume", "--cache-clear") == ALL
    (project.root / "test_it.py").write_text(TESTS + "# A comment.\n")
    assert project.run("--resume") == ALL


def test_the_digest_follows_the_files_and_not_the_commits(project):
    first = digest_of_files(project.root)
    (project.out / "ignored").touch()
    assert digest_of_files(project.root) == first
    (project.root / "new.py").touch()
    with_new_file = digest_of_files(project.root)
    assert with_new_file != first
    project.commit()
    assert digest_of_files(project.root) == with_new_file
    (project.root / "new.py").unlink()
    assert digest_of_files(project.root) == first


def test_resuming_needs_a_repository(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(pytest.UsageError, match="needs git and a clone"):
        digest_of_files(tmp_path)


def test_consecutive_commits_run_each_test_once_and_keep_a_fixture_in_one_slice(project):
    (project.root / "test_it.py").write_text(TESTS + SHARING_TESTS)
    slices = []
    for _ in range(3):
        project.commit()
        slices.append(project.run("--slice", "3"))
    assert sorted(name for names in slices for name in names) == project.run()
    for value in "xyz":
        sharing = {f"test_first[{value}]", f"test_second[{value}-1]", f"test_second[{value}-2]"}
        assert any(sharing <= set(names) for names in slices)


def test_a_slice_says_how_to_repeat_it(project):
    ran = project.run("--slice", "2", *IN_PARALLEL)
    assert "make test-slice SLICE=2/2" in project.printed
    assert project.run("--slice", "2/2") == ran == ["test[b]", "test[d]"]


def test_a_resumed_slice_stays_the_same_slice(project):
    assert project.run("--slice", "1/2", "--resume") == ["test[a]", "test[c]"]
    assert project.run("--slice", "1/2", "--resume") == []


def test_a_shallow_clone_rotates_by_the_date(project):
    project.commit()
    project.git("clone", "--depth", "1", project.root.as_uri(), "shallow")
    parts = 10**7
    assert rotating_part(project.root, parts) == 3
    assert rotating_part(project.root / "shallow", parts) == pytest.approx(date.today().toordinal() + 1, abs=1)


@pytest.mark.parametrize(("text", "message"), [("0/3", "expected K/N or N"), ("4/3", "there is no part 4 of 3")])
def test_a_wrong_slice_is_refused(project, text, message):
    assert project.run("--slice", text) == []
    assert project.status == pytest.ExitCode.USAGE_ERROR
    assert message in project.printed
