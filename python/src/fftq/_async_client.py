"""The client for asyncio."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from . import _methods
from ._access import Options
from ._operations import convolutions, hilbert, resampling, short_time, spectra, transforms
from ._producer import Producer
from ._request import Request, Verify
from ._result import Result

P = ParamSpec("P")
T = TypeVar("T")


def _method(
    operation: Callable[P, Request[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        request = operation(*args, **kwargs).allocate()
        result = await self._producer.run(request, is_submitted=False)
        return _methods.output_of(result)

    _methods.copy_signature(method, operation)
    return method


class AsyncClient:
    """Like `Client`, but its methods are coroutines. It belongs to one event loop.

    It connects at `async with`, or else at the first call. Cancelling a call withdraws its jobs.
    """

    def __init__(self, url: str | None = None, **options: Unpack[Options]) -> None:
        self._producer = Producer(url, options)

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
    ) -> asyncio.Future[Result[Any]]:
        """Like `Client.submit`. Do not change its arrays until the future is done."""
        request = _methods.request_by_name(op, args, kwargs, verify, tolerance)
        return asyncio.get_running_loop().create_task(
            self._producer.run(request, is_submitted=True)
        )

    async def close(self) -> None:
        """Fails the calls under way, and removes what this client has on the server."""
        await self._producer.close()

    async def __aenter__(self) -> Self:
        await self._producer.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        access = self._producer.access
        return f"<fftq.AsyncClient of queue {access.queue} at {access.address}>"
