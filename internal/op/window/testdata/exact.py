"""Write exact.txt: five values of some long windows, by other methods than fftq's, with 50 digits.

Each line has a window, a length, and the values at indices(length).
"""

from decimal import Decimal, getcontext
from pathlib import Path

from scipy.signal import get_window

getcontext().prec = 50
PI = Decimal("3.1415926535897932384626433832795028841971693993751")


def indices(length: int) -> list[int]:
    """Return the samples that the table keeps, as in values_test.go."""
    return [0, 1, length // 5, length // 3, length // 2]


def chebwin(length: int, attenuation: int) -> list[Decimal]:
    """Expand the Chebyshev polynomial. Each coefficient is a sum of positive terms."""
    degree = length - 1
    lobe = 10 ** (Decimal(attenuation) / 20)
    growth = (lobe + (lobe * lobe - 1).sqrt()) ** (Decimal(1) / degree)
    alpha = 1 - (2 / (growth + 1 / growth)) ** 2

    def coefficient(i: int) -> Decimal:
        if i == 0:
            return Decimal(1)
        total = term = degree * alpha
        for k in range(1, i):
            term *= alpha * (i - k) * (degree - i - k) / (k * (k + 1))
            total += term
        return total

    values = [coefficient(i) for i in indices(length)]
    return [value / max(values) for value in values]


def cosine(x: Decimal) -> Decimal:
    """Sum the Taylor series, for a small x."""
    total = term = Decimal(1)
    for k in range(2, 40, 2):
        term *= -x * x / (k * (k - 1))
        total += term
    return total


def dpss(length: int, nw: int) -> list[Decimal]:
    """Refine SciPy's eigenvector of Slepian's matrix by Rayleigh quotient iteration."""
    rows = range(length)
    factor = cosine(2 * PI * nw / length)
    diagonal = [(Decimal(length - 1 - 2 * i) / 2) ** 2 * factor for i in rows]
    beside = [Decimal(i * (length - i)) / 2 for i in range(length + 1)]
    v = [*map(Decimal, get_window(("dpss", nw), length, fftbins=False)), Decimal(0)]
    for _ in range(2):
        product = sum(v[i] * (diagonal[i] * v[i] + 2 * beside[i + 1] * v[i + 1]) for i in rows)
        eigenvalue = product / sum(x * x for x in v)
        pivots = [diagonal[0] - eigenvalue]
        for i in rows[1:]:
            ratio = beside[i] / pivots[-1]
            pivots.append(diagonal[i] - eigenvalue - ratio * beside[i])
            v[i] -= ratio * v[i - 1]
        for i in reversed(rows):
            v[i] = (v[i] - beside[i + 1] * v[i + 1]) / pivots[i]
    peak = 1 if length % 2 else Decimal(length**2) / (length**2 + nw)
    return [v[i] / v[length // 2] * peak for i in indices(length)]


if __name__ == "__main__":
    lines = []
    for window, number in [(chebwin, 60), (chebwin, 100), (dpss, 3)]:
        for length in [65_537, 1_048_576]:
            values = " ".join(f"{value:.17g}" for value in window(length, number))
            lines.append(f"{window.__name__}_symmetric,{number} {length} {values}\n")
    Path(__file__).with_name("exact.txt").write_text("".join(lines))
