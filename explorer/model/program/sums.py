"""Computing several sums of the same words with few additions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import combinations
from operator import xor

from explorer.model.program.passes import Word


def shared_sums(words: Sequence[Word], subsets: Iterable[Iterable[int]]) -> list[Word]:
    """Return the sum of the words in each subset, which lists their indices.

    This is Paar's method: add the pair that occurs in the most sums, use the result in all of them, and repeat.
    """
    known = list(words)
    sums = [set(subset) for subset in subsets]
    while True:
        uses: Counter[tuple[int, int]] = Counter()
        for terms in sums:
            uses.update(combinations(sorted(terms), 2))
        if max(uses.values(), default=0) <= 1:
            break
        (i, j), _ = uses.most_common(1)[0]
        for terms in sums:
            if i in terms and j in terms:
                terms.difference_update((i, j))
                terms.add(len(known))
        known.append(known[i] ^ known[j])
    zero = words[0].recorder.zero
    return [reduce(xor, [known[i] for i in sorted(terms)], zero) for terms in sums]
