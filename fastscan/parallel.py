"""Run work on a thread pool and yield the results in input order, with bounded memory."""

import functools
import itertools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
lazy from concurrent.futures import ThreadPoolExecutor

from fastscan.errors import InputError

# Tasks queued beyond one for each thread: enough to keep the threads busy. Each holds memory.
_EXTRA_QUEUED_TASKS = 3
_THREAD_NAME_PREFIX = "fastscan-"

# A task yields `(result, is_last)` pairs. It is advanced by one result at a time, so a task with
# many results holds the memory of only one.
type Task[Result] = Iterator[tuple[Result, bool]]


def resolve_thread_count(threads: int | None) -> int:
    """Return `threads`, or for None the number of CPUs that the process may use."""
    if threads is None:
        cpu_count = os.process_cpu_count() or 1
        # Python's own setting is explicit, so it takes precedence over a quota.
        if os.environ.get("PYTHON_CPU_COUNT", "").isdecimal():
            return cpu_count
        return math.ceil(min(cpu_count, read_cpu_quota()))
    if threads < 1:
        raise InputError(f"threads is {threads}, expected 1 or more")
    return threads


@functools.cache
def read_cpu_quota(root: Path = Path("/")) -> float:
    """Return how many CPUs' time the cgroups of this process allow, or infinity without a limit.

    Containers and job schedulers set such a quota, which `os.process_cpu_count` ignores.
    """
    quota = math.inf
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group_name = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            # A limit on any ancestor applies. In a container, only the top level may be mounted.
            group = Path(group_name.lstrip("/"))
            for ancestor in (group, *group.parents):
                directory = root / "sys/fs/cgroup" / controllers / ancestor
                quota = min(quota, _read_group_quota(directory, is_version_1=bool(controllers)))
    return quota


def _read_group_quota(directory: Path, *, is_version_1: bool) -> float:
    names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if is_version_1 else ("cpu.max",)
    with suppress(OSError):
        quota, period = " ".join((directory / name).read_text() for name in names).split()
        if quota.isdecimal():  # It is "max" or -1 without a limit.
            return int(quota) / int(period)
    return math.inf


def is_worker_thread() -> bool:
    """Return whether the calling thread belongs to a pool of `run_in_order`."""
    return threading.current_thread().name.startswith(_THREAD_NAME_PREFIX)


def run_in_order[Result](
    tasks: Iterable[Task[Result]], threads: int, extra_task_count: int = _EXTRA_QUEUED_TASKS
) -> Generator[Result]:
    """Advance `tasks` on `threads` threads, and yield all their results in order.

    Every task must yield at least one result. At most `threads + extra_task_count` tasks are
    started and not yet consumed. Closing the generator stops its threads.
    """
    tasks = iter(tasks)
    first_tasks = list(itertools.islice(tasks, 2))
    tasks = itertools.chain(first_tasks, tasks)
    if threads == 1 or len(first_tasks) < 2:
        for task in tasks:
            for result, _ in task:
                yield result
    else:
        yield from _run_on_pool(tasks, threads, threads + extra_task_count)


def _run_on_pool[Result](
    tasks: Iterator[Task[Result]], threads: int, queue_length: int
) -> Generator[Result]:
    thread_name_prefix = f"{_THREAD_NAME_PREFIX}{id(tasks):x}"
    pool = ThreadPoolExecutor(threads, thread_name_prefix=thread_name_prefix)
    queue: deque[tuple[Task[Result], Future[tuple[Result, bool]]]] = deque()

    def submit_tasks(count: int) -> None:
        for task in itertools.islice(tasks, count):
            queue.append((task, pool.submit(task.__next__)))

    try:
        submit_tasks(queue_length)
        while queue:
            task, future = queue.popleft()
            result, is_last = future.result()
            if is_last:
                submit_tasks(1)
            else:
                queue.appendleft((task, pool.submit(task.__next__)))
            yield result
    finally:
        # The garbage collector may close an abandoned generator in one of its own worker threads.
        is_worker = threading.current_thread().name.startswith(thread_name_prefix)
        pool.shutdown(wait=not is_worker, cancel_futures=True)


def map_in_order[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    extra_task_count: int = _EXTRA_QUEUED_TASKS,
) -> Generator[Result]:
    """Apply `function` to `items` on `threads` threads, reading only a few items ahead."""

    def make_task(item: Item) -> Task[Result]:
        yield function(item), True

    return run_in_order(map(make_task, items), threads, extra_task_count)
