"""Arrays of h5py, Zarr, netCDF4, xarray and Dask, as inputs and as `out`."""

import asyncio
import contextlib
import gc
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import fftq
import numpy as np
import pytest
from compare import assert_identical, assert_repeated, assert_same
from fftq._lazy import LazyView, open_input
from fftq._lazy.lock import LIBRARY_LOCK
from fftq._lazy.store import Store
from fleet import TIMEOUT
from lazy_arrays import Files, Uses, dask_array, h5py, netCDF4, xarray, zarr
from scipy import signal


@pytest.fixture
def files(tmp_path):
    with Files(tmp_path) as files:
        yield files


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Makes modest arrays need many blocks, sections and the temporary file."""
    monkeypatch.setattr("fftq._lazy.blocks.BLOCK_BYTES", 16 << 10)
    monkeypatch.setattr("fftq._lazy.blocks.SECTION_BYTES", 64 << 10)
    monkeypatch.setattr("fftq._lazy.staging.MEMORY_BYTES", 64 << 10)
    monkeypatch.setattr("fftq._lazy.order._ROUND_BYTES", 64 << 10)
    monkeypatch.setattr("fftq._request._SMALL_INPUT_BYTES", 0)


@pytest.fixture(scope="module")
def splitter(fleet):
    """Like small_client, for the tests in which the samples' way does not matter."""
    with fftq.Client(fleet.url, queue="small") as client:
        yield client


@pytest.fixture(params=["lazily", "at once"])
def both_readings(request, small_blocks, monkeypatch):
    if request.param == "at once":
        monkeypatch.setattr("fftq._request._SMALL_INPUT_BYTES", 256 << 10)


@pytest.fixture
def temporary_files(monkeypatch):
    """The temporary files that are opened."""
    opened = []
    original = tempfile.TemporaryFile

    def record():
        opened.append(original())
        return opened[-1]

    monkeypatch.setattr(tempfile, "TemporaryFile", record)
    return opened


def last(output):
    return output[-1] if isinstance(output, tuple) else output


@pytest.mark.parametrize("library", ["h5py", "zarr", "netcdf", "xarray", "dask"])
@pytest.mark.parametrize(
    ("dtype", "chunks"), [(">i2", (1700, 2)), (">f4", None), ("c16", (999, 3))]
)
@pytest.mark.filterwarnings("ignore:Input data is complex")
def test_every_library_is_read_and_written(splitter, files, noise, library, dtype, chunks):
    x = noise((9000, 3), dtype)
    lazy = getattr(files, library)(x, chunks)
    assert_same(splitter.welch(lazy, axis=0), signal.welch(x, axis=0))

    want = np.fft.fft(x)
    assert fftq.output_spec("fft", lazy) == (want.shape, want.dtype)
    out = getattr(files, library.replace("xarray", "netcdf"))(np.zeros_like(want), chunks)
    assert splitter.fft(lazy, out=out) is out
    assert_same(np.asarray(out[...]), want)


KERNEL = np.arange(1.0, 41)
LONG = (12_000, 3)
CASES = [
    ("fft", (300, 7, 20), (1, 7, 20), {"axis": 0}),
    ("rfft", (300, 7, 20), (1, 7, 20), {"axis": 0, "n": 250}),
    ("irfft", (30, 70, 20), (7, 9, 6), {"axis": 1, "n": 200}),
    ("ihfft", (300, 100), (70, 33), {}),
    ("fft2", (30, 70, 20), (7, 9, 6), {"axes": (2, 0), "s": (16, 33)}),
    ("fftn", (3, 20, 12, 10), (2, 9, 5, 3), {"axes": (1, 2, 3)}),
    ("hilbert", (300, 90), (70, 33), {"axis": 0, "N": 400}),
    ("welch", (50_000,), (777,), {}),
    ("welch", LONG, (500, 3), {"axis": 0, "average": "median"}),
    ("welch", LONG, (500, 3), {"axis": 0, "nperseg": 100, "noverlap": -37}),
    ("welch", (2, 12_000, 3), (2, 500, 2), {"axis": 1, "return_onesided": False}),
    ("spectrogram", LONG, (500, 3), {"axis": 0}),
    ("spectrogram", LONG, (500, 2), {"axis": 0, "mode": "phase"}),
    ("spectrogram", LONG, (500, 3), {"axis": 0, "integrate": 1000, "db": True, "bins": (3, 90)}),
    ("spectrogram", (40_000,), (777,), {"integrate": 15_000}),
    ("stft", (3, 12_000), (2, 500), {"center": True}),
    ("istft", (2, 150, 129), (2, 11, 50), {}),
    ("convolve", LONG, (500, 3), {"in2": KERNEL[:, None], "mode": "same"}),
    ("correlate", (40_000,), (777,), {"in2": KERNEL, "mode": "valid"}),
    ("fftconvolve", (12, 50, 40), (5, 20, 9), {"in2": KERNEL.reshape(1, 5, 8)}),
    ("resample_poly", LONG, (500, 3), {"up": 3, "down": 2}),
    ("resample", (40_000,), (777,), {"up": 1, "down": 5, "tune": 0.1}),
    ("matmul", (900, 40), (70, 33), {"matrix": np.outer(KERNEL, KERNEL)}),
]


@pytest.mark.parametrize(("op", "shape", "chunks", "keys"), CASES)
def test_every_operation_moves_each_chunk_once(
    small_client, files, noise, monkeypatch, op, shape, chunks, keys
):
    x = noise(shape)
    want = small_client.submit(op, x, **keys).result()
    lazy = files.h5py(x, chunks)
    reads = Uses(monkeypatch, lazy, "__getitem__")
    spec = fftq.output_spec(op, lazy, **keys)
    assert not reads.boxes
    out_chunks = tuple(length // 7 + 2 if length > 1 else 1 for length in spec.shape)
    out = files.h5py(np.zeros(*spec), out_chunks)
    writes = Uses(monkeypatch, out, "__setitem__")

    got = small_client.submit(op, lazy, out=out, **keys).result()
    assert last(got.output) is out
    assert_same(out[...], last(want.output))
    assert got.flagged.shape == want.flagged.shape and not got.flagged.any()
    assert reads.largest < 0.25
    assert reads.per_chunk(chunks) - {0} == {1}
    assert writes.per_chunk(out_chunks) == {1}
    assert (reads.threads, writes.threads) == ({"fftq-read_0"}, {"fftq-write_0"})


@pytest.mark.parametrize(
    ("x_shape", "y_shape", "keys"),
    [
        ((3, 12_000), (3, 12_000), {}),
        ((12_000,), (3, 9000), {}),
        ((3, 9000), (1, 12_000), {"noverlap": -50}),
        ((4, 1, 600), (5, 600), {}),
        ((12_000, 1), (12_000, 3), {"axis": 0}),
    ],
)
def test_two_lazy_inputs(splitter, files, noise, monkeypatch, x_shape, y_shape, keys):
    arrays = [noise(x_shape), noise(y_shape, "i2")]
    chunks = [tuple(min(length, 500) for length in array.shape) for array in arrays]
    lazy = list(map(files.h5py, arrays, chunks))
    reads = [Uses(monkeypatch, array, "__getitem__") for array in lazy]
    assert_same(splitter.csd(*lazy, **keys), splitter.csd(*arrays, **keys))
    for uses, shape in zip(reads, chunks, strict=True):
        assert uses.per_chunk(shape) - {0} == {1}


@pytest.mark.parametrize("reference", [2, "all"])
def test_a_channel_as_the_reference(splitter, files, noise, reference):
    x = noise((3, 6000))
    got = splitter.submit("transfer", files.zarr(x, (2, 2500)), reference=reference).result()
    assert_identical(got, splitter.submit("transfer", x, reference=reference).result())


def test_a_lazy_kernel_and_a_longer_second_input(splitter, files, noise):
    short, long = noise(50, "c16"), noise(20_000)
    want = signal.correlate(short, long)
    out = files.zarr(np.zeros_like(want), (3000,))
    splitter.correlate(files.h5py(short, None), files.h5py(long, (777,)), out=out)
    assert_same(out[...], want)


def test_peaks_of_channels_that_take_turns(splitter, files, noise):
    x = noise(LONG)
    keys = {"in2": KERNEL[:, None], "peaks": 4, "distance": 9}
    got = splitter.submit("correlate", files.h5py(x, (500, 3)), **keys).result()
    assert_repeated(got.output, splitter.submit("correlate", x, **keys).result().output)


@pytest.mark.parametrize(
    ("op", "shape", "chunks", "keys"),
    [
        ("welch", (40_000, 3), (500, 3), {"axis": 0}),
        ("welch", (12, 10_000), (1, 5000), {}),  # though one block of `out` has all the signals
        ("csd", (2, 50_000), (2, 500), {"reference": "all"}),
    ],
)
def test_a_long_recording_needs_no_temporary_file(
    splitter, files, noise, monkeypatch, temporary_files, op, shape, chunks, keys
):
    monkeypatch.setattr("fftq._lazy.staging.MEMORY_BYTES", 320 << 10)
    x = noise(shape)
    lazy = files.h5py(x, chunks)
    reads = Uses(monkeypatch, lazy, "__getitem__")
    out = files.h5py(np.zeros(*fftq.output_spec(op, lazy, **keys)), None)
    splitter.submit(op, lazy, out=out, **keys).result()
    assert not temporary_files
    assert reads.per_chunk(chunks) == {2 if op == "csd" else 1}  # as signals, and as references
    assert np.array_equal(out[...], splitter.submit(op, x, **keys).result().output[1])


def test_reading_stays_a_window_ahead_of_writing(fleet, files, noise, monkeypatch, temporary_files):
    # A window's outputs may come in any order, so all its blocks must fit.
    monkeypatch.setattr("fftq._lazy.staging.MEMORY_BYTES", 256 << 10)
    x = noise((2048, 64), "c16")
    source, out = files.h5py(x, (16, 64)), files.h5py(0 * x, (16, 64))
    reads = Uses(monkeypatch, source, "__getitem__")
    writes = Uses(monkeypatch, out, "__setitem__")
    leads = []
    reads.before = lambda: leads.append(len(reads.boxes) - len(writes.boxes))
    with fftq.Client(fleet.url, queue="small", transport="stored") as client:
        client.fft(source, out=out)
    assert len(leads) == 128 and max(leads) <= 8 and not temporary_files


def test_chunks_that_every_array_needs_wait_in_a_file(splitter, files, noise, temporary_files):
    x = noise((100, 600))
    assert_same(splitter.fft(files.h5py(x, (1, 600)), axis=0), np.fft.fft(x, axis=0))
    assert temporary_files and all(file.closed for file in temporary_files)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_temporary_folder_is_named(client, files, noise, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(open, "/dev/full", "r+b"))
    monkeypatch.setattr("fftq._lazy.blocks.BLOCK_BYTES", 1)
    with pytest.raises(OSError, match="TMPDIR sets that folder"):
        client.fft(files.h5py(noise((100, 200)), (1, 200)), axis=0)


def test_a_zarr_shard_is_written_once(splitter, files, noise, monkeypatch):
    x = noise((400, 64))
    out = files.zarr(np.zeros(x.shape, complex), (10, 32), shards=(110, 64))
    writes = Uses(monkeypatch, out, "__setitem__")
    splitter.fft(x, out=out)
    assert writes.per_chunk(out.shards) == {1}
    assert_same(out[...], np.fft.fft(x))


def test_an_unlimited_netcdf_dimension_grows(client, files, noise):
    x = noise((5000, 2))
    want = signal.resample_poly(x, 2, 1)
    out = files.empty_netcdf(want.shape, want.dtype, (512, 2), is_unlimited=True)
    client.resample_poly(x, 2, 1, out=out)
    assert_same(np.asarray(out[...]), want)


@pytest.mark.parametrize("way", ["netcdf", "unmasked", "in memory", "xarray", "xarray's dask"])
@pytest.mark.parametrize("scale", [None, np.float32(0.25)])
def test_scale_factors_and_fill_values(client, both_readings, files, noise, way, scale):
    variable = files.netcdf(noise((600, 4), "i2"), (100, 4), fill_value=-999)
    variable[77, 2] = np.ma.masked
    if scale:
        variable.setncatts({"scale_factor": scale, "add_offset": np.float32(3)})
    x = variable[...]
    variable.set_auto_mask(way != "unmasked")
    lazy = x if way == "in memory" else variable
    if "xarray" in way:
        lazy = files.in_xarray(variable, chunks={} if "dask" in way else None)

    result = client.submit("rfft", lazy, axis=0).result()
    assert result.flagged.tolist() == [False, False, True, False]
    want = np.fft.rfft(x.data, axis=0).astype(result.output.dtype)
    assert_same(result.output[:, ~result.flagged], want[:, ~result.flagged])


def test_a_variable_over_several_files_is_scaled_and_masked(client, tmp_path):
    paths = [tmp_path / "first.nc", tmp_path / "second.nc"]
    for path in paths:
        with netCDF4.Dataset(path, "w", format="NETCDF3_CLASSIC") as file:
            file.createDimension("time", None)
            file.createDimension("sample", 2)
            variable = file.createVariable("x", "i2", ("time", "sample"), fill_value=-9)
            variable.scale_factor = 0.25
            variable[:] = np.ma.masked_equal([[0.75, 0.5], [1, 0]], 0)
    with netCDF4.MFDataset(paths) as files:
        result = client.submit("fft", files["x"]).result()
    assert result.flagged.tolist() == [False, True, False, True]
    assert result.output[2].tolist() == [1.25, 0.25]


def test_a_small_input_goes_in_a_call(client, files, noise, monkeypatch, told):
    monkeypatch.setattr("fftq._request._SMALL_INPUT_BYTES", 256 << 10)
    x = noise((4, 64))
    assert_same(client.fft(files.h5py(x, None), axis=0), np.fft.fft(x, axis=0))
    assert "call" in told()


def test_fill_values_that_a_library_does_not_mask(client, files):
    def half_written(**keys):
        variable = files.empty_netcdf((2, 64), np.dtype("f4"), None, False, **keys)
        variable[0] = 1
        return variable

    dataset = files.h5py(np.array([[1, 2], [3, -999.9]], "f4"), None)
    dataset.attrs["missing_value"] = -999.9
    undecoded = files.in_xarray(half_written(fill_value=-1), mask_and_scale=False)
    for lazy in (dataset, half_written(), files.in_xarray(half_written()), undecoded):
        assert client.submit("fft", lazy).result().flagged.tolist() == [False, True]


def test_integers_that_cannot_be_used_are_refused(client, both_readings, files):
    unwritten = files.empty_netcdf((2, 64), np.dtype("i2"), None, False)
    with pytest.raises(ValueError, match=r"missing sample \(a fill value\) in \[0:2, 0:64\]"):
        client.fft(unwritten)
    large = files.h5py(np.array([1, 2**60, 3]), None)
    with pytest.raises(fftq.UnsupportedError, match="too large for an exact answer"):
        client.convolve(large, [1, 1])
    with pytest.raises(fftq.UnsupportedError, match="too large for an exact answer"):
        client.resample_poly(large, 1, 1)


@pytest.mark.parametrize(
    ("change", "most_runs"),
    [
        (lambda x: x.T, 1),
        (lambda x: x.rechunk((250, 10)), 1),
        (lambda x: x.cumsum(axis=0), 1),
        (lambda x: x.map_overlap(lambda block: np.roll(block, 1, 0), 1, boundary=0), 1.25),
        (lambda x: x - x.mean(), 2),  # what does not fit in memory is computed for each use
    ],
)
def test_a_dask_graph_runs_about_once(splitter, noise, monkeypatch, change, most_runs):
    monkeypatch.setattr("fftq._lazy.dask_store._KEPT_BYTES", 200_000)
    runs = Counter()

    def count(block, block_id):
        runs[block_id] += 1
        return block

    source = dask_array.from_array(noise((6000, 10)), chunks=(500, 10))
    x = change(source.map_blocks(count, meta=np.empty((0, 0))))
    got = splitter.fft(x, axis=x.shape.index(10))
    assert len(runs) == 12 and runs.total() <= 12 * most_runs
    assert_same(got, np.fft.fft(x.compute(), axis=x.shape.index(10)))


@pytest.mark.parametrize(
    ("function", "text"),
    [(lambda block: np.tile(block, 2), "right chunks"), (lambda block: block / 7, "given float64")],
)
def test_a_dask_array_that_misdescribes_its_chunks_is_refused(client, function, text):
    x = dask_array.ones((4, 8), dtype=int, chunks=(2, 8)).map_blocks(function, dtype=int)
    with pytest.raises((TypeError, ValueError), match=text):
        client.fft(x)


def test_a_dask_task_may_call_fftq(client, files, noise):
    x = noise((4, 8), "c16")
    inner = files.h5py(x, None)
    spectra = dask_array.map_blocks(lambda: client.fft(inner), chunks=((4,), (8,)), meta=x[:0])
    assert_same(client.submit("ifft", spectra).result(TIMEOUT).output, x)


def test_a_dask_task_may_pass_fftq_a_list(client):
    x = dask_array.map_blocks(lambda: client.fft([1, 2]), chunks=((2,),), meta=np.empty(0, complex))
    assert_same(client.submit("ifft", x).result(TIMEOUT).output, np.array([1, 2], complex))


def test_a_dask_out_stands_for_files_while_it_is_used(client, noise, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    x = noise((300, 64))
    out = dask_array.empty(x.shape, dtype=complex, chunks=((100, 0, 7, 193), (50, 14, 0)))
    client.fft(x, out=out)
    monkeypatch.delattr("ast.literal_eval")  # Python 3.11.7 fails if threads are in it together
    power = abs(out) ** 2
    del out
    gc.collect()
    assert_same(power.compute(), abs(np.fft.fft(x)) ** 2)
    del power
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_a_wrong_out_is_refused_before_any_work(idle_server, files, tmp_path):
    x = np.zeros((4, 8), complex)
    dataset, array, variable = files.h5py(x, None), files.zarr(x, None), files.netcdf(x, None)
    closed, unwritable = files.h5py(x, None), files.netcdf(x, None)
    paths = closed.file.filename, unwritable.group().filepath()
    closed.file.close()
    unwritable.group().close()
    read_only = [
        files.enter_context(h5py.File(paths[0]))["x"],
        files.enter_context(netCDF4.Dataset(paths[1], auto_complex=True))["x"],
        zarr.open_array(array.store.root, mode="r"),
    ]
    in_group = zarr.create_array(tmp_path / "group", name="x", data=x, dimension_names="ab")
    in_xarray = partial(xarray.open_zarr, tmp_path / "group", consolidated=False)
    cases = [
        (x, files.h5py(x.T, None), r"shape \(8, 4\); the output has \(4, 8\)"),
        (x, files.netcdf(x[:3], None), r"shape \(3, 8\)"),
        (x, files.zarr(x.real, None), "hold complex128, and it is of float64"),
        (x, files.xarray(x, None), "would not write to its file"),
        (x, x.tolist(), "not a list"),
        (x, closed, "closed"),
        *[(x, out, "read-only") for out in read_only],
        (dataset, dataset.file["x"], "out is the input"),
        (variable, variable, "out is the input"),
        (read_only[2], array, "out is the input"),
        (dask_array.from_zarr(array) + 1, array, "out is the input"),
        (in_xarray(chunks=None).x, in_group, "out is the input"),
        (in_xarray().x * 2, in_group, "out is the input"),
    ]
    with fftq.Client(idle_server.url) as client:
        for source, out, text in cases:
            with pytest.raises((TypeError, ValueError), match=text):
                client.submit("fft", source, out=out)


@pytest.mark.parametrize("method", ["__getitem__", "__setitem__"])
def test_a_failed_read_or_write_ends_the_call(
    small_client, fleet, files, noise, monkeypatch, temporary_files, method
):
    x = noise((2000, 64), "c16")
    source, out = files.h5py(x, (16, 64)), files.h5py(x, (16, 64))
    uses = Uses(monkeypatch, source if method == "__getitem__" else out, method)

    def fail():
        if len(uses.boxes) == 40:
            raise OSError("the disk is broken")

    uses.before = fail
    with pytest.raises(OSError, match="the disk is broken"):
        small_client.fft(source, out=out)
    assert len(uses.boxes) == 40
    assert not fleet.jetstream(lambda js: js.stream_info("FFT_JOBS_small")).state.messages
    assert all(file.closed for file in temporary_files)
    assert_same(small_client.fft(x[:3]), np.fft.fft(x[:3]))


def test_a_slow_write_holds_up_only_its_own_cancellation(fleet, files, noise, monkeypatch):
    x = noise((200, 64), "c16")
    out = files.h5py(x, (16, 64))
    writes = Uses(monkeypatch, out, "__setitem__")
    has_begun, may_end = threading.Event(), threading.Event()
    writes.before = lambda: (has_begun.set(), may_end.wait(TIMEOUT))

    async def main():
        async with fftq.AsyncClient(fleet.url) as client:
            call = client.submit("fft", x, out=out)
            assert await asyncio.to_thread(has_begun.wait, TIMEOUT)
            call.cancel()
            assert_same(await client.fft(x), np.fft.fft(x))
            assert not call.done()
            may_end.set()
            await asyncio.wait([call])
            assert call.cancelled() and len(writes.boxes) == 1

    asyncio.run(main())


def test_calls_take_turns_in_netcdf(splitter, files, noise, monkeypatch):
    x = noise((300, 64), "c16")
    makers = [files.netcdf, files.netcdf, files.xarray, files.xarray]
    pairs = [(make(x, (16, 64)), files.netcdf(0 * x, (16, 64))) for make in makers]
    inside = []

    def watch(original):
        def call(store, *args):
            inside.append(store)
            try:
                return original(store, *args)
            finally:
                assert inside == [store] or netCDF4.Variable not in [type(s.array) for s in inside]
                inside.remove(store)

        return call

    for method in ("read", "write"):
        monkeypatch.setattr(Store, method, watch(getattr(Store, method)))
    with ThreadPoolExecutor(4) as threads:
        outs = list(threads.map(lambda pair: splitter.fft(pair[0], out=pair[1]), pairs))
    for out in outs:
        assert_same(np.asarray(out[...]), np.fft.fft(x))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_wait_for_its_parents_reads(files):
    variable = files.netcdf(np.ones(8), None)
    child = multiprocessing.get_context("fork").Process(
        target=fftq.output_spec, args=("fft", variable), daemon=True
    )
    with LIBRARY_LOCK.shared():
        child.start()
    child.join(TIMEOUT)
    assert child.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("library", ["netcdf", "xarray", "dask", "dask_of_h5py"])
def test_a_fork_waits_for_the_slice_that_is_being_read(client, files, monkeypatch, library):
    """Or the child would inherit the library's locks, with no thread to release them."""
    x = getattr(files, library)(np.ones(8), None if library == "netcdf" else (8,))
    is_reading = threading.Event()
    has_forked = threading.Event()
    forked_meanwhile = []
    delayed = fftq._fork.delayed

    @contextlib.contextmanager
    def slow_slice():
        with delayed():
            if is_reading.is_set() or not threading.current_thread().name.startswith("fftq-read"):
                yield
                return
            is_reading.set()
            has_forked.wait(0.2)
            yield
            forked_meanwhile.append(has_forked.wait(0.05))

    monkeypatch.setattr("fftq._fork.delayed", slow_slice)
    future = client.submit("rfft", x)
    assert is_reading.wait(TIMEOUT)
    child = multiprocessing.get_context("fork").Process(target=client.rfft, args=(x,), daemon=True)
    child.start()
    has_forked.set()
    child.join(TIMEOUT)
    assert (forked_meanwhile, child.exitcode) == ([False], 0)
    assert_same(future.result(TIMEOUT).output, np.fft.rfft(np.ones(8)))


def test_dasks_slow_import_is_over_before_a_slice_is_read():
    pytest.importorskip("distributed")
    script = """
import sys, dask.array, fftq._lazy
fftq._lazy.open_input(dask.array.ones(8))
assert "distributed" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=TIMEOUT)


@pytest.mark.parametrize("library", ["netcdf", "xarray"])
def test_no_dropped_file_is_closed_while_netcdf_is_read(files, library):
    """The garbage collector would close it from another thread, and crash the process."""
    x = getattr(files, library)(np.ones(8), None)
    is_collecting = threading.Event()
    has_read = threading.Event()
    seen = []

    class Dropped:
        def __del__(self):
            is_collecting.set()
            has_read.wait(0.2)
            is_collecting.clear()

    def drop_and_collect():
        dropped = Dropped()
        dropped.cycle = dropped
        del dropped
        gc.collect()

    class Watched:
        def __getattr__(self, name):
            return getattr(inner, name)

        def __getitem__(self, box):
            seen.append((gc.isenabled(), is_collecting.is_set()))
            has_read.set()
            return inner[box]

    view = LazyView.of(open_input(x))
    inner = view.store.array
    view.store.array = Watched()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(drop_and_collect)
        assert is_collecting.wait(TIMEOUT)
        assert_same(np.asarray(view), np.ones(8))
    assert seen == [(False, False)]
    assert gc.isenabled()


def test_many_metrics_are_kept_in_a_file(client, files, noise, monkeypatch, temporary_files):
    monkeypatch.setattr("fftq._per_array._MEMORY_BYTES", 1000)
    x = noise((2000, 8))
    got = client.submit("fft", files.h5py(x, (500, 8))).result()
    assert len(temporary_files) == 3
    assert_identical(got, client.submit("fft", x).result())


def test_no_library_is_imported():
    code = (
        "import fftq, sys; fftq.output_spec('fft', range(8));"
        " print(*{'h5py', 'zarr', 'netCDF4', 'xarray', 'dask'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
