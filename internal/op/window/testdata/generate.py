"""Write scipy.txt. Each line has a window, a length, and the values at indices(length)."""

from pathlib import Path

from scipy.signal import get_window

WINDOWS = """
    boxcar hann hamming blackman blackmanharris flattop nuttall barthann bartlett bohman cosine
    lanczos parzen triang kaiser,8.6 tukey tukey,0.3 gaussian,2.5 chebwin,50 chebwin,120 dpss,0.4
    dpss,3.4 taylor taylor,7,55.5,0 taylor,100,80 exponential exponential,,3 exponential,1.5,20
    general_hamming,0.7 general_gaussian,1.5,7 general_cosine,1,1.9,1.3,-0.4
    kaiser_bessel_derived,12
"""
LENGTHS = [1, 2, 3, 7, 8, 65, 100]


def indices(length: int) -> list[int]:
    """Return the samples that the table keeps, as in values_test.go."""
    return sorted({0, length // 5, length // 3, length // 2, length - 1})


def line(text: str, suffix: str, length: int) -> str:
    """Return a line of the table, which says "refused" where SciPy has no such window."""
    name, *arguments = text.split(",")
    numbers = [(float if "." in a else int)(a) if a else None for a in arguments]
    window = (name, numbers) if name == "general_cosine" else (name, *numbers)
    start = f"{','.join([name + suffix, *arguments])} {length}"
    try:
        values = get_window(window, length, fftbins=not suffix)
    except ValueError:
        return f"{start} refused\n"
    return " ".join([start, *(f"{values[i]:.14g}" for i in indices(length))]) + "\n"


if __name__ == "__main__":
    lines = [line(w, s, n) for w in WINDOWS.split() for s in ("", "_symmetric") for n in LENGTHS]
    Path(__file__).with_name("scipy.txt").write_text("".join(lines))
