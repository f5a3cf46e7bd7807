"""Puts the programs in the wheel, if $FFTQ_WHEEL_PROGRAMS names their folder. `make dist` sets it.

The wheel's platform tag is read from the programs, so it cannot promise more than they do.
"""

import os
import re
import struct
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# pip knows no earlier manylinux on arm64.
OLDEST_GLIBC_MINOR = 17
ELF_MACHINES = {0x3E: "x86_64", 0xB7: "aarch64"}
MACH_O_MACHINES = {0x01000007: "x86_64", 0x0100000C: "arm64"}
PE_MACHINES = {0x8664: "amd64", 0xAA64: "arm64"}
MACH_O_HEADER_BYTES = 32
MACH_O_BUILD_VERSION = 0x32


class ProgramsHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = os.environ.get("FFTQ_WHEEL_PROGRAMS")
        if not folder:
            return
        programs = sorted(Path(folder).glob("fftq*"))
        platform = platform_tag([program.read_bytes() for program in programs])
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False
        build_data["shared_scripts"] = {str(program): program.name for program in programs}
        build_data["extra_metadata"] = {str(Path(folder, "THIRD-PARTY.txt")): "THIRD-PARTY.txt"}


def platform_tag(programs: list[bytes]) -> str:
    """Returns the tag of the oldest system that runs all the programs."""
    first = programs[0]
    if first.startswith(b"\x7fELF"):
        return linux_tag(programs)
    if first.startswith(b"MZ"):
        return windows_tag(first)
    return macos_tag(first)


def linux_tag(programs: list[bytes]) -> str:
    (machine,) = {struct.unpack_from("<H", program, 18)[0] for program in programs}
    # A program names the version of each function that it takes from glibc.
    needed = [int(m) for program in programs for m in re.findall(rb"\0GLIBC_2\.(\d+)", program)]
    return f"manylinux_2_{max([OLDEST_GLIBC_MINOR, *needed])}_{ELF_MACHINES[machine]}"


def windows_tag(program: bytes) -> str:
    (header,) = struct.unpack_from("<I", program, 0x3C)
    (machine,) = struct.unpack_from("<H", program, header + 4)
    return f"win_{PE_MACHINES[machine]}"


def macos_tag(program: bytes) -> str:
    _, machine, _, _, commands = struct.unpack_from("<5I", program)
    offset = MACH_O_HEADER_BYTES
    for _ in range(commands):
        kind, size, _, least_version = struct.unpack_from("<4I", program, offset)
        if kind == MACH_O_BUILD_VERSION:
            # From macOS 11 on, tags have no minor version, so one rounds up.
            major = (least_version + 0xFFFF) >> 16
            return f"macosx_{major}_0_{MACH_O_MACHINES[machine]}"
        offset += size
    raise ValueError("the program does not say which macOS it needs")
