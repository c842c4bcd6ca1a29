"""The parser of plan text, which checks its syntax and knows neither rules nor problems.

`explorer.notation` has the grammar, and `explorer.notation.read` turns the parsed clauses into a plan.
"""

from __future__ import annotations

import re
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from hqcpy.errors import RequestError

# These limits refuse runaway text with a message, before it exhausts Python's stack or the user's time.
MAX_NESTING = 32
MAX_CHARACTERS = 20_000

BY_LENGTH = "*"
"""In place of a child, this says that the child's rule is looked up by its length."""

_TOKEN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9]+|\S")

# An error quotes this much of the text on either side of the mistake, which keeps it to one line.
_QUOTED_BEFORE = 24
_QUOTED_AFTER = 16


class Token(NamedTuple):
    """A name, a number or a single other character. The token at the end of the text is empty."""

    text: str
    column: int  # The first column is 0.


@dataclass(eq=False)
class SyntaxTree:
    """A rule as it was written, with its options and children. An option without a number names a style."""

    name: Token
    options: list[tuple[Token, int | None]] = field(default_factory=list)
    children: list[SyntaxTree] = field(default_factory=list)


class Clause(NamedTuple):
    """A tree, and the lengths after its `@`. A clause without lengths is for the whole problem."""

    tree: SyntaxTree
    lengths: list[range]


class Parser:
    """A recursive-descent parser for one plan text."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise RequestError(f"the plan text is longer than the limit of {MAX_CHARACTERS:,} characters")
        # Line breaks and byte order marks become spaces, so that an error can quote the text on one line.
        self._text = re.sub(r"[\s\ufeff]", " ", text)
        self._tokens = deque(Token(match[0], match.start()) for match in _TOKEN.finditer(self._text))
        self._tokens.append(Token("", len(self._text)))

    def error(self, at: Token, message: str) -> RequestError:
        """Return an error of one line, which quotes the text around a token."""
        before = self._text[: at.column]
        if len(before) > _QUOTED_BEFORE:
            before = "..." + before[-_QUOTED_BEFORE:]
        after = self._text[at.column :]
        if len(after) > _QUOTED_AFTER:
            after = after[:_QUOTED_AFTER] + "..."
        excerpt = f"{before}<here>{after}"
        return RequestError(f"plan text, column {at.column + 1}: {message}: {excerpt!r}")

    def clauses(self) -> list[Clause]:
        """Parse the whole text, and return its clauses. Only the first may be without lengths."""
        tree = self._tree(depth=1)
        clauses = [Clause(tree, self._lengths() if self._accept("@") else [])]
        while self._next.text:
            if not self._next.text.isidentifier():
                raise self.error(self._next, "expected the end of the text, or a rule")
            tree = self._tree(depth=1)
            if not self._accept("@"):
                raise self.error(self._next, "expected '@' and the lengths that this rule is for")
            clauses.append(Clause(tree, self._lengths()))
        return clauses

    @property
    def _next(self) -> Token:
        return self._tokens[0]

    def _tree(self, depth: int) -> SyntaxTree:
        if depth > MAX_NESTING:
            raise self.error(self._next, f"nested deeper than the limit of {MAX_NESTING}")
        if depth > 1 and self._next.text == BY_LENGTH:
            return SyntaxTree(self._tokens.popleft())
        tree = SyntaxTree(self._name("a rule"))
        if self._accept("["):
            tree.options.append(self._option())
            while self._list_continues("]"):
                tree.options.append(self._option())
        if self._accept("("):
            tree.children.append(self._tree(depth + 1))
            while self._list_continues(")"):
                tree.children.append(self._tree(depth + 1))
        return tree

    def _option(self) -> tuple[Token, int | None]:
        name = self._name("an option")
        value = self._number() if self._accept("=") else None
        return name, value

    def _lengths(self) -> list[range]:
        lengths = [self._range()]
        while self._accept(","):
            lengths.append(self._range())
        return lengths

    def _range(self) -> range:
        """Parse one length, or the two ends of a range in either order."""
        first = self._number()
        last = self._number() if self._accept("-") else first
        return range(min(first, last), max(first, last) + 1)

    def _list_continues(self, closing: str) -> bool:
        """Consume a comma or the closing bracket, and return whether it was the comma."""
        if self._accept(","):
            return True
        if not self._accept(closing):
            raise self.error(self._next, f"expected ',' or '{closing}'")
        return False

    def _accept(self, text: str) -> bool:
        """Consume the next token if it has the given text, and return whether it had."""
        if self._next.text != text:
            return False
        self._tokens.popleft()
        return True

    def _name(self, what: str) -> Token:
        if not self._next.text.isidentifier():
            raise self.error(self._next, f"expected {what}")
        return self._tokens.popleft()

    def _number(self) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", self._next.text):
            raise self.error(self._next, "expected a number of at most nine digits")
        return int(self._tokens.popleft().text)
