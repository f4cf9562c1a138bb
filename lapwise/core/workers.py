"""Runs independent jobs in this process, in local processes, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import closing, contextmanager
from itertools import chain, filterfalse, islice
from typing import Protocol, TypeVar

from lapwise.core.errors import LapwiseError, require_extra
from lapwise.core.files import usable_cores
from lapwise.core.progress import progress_bar

Job = TypeVar("Job")
Answer = TypeVar("Answer")
Listed = TypeVar("Listed", covariant=True)


class Jobs(Protocol[Listed]):
    """A list, or anything that can count its jobs and make them one by one."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Listed]: ...


MOST_RESTARTS = 3  # In a row with no job finished.
CLUSTER_PATIENCE_S = 30


def finish_jobs(
    title: str,
    work: Callable[[Job], Answer],
    jobs: Jobs[Job],
    is_done: Callable[[Job], bool],
    keep: Callable[[Job, Answer], object],
    workers: int | None = None,
    cluster: str | None = None,
) -> None:
    """Work on the jobs that are not done yet, behind a progress bar, and `keep` each answer as it comes."""
    remaining = sum(not is_done(job) for job in jobs)
    undone, workers = filterfalse(is_done, jobs), max(1, min(workers or usable_cores(), remaining))
    with (
        progress_bar(title, len(jobs), len(jobs) - remaining) as advance,
        closing(_run_jobs(work, undone, workers, cluster)) as answers,
    ):
        for job, answer in answers:
            keep(job, answer)
            advance()


def _run_jobs(
    work: Callable[[Job], Answer], jobs: Iterable[Job], workers: int, cluster: str | None = None
) -> Generator[tuple[Job, Answer], None, None]:
    """Each job with its answer, as they end. Only a few are in hand at once, and a killed worker's are run again."""
    if workers == 1 and not cluster:
        yield from ((job, work(job)) for job in jobs)
        return
    waiting, restarts = iter(jobs), 0
    while True:
        running: dict[Future[Answer], Job] = {}
        unsent: list[Job] = []
        try:
            with _dask_workers(cluster) if cluster else _local_workers(workers) as (executor, capacity):
                while (unsent := list(islice(waiting, max(0, 2 * capacity() - len(running))))) or running:
                    while unsent:
                        running[executor.submit(work, unsent[0])] = unsent[0]
                        del unsent[0]
                    for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                        answer, restarts = future.result(), 0
                        yield running.pop(future), answer
            return
        except BrokenExecutor:
            waiting, restarts = chain([*running.values(), *unsent], waiting), restarts + 1
            if restarts > MOST_RESTARTS:
                raise LapwiseError(
                    "Worker processes keep dying, perhaps for lack of memory. Try fewer --workers."
                ) from None


@contextmanager
def _local_workers(count: int) -> Iterator[tuple[Executor, Callable[[], int]]]:
    import loky

    one_thread_each = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
    executor = loky.ProcessPoolExecutor(count, initializer=_serve_only, initargs=(os.getpid(),), env=one_thread_each)
    try:
        yield executor, lambda: count
    except BaseException:
        executor.shutdown(kill_workers=True)
        raise
    executor.shutdown()


def _serve_only(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


@contextmanager
def _dask_workers(address: str) -> Iterator[tuple[Executor, Callable[[], int]]]:
    require_extra("distributed", "cluster", "--cluster needs Dask.")
    import distributed

    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise LapwiseError(f"No Dask scheduler answers at {address}. Start one with 'dask scheduler'.") from None
    last_staffed = time.monotonic()

    def capacity() -> int:
        nonlocal last_staffed
        threads = sum(client.nthreads().values())
        if threads:
            last_staffed = time.monotonic()
        elif time.monotonic() > last_staffed + CLUSTER_PATIENCE_S:
            raise LapwiseError(f"The cluster at {address} has no workers. Start some with 'dask worker {address}'.")
        return max(1, int(threads))

    with client:
        try:
            yield client.get_executor(pure=False), capacity
        except distributed.KilledWorker:
            raise LapwiseError("One job keeps killing the cluster's workers. See their logs.") from None
