"""What one job of a batch holds."""

from dataclasses import dataclass

from .._wire import DType


@dataclass(frozen=True)
class Span:
    """`count` frames, the first from sample `start` of the job's input."""

    start: int
    count: int


@dataclass(frozen=True)
class Range:
    """A job's portion of one input: whole arrays, or some samples of one array."""

    first_array: int
    first_sample: int  # along the array's first axis
    shape: tuple[int, ...]  # with one batch axis
    # In a bundle of pieces, that axis counts the pieces, which begin so many samples apart.
    step: int = 0

    def contiguous_parts(self) -> list["Range"]:
        if not self.step:
            return [self]
        pieces, *piece_shape = self.shape
        starts = range(self.first_sample, self.first_sample + pieces * self.step, self.step)
        return [Range(self.first_array, start, (1, *piece_shape)) for start in starts]


@dataclass(frozen=True, kw_only=True)
class Piece:
    """Where a piece lies in its signal.

    A run is the frames that are cut into pieces by themselves. That is the whole signal, unless the
    groups of an integrated spectrogram are longer than a piece. Each group is then a run.
    """

    first_frame: int
    frames: int

    run: int
    number: int  # among the pieces of its run
    frames_in_run: int
    pieces_in_run: int


@dataclass(frozen=True, kw_only=True)
class Job:
    """Consecutive whole arrays, or one piece of a long signal. A bundle may have several pieces."""

    first: int  # its first unit
    units: int
    first_array: int
    inputs: tuple[Range, ...]  # the main input, and then the paired ones

    first_row: int  # where its output belongs in that of its array; 0 for whole arrays
    span: Span | None  # None for whole arrays

    out_shape: tuple[int, ...]  # of what the worker computes, with one batch axis
    out_type: DType

    @property
    def arrays(self) -> slice:
        """Its arrays, among those of the flattened batch."""
        return slice(self.first_array, self.first_array + (1 if self.span else self.units))
