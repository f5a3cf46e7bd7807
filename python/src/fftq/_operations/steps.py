"""The command's steps, which `submit` adds to any operation.

Workers take the steps, so each one here only declares what it does to the output's shape, type and
axes. The exception is an average that is cut. Its pieces cannot take a step such as `db`, so the
client takes it once they are merged.
"""

import contextlib
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from .._axis import Axis, Bins
from .._errors import UnsupportedError
from .._request import Averaging, Request
from .._split import Merge, PeakRule
from .._wire import Array, Map
from .arrays import (
    as_samples,
    finite_number,
    positive_integer,
    positive_number,
    real_type,
    reals_in,
)
from .bands import make_bank
from .outputs import Answered
from .short_time import integrate_rows

_ON_INPUT = ("fs", "fc", "gain", "integrate", "average")
_ON_BINS = ("shift", "bins", "band", "filters", "bands")
STEPS = (*_ON_INPUT, "value", *_ON_BINS, "db", "db_floor", "peaks", "threshold", "distance")

_FLAGS = ("shift", "db")
_GIVE_SIGNALS = ("convolve", "correlate", "hilbert", "istft", "resample")  # these have no bins
_EXCLUSIVE = [("band", "bins"), *[("bands", key) for key in _ON_BINS[:-1]]]
_NEEDS = {"average": ["integrate"], "db_floor": ["db"], "distance": ["peaks", "threshold"]}

_VALUES: dict[str, Callable[[Array], Array]] = {
    "magnitude": np.abs,
    "power": lambda values: np.abs(values) ** 2,
    "phase": np.angle,
}
_DEFAULT_DB_FLOOR = -1000.0


def add_steps(request: Request[Any], keywords: Map) -> None:
    """Changes a request that has not been allocated. None, or a flag that is off, adds nothing."""
    given = {key: step for key, step in keywords.items() if step is not None}
    given = {key: step for key, step in given.items() if key not in _FLAGS or step}
    if not given:
        return
    _check_combination(request, given)
    if "fs" in given:
        request.fs = positive_number("fs", given["fs"])
    if "gain" in given:
        request.params["gain"] = positive_number("gain", given["gain"])
    if "integrate" in given:
        integrate_rows(request, given["integrate"], given.get("average", "mean"))
    request.callers_type = None

    steps = _Steps(request, given)
    steps.take_value()
    steps.select_bins()
    steps.apply_filters()
    steps.apply_bands()
    steps.take_decibels()
    steps.find_peaks()


def _check_combination(request: Request[Any], given: Map) -> None:
    if isinstance(request, Answered):
        raise ValueError("the input is empty, so there is nothing to take steps on")
    if request.convert or request.is_reversed:
        cases = "ihfft, the mode 'phase', or a correlate whose second input is the longer"
        raise UnsupportedError(f"workers take no steps after {cases}")
    for first, second in _EXCLUSIVE:
        if first in given and second in given:
            raise ValueError(f"both {first} and {second} are given; use one")
    for key, needed in _NEEDS.items():
        if key in given and not given.keys() & needed:
            raise ValueError(f"{key} needs {' or '.join(needed)}")
    for key in _ON_BINS:
        if key in given and request.op in _GIVE_SIGNALS:
            raise ValueError(f"{request.op} gives a signal, so it takes no {key}")
    rank = request.keys.get("rank", 1)
    for key in (*_ON_BINS[1:], "peaks", "threshold"):
        if key in given and rank > 1:
            raise ValueError(f"{key} needs an operation along one axis, and this has {rank}")


class _Steps:
    """Adds the steps after an operation to its request. Call the methods in their order."""

    def __init__(self, request: Request[Any], given: Map) -> None:
        self._request = request
        self._given = given
        self._finds_peaks = "peaks" in given or "threshold" in given
        self._value = self._choose_value()
        self._takes_value = self._value not in (None, "complex", request.quantity.value)
        self._is_power = request.quantity.is_power or self._value == "power"
        # Whether pieces give the operation's own output, on which they could take some steps.
        averaging = request.averaging
        self._pieces_are_finished = bool(averaging and not averaging.finish)

        self._axes = request.axes()
        request.axes_at = lambda fs: self._axes
        last = self._axes[-1]
        self._bins = last.ticks if isinstance(last.ticks, Bins) else None
        self._fc = finite_number("fc", given.get("fc", 0))
        if self._bins and self._fc:
            self._axes[-1] = Axis("frequency", last.coordinates() + self._fc)

    def take_value(self) -> None:
        if self._value and self._takes_value:
            self._request.out_type = real_type(self._request.out_type)
            self._add({"value": self._value}, _VALUES[self._value])

    def select_bins(self) -> None:
        """Takes `shift` and `bins`, or `band`, which is another way to write them."""
        given = self._given
        shifts = "shift" in given
        if self._finds_peaks and self._bins and not given.keys() & {"bins", "filters", "bands"}:
            # A peak is higher than its neighbours in frequency, and DC must have two of those.
            shifts = shifts or not self._bins.is_onesided
        if "band" in given:  # its bins ascend, whatever `shift` says
            shifts = not self._spectrum("band").is_onesided
        if shifts:
            for i in range(-self._request.keys.get("rank", 1), 0):
                axis = self._axes[i]
                self._axes[i] = Axis(axis.kind, np.fft.fftshift(axis.coordinates()))
            self._add({"shift": True}, np.fft.fftshift, suits_pieces=True)
        if "band" not in given and "bins" not in given:
            return

        coordinates = self._axes[-1].coordinates()
        if "band" in given:
            first, end = self._bins_of_band(coordinates)
        else:
            first, end = _ends("bins", given["bins"], 0, len(coordinates))
        are_whole = first % 1 == 0 and end % 1 == 0
        if not (are_whole and 0 <= first < end <= len(coordinates)):
            raise ValueError(
                f"bins is {given['bins']}; it must be a part of (0, {len(coordinates)})"
            )
        kept = slice(int(first), int(end))
        self._set_last_axis(Axis(self._axes[-1].kind, coordinates[kept]))
        self._add({"bins": [kept.start, kept.stop]}, lambda row: row[kept], suits_pieces=True)

    def apply_filters(self) -> None:
        if "filters" not in self._given:
            return
        bank = np.asarray(as_samples(self._given["filters"]))
        bins = self._request.out_shape[-1]
        if bank.shape[1:] != (bins,) or not bank.size or bank.dtype.kind == "c":
            found = f"filters is {bank.shape} of {bank.dtype}"
            raise ValueError(f"{found}; {bins} bins need real weights of shape (filters, {bins})")
        bank = bank.astype(np.float32 if bank.dtype == np.float32 else np.float64)
        self._request.array_params["filters"] = bank
        self._apply_bank(Axis("filter", range(len(bank))))
        self._add({"filters": None}, lambda row: bank @ row, suits_pieces=self._is_linear)

    def apply_bands(self) -> None:
        if "bands" not in self._given:
            return
        request = self._request
        text = self._given["bands"]
        if not isinstance(text, str):
            raise TypeError("bands must be a text such as 'mel,80', 'octave,3' or '20:200,200:2k'")
        bins = self._spectrum("bands")
        bank = make_bank(text, bins, self._fc)
        scale = 1.0
        if not bank.is_mel:
            if request.quantity.is_ratio or not self._is_power or self._value == "phase":
                raise ValueError(f"the bands {text[:40]!r} add up a power, and this output is none")
            if request.quantity.is_power:
                # A band's power is the same by either scaling, and this one needs no window here.
                request.params["scaling"] = "density"
                scale = bins.fs / bins.points

        request.params |= {"fs": request.fs, "fc": self._fc}
        self._apply_bank(Axis("frequency", bank.centres))
        weights = cache(bank.weights)
        self._add({"bands": text}, lambda row: scale * (weights() @ row), self._is_linear)

    def take_decibels(self) -> None:
        if "db" not in self._given:
            return
        if self._value in ("complex", "phase"):
            raise ValueError(f"db needs the value magnitude or power, and value is {self._value}")
        floor = finite_number("db_floor", self._given.get("db_floor", _DEFAULT_DB_FLOOR))
        per_decade = 10 if self._is_power else 20

        def decibels(row: Array) -> Array:
            levels: Array = np.maximum(floor, per_decade * np.log10(np.maximum(row, 0)))
            return levels

        self._add({"db": True, "db_floor": floor}, decibels)

    def find_peaks(self) -> None:
        request = self._request
        if not self._finds_peaks:
            return
        if request.out_type.kind == "c":
            raise ValueError("peaks and threshold need real values, and value is complex")
        if request.out is not None:
            raise ValueError("peaks and threshold give a table, so they take no out")
        checks = {
            "peaks": positive_integer,
            "threshold": finite_number,
            "distance": positive_integer,
        }
        given = self._given
        params: Map = {key: check(key, given[key]) for key, check in checks.items() if key in given}
        request.peaks = PeakRule(
            threshold=params.get("threshold"),
            distance=params.get("distance", 1),
            count=params.get("peaks"),
        )
        self._add(params, lambda row: row)  # the table finds them, once the row has its type

    def _choose_value(self) -> str | None:
        """Returns the value that is given, or else the one that a later step needs."""
        request = self._request
        own = request.quantity.value
        value: str | None = self._given.get("value", own)
        if value not in (None, "complex", *_VALUES):
            raise ValueError(f"value is {value!r}; use one of complex, {', '.join(_VALUES)}")
        if own and value != own:
            raise ValueError(f"this {request.op} gives a {own}, so value cannot be {value!r}")
        if request.op == "csd" and value == "power":
            raise ValueError("csd is a product of two spectra, so value cannot be 'power'")
        if value:
            return value
        if "bands" in self._given and not request.quantity.is_power:
            return "power"
        if "db" in self._given or (self._finds_peaks and request.out_type.kind == "c"):
            return "magnitude"
        return None

    @property
    def _is_linear(self) -> bool:
        """Whether a weighted sum of bins gives the same before the pieces are merged as after."""
        return self._request.merge is Merge.MEAN and not self._takes_value

    def _spectrum(self, step: str) -> Bins:
        if self._bins is None:
            raise ValueError(f"{step} needs a spectrum, and {self._request.op} gives none")
        return self._bins

    def _bins_of_band(self, frequencies: Array) -> tuple[float, float]:
        low, high = _ends("band", self._given["band"], -math.inf, math.inf)
        bins = self._spectrum("band")
        # An end that is a bin's frequency, but for rounding, includes that bin.
        slack = 1e-9 * bins.fs / bins.points + 1e-15 * abs(self._fc)
        within = np.flatnonzero((frequencies >= low - slack) & (frequencies <= high + slack))
        if not within.size:
            spectrum = f"{frequencies[0]:.12g} to {frequencies[-1]:.12g} Hz"
            raise ValueError(
                f"band is ({low}, {high}), and has no bin; the spectrum has {spectrum}"
            )
        return within[0], within[-1] + 1

    def _apply_bank(self, axis: Axis) -> None:
        """Declares a product of each row and a matrix, which gives it a new axis."""
        request = self._request
        products = math.prod(request.out_shape) * len(axis.ticks)
        request.other_work += products * reals_in(request.out_type) ** 2
        self._set_last_axis(axis)

    def _set_last_axis(self, axis: Axis) -> None:
        self._axes[-1] = axis
        self._request.out_shape = (*self._request.out_shape[:-1], len(axis.ticks))

    def _add(self, params: Map, step: Callable[[Array], Array], suits_pieces: bool = False) -> None:
        """Gives the workers a step, and the client too if the pieces of an average cannot take it.

        `step` computes it on one row. A param that is None is among the request's array params.
        """
        request = self._request
        request.params |= {key: param for key, param in params.items() if param is not None}
        averaging = request.averaging
        if not averaging:
            return
        if suits_pieces and self._pieces_are_finished:
            term = replace(averaging.term, length=request.out_shape[-1])
            request.averaging = replace(averaging, term=term)
            return
        earlier = averaging.finish or np.asarray
        deferred = averaging.deferred.union(params)
        request.averaging = Averaging(averaging.term, lambda row: step(earlier(row)), deferred)


def _ends(name: str, pair: Any, lowest: float, highest: float) -> tuple[float, float]:
    """Reads a pair of numbers, in which None stands for no limit."""
    if not isinstance(pair, str):  # two digits would pass for a pair
        with contextlib.suppress(TypeError, ValueError):
            low, high = pair
            first = lowest if low is None else float(low)
            last = highest if high is None else float(high)
            return first, last
    raise ValueError(f"{name} is {pair!r}; use a pair of numbers, such as (10, 200)")
