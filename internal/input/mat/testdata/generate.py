"""Write the test files. It needs NumPy and SciPy."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import savemat
from scipy.sparse import csc_array

HERE = Path(__file__).parent
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]


def ramp(dtype: str, *shape: int) -> NDArray[Any]:
    """Return an array whose values depend on their Fortran index, as in the Go tests."""
    i = np.arange(np.prod(shape)).reshape(shape, order="F")
    values = 7 * i % 101
    if not dtype.startswith("uint"):
        values = values - 50
    if dtype.startswith("complex"):
        values = values + 1j * (i % 13)
    return values.astype(dtype)


def main() -> None:
    dtypes = [*INTEGERS, "float32", "float64", "complex64", "complex128"]
    types: dict[str, Any] = {dtype: ramp(dtype, 3, 5) for dtype in dtypes}
    types["cube"] = ramp("float64", 2, 3, 4)
    types["small"] = ramp("int16", 1, 2)
    types["logical"] = np.array([True, False, True])
    savemat(HERE / "plain.mat", types)
    savemat(HERE / "compressed.mat", types, do_compression=True)

    long = {"z": ramp("complex64", 40000, 1), "Fs": 2.4e6, "unit": "V"}
    savemat(HERE / "long.mat", long, do_compression=True)

    channel = {"unit": "V", "data": ramp("float32", 20, 1), "SampleRate": np.int32(500)}
    scope = {"scope": {"empty": np.zeros((0, 0)), "channel": channel, "fs": 1.0}}
    savemat(HERE / "struct.mat", scope, do_compression=True)

    others = {
        "text": "hello",
        "cell": np.array([[1.0, "a"]], dtype=object),
        "sparse": csc_array(np.eye(2)),
        "structs": np.zeros(2, dtype=[("x", "float64")]),
        "empty": np.zeros((0, 3)),
    }
    savemat(HERE / "others.mat", others)
    savemat(HERE / "version4.mat", {"x": ramp("float64", 3, 5)}, format="4")


if __name__ == "__main__":
    main()
