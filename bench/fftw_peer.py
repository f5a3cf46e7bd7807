"""FFTW, through pyFFTW."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from signals import THREADS, Array

Wisdom = list[str]  # what FFTW has measured, for each precision


def plan(batch: Array) -> Any:
    """Return a function that transforms an aligned copy of the batch, on one thread."""
    return planned(batch).execute


def planned(batch: Array) -> Any:
    """Return FFTW's plan for a batch, which holds a copy of it."""
    import pyfftw

    arrays, points = batch.shape
    bins = points if np.iscomplexobj(batch) else points // 2 + 1
    source = pyfftw.empty_aligned(batch.shape, batch.dtype, n=64)
    spectra = pyfftw.empty_aligned((arrays, bins), np.result_type(batch, np.complex64), n=64)
    made = pyfftw.FFTW(source, spectra, flags=["FFTW_MEASURE"])
    source[:] = batch  # planning overwrites it
    return made


def wisdom_for(make_batch: Callable[[], Array]) -> Wisdom:
    import pyfftw

    planned(make_batch())
    return [part.decode() for part in pyfftw.export_wisdom()]


def learn(batches: Sequence[Callable[[], Array]], saved: Path | None) -> None:
    """Measure the plans for many batches. That takes minutes, so it uses every core."""
    import pyfftw

    if saved and saved.exists():
        learned = json.loads(saved.read_text())
    else:
        with ProcessPoolExecutor(THREADS) as pool:
            learned = list(pool.map(wisdom_for, batches))
        if saved:
            saved.write_text(json.dumps(learned))
    for wisdom in learned:
        pyfftw.import_wisdom([part.encode() for part in wisdom])
