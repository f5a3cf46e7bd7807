"""Dask distributed as an FFT service: the client holds the data and gathers the results."""

import logging
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.fft
from signals import MIB, Array

WORKERS = 4


def on_gpu(x: Array) -> Any:
    """Transform a batch with CuPy, host to host."""
    import cupy

    return cupy.asnumpy(cupy.fft.fft(cupy.asarray(x)))


class Parts(NamedTuple):
    """How a batch is split and sent. If `in_flight` is None, all parts are scattered at once."""

    mib: int
    in_flight: int | None

    def __str__(self) -> str:
        return f"{self.mib} MiB × {self.in_flight or 'all'}"


class Dask:
    """One cluster on this machine, of which a call may use only some workers."""

    def __init__(self, gpu: bool, stack: ExitStack) -> None:
        self.name = f"Dask with {'CuPy' if gpu else 'SciPy'}"
        self._fft = on_gpu if gpu else scipy.fft.fft
        self._stack = stack

    @cached_property
    def _client(self) -> Any:
        import distributed

        warnings.filterwarnings("ignore", "Sending large graph")
        cluster = distributed.LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=2,
            memory_limit=0,  # with a limit, workers would spill to disk and pause
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        )
        self._stack.enter_context(cluster)
        client = self._stack.enter_context(distributed.Client(cluster, direct_to_workers=True))
        client.run(self._fft, np.zeros((1, 8), np.complex64))
        return client

    @cached_property
    def _addresses(self) -> list[str]:
        return sorted(self._client.nthreads())

    def start(self) -> None:
        """Start the cluster now, so that no timing includes that."""
        assert len(self._addresses) == WORKERS

    def one(self, x: Array) -> Any:
        """Do one small job."""
        return self._client.submit(self._fft, x, pure=False, workers=self._addresses[:1]).result()

    def many(self, jobs: list[Any], workers: int) -> Any:
        """Do jobs that are all in flight at once."""
        some = self._addresses[:workers] if workers < WORKERS else None
        return self._client.gather(self._client.map(self._fft, jobs, pure=False, workers=some))

    def batch(self, x: Array, workers: int, how: Parts) -> Any:
        """Transform a large batch, and return the parts of its output."""
        client, some = self._client, self._addresses[:workers]
        step = how.mib * MIB // x[0].nbytes
        parts = [x[first : first + step] for first in range(0, len(x), step)]
        if how.in_flight is None:
            return self.many(client.scatter(parts, workers=some, hash=False), workers)

        def trip(i: int) -> Any:
            worker = [some[i % workers]]
            [scattered] = client.scatter([parts[i]], workers=worker, hash=False)
            return client.submit(self._fft, scattered, pure=False, workers=worker).result(
                timeout=30
            )

        with ThreadPoolExecutor(how.in_flight) as pool:
            return list(pool.map(trip, range(len(parts))))
