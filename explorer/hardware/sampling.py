"""How much of the XOF the hardware's sampler reads, so that it takes the same time for every secret."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import count

from explorer.hardware.design import CoreSpec, divide_up, words_of
from hqcpy import samplers

CANDIDATE_BITS = 24  # This is the size of a candidate of the samplers that reject.
_NEGLIGIBLE = 2.0**-128


@dataclass(frozen=True)
class Sampling:
    """One of a revision's two samplers, that of the key or that of encryption, at one level."""

    sampler: samplers.Sampler
    n: int
    weight: int
    xof_unit: int

    @classmethod
    def of(cls, spec: CoreSpec, level: int, *, for_key: bool) -> Sampling:
        rules, parameters = spec.rules, spec.parameters[level]
        if for_key:
            return cls(rules.key_sampler, parameters.n, parameters.w, rules.xof_unit)
        return cls(rules.encryption_sampler, parameters.n, parameters.wr, rules.xof_unit)

    @property
    def scales(self) -> bool:
        return self.sampler is samplers.by_scaling

    @property
    def reads_blocks(self) -> bool:
        """Whether candidates are big-endian, and each vector starts at a new block of `weight` of them."""
        return self.sampler is samplers.by_rejection_big_endian

    @property
    def rejects(self) -> bool:
        return self.reads_blocks or self.sampler is samplers.by_rejection_little_endian

    @property
    def candidate_bytes(self) -> int:
        return CANDIDATE_BITS // 8 if self.rejects else 4

    @property
    def threshold(self) -> int:
        """A sampler that rejects drops the candidates from this value up."""
        return (1 << CANDIDATE_BITS) // self.n * self.n

    @property
    def visited(self) -> int:
        """The sampler looks at this many candidates for each vector, however few of them it needs."""
        if self.rejects:
            return self.weight + _spare_candidates(self.n, self.weight, self.threshold)
        return self.weight

    @property
    def stored(self) -> int:
        """The sampler stores this many candidates for each vector."""
        if self.reads_blocks:
            # The first vector may use up two blocks before the second one starts.
            return divide_up(2 * self.weight + self.visited, 2)
        return self.visited

    def words(self, vectors: int) -> int:
        """Return the number of words of the XOF that hold the candidates for this many vectors."""
        reads, rest = divmod(vectors * self.stored, self.weight)
        read_bytes = divide_up(self.weight * self.candidate_bytes, self.xof_unit) * self.xof_unit
        return words_of(reads * read_bytes + rest * self.candidate_bytes)


@dataclass(frozen=True)
class SamplerParts:
    """The parts that a core's sampler needs for its operations, and their sizes."""

    divides: bool  # These three are the ways to turn a candidate into a position.
    scales: bool
    rejects: bool
    reads_blocks: bool
    capacity: int  # Its RAM has room for this many candidates.
    entries: int  # Its set has room for this many.

    @classmethod
    def of(cls, spec: CoreSpec) -> SamplerParts:
        key, encryption = (Sampling.of(spec, max(spec.levels), for_key=for_key) for for_key in (True, False))
        return cls(
            divides=not key.rejects,
            scales=spec.encrypts and encryption.scales,
            rejects=spec.draws_keys and key.rejects,
            reads_blocks=spec.draws_keys and key.reads_blocks,
            # The last word of the XOF may hold two candidates too many, and the count of them must fit as well.
            capacity=max(2 * key.stored, 3 * encryption.stored) + 3,
            entries=max(key.visited, encryption.visited),
        )


@cache
def _spare_candidates(n: int, weight: int, threshold: int) -> int:
    """Return a number of dropped candidates that the two vectors of a key exceed with a chance below 2^-128."""
    most = 100  # The chances of more drops than this are far too small to matter.
    chances = [1.0] + [0.0] * most  # These are the chances that 0, 1, 2, ... candidates have been dropped so far.
    for held in range(weight):
        kept = threshold / 2**CANDIDATE_BITS * (n - held) / n
        for drops in range(1, most + 1):
            chances[drops] += (1 - kept) * chances[drops - 1]
        chances = [chance * kept for chance in chances]
    return next(spare for spare in count() if 2 * sum(chances[spare + 1 :]) < _NEGLIGIBLE)
