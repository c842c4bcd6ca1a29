"""A `Study` works out the sections of a report, from a request and the measurements of what was built for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from codegen.check.measurement import Measurement
from codegen.report.frames import beside_published, operations, profile
from codegen.report.plots import plot_profile, plot_published
from codegen.tuning.commands import tuned_frame
from explorer import Request, by_family, explain, explore, plot_accuracy, plot_families, plot_pareto, published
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


@dataclass(frozen=True)
class Study:
    """`built` has a measurement for each folder, by name: the products with the fastest first, and perhaps a KEM."""

    request: Request
    lengths: Sequence[int] | None  # The families are compared at these ring lengths.
    built: Mapping[str, Measurement]

    def sections(self) -> Iterator[Section]:
        """Yield the sections in order. Every predicted figure is worked out here, by a search where that is needed."""
        request = self.request
        without_plan = replace(request, plan=None)
        products = [measured for measured in self.built.values() if measured.manifest.kind == "mul"]
        kems = [measured for measured in self.built.values() if measured.manifest.kind == "kem"]

        tuned = self._predicted_and_built(products)
        text = "The best predicted plans, built, checked and timed under the cycle model. RAM and flash are in bytes."
        yield Section("plans", "Plans", text, tuned, partial(plot_accuracy, tuned))

        winner = explain(replace(request, plan=tuned["plan"].iloc[0]))
        trees = [tree._repr_html_() for tree in winner.trees]
        yield Section("winner", "The fastest plan", " ".join(winner.summary), winner.parts, trees=trees)

        front = explore(without_plan, pareto=True)
        text = "The plans that no other matches in cycles, RAM and flash at once. The search samples this set."
        yield Section("pareto", "Time against memory", text, front, partial(plot_pareto, front))

        families = by_family(without_plan, self.lengths)
        text = "A search at each marked length. Between the marks, the cost of a transform rises in steps."
        yield Section("families", "Cost against n", text, families, partial(plot_families, families))

        for kem in kems:
            yield Section("kem", "The whole KEM", "RAM is workspace and stack, without keys.", operations(kem))
            text = "The slowest operation of the KEM."
            yield Section("profile", "Where the KEM's cycles go", text, profile(kem), partial(plot_profile, kem))

        if request.problem.n in published()["n"].dropna().tolist():
            ours = products[0], *kems
            text = "Our figures come from a model of the board on which the published ones were timed."
            table = beside_published(*ours)
            yield Section("published", "Published records", text, table, partial(plot_published, *ours))

    def _predicted_and_built(self, products: Sequence[Measurement]) -> pd.DataFrame:
        """Return the table that `tune` would give for these products."""
        if not products:
            raise RequestError("a report needs at least one product that was built")
        pairs = []
        for measured in products:
            candidate = replace(self.request, plan=str(measured.manifest.plan)).candidates()[0]
            pairs.append((candidate.prediction, measured))
        return tuned_frame(self.request, pairs)
