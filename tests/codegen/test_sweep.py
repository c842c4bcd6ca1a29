"""Tuning sweeps: on our own workers, from a notebook, resumed, and on a Dask cluster."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import repeat

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from codegen import sweep, tune
from explorer import Request, export, simulate
from explorer.kit import Bilinear
from explorer.pricing.prices import Prices, stored_prices
from hqcpy import Parameters, RequestError


def karatsuba():
    return Bilinear("MINE", "", 2, lambda a0, a1: [a0, a0 + a1, a1], lambda p, q, r: [p, p + q + r, r])


def reordered():
    """Another rule of the same name."""
    return Bilinear("MINE", "", 2, lambda a0, a1: [a0 + a1, a0, a1], lambda q, p, r: [p, p + q + r, r])


def mine(rule, *lengths):
    return [Request(n=n, plan="MINE(R16[looped])", extra_rules=rule) for n in lengths]


class Counting(ThreadPoolExecutor):
    submitted = 0

    def submit(self, *arguments):
        self.submitted += 1
        return super().submit(*arguments)


@pytest.fixture
def resume(tmp_path):
    """A sweep on one kept file, and the number of requests that it had to tune."""

    def call(requests, **options):
        with Counting(1) as executor:
            table = sweep(requests, keep=tmp_path / "kept.jsonl", executor=executor, progress=False, **options)
        return table, executor.submitted

    return call


def test_a_sweep_has_the_rows_of_tune_and_resumes(resume, tmp_path):
    requests = [
        Request(n=np.int64(300), weight=5, family="sparse"),
        Request(n=300, weight=5, family="sparse", max_ram=16),
        *mine(karatsuba(), 100),
    ]
    table = sweep(requests, top=2, keep=tmp_path / "kept.jsonl", jobs=1, progress=False)
    assert table.index.tolist() == [0, 0, 1, 2]
    for position in (0, 2):
        alone = tune(requests[position], top=2, progress=False)
        alone = alone.drop(columns="family")  # These requests differ in their family, so the sweep shows that option.
        assert table.loc[[position], alone.columns].to_dict("list") == alone.to_dict("list")
    assert "no plan fits --max-ram 16" in table.loc[1, "refused"]
    assert table["cycles"].isna().tolist() == table["refused"].notna().tolist() == [False, False, True, False]
    assert table.loc[2, ["n", "rules"]].tolist() == [100, "MINE"]
    assert table["max_ram"].dropna().to_dict() == {1: 16}
    assert "Modelled figures" in export(table, "markdown")
    assert table.attrs.items() >= {"kind": "modelled", "compiler": alone.attrs["compiler"], "target": "m4f"}.items()
    again, tuned = resume(requests, top=2)
    assert tuned == 1  # the refusal
    pd.testing.assert_frame_equal(again, table)


def test_only_what_changed_is_tuned_again(resume):
    assert resume(mine(karatsuba(), 64))[1] == 1
    table, tuned = resume(mine(same := karatsuba(), 60, 64, 60))
    assert (tuned, table["n"].tolist()) == (1, [60, 64, 60])
    assert all(plan.children[0].rule is same for plan in table["plan"])
    assert resume(mine(reordered(), 64))[1] == 1
    assert resume(mine(same, 64), cflags="-Os")[1] == 1


def test_files_are_read_here_and_count_by_what_they_hold(resume, tmp_path):
    rules, prices, usual = tmp_path / "rules.py", tmp_path / "prices.json", stored_prices("m4f")
    rules.write_text("from explorer.kit import *\nMINE = toom('MINE', [0, 1, INFINITY])")
    predicted = []
    for factor in (1, 2):
        Prices({group: factor * table for group, table in usual.tables.items()}).save(prices)
        request = replace(mine(rules, 64)[0], prices=prices)
        prices.unlink()
        table, tuned = resume(request)
        assert tuned == 1
        predicted.append(table.loc[0, "predicted"])
    assert predicted[1] > 1.5 * predicted[0]


@pytest.mark.parametrize(
    ("requests", "options", "message"),
    [
        ([], {}, "from 1 to"),
        ([17669], {}, "takes requests"),
        (None, {}, "takes requests"),
        (repeat(Request(n=64)), {}, "from 1 to 100,000"),
        ([Request(n=64)], {"top": 0}, "top must be"),
        ([Request(n=64)], {"cc": "no-such-compiler"}, "was not found"),
        ([Request(n=64, plan="R16", max_ram=8)], {"executor": ThreadPoolExecutor(1)}, "no request can be met"),
    ],
)
def test_bad_input(requests, options, message):
    with pytest.raises(RequestError, match=message):
        sweep(requests, progress=False, **options)


CELL = """
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from codegen import sweep
from explorer import Request
from explorer.kit import Bilinear

middle = lambda p, q, r: p + q + r
MINE = Bilinear("MINE", "", 2, lambda a0, a1: [a0, a0 + a1, a1], lambda p, q, r: [p, middle(p, q, r), r])
requests = [Request(n=n, plan="MINE(R16[looped])", extra_rules=[MINE]) for n in (60, 64)]
with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as spawned:
    assert sweep(requests, executor=spawned).equals(sweep(requests, keep="kept.jsonl"))
"""


@pytest.mark.full
def test_a_rule_from_a_notebook_cell(resume, tmp_path):
    nbclient.execute(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)]), cwd=tmp_path, timeout=600)
    assert resume(mine(karatsuba(), 60, 64))[1] == 0  # another process finds the same rule's results


@contextmanager
def dask_client(workers, folder):
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder}
    with LocalCluster(n_workers=workers, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.full
def test_a_simulation_on_a_dask_cluster(tmp_path):
    toy = Parameters(n=1283, n1=10, k=4, copies=1, w=18, wr=20)
    with dask_client(2, tmp_path) as client:
        there = simulate(toy, 200_000, executor=client, progress=False)
    assert there.weights.equals(simulate(toy, 200_000, progress=False).weights)


@pytest.mark.full
@pytest.mark.parametrize("workers", [1, 2])
def test_a_dask_cluster_that_loses_a_worker(resume, tmp_path, workers):
    """The rule itself kills the first worker that uses it on five words, midway. Dask starts another."""
    caller, casualty = os.getpid(), tmp_path / "casualty"

    class Deadly(Bilinear):
        def record(self, r, settings):
            if os.getpid() != caller and r.problem.words == 5 and not casualty.exists():
                casualty.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            super().record(r, settings)

    rule = Deadly("MINE", "", 2, lambda a0, a1: [a0, a0 + a1, a1], lambda p, q, r: [p, p + q + r, r])
    requests = mine(rule, 64, 160, 60)
    with dask_client(workers, tmp_path) as client:
        table = sweep(requests, executor=client, keep=tmp_path / "kept.jsonl", progress=False)
    assert casualty.exists()
    assert resume(requests)[1] == 0
    with ThreadPoolExecutor(1) as here:
        pd.testing.assert_frame_equal(table, sweep(requests, executor=here, progress=False))
