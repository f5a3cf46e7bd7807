"""The client for asyncio."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from . import _methods
from ._access import Options
from ._operations import convolutions, spectra, transforms
from ._producer import Producer
from ._request import Request, Verify
from ._result import Result

P = ParamSpec("P")
T = TypeVar("T")


def _method(
    operation: Callable[P, Request[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        request = operation(*args, **kwargs)
        result = await self._producer.run(request, keep_errors=False)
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
    welch = _method(spectra.welch)
    csd = _method(spectra.csd)
    spectrogram = _method(spectra.spectrogram)
    convolve = _method(convolutions.convolve)
    correlate = _method(convolutions.correlate)

    def submit(
        self,
        op: str,
        /,
        *args: Any,
        verify: Verify = "full",
        tolerance: float | None = None,
        **kwargs: Any,
    ) -> asyncio.Future[Result[Any]]:
        """Starts the method named `op`. Do not change its arrays until the future is done."""
        request = _methods.request_by_name(op, args, kwargs, verify, tolerance)
        return asyncio.get_running_loop().create_task(self._producer.run(request, keep_errors=True))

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
