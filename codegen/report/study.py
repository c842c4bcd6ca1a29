"""A `Study` works out the sections of a report, from a request and the measurements of what was built for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from codegen.check.measurement import Measurement
from codegen.report.answer import answer
from codegen.report.frames import beside_published, operations, profile, stages_with_total
from codegen.report.plots import plot_profile, plot_published
from codegen.tuning.commands import tuned_frame
from explorer import (
    Plan,
    Request,
    by_family,
    explain,
    explore,
    plot_accuracy,
    plot_families,
    plot_pareto,
    plot_tree,
    published,
)
from explorer.planning.shape import without_shape
from hqcpy import RequestError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Section(NamedTuple):
    """One table of a report, with the text and the pictures that go with it."""

    name: str  # This names the section's anchor on the page, and its files in an artifact.
    title: str
    text: str
    table: pd.DataFrame
    plot: Callable[[], Figure] | None = None
    trees: Sequence[str] = ()  # Each is the tree of a plan, as HTML.
    plan: Plan | None = None  # The section is about this plan, so an artifact gets its tree as TikZ.


@dataclass(frozen=True)
class Study:
    """`built` has a measurement for each folder by its name, such as mul-1, sparse-1 or kem. The fastest come first."""

    request: Request
    lengths: Sequence[int] | None  # The families are compared at these ring lengths.
    built: Mapping[str, Measurement]

    def sections(self) -> Iterator[Section]:
        """Yield the sections, the answer first. Every predicted figure is worked out here, by a search if need be."""
        request = self.request
        products, sparse, kems = map(self._built_as, ("mul", "sparse", "kem"))
        if not products:
            raise RequestError("a report needs at least one product that was built")
        best = [*products[:1], *sparse[:1], *kems]
        yield Section("answer", "The answer", *answer(best))

        for kem in kems:
            yield from _kem_sections(kem)
        if sparse:
            yield from _product_sections(sparse_request(request), sparse, prefix="sparse-")
        yield from _product_sections(request, products)

        families = by_family(replace(request, plan=None), self.lengths)
        text = "A search at each marked length. Between the marks, the cost of a transform rises in steps."
        yield Section("families", "Cost against n", text, families, partial(plot_families, families))

        if request.problem.n in published()["n"].dropna().tolist():
            text = (
                "Our figures come from a model of the board on which the published ones were timed. Those treat both "
                "operands as dense, and KEMs of different specifications do different work."
            )
            table = beside_published(*best)
            yield Section("published", "Published records", text, table, partial(plot_published, *best))

        tuned = _predicted_and_built(request, products)
        text = "The search ranks plans by their predicted cycles. This is how far those were from the modelled ones."
        errors = tuned[["predicted", "cycles", "error_percent"]]
        yield Section("accuracy", "Errors of the predictions", text, errors, partial(plot_accuracy, errors))

    def _built_as(self, stem: str) -> list[Measurement]:
        return [measured for name, measured in self.built.items() if name.partition("-")[0] == stem]


def sparse_request(request: Request) -> Request:
    """Return the request for a level's product with the secret key as positions, which is how a KEM has it."""
    return replace(request, family="sparse", plan=None)


def _kem_sections(kem: Measurement) -> Iterator[Section]:
    yield Section("kem", "The whole KEM", "RAM is workspace and stack, without keys.", operations(kem))
    text = "Products include the adding of x, r1 and e. Hashing is all of Keccak, also where it feeds a sampler."
    yield Section("stages", "The KEM by stage", text, stages_with_total(kem), partial(plot_profile, kem))
    functions = profile(kem).query("cycles > 0")[["calls", "cycles", "share_percent", "flash"]]
    plot = partial(plot_profile, kem, by="function")
    yield Section("profile", "The KEM by function", "The slowest operation, without callees.", functions, plot)


def _product_sections(request: Request, products: Sequence[Measurement], prefix: str = "") -> Iterator[Section]:
    """Yield the sections on one kind of product, whose names begin with `prefix`."""
    kind = "sparse" if request.weight else "dense"
    tuned = _predicted_and_built(request, products)
    plan = tuned["plan"].iloc[0]
    winner = explain(replace(request, plan=plan))
    trees = [tree._repr_html_() for tree in winner.trees]
    text = " ".join(winner.summary)
    title = f"The fastest {kind} plan"
    yield Section(f"{prefix}winner", title, text, winner.parts, partial(plot_tree, plan), trees, plan)

    text = "The best predicted plans, built, checked and timed under the cycle model. RAM and flash are in bytes."
    yield Section(f"{prefix}plans", f"The best {kind} plans", text, tuned)

    front = without_shape(explore(replace(request, plan=None), pareto=True))
    text = "The plans that no other matches in cycles, RAM and flash at once. The search samples this set."
    yield Section(f"{prefix}pareto", f"Time against memory, {kind}", text, front, partial(plot_pareto, front))


def _predicted_and_built(request: Request, products: Sequence[Measurement]) -> pd.DataFrame:
    """Return the table that `tune` would give for these products."""
    pairs = []
    for measured in products:
        candidate = replace(request, plan=str(measured.manifest.plan)).candidates()[0]
        pairs.append((candidate.prediction, measured))
    return without_shape(tuned_frame(request, pairs))
