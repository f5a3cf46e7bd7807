"""How a client looks in a notebook. It takes the page's colours, so it suits light and dark."""

import contextlib
from html import escape

from ._wire import Map

_MAX_ROWS = 12
_MAX_CELL_LETTERS = 200
_HEADINGS = ("worker", "host", "device", "state", "speed", "jobs")
_BOX = "border:1px solid rgba(128,128,128,.4);border-radius:6px;padding:.6em .9em;max-width:60em"
_CELL = "text-align:left;padding:.2em 1.2em .2em 0;border:none"
_QUIET = "opacity:.75"


def render(title: str, facts: list[str], workers: list[Map] | str, dashboard: str | None) -> str:
    """`workers` is a sentence if they are not known."""
    parts = [f"<b>{escape(title)}</b>"]
    parts.append(f'<div style="{_QUIET}">{" · ".join(map(escape, facts))}</div>')
    if dashboard:
        link = (
            f'<a href="{escape(dashboard)}" target="_blank" rel="noopener">{escape(dashboard)}</a>'
        )
        parts.append(f"<div>Dashboard: {link}</div>")
    if isinstance(workers, str) or not workers:
        sentence = workers or "No worker is up, so calls will wait. fftq worker starts one."
        parts.append(f'<div style="margin-top:.4em">{escape(str(sentence))}</div>')
    else:
        parts.append(_table(workers))
    # The classes keep MathJax from reading a dollar sign in a name as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{_BOX}">{"".join(parts)}</div>'


def _table(workers: list[Map]) -> str:
    ready = sum(bool(worker.get("ready")) for worker in workers)
    troubled_first = sorted(workers, key=lambda worker: bool(worker.get("ready")))
    rows = [_row("th", _HEADINGS), *(_row("td", _cells(w)) for w in troubled_first[:_MAX_ROWS])]
    count = f"{ready} of {len(workers)} {'worker' if len(workers) == 1 else 'workers'} ready"
    if len(workers) > _MAX_ROWS:
        count += f"; {len(workers) - _MAX_ROWS} are not shown"
    style = "border-collapse:collapse;margin:.4em 0;color:inherit"
    return f'<table style="{style}">{"".join(rows)}</table><div style="{_QUIET}">{count}</div>'


def _row(element: str, cells: tuple[object, ...]) -> str:
    texts = [escape(str(cell)[:_MAX_CELL_LETTERS]) for cell in cells]
    html = "".join(f'<{element} style="{_CELL}">{text}</{element}>' for text in texts)
    return f'<tr style="background:none">{html}</tr>'


def _cells(worker: Map) -> tuple[object, ...]:
    state = "busy" if worker.get("busy") else "ready"
    if worker.get("draining"):
        state = "draining"
    elif not worker.get("ready"):
        state = worker.get("problem") or "starting"
    speed = ""
    with contextlib.suppress(KeyError, OverflowError, TypeError):
        speed = f"{worker['bytes_per_second'] / 1e6:,.1f} MB/s"
    name = worker.get("name") or worker.get("label", "")
    return (
        name,
        worker.get("host", ""),
        worker.get("device", ""),
        state,
        speed,
        worker.get("jobs", ""),
    )
