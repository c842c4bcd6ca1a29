"""Computing several sums of the same words with few additions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import combinations
from operator import xor

from explorer.model.program.passes import Word


def shared_sums(words: Sequence[Word], subsets: Iterable[Iterable[int]]) -> list[Word]:
    """The sum of the words in each subset, by Paar's method: add the most frequent pair first, and only once."""
    known, sums = list(words), [set(subset) for subset in subsets]
    while pairs := Counter(pair for terms in sums for pair in combinations(sorted(terms), 2)).most_common(1):
        (i, j), uses = pairs[0]
        if uses == 1:
            break
        for terms in sums:
            if {i, j} <= terms:
                terms ^= {i, j, len(known)}
        known.append(known[i] ^ known[j])
    return [reduce(xor, (known[i] for i in sorted(terms)), words[0].recorder.zero) for terms in sums]
