"""Slow links, a link that goes dark, and a link with a long delay."""

import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import network
from cluster import PYTHON, SUBMIT, Cluster, cluster
from rig import Rig
from signals import MIB, Batch
from table import Sample, Table

# The batch for each speed, in Mbit/s. Each takes about as long as the other.
BYTES_AT = {2: 12 * MIB, 10: 40 * MIB}
WORKER = "worker"


class Case(NamedTuple):
    """Who has the slow link, and how the samples travel."""

    behind: str  # a client, or WORKER
    way: str
    mbit: int

    def __str__(self) -> str:
        return f"{self.behind} at {self.mbit} Mbit/s, {self.way}"


class Cost(NamedTuple):
    """What a batch took, as multiples of the least that it could."""

    time: float
    traffic: float
    error: float


def clients(rig: Rig) -> list[str]:
    """Return the clients that can run here."""
    return [SUBMIT, PYTHON] if rig.has_python_client else [SUBMIT]


def start_case(hosts: Cluster, pool: ThreadPoolExecutor, case: Case, batch: Batch) -> Future[Cost]:
    """Set one case up with a server of its own, and start its batch."""
    fast, slow = hosts.add_host(), hosts.add_host(case.mbit)
    server = hosts.server(fast)
    producer, worker = (fast, slow) if case.behind == WORKER else (slow, fast)
    client = SUBMIT if case.behind == WORKER else case.behind
    hosts.worker(worker, server, "slow")

    def run() -> Cost:
        seconds, error = hosts.fft(producer, client, server, "slow", case.way, batch)
        own_time = batch.nbytes * 8 / (case.mbit * 1e6)
        return Cost(seconds / own_time, max(slow.traffic()) / batch.nbytes, error)

    return pool.submit(run)


def slow_links(rig: Rig) -> Iterator[Table]:
    """Run all cases at once. The links, and not the cores, are what they wait for."""
    cases = [
        Case(behind, way, mbit)
        for behind in [*clients(rig), WORKER]
        for way in ("direct", "stored")
        for mbit in BYTES_AT
    ]
    title = "fft over a slow link, " + " and ".join(map(rig.size, BYTES_AT.values()))
    times = rig.table(title, "time over the link's own; at most 1.3", seconds=180)
    traffic = rig.table(title, "bytes in the busier direction over the batch's; at most 1.15")
    with ThreadPoolExecutor(len(cases)) as pool, cluster(rig) as hosts:
        started = {c: start_case(hosts, pool, c, rig.batch(BYTES_AT[c.mbit])) for c in cases}
        for case, cost in started.items():
            times.enter(str(case), partial(sample_of, cost, "time"), warm=False)
            traffic.enter(str(case), partial(sample_of, cost, "traffic"), warm=False)
        times.run(1)
    traffic.run(1)
    yield times
    yield traffic


def sample_of(running: Future[Cost], figure: str, _brief: bool) -> Sample:
    """Wait for a case, and return one of its figures."""
    cost = running.result()
    return Sample(getattr(cost, figure), cost.error)


def pause_at_dark_link(hosts: Cluster, client: str, batch: Batch) -> Sample:
    """Return the seconds from a link's going dark during an upload until the upload goes on.

    The client lists two relays to one server, and the one that it uses goes dark.
    """
    machine, producer = hosts.add_host(), hosts.add_host(20)
    server = hosts.server(machine)
    hosts.worker(machine, server, "dark")
    relays = [hosts.add_host(), hosts.add_host()]
    servers = ",".join(hosts.relay(host, server, 0) for host in relays)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(hosts.fft, producer, client, servers, "dark", "stored", batch)

        def await_upload(among: list[network.Host], nbytes: int) -> network.Host:
            while not running.done():
                for host in among:
                    if host.traffic()[1] > nbytes:  # what it has passed on
                        return host
                time.sleep(0.05)
            raise RuntimeError(f"the batch ended too soon, with {running.result()}")

        used = await_upload(relays, batch.nbytes // 2)
        used.go_dark()
        start = time.perf_counter()
        await_upload([host for host in relays if host is not used], MIB // 4)
        seconds = time.perf_counter() - start
        return Sample(seconds, running.result()[1])


def dark_link(rig: Rig) -> Table:
    """Measure each client."""
    table = rig.table("a link goes dark during an upload", "seconds lost; at most 30", seconds=90)
    batch = rig.batch(16 * MIB)
    with ThreadPoolExecutor() as pool, cluster(rig) as hosts:
        for client in clients(rig):
            running = pool.submit(pause_at_dark_link, hosts, client, batch)
            table.enter(client, partial(lambda f, _: f.result(), running), warm=False)
        table.run(1)
    return table


def far_collect(rig: Rig) -> Table:
    """Time `collect` with and without a delay on its link."""
    batch = rig.batch(100 * MIB)
    table = rig.table(f"collect of {rig.size(100 * MIB)}", "seconds")
    with cluster(rig) as hosts:
        machine, relay = hosts.add_host(), hosts.add_host()
        server = hosts.server(machine)
        hosts.worker(machine, server, "far")
        for port, round_trip_ms in enumerate((0, 50), 4222):
            url = hosts.relay(relay, server, round_trip_ms, port)
            trial = partial(hosts.collect, machine, server, url, "far", batch)
            table.enter(f"round trips of {round_trip_ms} ms", trial, warm=False)
        table.run(min(rig.runs, 3))
    return table


def measure(rig: Rig) -> Iterator[Table]:
    """Run the section."""
    if reason := network.why_unavailable():
        rig.left_out.append(f"slow links ({reason})")
        return
    yield from slow_links(rig)
    yield dark_link(rig)
    yield far_collect(rig)
