"""Transform one .npy file into another with the Python client, and print the call's seconds.

Usage: python_client.py SERVERS QUEUE WAY INPUT OUTPUT
"""

import json
import sys
import time
from typing import Literal

import fftq
import numpy as np


def main(servers: str, queue: str, way: str, source: str, output: str) -> None:
    """Time the call, without the files."""
    x = np.load(source)
    transport: Literal["auto", "stored"] = "stored" if way == "stored" else "auto"
    with fftq.Client(servers, queue=queue, transport=transport) as client:
        start = time.perf_counter()
        y = client.fft(x)
        seconds = time.perf_counter() - start
    np.save(output, y)
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
