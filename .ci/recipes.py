"""Run docs/recipes.md on recordings whose answers are known, and check them: recipes.py [FOLDER]

The commands use bin/fftq. If a folder is named, the inputs and outputs stay there to be looked at.
"""

import csv
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import manual
import numpy as np
import scipy.signal
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from scipy.io import wavfile

Array = NDArray[Any]

RADIO_RATE, RADIO_CENTER = 250_000, 433_900_000
PREAMBLE_TIMES = [0.5, 1.25, 4.75]
STEADY_CARRIER, BRIEF_CARRIER = 433_921_000, 433_850_000
SENSOR_RATE, SENSOR_GAIN = 8192, 10.2
TONES = {"a.wav": [(120, 0.05), (733, 0.02)], "b.wav": [(121, 0.08), (1460, 0.01)]}
STRUCTURE = scipy.signal.iirpeak(400, 8, SENSOR_RATE)
KNOCKS_A_SECOND = 87
ROOM_RATE, ROOM_TONE = 48_000, 0.1


def times(rate: int, seconds: int) -> Array:
    return np.arange(rate * seconds) / rate


def write_wav(path: Path, rate: int, samples: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    wavfile.write(path, rate, samples.astype(np.float32))


def read_column(path: Path, name: str) -> Array:
    with path.open(encoding="utf-8", newline="") as file:
        return np.array([float(row[name]) for row in csv.DictReader(file)])


def make_radio(folder: Path, rng: np.random.Generator) -> None:
    t = times(RADIO_RATE, 6)
    samples = 0.01 * (rng.normal(size=len(t)) + 1j * rng.normal(size=len(t)))
    samples += 0.1 * np.exp(2j * np.pi * (STEADY_CARRIER - RADIO_CENTER) * t)
    samples += 0.05 * np.exp(2j * np.pi * (BRIEF_CARRIER - RADIO_CENTER) * t) * (abs(t - 3) < 1)
    preamble = np.exp(2j * np.pi * rng.random(128))
    for time in PREAMBLE_TIMES:
        first = round(time * RADIO_RATE)
        samples[first : first + len(preamble)] += 0.5 * preamble
    preamble.astype(np.complex64).tofile(folder / "preamble.cf32")
    samples.astype(np.complex64).tofile(folder / "night.sigmf-data")
    meta = {
        "global": {
            "core:datatype": "cf32_le",
            "core:sample_rate": RADIO_RATE,
            "core:version": "1.0.0",
        },
        "captures": [{"core:sample_start": 0, "core:frequency": RADIO_CENTER}],
        "annotations": [],
    }
    (folder / "night.sigmf-meta").write_text(json.dumps(meta))


def check_radio(folder: Path) -> None:
    carriers = read_column(folder / "carriers.csv", "frequency")
    assert_array_equal(carriers, [STEADY_CARRIER, BRIEF_CARRIER])
    assert_allclose(read_column(folder / "hits.csv", "time"), PREAMBLE_TIMES, atol=1e-9)

    meta = json.loads((folder / "channel.sigmf-meta").read_text())
    rate, center = meta["global"]["core:sample_rate"], meta["captures"][0]["core:frequency"]
    assert_array_equal([rate, center], [48_000, 433_920_000])
    channel = np.fromfile(folder / "channel.sigmf-data", np.complex64)
    freqs, power = scipy.signal.welch(channel, rate, nperseg=480, return_onesided=False)
    assert_allclose(center + freqs[power.argmax()], STEADY_CARRIER, rtol=1e-12)


def make_vibration(folder: Path, rng: np.random.Generator) -> None:
    t = times(SENSOR_RATE, 8)
    for name, tones in TONES.items():
        signal = sum(amplitude * np.sin(2 * np.pi * hertz * t) for hertz, amplitude in tones)
        write_wav(folder / "runs" / name, SENSOR_RATE, signal + 1e-4 * rng.normal(size=len(t)))

    force = 0.1 * rng.normal(size=len(t))
    response = scipy.signal.lfilter(*STRUCTURE, force) + 1e-3 * rng.normal(size=len(t))
    write_wav(folder / "hammer.wav", SENSOR_RATE, np.column_stack([force, response]))

    since_knock = t % (1 / KNOCKS_A_SECOND)
    ringing = 0.5 * np.exp(-300 * since_knock) * np.sin(2 * np.pi * 2500 * t)
    write_wav(folder / "bearing.wav", SENSOR_RATE, ringing + 0.02 * rng.normal(size=len(t)))


def check_vibration(folder: Path) -> None:
    hertz, amplitudes = np.concatenate(list(TONES.values())).T
    assert_allclose(read_column(folder / "tones.csv", "frequency"), hertz, atol=1)
    assert_allclose(read_column(folder / "tones.csv", "value"), SENSOR_GAIN * amplitudes, rtol=5e-3)

    force, response = wavfile.read(folder / "hammer.wav")[1].T
    cross = scipy.signal.csd(force, response, nperseg=2048)[1]
    with np.load(folder / "frf.npz") as frf:
        want = cross / scipy.signal.welch(force, nperseg=2048)[1]
        assert_allclose(frf["output"][1], want, atol=1e-5)
    assert_array_equal(read_column(folder / "knocks.csv", "frequency"), [KNOCKS_A_SECOND])


def make_audio(folder: Path, rng: np.random.Generator) -> None:
    t = times(16_000, 2)
    write_wav(folder / "speech/sweeps/1.wav", 16_000, 0.3 * scipy.signal.chirp(t, 100, 2, 7000))
    t = times(ROOM_RATE, 4)
    room = ROOM_TONE * np.sin(2 * np.pi * 1000 * t) + 1e-3 * rng.normal(size=len(t))
    write_wav(folder / "room.wav", ROOM_RATE, room)


def check_audio(folder: Path) -> None:
    [mel] = np.load(folder / "mel/sweeps/1.npy")
    assert_array_equal(mel.shape, [201, 80])
    loudest = mel[2:-2].argmax(axis=1)
    assert_array_equal(loudest, np.sort(loudest))  # the chirp rises

    centres, levels = np.loadtxt(folder / "thirds.csv", delimiter=",", skiprows=1).T
    assert_allclose(centres[levels.argmax()], 1000)
    assert_allclose(levels.max(), 10 * np.log10(ROOM_TONE**2 / 2), atol=0.01)

    rate, back = wavfile.read(folder / "back.wav")
    room = wavfile.read(folder / "room.wav")[1]
    assert_array_equal([rate, len(back)], [ROOM_RATE, len(room) // 512 * 512])
    assert_allclose(back, room[: len(back)], atol=1e-6)


def main() -> None:
    os.environ["PATH"] = f"{manual.CHECKOUT / 'bin'}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        folder.mkdir(exist_ok=True)
        rng = np.random.default_rng(1)
        for make in (make_radio, make_vibration, make_audio):
            make(folder, rng)
        manual.run(manual.CHECKOUT / "docs/recipes.md", folder, Path(scratch))
        for check in (check_radio, check_vibration, check_audio):
            check(folder)


if __name__ == "__main__":
    main()
