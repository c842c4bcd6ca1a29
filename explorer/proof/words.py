"""Saying in which words a wrong product differs from the right one."""

from explorer.model.problem import WORD_BITS, WORD_MASK

_MAX_SHOWN_WORDS = 3


def wrong_words(actual: int, expected: int) -> str:
    """Return a phrase that shows the first words of c that differ, and says how far any others reach.

    >>> wrong_words(5 << 64 | 1, 4 << 64 | 1)
    'c[2] is 0x00000005, not 0x00000004'
    """

    def word(value: int, index: int) -> int:
        return value >> WORD_BITS * index & WORD_MASK

    words = (actual ^ expected).bit_length() // WORD_BITS + 1
    wrong = [i for i in range(words) if word(actual, i) != word(expected, i)]
    phrases = [f"c[{i}] is {word(actual, i):#010x}, not {word(expected, i):#010x}" for i in wrong[:_MAX_SHOWN_WORDS]]
    if len(wrong) > _MAX_SHOWN_WORDS:
        phrases.append(f"{len(wrong):,} words differ in all, up to c[{wrong[-1]}]")
    return "; ".join(phrases)
