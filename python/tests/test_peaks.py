"""What a table of peaks leaves out, and how little the client holds while it finds them."""

import tracemalloc

import numpy as np
import pytest
from compare import assert_repeated
from fftq import _peak_list
from fftq._split import PeakJoiner, PeakRule, peaks
from scipy import signal

RULES = [
    PeakRule(threshold=0.5),
    PeakRule(count=5),
    PeakRule(threshold=-9, distance=7),
    PeakRule(threshold=0, distance=90),
    PeakRule(count=4, distance=40),
    PeakRule(count=2, distance=5000),
]


def candidates(values):
    """Returns what a worker may send for a piece: the plateaus at its ends, and its maxima."""
    padded = np.append(values, np.nan)  # this stands for the values beyond both ends
    changes = np.flatnonzero(np.diff(values))
    head_last = changes[0] if changes.size else len(values) - 1
    tail_first = changes[-1] + 1 if changes.size else 0
    indexes = [head_last, head_last + 1, tail_first - 1, tail_first, *signal.find_peaks(values)[0]]
    return np.column_stack([indexes, padded[indexes]])


@pytest.mark.parametrize("rule", RULES, ids=repr)
@pytest.mark.parametrize("block", [3, 256])
def test_pieces_in_any_order_give_scipys_peaks(monkeypatch, rule, block):
    monkeypatch.setattr(peaks, "_BLOCK", block)
    rng = np.random.default_rng(3)
    for _ in range(40):
        levels = rng.normal(size=300) + rng.choice([-0.3, 0, 0.3]) * np.arange(300)
        x = np.repeat(levels, rng.choice([1, 1, 1, 2, 30], 300))
        cuts = np.unique([0, len(x), *rng.integers(0, len(x), rng.choice([1, 9, 200]))])
        joiner = PeakJoiner(rule, len(x))
        found = [
            joiner.add(range(cuts[i], cuts[i + 1]), candidates(x[cuts[i] : cuts[i + 1]]))
            for i in np.argsort(np.arange(len(cuts) - 1) + rng.normal(0, 2, len(cuts) - 1))
        ]
        want, _ = signal.find_peaks(x, height=rule.threshold, distance=rule.distance)
        if rule.count:
            want = want[np.argsort(-x[want])][: rule.count]
        assert np.concatenate(found).tolist() == np.column_stack([want, x[want]]).tolist()


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_a_long_signals_candidates_are_not_held(rule, noise):
    piece = candidates(noise(300))
    joiner = PeakJoiner(rule, 10**9)
    tracemalloc.start()
    try:
        for start in range(0, 400 * 300, 300):
            joiner.add(range(start, start + 300), piece + np.array([0, np.sin(start)]))
        snapshot = tracemalloc.take_snapshot()
    finally:
        tracemalloc.stop()
    # Other tests' clients have threads, whose read buffers are traced too.
    only_arrays = tracemalloc.DomainFilter(inclusive=True, domain=np.lib.tracemalloc_domain)
    held = sum(trace.size for trace in snapshot.filter_traces([only_arrays]).traces)
    assert 0 < held < 20 * piece.nbytes


@pytest.mark.parametrize("length", [1000, 40_001], ids=["whole", "cut"])
@pytest.mark.parametrize("op", ["correlate", "psd", "spectrogram"])
def test_a_flagged_array_has_no_peaks_in_the_table(small_client, noise, caplog, op, length):
    x = noise((3, length))
    others = [noise((1, 9))] if op == "correlate" else []
    whole = small_client.submit(op, x, *others, peaks=3).result()
    assert whole.peaks_flagged == 0
    assert not caplog.records

    doubted = small_client.submit(op, x, *others, peaks=3, tolerance=1e-300).result()
    assert doubted.flagged.all()
    assert (len(doubted.output), doubted.peaks_flagged) == (0, len(whole.output))
    assert "3 flagged arrays" in caplog.text

    x[1, -200] = np.nan  # the pieces before it are good
    result = small_client.submit(op, x, *others, peaks=3).result()
    assert result.flagged.tolist() == [False, True, False]
    assert_repeated(result.output, whole.output[whole.output["array"] != 1])


@pytest.mark.parametrize("length", [1000, 40_001], ids=["whole", "cut"])
@pytest.mark.parametrize("op", ["resample", "spectrogram"])
@pytest.mark.parametrize("rule", [{"threshold": 0}, {"peaks": 30}], ids=str)
def test_a_full_table_keeps_its_first_rows(
    small_client, noise, monkeypatch, caplog, op, rule, length
):
    x = noise((4, length))
    x[0, -200] = np.nan  # its peaks must take no space
    factors = (1, 1) if op == "resample" else ()
    whole = small_client.submit(op, x, *factors, **rule).result()
    assert whole.peaks_over_limit == 0

    monkeypatch.setattr(_peak_list, "MAX_ROWS", 40)
    result = small_client.submit(op, x, *factors, **rule).result()
    assert result.output.tolist() == whole.output[:40].tolist()
    assert result.peaks_over_limit == len(whole.output) - 40
    assert result.peaks_flagged == whole.peaks_flagged
    assert "full at 40 peaks" in caplog.text


@pytest.mark.parametrize("length", [1024, 40_001], ids=["whole", "cut"])
def test_a_carrier_at_the_centre_frequency_is_a_peak(small_client, noise, length):
    x = 5 + noise(length, "c16")
    result = small_client.submit("psd", x, 8000, detrend=False, fc=1e6, peaks=1).result()
    assert result.output["frequency"].tolist() == [1e6]
    assert result.axes["frequency"][result.output["index"]].tolist() == [1e6]
