"""Where trials run: in processes on this machine, or on a Dask cluster."""

import logging
import pickle
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import AbstractContextManager, contextmanager
from importlib import metadata
from multiprocessing import resource_tracker
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from ramnet.errors import InputError, RamnetError
from ramnet.network import Network
from ramnet.threads import thread_count
from ramnet_hdl.explore.budget import Budget
from ramnet_hdl.explore.journal import TrialOutcome, run_trial
from ramnet_hdl.explore.space import Trial
from ramnet_hdl.explore.task import Task

Submit = Callable[[Trial, Network | None], Future[tuple[TrialOutcome, Network | None]]]
Workers = Callable[[Task, Budget], AbstractContextManager[Submit]]
"""Opens a way to start `run_trial`. Trials that have not ended when it closes are given up."""

CONNECT_SECONDS, IDLE_SECONDS = 10, 60
_ONE_THREAD = dict.fromkeys(("RAMNET_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def processes(count: int | None = None) -> Workers:
    """Workers for `Search.run`: processes on this machine, each running one trial at a time.

    Parameters
    ----------
    count : int, optional
        The number of processes; by default one for each core.

    Examples
    --------
    >>> from ramnet_hdl.explore import processes
    >>> workers = processes(2)
    >>> search.run(workers, seconds=60)  # doctest: +SKIP
    """

    @contextmanager
    def start(task: Task, budget: Budget) -> Iterator[Submit]:
        resource_tracker.ensure_running()  # Starting it unblocks signals, so that must not be left to `submit`.
        # With a time-out, idle workers end even if the search was killed.
        pool = ProcessPoolExecutor(thread_count(count), timeout=IDLE_SECONDS, env=_ONE_THREAD)

        def submit(trial: Trial, trained: Network | None) -> Any:
            # Ctrl-C and SIGTERM may reach the workers too, but are the search's to handle. The pool starts its
            # workers here, and they inherit the blocked signals, so they are safe from their first instruction.
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
            try:
                return pool.submit(run_trial, task, budget, trial, trained)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, before)

        try:
            yield submit
        except BrokenExecutor as error:
            raise RamnetError(
                "a worker process died, perhaps for want of memory. Run the command again to resume, with fewer --jobs."
            ) from error
        finally:
            # With kill_workers, loky drops its pending jobs but leaves their ids queued, which can print a traceback.
            pool._work_ids.queue.clear()
            pool.shutdown(kill_workers=True)

    return start


def cluster(address: str) -> Workers:
    """Workers for `Search.run`: those of a Dask cluster, which gives a lost worker's trials to the others.

    Parameters
    ----------
    address : str
        The scheduler's. Every worker needs the same version of ramnet.

    Examples
    --------
    >>> from ramnet_hdl.explore import cluster
    >>> workers = cluster("tcp://127.0.0.1:8786")
    >>> search.run(workers, seconds=3600)  # doctest: +SKIP
    """

    @contextmanager
    def start(task: Task, budget: Budget) -> Iterator[Submit]:
        try:
            import dask.config
            import distributed
        except ImportError as error:
            raise RamnetError("--scheduler needs Dask. Install it with: pip install 'ramnet[cluster]'") from error
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # What goes wrong is raised as well.
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address} ({error}). Give the address that `dask scheduler` printed."
            ) from error
        with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            _check_workers(client)
            # Scattered data would be lost with its worker. The scheduler keeps a task, and can run it again.
            shared = client.submit(pickle.loads, pickle.dumps((task, budget)), pure=False)
            executor = client.get_executor(pure=False)
            try:
                yield lambda trial, trained: executor.submit(_run_shared, shared, trial, trained)
            except (distributed.KilledWorker, distributed.client.FutureCancelledError, ImportError) as error:
                cause = " ".join(str(error).split())[:200]
                raise RamnetError(f"the cluster lost a trial: {cause}\nRun the command again to resume.") from error
            finally:
                executor.shutdown(wait=False)

    return start


def _run_shared(
    shared: tuple[Task, Budget], trial: Trial, trained: Network | None
) -> tuple[TrialOutcome, Network | None]:
    return run_trial(*shared, trial, trained)


def _check_workers(client: Any) -> None:
    ours = metadata.version("ramnet")
    for worker, theirs in client.run(metadata.version, "ramnet", on_error="return").items():
        if isinstance(theirs, ImportError) or (isinstance(theirs, str) and theirs != ours):
            raise InputError(
                f"the worker at {worker} does not have ramnet {ours}. Install that version on every worker."
            )
