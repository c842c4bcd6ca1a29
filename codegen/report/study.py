"""What a report says: its sections, from a request and the measurements of what was built for it."""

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
    name: str  # the stem of its files
    title: str
    text: str
    table: pd.DataFrame
    plot: Callable[[], Figure] | None = None
    trees: Sequence[str] = ()  # HTML


@dataclass(frozen=True)
class Study:
    request: Request
    lengths: Sequence[int] | None
    built: Mapping[str, Measurement]  # by the name of the folder: the products, the fastest first, and perhaps a KEM

    def sections(self) -> Iterator[Section]:
        """Every predicted figure is worked out here, by a search where that is needed."""
        request, free = self.request, replace(self.request, plan=None)
        products = [each for each in self.built.values() if each.manifest.kind == "mul"]
        kems = [each for each in self.built.values() if each.manifest.kind == "kem"]

        tuned = self._tuned(products)
        text = "The best predicted plans, built, checked and timed under the cycle model. RAM and flash are in bytes."
        yield Section("plans", "Plans", text, tuned, partial(plot_accuracy, tuned))

        winner = explain(replace(request, plan=tuned["plan"].iloc[0]))
        trees = [tree._repr_html_() for tree in winner.trees]
        yield Section("winner", "The fastest plan", " ".join(winner.summary), winner.parts, trees=trees)

        front = explore(free, pareto=True)
        text = "The plans that no other matches in cycles, RAM and flash at once. The search samples this set."
        yield Section("pareto", "Time against memory", text, front, partial(plot_pareto, front))

        families = by_family(free, self.lengths)
        text = "A search at each marked length. Between the marks, the cost of a transform rises in steps."
        yield Section("families", "Cost against n", text, families, partial(plot_families, families))

        for kem in kems:
            yield Section("kem", "The whole KEM", "RAM is workspace and stack, without keys.", operations(kem))
            text = "The slowest operation of the KEM."
            yield Section("profile", "Where the KEM's cycles go", text, profile(kem), partial(plot_profile, kem))

        if request.problem.n in published()["n"].dropna().tolist():
            ours = products[0], *kems
            text = "Our figures come from a model of the board on which the published ones were timed."
            yield Section(
                "published", "Published records", text, beside_published(*ours), partial(plot_published, *ours)
            )

    def _tuned(self, products: Sequence[Measurement]) -> pd.DataFrame:
        if not products:
            raise RequestError("a report needs at least one product that was built")
        asked = (replace(self.request, plan=str(built.manifest.plan)) for built in products)
        return tuned_frame(
            self.request, [(each.candidates()[0].prediction, built) for each, built in zip(asked, products)]
        )
