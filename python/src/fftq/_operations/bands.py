"""The banks of the step `bands`, as the Go package internal/op/bands builds them.

Workers build a bank for themselves. The client needs its centres, and its weights where the step
must wait for the pieces of an average.
"""

import math
import re
from dataclasses import dataclass

import numpy as np

from .._axis import Bins
from .._wire import Array

_MAX_BANDS = 4096
_HERTZ = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)) ?([kKMG]?)(?i:hz)?")
_EXPONENTS = {"": "", "k": "e3", "K": "e3", "M": "e6", "G": "e9"}

# Slaney's mel scale, which is librosa's default, is linear up to 1 kHz and logarithmic above.
_KNEE_HERTZ = 1000.0
_KNEE_MELS = 15.0
_LOG_PER_MEL = math.log(6.4) / 27


@dataclass(frozen=True)
class Bank:
    bins: Bins
    fc: float
    lows: Array
    centres: Array
    highs: Array
    is_mel: bool = False  # its bands are triangles of equal area; the others add up their power

    def weights(self) -> Array:
        """Returns the matrix [bands, bins]."""
        points = self.bins.points
        width = self.bins.fs / points
        middles = np.arange(len(self.bins))
        # These count in bins, with one row for each band.
        lows, centres, highs = (
            (hertz[:, np.newaxis] - self.fc) / width
            for hertz in (self.lows, self.centres, self.highs)
        )

        def overlap(start: Array, end: Array) -> Array:
            shared: Array = np.maximum(0, np.minimum(end, highs) - np.maximum(start, lows))
            return shared

        weights: Array
        if self.is_mel:
            rising = (middles - lows) / (centres - lows)
            falling = (highs - middles) / (highs - centres)
            weights = np.maximum(0, np.minimum(rising, falling)) * 2 / ((highs - lows) * width)
        elif self.bins.is_onesided:  # the bins at DC and at half the rate have only one half
            starts = np.maximum(middles - 0.5, 0)
            ends = np.minimum(middles + 0.5, points / 2)
            weights = overlap(starts, ends) / (ends - starts)
        else:  # a bin is also the one a whole sample rate lower
            aliases = middles - points
            weights = overlap(middles - 0.5, middles + 0.5) + overlap(aliases - 0.5, aliases + 0.5)
        return weights


def make_bank(text: str, bins: Bins, fc: float) -> Bank:
    """Lays out "mel,N[,LO,HI]" or "octave,N[,LO,HI]" or "A:B,C:D" in a spectrum."""
    try:
        kind, *fields = text.split(",")
        if kind not in ("mel", "octave"):
            return _given_bank([_parse_band(band) for band in (kind, *fields)], bins, fc)
        if len(fields) not in (1, 3) or not 1 <= int(fields[0]) <= _MAX_BANDS:
            raise ValueError(f"use {kind},N or {kind},N,LO,HI with an N of 1 to {_MAX_BANDS}")
        if not bins.is_onesided or fc:
            raise ValueError("these are for the one-sided spectrum of a real signal")
        if bins.fs == 1:
            raise ValueError("these need the sample rate; give fs")
        low, high = _parse_band(":".join(fields[1:])) if fields[1:] else (0, bins.fs / 2)
        if low < 0:
            raise ValueError("LO cannot be negative")
        make = _mel_bank if kind == "mel" else _octave_bank
        return make(int(fields[0]), low, high, bins)
    except ValueError as error:
        raise ValueError(f"bands is {text[:40]!r}: {error}") from None


def _parse_band(text: str) -> tuple[float, float]:
    ends = [_parse_hertz(end) for end in text.split(":")]
    if len(ends) != 2 or not -math.inf < ends[0] < ends[1] < math.inf:
        raise ValueError("use mel,N or octave,N or edges like 20:200,200:2k, each lower end first")
    return ends[0], ends[1]


def _parse_hertz(text: str) -> float:
    """Reads 48000, 2e6 or 2.4M. Anything else is NaN."""
    match = _HERTZ.fullmatch(text)
    try:
        return float(match[1] + _EXPONENTS[match[2]] if match else text)
    except ValueError:
        return math.nan


def _given_bank(edges: list[tuple[float, float]], bins: Bins, fc: float) -> Bank:
    lows, highs = np.array(edges).T
    lowest = fc if bins.is_onesided else fc - bins.fs / 2
    highest = fc + bins.fs / 2
    if lows.min() < lowest or highs.max() > highest:
        raise ValueError(f"the spectrum has only {lowest:.12g} to {highest:.12g} Hz")
    return Bank(bins, fc, lows, (lows + highs) / 2, highs)


def _mel_bank(count: int, low: float, high: float, bins: Bins) -> Bank:
    """Each band reaches from the centre of the one before to that of the next."""
    if high > bins.fs / 2:
        raise ValueError(f"the spectrum ends at {bins.fs / 2:.12g} Hz")
    mels = np.linspace(_to_mels(low), _to_mels(high), count + 2)
    above_knee = _KNEE_HERTZ * np.exp((mels - _KNEE_MELS) * _LOG_PER_MEL)
    corners = np.where(mels < _KNEE_MELS, mels * _KNEE_HERTZ / _KNEE_MELS, above_knee)
    return Bank(bins, 0, corners[:-2], corners[1:-1], corners[2:], is_mel=True)


def _to_mels(hertz: float) -> float:
    if hertz < _KNEE_HERTZ:
        return hertz * _KNEE_MELS / _KNEE_HERTZ
    return _KNEE_MELS + math.log(hertz / _KNEE_HERTZ) / _LOG_PER_MEL


def _octave_bank(per_octave: int, low: float, high: float, bins: Bins) -> Bank:
    """Takes IEC 61260's base-ten bands that are a bin wide or more, and end within the spectrum."""
    width = bins.fs / bins.points
    first, last = np.log10([width / 1000, bins.fs / 2000]) * per_octave / 0.3
    # A place counts bands from 1 kHz. With an even number in an octave, that is an edge.
    places = np.arange(math.floor(first), math.ceil(last) + 1) + (0 if per_octave % 2 else 0.5)
    lows, centres, highs = (
        1000 * 10 ** (0.3 * (places + shift) / per_octave) for shift in (-0.5, 0, 0.5)
    )
    kept = (highs <= bins.fs / 2) & (highs - lows >= width) & (highs > low) & (lows < high)
    if not kept.any():
        raise ValueError(f"no such band is as wide as a bin of {width:.6g} Hz; raise nperseg")
    return Bank(bins, 0, lows[kept], centres[kept], highs[kept])
