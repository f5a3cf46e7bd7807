"""The client for asyncio."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from . import _actions, _methods
from ._base_client import BaseClient
from ._detached import Detachable
from ._detached.description import WEEK_SECONDS
from ._fleet import BatchInfo
from ._futures import BatchTask
from ._operations import (
    convolutions,
    hilbert,
    request_without_steps,
    resampling,
    short_time,
    spectra,
    transforms,
)
from ._producer import Producer
from ._request import Request, Verify
from ._result import Result
from ._settings import Options, Settings
from ._thread import ProducerThread

P = ParamSpec("P")
T = TypeVar("T")


async def _run_in(thread: ProducerThread | None, coroutine: Coroutine[Any, Any, T]) -> T:
    return await (asyncio.wrap_future(thread.start(coroutine)) if thread else coroutine)


def _method(
    operation: Callable[P, Request[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        request: Request[T] = request_without_steps(operation.__name__, args, kwargs).allocate()
        producer, thread = self._producer_and_thread()
        result = await _run_in(thread, producer.run(request))
        return _methods.output_of(result)

    _methods.copy_signature(method, operation)
    method.__qualname__ = f"AsyncClient.{method.__name__}"  # where cloudpickle looks for it
    return method


class AsyncClient(BaseClient):
    """Like `Client`, but its methods are coroutines. It belongs to one event loop.

    It connects at `async with`, or else at the first call. Cancelling a call withdraws its jobs.
    """

    def __init__(self, url: str | None = None, **options: Unpack[Options]) -> None:
        self._set_up(Settings.resolve(url, options), is_copy=False)
        self._producer = Producer(self._settings)

    fft = _method(transforms.fft)
    ifft = _method(transforms.ifft)
    rfft = _method(transforms.rfft)
    irfft = _method(transforms.irfft)
    fft2 = _method(transforms.fft2)
    ifft2 = _method(transforms.ifft2)
    rfft2 = _method(transforms.rfft2)
    irfft2 = _method(transforms.irfft2)
    fftn = _method(transforms.fftn)
    ifftn = _method(transforms.ifftn)
    rfftn = _method(transforms.rfftn)
    irfftn = _method(transforms.irfftn)
    hfft = _method(transforms.hfft)
    ihfft = _method(transforms.ihfft)
    hfft2 = _method(transforms.hfft2)
    ihfft2 = _method(transforms.ihfft2)
    hfftn = _method(transforms.hfftn)
    ihfftn = _method(transforms.ihfftn)
    welch = _method(spectra.welch)
    csd = _method(spectra.csd)
    coherence = _method(spectra.coherence)
    transfer = _method(spectra.transfer)
    spectrogram = _method(short_time.spectrogram)
    stft = _method(short_time.stft)
    istft = _method(short_time.istft)
    convolve = _method(convolutions.convolve)
    correlate = _method(convolutions.correlate)
    fftconvolve = _method(convolutions.fftconvolve)
    hilbert = _method(hilbert.hilbert)
    resample_poly = _method(resampling.resample_poly)

    def submit(
        self,
        op: str,
        /,
        *args: Any,
        verify: Verify = "full",
        tolerance: float | None = None,
        **kwargs: Any,
    ) -> BatchTask:
        """Like `Client.submit`. Do not change its arrays until the future is done."""
        request = _methods.request_by_name(op, args, kwargs, verify, tolerance)
        producer, thread = self._producer_and_thread()
        key = producer.new_key()
        call = _run_in(thread, producer.run(request, key)) if thread else producer.run(request, key)
        return BatchTask(call, key.id)

    async def detach(
        self,
        op: str,
        /,
        *args: Any,
        keep: float = WEEK_SECONDS,
        verify: Verify = "full",
        tolerance: float | None = None,
        **kwargs: Any,
    ) -> str:
        """Like `Client.detach`."""
        batch = Detachable.of_call(op, args, kwargs, verify, tolerance, keep)
        return await self._do(_actions.detach(batch))

    async def detach_folder(
        self,
        op: str,
        inputs: Mapping[Any, Any],
        /,
        *args: Any,
        keep: float = WEEK_SECONDS,
        verify: Verify = "full",
        tolerance: float | None = None,
        **kwargs: Any,
    ) -> str:
        """Like `Client.detach_folder`."""
        return await self._do(
            _actions.detach_folder(op, inputs, args, kwargs, verify, tolerance, keep)
        )

    async def collect(
        self,
        batch_id: str,
        *,
        partial: bool = False,
        timeout: float | None = None,
        remove: bool = False,
        out: Any = None,
    ) -> Result[Any]:
        """Like `Client.collect`."""
        return await self._do(_actions.collect(batch_id, partial, timeout, remove, out))

    async def collect_folder(
        self,
        batch_id: str,
        *,
        partial: bool = False,
        timeout: float | None = None,
        remove: bool = False,
    ) -> dict[str, Result[Any]]:
        """Like `Client.collect_folder`."""
        return await self._do(_actions.collect_folder(batch_id, partial, timeout, remove))

    async def batches(self, *, timeout: float | None = None) -> list[BatchInfo]:
        """Like `Client.batches`."""
        return await self._do(_actions.batches(timeout))

    async def cancel(self, batch_id: str, *, timeout: float | None = None) -> None:
        """Like `Client.cancel`."""
        await self._do(_actions.cancel(batch_id, timeout))

    async def close(self) -> None:
        """Fails the calls under way, and removes what this client has on the server."""
        if not self._is_copy:
            await self._producer.close()
        self._is_closed = True
        self._release_resources()

    async def _do(self, action: _actions.Action[T]) -> T:
        producer, thread = self._producer_and_thread()
        return await _run_in(thread, producer.do(action))

    def _producer_and_thread(self) -> tuple[Producer, ProducerThread | None]:
        """Returns where a call runs. A copy's runs in the thread that all the copies share."""
        if not self._is_copy:
            return self._producer, None
        thread = self._shared_thread()
        return thread.producer, thread

    async def __aenter__(self) -> Self:
        producer, thread = self._producer_and_thread()
        await _run_in(thread, producer.open())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
