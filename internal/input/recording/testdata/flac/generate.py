"""Write the FLAC files in this folder. It needs NumPy and soundfile."""

from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

HERE = Path(__file__).parent


def signal(samples: int, channels: int, bits: int) -> NDArray[np.int32]:
    """Return a sawtooth in the high bits of int32. The Go tests have the same formula."""
    i = np.arange(samples)[:, np.newaxis]
    channel = np.arange(channels)
    step = 2**bits // 256
    values = (i // 8 + 3 * channel) % 256 * step + (i // 64) % step - 2 ** (bits - 1)
    return (values << (32 - bits)).astype(np.int32)


def write(file: Path, samples: int, channels: int, bits: int, rate: int) -> None:
    subtype = "PCM_S8" if bits == 8 else f"PCM_{bits}"
    soundfile.write(file, signal(samples, channels, bits), rate, subtype, format="FLAC")


def main() -> None:
    write(HERE / "mono8.flac", 4200, 1, 8, 24000)
    write(HERE / "stereo16.flac", 4200, 2, 16, 44100)
    write(HERE / "three24.flac", 300, 3, 24, 176400)


if __name__ == "__main__":
    main()
