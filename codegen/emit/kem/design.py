"""What is chosen for a KEM: a plan for each operation's product, and some trades of memory for time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from codegen.emit.plans import Plans, plan_text, shared_by
from explorer import Request
from hqcpy import HQC, RequestError
from hqcpy.errors import choose

OPERATIONS = ("keygen", "encaps", "decaps")


class Feature(StrEnum):
    COMPACT_KECCAK = "compact-keccak"  # a smaller and slower permutation
    COMPACT_ADDER = "compact-adder"  # the same for the network that adds x, r1 and e
    KEEP_H = "keep-h"  # a decapsulation that remakes its key expands h only once
    SHARE_R2 = "share-r2"  # one kernel makes h r2 and s r2
    SHARE_Y = "share-y"  # one kernel makes u y and the h y of a remade key
    SERIAL_HASHING = "serial-hashing"  # on x86, no hash runs beside another


_NO_FEATURE = "none"
_SHARED_BY = {"encaps": Feature.SHARE_R2, "decaps": Feature.SHARE_Y}


def kem_of(request: Request) -> HQC:
    if request.kem is None:
        raise RequestError("a KEM needs a --level (1, 3 or 5); --n is for products")
    if request.weight not in (None, request.kem.parameters.w):
        raise RequestError("a KEM has the weights of its level and revision; --weight is for products")
    return request.kem


def is_x86(request: Request) -> bool:
    return request.target == "x86"


def product_request(request: Request, operation: str, plan: str | None = None) -> Request:
    """The product that an operation brings: h y, then h r2 and s r2, then u y. Decaps repeats the others."""
    parameters = kem_of(request).parameters
    return replace(request, weight=parameters.wr if operation == "encaps" else parameters.w, plan=plan)


def publics_in(operation: str, features: frozenset[Feature]) -> int:
    """How many public operands its kernel takes."""
    return 1 + (_SHARED_BY.get(operation) in features)


def features_of(request: Request) -> list[Feature]:
    return [feature for feature in Feature if not _lacks(request, feature)]


def parse_features(request: Request, features: str | Iterable[str]) -> frozenset[Feature]:
    """From names, or from text such as "keep-h,share-r2" or "none"."""
    known = {feature.value: feature for feature in Feature} | {_NO_FEATURE: None}
    names = features.split(",") if isinstance(features, str) else features
    chosen = [feature for name in names if (feature := choose("feature", name, known))]
    for feature in chosen:
        if need := _lacks(request, feature):
            raise RequestError(f"the feature {feature} needs {need}")
    return frozenset(chosen)


def _lacks(request: Request, feature: Feature) -> str | None:
    if feature in (Feature.KEEP_H, Feature.SHARE_Y) and not kem_of(request).pke.revision.seed_is_secret_key:
        return f"a revision that remakes its key to decapsulate, which {request.revision} does not"
    if feature is Feature.COMPACT_ADDER and request.leakage != "strict":
        return "class strict, as no other has the network"
    if feature is Feature.COMPACT_ADDER and is_x86(request):
        return "a target other than x86, which has no such network"
    if feature is Feature.SERIAL_HASHING and not is_x86(request):
        return "the target x86, as no other hashes side by side"
    return None


@dataclass(frozen=True)
class Design:
    plans: Mapping[str, Plans]  # by operation, each for one public operand
    features: frozenset[Feature]

    @property
    def shared(self) -> list[str]:
        """The operations whose kernel multiplies two public operands at once."""
        return [operation for operation in OPERATIONS if publics_in(operation, self.features) > 1]

    @cached_property
    def kernels(self) -> dict[str, Plans]:
        """The plans as they run."""
        return {name: shared_by(plans, publics_in(name, self.features)) for name, plans in self.plans.items()}

    def options(self, target: str) -> dict[str, str]:
        """Those of `hqc generate kem` that give this design with no search."""
        features = ",".join(feature for feature in Feature if feature in self.features) or _NO_FEATURE
        return {"features": features} | {f"{name}-plan": plan_text(own, target) for name, own in self.plans.items()}
