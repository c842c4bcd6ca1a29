"""The syntax of plan text, before it meets a problem."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from hqcpy.errors import RequestError

MAX_NESTING = 32
MAX_CHARACTERS = 20_000
BY_LENGTH = "*"

_TOKEN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9]+|\S")


class Token(NamedTuple):
    text: str
    column: int


@dataclass(eq=False)
class SyntaxTree:
    name: Token
    options: list[tuple[Token, int | None]] = field(default_factory=list)
    children: list[SyntaxTree] = field(default_factory=list)


class Clause(NamedTuple):
    tree: SyntaxTree
    lengths: list[range]  # none if the tree is for the whole problem


class Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise RequestError(f"the plan text is longer than the limit of {MAX_CHARACTERS:,} characters")
        self._text = text = re.sub(r"[\s\ufeff]", " ", text)
        self._tokens = [Token("", len(text)), *reversed([Token(m[0], m.start()) for m in _TOKEN.finditer(text)])]

    def error(self, at: Token, message: str) -> RequestError:
        """One line that shows the place."""
        before, after = self._text[: at.column], self._text[at.column :]
        place = f"{'...' * (len(before) > 24)}{before[-24:]}<here>{after[:16]}{'...' * (len(after) > 16)}"
        return RequestError(f"plan text, column {at.column + 1}: {message}: {place!r}")

    def clauses(self) -> list[Clause]:
        clauses: list[Clause] = []
        while not clauses or self._tokens[-1].text:
            if clauses and not self._tokens[-1].text.isidentifier():
                raise self.error(self._tokens[-1], "expected the end of the text, or a rule")
            tree = self._tree(depth=1)
            if self._accept("@"):
                clauses.append(Clause(tree, self._lengths()))
            elif clauses:
                raise self.error(self._tokens[-1], "expected '@' and the lengths that this rule is for")
            else:
                clauses.append(Clause(tree, []))
        return clauses

    def _tree(self, depth: int) -> SyntaxTree:
        if depth > MAX_NESTING:
            raise self.error(self._tokens[-1], f"nested deeper than the limit of {MAX_NESTING}")
        if depth > 1 and self._tokens[-1].text == BY_LENGTH:
            return SyntaxTree(self._tokens.pop())
        tree = SyntaxTree(self._name("a rule"))
        if self._accept("["):
            while not tree.options or self._goes_on("]"):
                tree.options.append((self._name("an option"), self._number() if self._accept("=") else None))
        if self._accept("("):
            while not tree.children or self._goes_on(")"):
                tree.children.append(self._tree(depth + 1))
        return tree

    def _lengths(self) -> list[range]:
        lengths: list[range] = []
        while not lengths or self._accept(","):
            first = self._number()
            last = self._number() if self._accept("-") else first
            lengths.append(range(min(first, last), max(first, last) + 1))
        return lengths

    def _goes_on(self, closing: str) -> bool:
        if self._accept(","):
            return True
        if not self._accept(closing):
            raise self.error(self._tokens[-1], f"expected ',' or '{closing}'")
        return False

    def _accept(self, text: str) -> bool:
        return self._tokens[-1].text == text and bool(self._tokens.pop())

    def _name(self, what: str) -> Token:
        if not self._tokens[-1].text.isidentifier():
            raise self.error(self._tokens[-1], f"expected {what}")
        return self._tokens.pop()

    def _number(self) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", self._tokens[-1].text):
            raise self.error(self._tokens[-1], "expected a number of at most nine digits")
        return int(self._tokens.pop().text)
