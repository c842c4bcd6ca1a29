"""The type of a column of plans: each cell is a plan, and pandas compares, sorts, groups and stores it by its text.

This is an extension type, as pandas' manual describes them. It imports pandas, so it is imported late.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray, ExtensionDtype, no_default, take
from pandas.api.indexers import check_array_indexer
from pandas.api.types import is_integer, is_list_like, is_object_dtype, is_scalar

Cells = NDArray[np.object_]


class PlanDtype(ExtensionDtype):
    """To pandas this is a kind of text, which is what gives the column its `.str` methods."""

    name = "plan"
    type = object
    kind = "U"
    na_value = np.nan

    def __str__(self) -> str:
        """Parquet records this name, and a reader without the toolkit must know it."""
        return "str"

    def __repr__(self) -> str:
        return self.name

    @classmethod
    def construct_array_type(cls) -> Any:
        return PlanArray

    @property
    def index_class(self) -> Any:
        return PlanIndex

    def _get_common_dtype(self, dtypes: list[Any]) -> Any:
        """Plans stay plans when they are joined to plain text, as from a file."""
        return self if all(dtype.kind in "OU" for dtype in dtypes) else None


class PlanArray(ExtensionArray):
    """Plans beside their texts. A cell may also be plain text, or NaN for a gap."""

    def __init__(self, cells: Cells, texts: Cells) -> None:
        self._cells = cells
        self._texts = texts

    @classmethod
    def _from_sequence(cls, scalars: Iterable[object], *, dtype: object = None, copy: bool = False) -> PlanArray:
        if isinstance(scalars, PlanArray):
            return scalars.copy()
        cells = np.fromiter((np.nan if _is_gap(cell) else cell for cell in scalars), object)
        return cls(cells, np.fromiter(map(_text_of, cells), object))

    @classmethod
    def _from_factorized(cls, values: Cells, original: PlanArray) -> PlanArray:
        """Return the first plan that has each text."""
        first = dict(zip(original._texts[::-1], original._cells[::-1]))
        return cls(np.fromiter((first.get(text, np.nan) for text in values), object), values)

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[PlanArray]) -> PlanArray:
        cells, texts = zip(*((array._cells, array._texts) for array in to_concat))
        return cls(np.concatenate(cells), np.concatenate(texts))

    @property
    def dtype(self) -> PlanDtype:
        return PlanDtype()

    @property
    def nbytes(self) -> int:
        return self._cells.nbytes + self._texts.nbytes

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, key: Any) -> Any:
        if is_integer(key):
            return self._cells[key]
        key = check_array_indexer(self, key)
        return PlanArray(self._cells[key], self._texts[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        key = check_array_indexer(self, key)
        if is_list_like(value):
            value = self._from_sequence(value)
            self._cells[key], self._texts[key] = value._cells, value._texts
        else:
            self._cells[key], self._texts[key] = np.nan if _is_gap(value) else value, _text_of(value)

    def __array__(self, dtype: Any = None, copy: object = None) -> NDArray[Any]:
        """numpy gets the texts, which is what `merge` matches and what matplotlib can label an axis with."""
        return np.array(self._texts, dtype)

    def __eq__(self, other: object) -> Any:
        return self._compared("eq", other)

    def __lt__(self, other: object) -> Any:
        return self._compared("lt", other)

    def __le__(self, other: object) -> Any:
        return self._compared("le", other)

    def __gt__(self, other: object) -> Any:
        return self._compared("gt", other)

    def __ge__(self, other: object) -> Any:
        return self._compared("ge", other)

    def __add__(self, other: object) -> Any:
        return self._as_text() + _texts_of(other)

    def __radd__(self, other: object) -> Any:
        return _texts_of(other) + self._as_text()

    def __getattr__(self, name: str) -> Any:
        """pandas runs each method of `.str` by a name that begins with _str_. The texts answer those."""
        if not name.startswith("_str_"):
            raise AttributeError(name)
        return getattr(self._as_text(), name)

    def __arrow_array__(self, type: object = None) -> Any:
        import pyarrow

        return pyarrow.array(self._texts, type or pyarrow.string(), from_pandas=True)

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        return self._cells.copy() if is_object_dtype(dtype) else super().astype(dtype, copy)

    def to_numpy(self, dtype: Any = None, copy: bool = False, na_value: Any = no_default) -> NDArray[Any]:
        return pd.Series(self._cells, dtype=object).to_numpy(dtype, copy=True, na_value=na_value)

    def copy(self) -> PlanArray:
        return PlanArray(self._cells.copy(), self._texts.copy())

    def isna(self) -> Any:
        return pd.isna(self._texts)

    def isin(self, values: Any) -> Any:
        return pd.Series(self._texts).isin(list(map(_text_of, values))).to_numpy()

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> PlanArray:
        fill = self._from_sequence([fill_value])
        cells = take(self._cells, indices, allow_fill=allow_fill, fill_value=fill._cells[0])
        texts = take(self._texts, indices, allow_fill=allow_fill, fill_value=fill._texts[0])
        return PlanArray(np.asarray(cells), np.asarray(texts))

    def unique(self) -> Any:
        return self[~pd.Index(self._texts).duplicated()]

    def duplicated(self, keep: Any = "first") -> Any:
        return pd.Index(self._texts).duplicated(keep)

    def value_counts(self, dropna: bool = True) -> pd.Series[int]:
        codes, plans = self.factorize(use_na_sentinel=dropna)
        return pd.Series(np.bincount(codes[codes >= 0]), pd.Index(plans), name="count")

    def searchsorted(self, value: Any, side: Any = "left", sorter: Any = None) -> Any:
        return self._texts.searchsorted(_texts_of(value), side, sorter)

    def _reduce(self, name: str, *, skipna: bool = True, keepdims: bool = False, **options: Any) -> Any:
        """The least and the greatest plan are the first and the last in the order of their texts."""
        if name not in ("min", "max"):
            raise TypeError(f"plans have no {name}")
        found = getattr(pd.Series(self._cells, dtype=object).dropna(), name)()
        return self._from_sequence([found]) if keepdims else found

    def _values_for_factorize(self) -> tuple[Cells, float]:
        return self._texts, np.nan

    def _values_for_argsort(self) -> Cells:
        return np.where(self.isna(), "", self._texts)

    def _values_for_json(self) -> Cells:
        return self._texts

    def _formatter(self, boxed: bool = False) -> Any:
        return str

    def _as_text(self) -> Any:
        """Return the texts in pandas' own array for text, which depends on its version."""
        return pd.Series(self._texts.tolist(), dtype="str").mask(self.isna()).array

    def _compared(self, method: str, other: object) -> Any:
        if isinstance(other, pd.Series | pd.Index | pd.DataFrame):
            return NotImplemented  # pandas takes the array out of these, and asks again.
        return getattr(pd.Series(self._texts), method)(_texts_of(other)).to_numpy(bool, copy=True)


class PlanIndex(pd.Index):
    """An index of plans, in which a row is found by its plan or by the plan's text."""

    _data_cls = PlanArray

    def _get_engine_target(self) -> Any:
        return self.array._texts  # type: ignore[attr-defined]

    def __contains__(self, key: object) -> bool:
        return super().__contains__(_text_of(key))

    def get_loc(self, key: Any) -> Any:
        if is_list_like(key) or isinstance(key, slice):
            raise pd.errors.InvalidIndexError(key)
        return super().get_loc(_text_of(key))


def _is_gap(cell: Any) -> bool:
    return is_scalar(cell) and bool(pd.isna(cell))


def _text_of(cell: object) -> object:
    return np.nan if _is_gap(cell) else str(cell)


def _texts_of(value: Any) -> Any:
    """Return the text of one cell, or an array with the text of each of several."""
    return PlanArray._from_sequence(value)._texts if is_list_like(value) else _text_of(value)
