"""Run contestants in turns, and print how they compare."""

import signal
import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

Setting = TypeVar("Setting")


class Sample(NamedTuple):
    """One checked measurement."""

    value: float
    error: float = 0
    remark: str = ""


@dataclass
class Row:
    """One contestant's measurements."""

    name: str
    setting: str = ""
    tried: dict[str, float] = field(default_factory=dict)
    failed_settings: list[str] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    error: float = 0
    remark: str = ""
    failure: str = ""

    def line(self) -> str:
        """Format the median and the range, followed by the error, the setting and the remark."""
        if self.failure:
            return f"FAILED: {self.failure}"
        low, middle, high = (figure(f(self.values)) for f in (min, statistics.median, max))
        spread = f"{middle} ({low} to {high})" if len(self.values) > 1 else f"{middle} (once)"
        notes = [f"error {self.error:.1e}" if self.error else "", self.setting, self.remark]
        return f"{spread:<28}{'; '.join(filter(None, notes))}".rstrip()


def figure(value: float) -> str:
    """Format a figure to three digits or more."""
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


class Table:
    """Contestants at one task. A contestant that fails is reported, and the others go on."""

    def __init__(self, title: str, unit: str, trial_seconds: int) -> None:
        self.title, self.unit = title, unit
        self.rows: dict[str, Row] = {}
        self._timeout = trial_seconds  # so that a contestant that hangs holds up no others
        self._waiting: list[tuple[Row, Callable[[], Sample]]] = []
        self._ratios: list[dict[str, Any]] = []
        self._bounds: list[dict[str, Any]] = []

    @contextmanager
    def _attempt(self, row: Row) -> Iterator[None]:
        def give_up(*_: object) -> None:
            raise RuntimeError(f"no answer in {self._timeout} s")

        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(self._timeout)
        try:
            yield
        except Exception as error:
            row.failure = f"{type(error).__name__}: {error}"[:500]
            print(f"{row.name} failed: {row.failure}", flush=True)
        finally:
            signal.alarm(0)

    def enter(self, name: str, trial: Callable[[bool], Sample], warm: bool = True) -> None:
        """Add a contestant. Its trial gets True for a brief run, such as the warm-up."""
        row = self.rows[name] = Row(name)
        if warm:
            with self._attempt(row):
                trial(True)
        self._waiting.append((row, lambda: trial(False)))

    def enter_best(
        self, name: str, trial: Callable[[Setting, bool], Sample], settings: Sequence[Setting]
    ) -> None:
        """Add a contestant, with the setting that gives the highest value in a brief run."""
        row = self.rows[name] = Row(name)
        # The first setting is tried twice, because its first try includes the warm-up.
        for setting in [settings[0], *settings]:
            with self._attempt(row):
                row.tried[str(setting)] = trial(setting, True).value
            if not row.tried:
                return
            if row.failure:
                row.failed_settings.append(f"{setting} ({row.failure})")
                row.failure = ""
        best = max(settings, key=lambda setting: row.tried.get(str(setting), 0))
        row.setting = str(best)
        self._waiting.append((row, lambda: trial(best, False)))

    def run(self, runs: int) -> None:
        """Run the contestants that were added since the last call, in turns, `runs` times each."""
        waiting, self._waiting = self._waiting, []
        for row, trial in waiting * runs:
            if not row.failure:
                with self._attempt(row):
                    value, error, row.remark = trial()
                    row.values.append(value)
                    row.error = max(row.error, error)

    def compare(self, ours: str, peer: str, target: float, at_most: bool = False) -> None:
        """Note a ratio of medians and its target, if both contestants finished."""
        rows = [self.rows.get(name) for name in (ours, peer)]
        medians = [statistics.median(row.values) for row in rows if row and not row.failure]
        if len(medians) == 2:
            ratio = medians[0] / medians[1]
            self._ratios.append(
                {
                    "of": f"{ours} / {peer}",
                    "ratio": ratio,
                    "target": f"at {'most' if at_most else 'least'} {target:g}",
                    "met": ratio <= target if at_most else ratio >= target,
                }
            )

    def bound(self, name: str, limit: float, at_most: bool = True) -> None:
        """Note a limit that each of a contestant's values should keep, if it finished."""
        row = self.rows[name]
        if not row.failure:
            self._bounds.append(
                {
                    "of": name,
                    "target": f"at {'most' if at_most else 'least'} {limit:g}",
                    "met": bool(max(row.values) <= limit if at_most else min(row.values) >= limit),
                }
            )

    def show(self) -> dict[str, Any]:
        """Print the table, and return it for JSON."""
        print(f"\n{self.title}; {self.unit}, median (range)")
        width = max(map(len, self.rows))
        for row in self.rows.values():
            print(f"  {row.name:<{width}}  {row.line()}")
            if len(row.tried) > 1:
                print("      tried", "; ".join(f"{s}: {figure(v)}" for s, v in row.tried.items()))
            for setting in row.failed_settings:
                print(f"      FAILED with {setting}")
        for r in self._ratios:
            verdict = "met" if r["met"] else "MISSED"
            print(f"  {r['of']} = {r['ratio']:.2f}, target {r['target']}: {verdict}")
        for b in self._bounds:
            print(f"  {b['of']}, target {b['target']}: {'met' if b['met'] else 'MISSED'}")
        rows = [vars(row) for row in self.rows.values()]
        targets = {"ratios": self._ratios, "bounds": self._bounds}
        return {"title": self.title, "unit": self.unit, "rows": rows, **targets}
