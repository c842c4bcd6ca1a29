"""The designs that a request allows, priced on the KEM's workload."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, replace
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

from codegen.emit.kem.design import (
    OPERATIONS,
    Design,
    Feature,
    features_of,
    is_x86,
    kem_of,
    product_request,
    publics_in,
)
from codegen.emit.kem.layout import Workspace, stack
from codegen.emit.plans import Plans, cost, each_of, plan_text, shared_by
from codegen.tuning.tuned import plans_by_path, stored_plan
from explorer import Request, workload
from explorer.model.rule import Rule
from explorer.planning.limits import Limits
from explorer.planning.ranking import pareto_set
from explorer.rules.leaves import WIN
from hqcpy import RequestError

# Enough to weigh the features against the products. Figures come from the built code.
_CYCLES_A_HASHED_BYTE, _ON_X86 = 80, 8
_VECTORS_HASHED = 7  # by the three operations together
_SLOWDOWN = {Feature.COMPACT_KECCAK: 0.1, Feature.COMPACT_ADDER: 0.04}  # as a share of the hashing
_USELESS_ON_X86 = (Feature.SHARE_R2, Feature.SHARE_Y, Feature.KEEP_H, Feature.SERIAL_HASHING)
_WORTH_OF_MEMORY = 0.04  # an exponent: twice the RAM and flash together must save 3 % of the cycles
_BESIDES = 16 << 10  # bytes of flash around the products, roughly
_TRUST_IN_TUNING = 0.98  # a tuned plan beats others that are predicted to be a little faster


class Offer(NamedTuple):
    design: Design
    cycles: float  # of all three operations together, roughly
    ram: int
    flash: int  # of the products alone
    loop: int


class _Kernel(NamedTuple):
    text: str
    publics: int
    plans: Plans  # for one public operand
    cycles: float
    work: int
    stack: int
    flash: int
    loop: int


class _WithoutWindow(Request):
    """The window leaf indexes by the public operand, so a KEM's trace would differ from key to key."""

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in super().rules if rule is not WIN)


class Search:
    """`given` holds the plans, and `features` the features, that are not left to the search."""

    def __init__(self, request: Request, given: Mapping[str, str], features: frozenset[Feature] | None) -> None:
        self._request, self._kem, self._given = request, kem_of(request), given
        useful = [feature for feature in features_of(request) if not (is_x86(request) and feature in _USELESS_ON_X86)]
        self._features = list(_subsets(useful)) if features is None else [features]
        self._runs = _runs(request)
        self._tuned = self._tuned_plans()
        self._kernel = cache(self._priced_kernel)
        for operation, text in given.items():
            product_request(request, operation, text)  # so that whatever is wrong shows now

    def stored(self) -> list[Offer]:
        """The designs that need no search, the best first. There may be none."""
        return self._offers(self._tuned)

    def searched(self) -> list[Offer]:
        """The best first. They may exceed the limits.

        Our rules suit both weights alike, so one search serves. A user's rule may be for one weight alone.
        """
        operations = (
            ["encaps", *["keygen"] * bool(self._request.own_rules)] if len(self._given) < len(OPERATIONS) else []
        )
        if offers := self._offers([*self._tuned, *(text for name in operations for text in self._front(name))]):
            return offers
        raise RequestError("no plan here can multiply two public operands at once; leave out share-r2 and share-y")

    def _product(self, operation: str, text: str | None = None) -> Request:
        request = product_request(self._request, operation, text)
        return _WithoutWindow(**{field.name: getattr(request, field.name) for field in fields(request)})

    def _front(self, operation: str) -> list[str]:
        limits, request = self._request.limits, self._product(operation)
        if limits.ram:
            limits = limits._replace(ram=max(1, limits.ram - self._layout(frozenset(), {operation: 0}).work_bytes))
        if is_x86(request):
            return [plan_text(each, request.target) for each in plans_by_path(replace(request, max_ram=limits.ram))]
        candidates = request.candidates(limits)
        front = pareto_set(candidates, Limits(loop=limits.loop)) or pareto_set(candidates, Limits())
        return [str(prediction.plan) for prediction in front]

    def _tuned_plans(self) -> list[str]:
        """The sparse winner and the dense one, as far as the family allows. None unless all of those are stored.

        On x86, the winners at each weight.
        """
        request, family = product_request(self._request, "keygen"), self._request.family
        if is_x86(request):
            wanted = [self._product(name) for name in OPERATIONS[:2] if name not in self._given]
            return [plan_text(next(plans_by_path(each)), request.target) for each in wanted]
        asked = [replace(request, family="sparse")] if family in (None, "sparse") else []
        asked += [replace(request, weight=None)] if family != "sparse" else []
        plans = [plan for each in asked if (plan := stored_plan(each)) and all(n.rule is not WIN for n in plan.nodes())]
        return [*map(str, plans)] if len(plans) == len(asked) else []

    def _offers(self, pool: Iterable[str]) -> list[Offer]:
        texts, offers = list(dict.fromkeys(pool)), []
        for_keygen, for_encaps = ([self._given[name]] if name in self._given else texts for name in OPERATIONS[:2])
        for features, keygen, encaps in product(self._features, for_keygen, for_encaps):
            alike = [keygen, encaps] if Feature.SHARE_Y in features else [keygen]  # to the product of decaps
            for decaps in [self._given["decaps"]] if "decaps" in self._given else dict.fromkeys(alike):
                wanted = zip(OPERATIONS, (keygen, encaps, decaps))
                kernels = {
                    name: each
                    for name, text in wanted
                    if (each := self._kernel(name, text, publics_in(name, features)))
                }
                if len(kernels) == len(OPERATIONS):
                    offers.append(self._priced(features, kernels))
        return sorted(offers, key=lambda each: each.cycles * (_BESIDES + each.ram + each.flash) ** _WORTH_OF_MEMORY)

    def _priced(self, features: frozenset[Feature], kernels: Mapping[str, _Kernel]) -> Offer:
        remakes = self._runs["keygen"] > 1
        runs = self._runs - Counter(["keygen"] * (Feature.SHARE_Y in features))
        runs["encaps"] //= kernels["encaps"].publics
        vectors = _VECTORS_HASHED + (remakes and Feature.KEEP_H not in features)
        hashing = (
            (_ON_X86 if is_x86(self._request) else _CYCLES_A_HASHED_BYTE) * vectors * self._kem.parameters.vector_bytes
        )
        work = self._layout(features, {name: each.work for name, each in kernels.items()}).work_bytes
        return Offer(
            Design({name: each.plans for name, each in kernels.items()}, features),
            sum(runs[name] * each.cycles for name, each in kernels.items())
            + hashing * (1 + sum(_SLOWDOWN.get(feature, 0) for feature in features)),
            work + stack(self._request, max(each.stack for each in kernels.values())).optimised,
            sum({(each.text, each.publics): each.flash for each in kernels.values()}.values()),
            max(each.loop for each in kernels.values()),
        )

    def _priced_kernel(self, operation: str, text: str, publics: int) -> _Kernel | None:
        """None if a user's rule does not serve that weight, or so many public operands."""
        try:
            request = self._product(operation, text)
        except RequestError:
            return None
        plans = next(plans_by_path(request)) if is_x86(request) else request.given_plan
        assert plans
        shared = shared_by(plans, publics)
        if not all(node.rule.applies(node.problem) for plan in each_of(shared) for node in plan.nodes()):
            return None
        cycles, *sizes = cost(shared, self._request)
        return _Kernel(text, publics, plans, cycles * (_TRUST_IN_TUNING if text in self._tuned else 1), *sizes)

    def _layout(self, features: frozenset[Feature], needs: Mapping[str, int]) -> Workspace:
        return Workspace.of(self._request, features, needs)


def _runs(request: Request) -> Counter[str]:
    """How often the three operations together need the product that each of them brings."""
    kem = kem_of(request)
    weights = Counter(each.weight for products in workload(kem).values() for each in products)
    return Counter(keygen=weights[kem.parameters.w] - 1, encaps=weights[kem.parameters.wr], decaps=1)


def _subsets(features: list[Feature]) -> Iterator[frozenset[Feature]]:
    return (frozenset(chosen) for size in range(len(features) + 1) for chosen in combinations(features, size))
