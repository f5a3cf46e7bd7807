"""More producers and workers, each with a link of its own. The links are the limit."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import network
from cluster import SUBMIT, Cluster, cluster
from rig import Rig, plural
from signals import MIB, Batch
from table import Sample, Table

MBIT = 100  # of every link, the server's too
BYTES = 64 * MIB  # from each producer
PAIRS = 4


def all_at_once(
    hosts: Cluster, producers: list[network.Host], server: str, way: str, batch: Batch, _: bool
) -> Sample:
    """Send a batch from each producer, and return their MB/s together."""
    queue = f"pairs{len(producers)}"
    start = time.perf_counter()
    with ThreadPoolExecutor(len(producers)) as pool:
        done = list(pool.map(lambda p: hosts.fft(p, SUBMIT, server, queue, way, batch), producers))
    seconds = time.perf_counter() - start
    return Sample(len(producers) * batch.nbytes / seconds / 1e6, max(error for _, error in done))


def measure(rig: Rig) -> Iterator[Table]:
    """Run the section."""
    if reason := network.why_unavailable():
        rig.left_out.append(f"scaling out ({reason})")
        return
    title = f"fft of {rig.size(BYTES)} from each producer, with links of {MBIT} Mbit/s"
    table = rig.table(title, "MB/s of input in all", seconds=120)
    with cluster(rig) as hosts:
        server = hosts.server(hosts.add_host(MBIT))
        for pairs in (1, PAIRS):
            producers = [hosts.add_host(MBIT) for _ in range(pairs)]
            for _ in range(pairs):
                hosts.worker(hosts.add_host(MBIT), server, f"pairs{pairs}")
            for way in ("direct", "stored"):
                trial = partial(all_at_once, hosts, producers, server, way, rig.batch(BYTES))
                table.enter(f"{way}, {plural(pairs, 'pair')}", trial, warm=False)
        table.run(min(rig.runs, 3))
    table.compare(f"direct, {PAIRS} pairs", "direct, 1 pair", 3.2)
    yield table
