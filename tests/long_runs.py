"""A pytest plugin that splits a long run of tests, either over time or over several runs of CI.

`--resume` records each test as soon as it has passed, and leaves out those that have passed on the same files. The
record is in pytest's cache, so `--cache-clear` starts afresh.

`--slice K/N` runs the K-th of N parts of the selected tests. `--slice N` lets the number of commits choose the part.
"""

import argparse
import os
import re
import subprocess
from collections import defaultdict
from datetime import date
from hashlib import sha256

import pytest


def pytest_addoption(parser):
    group = parser.getgroup("long runs")
    group.addoption("--resume", action="store_true", help="leave out the tests that have passed on the same files")
    group.addoption(
        "--slice",
        type=parse_slice,
        metavar="[K/]N",
        help="run the K-th of N parts of the tests; without K, each commit takes the next part",
    )


def pytest_configure(config):
    # The two plugins select in this order, because a slice must not depend on what has passed.
    if config.getoption("slice"):
        config.pluginmanager.register(Slice(config))
    if config.getoption("resume"):
        config.pluginmanager.register(Resume(config))


def is_worker(config):
    """Return whether pytest-xdist started this process. Its workers collect and run, and its controller reports."""
    return hasattr(config, "workerinput")


def keep_only(config, items, kept):
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


def git(root, *arguments):
    """Return what git prints, or None if git is missing or `root` is not in a repository."""
    try:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, encoding="utf-8", check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None


def digest_of_files(root):
    """Return a digest of the names and contents of all files that git does not ignore, committed or not."""
    listing = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if listing is None:
        raise pytest.UsageError("--resume needs git and a clone, to tell whether the files have changed")
    digest = sha256()
    for name in sorted(set(listing.split("\0"))):
        if (root / name).is_file():
            digest.update(name.encode() + b"\0" + sha256((root / name).read_bytes()).digest())
    return digest.hexdigest()


class Resume:
    """The option `--resume`. Only the controller reads and writes the record, which has one line for each test."""

    def __init__(self, config):
        self._config = config
        self._passed_phases = defaultdict(set)
        self._left_out = 0
        if is_worker(config):
            self._passed_before = set(config.workerinput["passed_before"])
        else:
            self._record = config.cache.mkdir("passed") / digest_of_files(config.rootpath)
            self._passed_before = self._read_record()

    def _read_record(self):
        """Return the tests in the record, and remove a last line that a kill has cut short."""
        self._record.touch()
        os.truncate(self._record, self._record.read_bytes().rfind(b"\n") + 1)
        return set(self._record.read_text("utf-8").splitlines())

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node):
        # All workers must collect the same tests, even one that replaces a crashed worker after the record has grown.
        node.workerinput["passed_before"] = sorted(self._passed_before)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        remaining = {item for item in items if item.nodeid not in self._passed_before}
        self._left_out = len(items) - len(remaining)
        keep_only(self._config, items, remaining)
        if is_worker(self._config):
            self._config.workeroutput["left_out"] = self._left_out

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node):
        output = getattr(node, "workeroutput", {})  # A worker that crashed has no output.
        self._left_out = output.get("left_out", self._left_out)

    def pytest_runtest_logreport(self, report):
        if is_worker(self._config):
            return
        phases = self._passed_phases[report.nodeid]
        if report.passed:
            phases.add(report.when)
        if phases == {"setup", "call", "teardown"}:
            with self._record.open("a", encoding="utf-8") as file:
                file.write(report.nodeid + "\n")

    def pytest_report_header(self):
        return f"resume: {len(self._passed_before)} tests have passed on these files; --cache-clear starts afresh"

    def pytest_sessionfinish(self, session):
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self._left_out:
            session.exitstatus = pytest.ExitCode.OK

    def pytest_terminal_summary(self, terminalreporter, exitstatus):
        if is_worker(self._config) or self._config.getoption("collectonly"):
            return
        passed_now = len(self._read_record() - self._passed_before)
        summary = f"resume: {self._left_out} tests passed in earlier runs and {passed_now} in this one"
        skipped = len(terminalreporter.stats.get("skipped", []))
        nothing_remained = exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self._left_out
        if exitstatus != pytest.ExitCode.OK and not nothing_remained:
            terminalreporter.write_line(f"{summary}; the run is not complete")
        elif skipped:
            terminalreporter.write_line(f"{summary}; the run is complete but for {skipped} skipped")
        else:
            terminalreporter.write_line(f"{summary}; the run is complete")


def parse_slice(text):
    """Return the part, which is None if the text leaves it open, and the number of parts."""
    match = re.fullmatch(r"(?:([1-9]\d*)/)?([1-9]\d*)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"expected K/N or N, such as 3/11, not {text!r}")
    parts = int(match[2])
    if not match[1]:
        return None, parts
    if int(match[1]) > parts:
        raise argparse.ArgumentTypeError(f"there is no part {match[1]} of {parts}")
    return int(match[1]), parts


def rotating_part(root, parts):
    """Return the part for this commit. Where git cannot count the commits, return the part for today."""
    if git(root, "rev-parse", "--is-shallow-repository") == "false\n":
        commits = git(root, "rev-list", "--count", "HEAD")
        if commits:
            return int(commits) % parts + 1
    return date.today().toordinal() % parts + 1


def group_of(item):
    """Return a key that is equal for the tests of a file that use the same value of a fixture that outlives a test."""
    if hasattr(item, "callspec"):
        for name, index in item.callspec.indices.items():
            # Pytest has no public way to the scope of a test's fixtures.
            if item._fixtureinfo.name2fixturedefs[name][-1].scope != "function":
                return item.path, name, index
    return item.nodeid


class Slice:
    """The option `--slice`. Tests go to the parts in rotation, so each part has its share of every slow function."""

    def __init__(self, config):
        self._config = config
        self._part, self._parts = config.getoption("slice")
        if is_worker(config):
            self._part = config.workerinput["part"]
        elif self._part is None:
            self._part = rotating_part(config.rootpath, self._parts)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node):
        node.workerinput["part"] = self._part

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        groups = defaultdict(list)
        for item in items:
            groups[group_of(item)].append(item)
        kept = set()
        for group in list(groups.values())[self._part - 1 :: self._parts]:
            kept.update(group)
        keep_only(self._config, items, kept)

    def pytest_report_header(self):
        name = f"{self._part}/{self._parts}"
        return f"slice: {name}; repeat it with `make test-slice SLICE={name}`, or give pytest --slice {name}"

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.write_line(self.pytest_report_header())
