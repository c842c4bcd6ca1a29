"""`generate_kem`: from a request to a checked KEM that keeps its limits as built."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from codegen.check import Measurement, check
from codegen.emit.kem.design import OPERATIONS, Feature, parse_features
from codegen.emit.kem.files import emit_kem
from codegen.emit.kernels import Listings
from codegen.emit.manifest import check_prefix
from codegen.emit.output import claim, write
from codegen.emit.product import Folder
from codegen.run.host.library import Library
from codegen.targets import TARGETS
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from codegen.toolchain.processor import HOST
from codegen.tuning.kem_search import Offer, Search
from codegen.tuning.trials import require_buildable
from explorer import Request
from explorer.planning.limits import Footprint, Limits

_MOST_MISSES = 12  # designs that fitted in prediction alone, before the search turns to the leanest
_SPARE_RAM, _SPARE_FLASH = 32, 2 << 10
_COMPACT = frozenset({Feature.COMPACT_KECCAK, Feature.COMPACT_ADDER})


class _Besides(NamedTuple):
    """What an offer leaves out, which differs with the compact features. It begins as the least that can be."""

    ram: int = 0
    flash: int = 8 << 10
    loop: int = 0


def generate_kem(
    request: Request,
    out: str | Path,
    *,
    prefix: str = "hqc",
    cc: str | None = None,
    cflags: str = "",
    keygen_plan: str | None = None,
    encaps_plan: str | None = None,
    decaps_plan: str | None = None,
    features: str | Iterable[str] | None = None,
) -> Measurement:
    """Write a checked KEM of the request's level and revision to `out`: the fastest that keeps the limits.

    The search chooses whatever is not given here. A plan in the request serves each operation that has none of its own.
    """
    given = _given_plans(request, (keygen_plan, encaps_plan, decaps_plan))
    search = Search(request, given, _given_features(request, features))
    bench = _Bench(request, check_prefix(prefix), Compiler(cc, cflags))
    claim(Path(out), [f"{prefix}.h"])
    wanted = request.limits if cc else _with_room(request.limits)
    found = bench.first_that_fits(search.stored()[:1], wanted)
    folder, measurement = found or bench.best_that_fits(search.searched(), wanted)
    write(folder, Path(out))
    return measurement


def unchecked_kem(request: Request, features: str | None = None) -> Folder:
    """What `generate_kem` writes if there are no limits, but neither built nor checked."""
    search = Search(request, _given_plans(request, [None] * len(OPERATIONS)), _given_features(request, features))
    return emit_kem((search.stored() or search.searched())[0].design, request)


def _given_features(request: Request, features: str | Iterable[str] | None) -> frozenset[Feature] | None:
    return None if features is None else parse_features(request, features)


def _given_plans(request: Request, texts: Iterable[str | None]) -> dict[str, str]:
    own = zip(OPERATIONS, texts)
    return {name: str(plan) for name, text in own if (plan := request.plan if text is None else text) is not None}


def _with_room(limits: Limits) -> Limits:
    """The firmware's compiler is not known, and it may make more of the C than the built-in one."""
    ram, flash = limits.ram and max(1, limits.ram - _SPARE_RAM), limits.flash and max(1, limits.flash - _SPARE_FLASH)
    return limits._replace(ram=ram, flash=flash)


class _Bench:
    def __init__(self, request: Request, prefix: str, compiler: Compiler) -> None:
        self._request, self._prefix, self._compiler = request, prefix, compiler
        self._processor, self._listings = TARGETS[request.target].processor, Listings()
        self._besides: dict[frozenset[Feature], _Besides] = {}
        compiler.probe(self._processor)

    def first_that_fits(self, offers: Iterable[Offer], limits: Limits) -> tuple[Folder, Measurement] | None:
        """Each miss corrects the predictions of the offers after it."""
        misses = 0
        for offer in offers:
            if misses < _MOST_MISSES and limits.allow(expected := self._corrected(offer)):
                folder = self._emit(offer)
                built: Footprint = expected._replace(flash=self._flash(folder))
                if limits.allow(built):
                    built = measurement = check(folder, self._compiler)
                    if limits.allow(built):
                        return folder, measurement
                misses += 1
                loop = built.loop if built.loop > offer.loop else 0
                self._besides[_COMPACT & offer.design.features] = _Besides(
                    built.ram - offer.ram, built.flash - offer.flash, loop
                )
        return None

    def best_that_fits(self, offers: list[Offer], wanted: Limits) -> tuple[Folder, Measurement]:
        """Within the `wanted` limits if that can be, and else within the request's."""
        limits = self._request.limits
        for each in dict.fromkeys([wanted, limits]):
            if found := self.first_that_fits(offers, each):
                return found
        most_compact = max(len(_COMPACT & offer.design.features) for offer in offers)
        lean = (offer for offer in offers if len(_COMPACT & offer.design.features) == most_compact)
        folder = self._emit(min(lean, key=lambda offer: limits.usage(self._corrected(offer))))
        if not limits.allow(built := check(folder, self._compiler)):
            raise limits.refusal(built, built.cycles["decaps"], "as built; the cycles are those of decaps")
        return folder, built

    def _corrected(self, offer: Offer) -> Offer:
        ram, flash, loop = self._besides.get(_COMPACT & offer.design.features, _Besides())
        return offer._replace(ram=offer.ram + ram, flash=offer.flash + flash, loop=max(offer.loop, loop))

    def _emit(self, offer: Offer) -> Folder:
        require_buildable(round(offer.cycles), offer.flash)
        return emit_kem(offer.design, self._request, self._prefix, self._listings)

    def _flash(self, folder: Folder) -> int:
        """The check will find this build in the cache."""
        if self._processor is HOST:
            return Library.of(folder.sources, self._compiler).flash
        return Image(self._compiler.build(folder.sources, f"{self._prefix}_keypair_derand", self._processor)).flash
