"""The seeded plans that prices are fitted on. No level of HQC is among them."""

import random
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from explorer.model.plan import MAX_INLINE_WORDS

BLOCKS = {"KA2": 2, "KA3": 3, "KA5": 5, "TC3": 3, "TC4": 4, "SB": 2}
KERNELS = {2: "KA2", 3: "KA3", 4: "KA2", 5: "KA5", 6: "KA2", 7: "KA2", 8: "KA2"}
TRANSFORMS = [
    (20, "FAFFT[STYLE]"),
    (40, "CRT[STYLE](HALF[STYLE])"),
    (45, "CRT[STYLE,piece=4](HALF[STYLE,cut=20](*,HALF[STYLE,cut=4]))"),
    (120, "FAFFT[STYLE,fuse=8]"),
    (230, "FAFFT[STYLE,piece=4]"),
    (300, "CRT[STYLE](HALF[STYLE,cut=66](*,HALF[STYLE,cut=16]))"),
    (600, "CRT[STYLE,fuse=2]"),
    (900, "FAFFT[STYLE,piece=4]"),
    (1200, "CRT[STYLE]"),
    (1500, "FAFFT[STYLE,fuse=3]"),
    (2500, "CRT[STYLE,piece=4]"),
    (3900, "FAFFT[STYLE,fuse=1]"),
    (4000, "FAFFT[STYLE]"),
]
LEAVES = ("R16", "WIN", "BIT")


class Case(NamedTuple):
    n: int
    plan: str
    weight: int | None = None


def _ring(rng: random.Random, words: int) -> int:
    return 32 * words - rng.randrange(32)


def leaf_plans(leaf: str, rng: random.Random, *, under_toom: bool = False) -> Iterator[Case]:
    kernels = " ".join([*(f"{rule}@{words}" for words, rule in KERNELS.items()), f"{leaf}@1"])
    for words in range(1, MAX_INLINE_WORDS + 1):
        tops = [rule for rule, blocks in BLOCKS.items() if blocks <= words and (under_toom or rule[0] != "T")]
        for top in [leaf, *tops]:
            yield Case(_ring(rng, words), f"{top} {kernels}")
        if words > 3:
            yield Case(_ring(rng, words), f"KA2({leaf})")
    for rule in ("KA2", "KA3", "KA5"):
        yield Case(32 * BLOCKS[rule] - 1, f"{rule}[looped]({leaf})")
    for style in ("unrolled", "looped"):
        for words in (1, 2, 3, 4, 5, 7, 9, 12, 17, 23, 40, 90):
            yield Case(_ring(rng, words), f"{leaf}[{style}]")


def dense_plans(main: str = "R16") -> Iterator[Case]:
    """`main` is the leaf that the target's best plans have."""
    rng = random.Random(1)
    for leaf in dict.fromkeys([main, *LEAVES]):
        yield from leaf_plans(leaf, rng, under_toom=leaf == main)
    for style in ("unrolled", "looped"):
        for rule, blocks in BLOCKS.items():
            for cut in (1, 2, 3, 4, 5, 6, 8, 11, 15, 22, 33, 50, 90, 200):
                for _ in range(2 if 2 < cut < 10 else 1):
                    words = max(blocks * cut - rng.randrange(blocks + 2), (blocks - 1) * cut + 1)
                    options = f"{style},cut={rng.choice([cut, -(-cut // 2), -(-cut // 5)]) if rule == 'SB' else cut}"
                    yield Case(_ring(rng, words), f"{rule}[{options}](*) KA2[{style}]@25-999 {main}[looped]@1-24")
        for words, text in TRANSFORMS:
            yield Case(_ring(rng, words), text.replace("STYLE", style) + f" KA2@25-999 {main}[looped]@1-24")


def sparse_plans() -> Iterator[Case]:
    rng, styles = random.Random(2), ("unrolled", "looped")

    def case(text: str, most_words: int = 1500) -> Case:
        return Case(rng.randrange(most_words * 4, most_words * 32), text, rng.randrange(10, 160))

    for style, count, unroll in product(styles, (1, 2, 3), (4, 8, 16, 32, 64)):
        stages = count + rng.choice([3, 4, 5])
        yield case(f"GAPS[{style},stages={stages},fine={count},coarse={rng.choice([2, 3])},unroll={unroll}]")
        yield case(f"GAPS[{style},stages={2 * count},fine={count},unroll={unroll}]", 600)
        yield case(f"DIRECT[{style},group={count},unroll={unroll}]")
    for style, n, weight in product(styles, (40, 150, 500, 1300), (2, 12, 30)):
        for rule in ("GAPS", "DIRECT", "BARREL"):
            yield Case(n + rng.randrange(n), f"{rule}[{style}]", weight + rng.randrange(weight // 2))
    for style in styles:
        yield Case(rng.randrange(60_000, 70_000), f"GAPS[{style},unroll=64]", 90)
    for style, most_words in product(styles, (10, 30, 100, 200, 400)):
        yield case(f"BARREL[{style}]", 4 * most_words)
        yield case(f"ROUTE[{style}] KA2@25-999 R16[looped]@1-24", most_words + 40)


def joint_plans() -> Iterator[Case]:
    rng = random.Random(3)
    for style, group, unroll in product(("unrolled", "looped"), (5, 6, 7), (4, 16, 64)):
        text = f"DIRECT[{style},group={group},joint=1,unroll={unroll}]"
        yield Case(rng.randrange(6_000, 48_000), text, rng.randrange(10, 160))


def x86_plans() -> Iterator[Case]:
    """Random trees on each limb, as the times of whole plans must tell their rules apart."""
    rng = random.Random(4)

    def rule(names: Iterable[str]) -> str:
        return f"{rng.choice([*names])}[{rng.choice(['unrolled', 'unrolled', 'looped'])}]"

    def tree(leaf: str, longest: int) -> str:
        """Toom's factors are longer than its blocks, so it is not for the shortest operands."""
        return f"{rule(('TC3', 'TC4', 'KA2', 'KA3'))}@{3 * longest + 9}-9999 " + (
            f"{rule(BLOCKS if longest > 4 else ('KA2', 'KA3'))}@{longest + 1}-{3 * longest + 8} {leaf}@1-{longest}"
        )

    def vector_tree(bits: int, *, in_lanes: bool) -> str:
        products = f"[products={rng.choice((3, 3, 4))}]"
        if in_lanes:
            return (
                f"L{bits}({rule(('KA2L', 'KA3L', 'TC3L', 'TC4L'))}(*)) {tree('VCLMUL' + products, rng.randint(3, 20))}"
            )
        return f"L{bits} {tree('CLMUL' + products, rng.randint(4, 20) * 128 // bits)}"

    for bits, in_lanes, count in (128, False, 40), (256, False, 40), (512, False, 16), (256, True, 36), (512, True, 48):
        for i in range(count):
            weight = rng.randrange(10, 160) if i % 6 == 0 else None
            yield Case(rng.randrange(bits * 16, bits * 100), vector_tree(bits, in_lanes=in_lanes), weight)
    for i, leaf in product(range(14), LEAVES):
        longest, style = rng.choice([(1, "inline"), (1, "inline"), (3, "unrolled"), (6, "looped")])
        kernels = f"KA2@4 KA3@3 KA2@2 {leaf}@1" if style == "inline" else f"{leaf}[{style}]@1-{longest}"
        upper = tree("", 4 if style == "inline" else longest).rpartition(" ")[0]
        yield Case(rng.randrange(1000, 12_000), f"L64 {upper} {kernels}", 30 if i == 0 else None)
    for bits in (64, 256, 256, 256):
        routed = tree("CLMUL" if bits > 64 else "WIN", 4)
        yield Case(rng.randrange(2000, bits * 100), f"ROUTE(L{bits}(*)) {routed}", rng.randrange(60, 160))
    for words, text in TRANSFORMS[3:9]:
        yield Case(32 * words - 5, text.replace("STYLE", "unrolled") + " KA2@25-999 WIN[looped]@1-24")
    for limb, i in product(("L64", "D256", "D512"), range(30)):
        stages, style = rng.randint(1, 4) + 2 * (limb == "L64"), f"{rng.choice(['unrolled', 'unrolled', 'looped'])}"
        options = f"{style},unroll={rng.choice((4, 8, 16, 32, 64))}"
        text = (
            f"DIRECT[{options},group={rng.randint(1, 3)}]" if i % 5 == 0 else f"BARREL[{style}]" if i % 14 == 1 else ""
        )
        text = text or f"GAPS[{options},stages={stages},fine={rng.randint(1, 3)},coarse={rng.randint(2, 3)}]"
        yield Case(rng.randrange(9_000, 64_000), f"{limb}({text})", rng.randrange(10, 160))
