"""`python -m fftq` runs the program, also where pip's folder for commands is not on PATH."""

import os
import subprocess
import sys

from . import _program
from ._errors import Error


def main() -> None:
    try:
        words = [str(_program.find()), *sys.argv[1:]]
    except Error as error:
        sys.exit(f"fftq: {error}")
    os.environ["PYTHONPATH"] = _program.package_folders()
    if sys.platform == "win32":  # its exec does not wait for the new program
        sys.exit(subprocess.call(words))
    os.execv(words[0], words)


if __name__ == "__main__":
    main()
