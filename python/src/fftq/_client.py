"""The client whose calls block."""

from collections.abc import Callable, Mapping
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from . import _actions, _backend, _methods
from ._base_client import BaseClient
from ._batch_key import BatchKey
from ._detached import Detachable
from ._detached.description import WEEK_SECONDS
from ._errors import JobError
from ._fleet import BatchInfo
from ._futures import BatchFuture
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


def _method(operation: Callable[P, Request[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        request: Request[T] = request_without_steps(operation.__name__, args, kwargs).allocate()
        return _methods.output_of(self._run(request))

    _methods.copy_signature(method, operation)
    method.__qualname__ = f"Client.{method.__name__}"  # where cloudpickle looks for it
    return method


class Client(BaseClient):
    """A connection to a queue, and a backend for `scipy.fft`. Threads may share it.

    `url` is one server or several joined by commas: by default $FFTQ_SERVER, $NATS_URL, or this
    machine's. The queue and the credentials default to the environment variables that the
    commands read, such as $FFTQ_TOKEN.

    The keywords are `queue`; `creds`, `user` and `password`, or `token`; `tls_ca`, `tls_cert`,
    `tls_key` and `tls_first`; `inbox_prefix`; `domain`; `owner` and `priority`; `progress`;
    `transport`; `shares`; `max_job_bytes`, which should be the workers'; and `min_bytes`, the
    smallest input that the backend takes.

    A call waits for a worker, and for a server that has gone away. Ctrl-C withdraws its jobs.
    After `fftq cancel`, it raises BatchCancelledError.

    A client can be pickled, and works in a forked child. Its pickle holds its credentials.
    """

    def __init__(self, url: str | None = None, **options: Unpack[Options]) -> None:
        self._set_up(Settings.resolve(url, options), is_copy=False)
        self._own_thread = ProducerThread(Producer(self._settings))
        self._own_resources().close_first = self._own_thread.close
        try:
            self._own_thread.wait(self._own_thread.producer.open())
        except BaseException:
            self.close()
            raise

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
    ) -> BatchFuture:
        """Starts any method or operation by its name. Keywords may add steps, such as `peaks=5`.

        Do not change its arrays until the future is done. Cancelling the future withdraws the jobs.
        """
        request = _methods.request_by_name(op, args, kwargs, verify, tolerance)
        thread = self._thread()
        key = thread.producer.new_key()
        future = BatchFuture(key.id)
        thread.start(self._run_submitted(thread.producer, request, key), future)
        return future

    def detach(
        self,
        op: str,
        /,
        *args: Any,
        keep: float = WEEK_SECONDS,
        verify: Verify = "full",
        tolerance: float | None = None,
        **kwargs: Any,
    ) -> str:
        """Stores a batch on the server, and returns its id for `collect`. It needs no worker.

        It takes what `submit` takes. Results are kept for `keep` seconds. A batch that would take
        a stream past half full raises JobError, with the code "too_large".
        """
        batch = Detachable.of_call(op, args, kwargs, verify, tolerance, keep)
        return self._do(_actions.detach(batch))

    def detach_folder(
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
        """Like `detach`, for several inputs under one id, which is for `collect_folder`.

        `inputs` maps names or paths to arrays of any shapes. Each array in turn is the operation's
        first argument. If one of them cannot be stored, none is kept.
        """
        return self._do(_actions.detach_folder(op, inputs, args, kwargs, verify, tolerance, keep))

    def collect(
        self,
        batch_id: str,
        *,
        partial: bool = False,
        timeout: float | None = None,
        remove: bool = False,
        out: Any = None,
    ) -> Result[Any]:
        """Waits for a detached batch, and returns what `submit` would have given.

        The batch stays on the server, so `cancel` it once the output is saved. With `remove`, one
        that is whole is removed at once.
        With `partial`, what has failed or is missing is NaN, and its arrays have the status 4.
        If jobs are still queued after `timeout` seconds, it raises TimeoutError, unless `partial`.
        """
        return self._do(_actions.collect(batch_id, partial, timeout, remove, out))

    def collect_folder(
        self,
        batch_id: str,
        *,
        partial: bool = False,
        timeout: float | None = None,
        remove: bool = False,
    ) -> dict[str, Result[Any]]:
        """Like `collect`, for `detach_folder` or a folder of `fftq submit`. The keys are names."""
        return self._do(_actions.collect_folder(batch_id, partial, timeout, remove))

    def batches(self, *, timeout: float | None = None) -> list[BatchInfo]:
        """Returns the running and the detached batches, oldest first, as `fftq batches --json`.

        If the client was given no queue, it lists those of all queues. If the server does not
        answer, it waits, and after `timeout` seconds raises TimeoutError.
        """
        return self._do(_actions.batches(timeout))

    def cancel(self, batch_id: str, *, timeout: float | None = None) -> None:
        """Cancels a batch of any client, as `fftq cancel` does. `timeout` is as in `batches`."""
        self._do(_actions.cancel(batch_id, timeout))

    def close(self) -> None:
        """Fails the calls under way, and removes what this client has on the server.

        Closing a copy, as after a fork or unpickling, only keeps that copy from further calls.
        """
        self._is_closed = True
        self._release_resources()

    def _thread(self) -> ProducerThread:
        return self._shared_thread() if self._is_copy else self._own_thread

    def _do(self, action: _actions.Action[T]) -> T:
        thread = self._thread()
        return thread.wait(thread.producer.do(action))

    def _run(self, request: Request[T]) -> Result[T]:
        thread = self._thread()
        result = thread.producer.try_blocking_call(request) if thread.may_block else None
        return result or thread.wait(thread.producer.run(request))

    async def _run_submitted(
        self, producer: Producer, request: Request[T], key: BatchKey
    ) -> Result[T]:
        """Refers to the client, so that it is not garbage collected while a future is pending."""
        return await producer.run(request, key)

    __ua_domain__ = "numpy.scipy.fft"

    def __ua_function__(self, method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        request = _backend.translate(method.__name__, args, kwargs, self._access.min_bytes)
        if request is None:
            return NotImplemented
        try:
            return _methods.output_of(self._run(request))
        except JobError as error:
            if error.code == "too_large":
                return NotImplemented
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
