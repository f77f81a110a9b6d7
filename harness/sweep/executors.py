"""Where a sweep's processes run: here, one after another, or on Dask's workers."""

import logging
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

from pipbench.core.errors import InputError, SolveError, describe
from pipbench.core.progress import tell
from pipbench.harness.running.gpus import visible_gpus
from pipbench.harness.sweep.isolation import Order, Reply, carry_out

CONNECT_SECONDS = 10


class Executor(Protocol):
    def hardware(self, device: str | None) -> list[Reply]:
        """Each machine's reply to an order with no request."""

    def replies(self, orders: Sequence[Order]) -> Iterator[tuple[int, Reply]]:
        """Each order's position and reply, as it finishes."""


class Sequential:
    def hardware(self, device: str | None) -> list[Reply]:
        return [carry_out(Order(None, device))]

    def replies(self, orders: Sequence[Order]) -> Iterator[tuple[int, Reply]]:
        return enumerate(map(carry_out, orders))


class Distributed:
    """If a worker dies, Dask gives its run to another. A run's own crash never reaches a worker."""

    def __init__(self, client: Any, gpus: Sequence[str] = ()) -> None:
        self.client, self.gpus = client, gpus

    def hardware(self, device: str | None) -> list[Reply]:
        if not self.client.nthreads():
            tell("Waiting for a worker to join the cluster.")
            self.client.wait_for_workers(1)
        addresses = self.client.scheduler_info(n_workers=-1)["workers"]
        one_each = {worker["host"]: address for address, worker in addresses.items()}
        futures = [
            self._submit(Order(None, device), workers=[address], allow_other_workers=True)
            for address in one_each.values()
        ]
        return list(self.client.gather(futures))

    def replies(self, orders: Sequence[Order]) -> Iterator[tuple[int, Reply]]:
        from distributed import KilledWorker, as_completed

        positions = {self._submit(order): number for number, order in enumerate(orders)}
        for future in as_completed(list(positions)):
            try:
                reply = future.result()
            except KilledWorker:
                reply = Reply(None, "Every worker that took this run died.")
            except CancelledError:
                raise SolveError(
                    "The Dask scheduler is gone. Run the sweep again to resume."
                ) from None
            except Exception as error:
                reply = Reply(None, f"Its worker could not run it: {describe(error)}")
            yield positions.pop(future), reply
            future.release()

    def _submit(self, order: Order, **options: Any) -> Any:
        return self.client.submit(_on_worker, [order, self.gpus], pure=False, **options)


def _on_worker(arguments: tuple[Order, Sequence[str]]) -> Reply:
    import dask.config
    from distributed import get_worker

    order, gpus = arguments
    # Dask limits its workers to one BLAS thread, which would change every time measured.
    imposed = dask.config.get("distributed.nanny.pre-spawn-environ")
    environment = {k: v for k, v in os.environ.items() if str(imposed.get(k)) != v}
    if gpus:
        environment["CUDA_VISIBLE_DEVICES"] = gpus[int(get_worker().name) % len(gpus)]
    return carry_out(order, environment)


@contextmanager
def executor(workers: int | None, scheduler: str | None, device: str | None) -> Iterator[Executor]:
    if workers is None and scheduler is None:
        yield Sequential()
        return
    if workers is not None and scheduler is not None:
        raise InputError("Give --workers or --scheduler, not both.")
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise InputError("--workers and --scheduler need pipbench's `dask` extra.") from None
    with ExitStack() as stack:
        if scheduler is not None:
            try:
                client = stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS))
            except (OSError, ValueError) as error:
                raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
            yield Distributed(client)
            return
        gpus = [] if device == "cpu" else visible_gpus()
        if gpus and workers is not None and workers > len(gpus):
            raise InputError(f"Each worker needs its own GPU, and there are {len(gpus)}.")
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=None,
            silence_logs=logging.ERROR,
        )
        yield Distributed(stack.enter_context(Client(stack.enter_context(cluster))), gpus)
