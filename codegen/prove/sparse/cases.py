"""The values on which a sparse product runs: each is exact for every value of a secret, and for every dense operand.

A `Cases` is a table of `linear`, with a column for each value of one secret, such as a position. An operation on
tables takes a millisecond, and a product has millions of them. But the steps of a pass differ only in where they read
the sources, and the turns of a loop only in which secret they read. A value keeps both apart from its table, so nearly
every operation has been seen before, and is looked up.
"""

from typing import Any

from numpy.typing import ArrayLike

from codegen.prove.domains.domain import Domain
from codegen.prove.sparse import linear
from codegen.prove.sparse.linear import LinearTable, Operation
from explorer.model.problem import WORD_BITS, WORD_MASK


class Cases:
    """A word that depends on one secret at most."""

    __slots__ = ("base", "secret", "table")

    def __init__(self, secret: object, base: int | None, table: int) -> None:
        self.secret = secret  # It is any name, or None if the word is the same for all secrets.
        self.base = base  # The table's offsets count from this bit. It is None if the table has no term.
        self.table = table  # This is an index in the domain's list of tables.


class CaseSum(dict[object, Any]):
    """The XOR of words that depend on different secrets, which are the keys."""


class CaseDomain(Domain[Any]):
    """A value of any other type than the two above stands for any word."""

    def __init__(self, n: int) -> None:
        self.n = n
        self._tables: list[LinearTable] = []
        self._indices: dict[LinearTable, int] = {}
        self._results: dict[tuple[Any, ...], int | tuple[int | None, int]] = {}
        self._wild = self._index(LinearTable.unknown(n))

    def unknown(self) -> Cases:
        return Cases(None, None, self._wild)

    def value(self, table: LinearTable, secret: object = None) -> Any:
        """Return the word that is the table's column k if the secret is k."""
        result = self._interned(table)
        return result if isinstance(result, int) else Cases(secret, *result)

    def known(self, words: ArrayLike, secret: object) -> Any:
        return self.value(LinearTable.known(self.n, words), secret)

    def window(self, source: int, offsets: ArrayLike = 0, secret: object = None) -> Any:
        return self.value(LinearTable.window(self.n, source, offsets), secret)

    def word(self, first: Any, index: int) -> Any:
        """Return a word of the vector whose first word is given."""
        if type(first) is CaseSum:
            return CaseSum({secret: self.word(part, index) for secret, part in first.items()})
        if type(first) is int or first.base is None:
            return first
        return Cases(first.secret, first.base + WORD_BITS * index, first.table)

    def renamed(self, x: Any, secret: object) -> Any:
        """Return the same function of another secret."""
        return Cases(secret, x.base, x.table) if type(x) is Cases else x

    def table_of(self, x: Cases) -> LinearTable:
        return self._tables[x.table].moved(x.base or 0)

    def masked(self, x: Any, mask: int) -> Any:
        if mask == WORD_MASK:
            return x
        return x & mask if type(x) is int else self.and_(x, mask)

    def is_same(self, x: Any, y: Any, mask: int = WORD_MASK) -> bool:
        """Return whether two values are shown to agree in the bits of the mask."""
        return bool(self.masked(self._xor(x, y), mask) == 0)

    def xor(self, x: Any, y: Any) -> Any:
        if type(x) is Cases and type(y) is Cases:
            if x.secret is None or y.secret is None or x.secret == y.secret:
                return self.apply(linear.xor, x, y)
        elif type(x) is not CaseSum and type(y) is not CaseSum:
            return self.apply(linear.xor, x, y)
        shorter, longer = sorted((self._parts(x), self._parts(y)), key=len)
        total = CaseSum(longer)
        for secret, part in shorter.items():
            total[secret] = self._xor(total[secret], part) if secret in total else part
        return self._sum(total, shorter)

    def and_(self, x: Any, y: Any) -> Any:
        if type(y) is CaseSum:
            x, y = y, x
        return self._on_parts(linear.and_, x, y)

    def or_(self, x: Any, y: Any) -> Any:
        return self.apply(linear.or_, x, y)

    def select(self, mask: Any, if_set: Any, if_clear: Any) -> Any:
        return self.apply(linear.select, mask, if_set, if_clear)

    def shl(self, x: Any, amount: Any) -> Any:
        return self._on_parts(linear.shl, x, amount)

    def shr(self, x: Any, amount: Any) -> Any:
        return self._on_parts(linear.shr, x, amount)

    def sar(self, x: Any, amount: Any) -> Any:
        return self.apply(linear.sar, x, amount)

    def add(self, x: Any, y: Any) -> Any:
        return self.apply(linear.add, x, y)

    def sub(self, x: Any, y: Any) -> Any:
        return self.apply(linear.sub, x, y)

    def below(self, x: Any, y: Any) -> Any:
        return self.apply(linear.below, x, y)

    def equal(self, x: Any, y: Any) -> Any:
        return self.apply(linear.equal, x, y)

    def leading_zeros(self, x: Any) -> Any:
        return self.apply(linear.leading_zeros, x)

    def multiply_add_twice(self, first: Any, second: Any, x: Any, y: Any) -> tuple[Any, Any]:
        if first is not x and not (type(x) is int and first == x):
            return self.unknown(), self.unknown()
        return self.apply(linear.shifted_in, x, second, y), self.apply(linear.shifted_out, x, second, y)

    def apply(self, operation: Operation, *operands: Any) -> Any:
        """Return the result of an operation on tables. It is unknown if the operands depend on different secrets."""
        secret = base = None
        key: list[Any] = [operation]
        for x in operands:
            if type(x) is int:
                key.append(x)
                continue
            if type(x) is not Cases:
                key.append((self._wild, 0))
                continue
            if secret is None:
                secret = x.secret
            elif x.secret is not None and x.secret != secret:
                return self.unknown()
            if base is None:
                base = x.base
            key.append((x.table, 0 if x.base is None else (x.base - base) % self.n))  # type: ignore[operator]

        seen = tuple(key)
        result = self._results.get(seen)
        if result is None:
            result = self._results[seen] = self._interned(operation(*map(self._operand, key[1:])))
        if isinstance(result, int):
            return result
        offset, table = result
        return Cases(secret, None if offset is None else base + offset, table)  # type: ignore[operator]

    def _operand(self, key: int | tuple[int, int]) -> LinearTable:
        if isinstance(key, int):
            return LinearTable.known(self.n, key)
        table, distance = key
        return self._tables[table].moved(distance)

    def _interned(self, table: LinearTable) -> int | tuple[int | None, int]:
        """Return the word if it is known, and else a base and the index of the table as it is seen from there."""
        if table.cases == 1 and table.is_known:
            return int(table.ones[0])
        base = table.some_offset()
        if base is None:
            return None, self._index(table)
        return base, self._index(table.moved(-base))

    def _index(self, table: LinearTable) -> int:
        index = self._indices.setdefault(table, len(self._tables))
        if index == len(self._tables):
            self._tables.append(table)
        return index

    def _on_parts(self, operation: Operation, x: Any, y: Any) -> Any:
        """Apply an operation that distributes over an XOR in x, as long as y is a constant."""
        if type(x) is not CaseSum or type(y) is not int:
            return self.apply(operation, x, y)
        parts = {secret: self.apply(operation, part, y) for secret, part in x.items()}
        return self._sum(CaseSum(parts), parts)

    def _parts(self, x: Any) -> dict[object, Any]:
        if type(x) is CaseSum:
            return x
        if type(x) is Cases:
            return {x.secret: x}
        return {None: x if type(x) is int else self.unknown()}

    def _sum(self, total: dict[object, Any], changed: dict[object, Any]) -> Any:
        """Return the sum without those of its changed parts that are zero."""
        for secret in changed:
            if total[secret] == 0:
                del total[secret]
        if len(total) > 1:
            return total
        return next(iter(total.values()), 0)
