"""`pipbench sweep`."""

from collections import Counter
from typing import Annotated

import typer

from pipbench.core.errors import StoreError, choose
from pipbench.core.progress import tell
from pipbench.core.record import Record
from pipbench.harness.cli import common
from pipbench.harness.sweep.suite import read_suite
from pipbench.leaderboard.render.markup import one_line
from pipbench.leaderboard.render.units import error_text
from pipbench.methods.contract.settings import as_text, number


def sweep(
    suite: Annotated[str, typer.Argument(help="A name from `list suites`, or a TOML file.")],
    method: Annotated[
        str | None, typer.Option("--method", "-m", help="Run only this method, even your own.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would run.")] = False,
    time_limit: Annotated[
        float | None, typer.Option(help="Seconds for each run. [default: the suite's]")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, help="Start a local Dask cluster of this size.")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(help="Join the Dask cluster here.")] = None,
    retime: Annotated[
        bool, typer.Option("--retime", help="Redo runs that shared a device.")
    ] = False,
    device: common.DeviceOption = None,
    out: common.OutOption = None,
) -> None:
    """Run a suite, each run in its own process. Run it again to do only what is left."""
    requests = read_suite(suite, method)
    device = device and choose("device", device, ("cpu", "gpu"))
    if time_limit is not None:
        limit = number("--time-limit", time_limit, 0.1, 1e6, whole=False)
        requests = [request._replace(time_limit=limit) for request in requests]

    import jax

    jax.config.update("jax_platforms", "cpu")  # The GPUs are for the runs' own processes.
    from pipbench.harness.store.delivery import Destination
    from pipbench.harness.sweep import driver
    from pipbench.harness.sweep.executors import executor

    records = []
    with common.stdout_reserved():
        jobs, destination = driver.make_jobs(requests), Destination(out)
        with executor(None if dry_run else workers, scheduler, device) as where:
            hardware = driver.hardware_of(where, device)
            needed = driver.still_needed(jobs, destination.known(), hardware, retime)
            if not dry_run:
                tell(f"{len(needed)} of {len(jobs)} runs to do, on {'; '.join(hardware)}")
                if scheduler is None:
                    driver.warm_references(needed)
                finished = driver.run_jobs(needed, where, destination, device, hardware[0])
                for record, receipt in finished:
                    records.append(record)
                    tell(f"[{len(records)}/{len(needed)}] {_title(record)}: {_outcome(record)}")
                    if receipt.needs_attention:
                        raise StoreError(f"{receipt.text} Run the sweep again to resume.")

    done = f"{len(jobs) - len(needed)} already done"
    if dry_run:
        for job in needed:
            typer.echo(job.plan.command)
        typer.echo(f"{len(needed)} to run, {done}.", err=True)
        return
    if records:
        common.print_table([(_title(record), _outcome(record)) for record in records])
    counts = Counter(record.status for record in records)
    tally = ", ".join(f"{counts[status]} {status}" for status in ("ok", "not-applicable", "failed"))
    typer.echo(f"{tally}, {done}.")
    if shared := sum(record.shared_device for record in records):
        tell(
            f"{shared} of these runs shared their device, so their times are not ranked. Their "
            "errors stand. For times, sweep again on an idle device with --retime and no --workers."
        )
    raise typer.Exit(1 if counts["failed"] else 0)


def _title(record: Record) -> str:
    details = [f"K = {record.k}"] if record.k else []
    details += [f"noise {record.noise:g}"] if record.noise else []
    details.append(f"seed {record.seed}")
    details += [f"{name}={as_text(value)}" for name, value in record.overrides.items()]
    return f"{record.method} on {record.problem} ({', '.join(details)})"


def _outcome(record: Record) -> str:
    if record.status != "ok":
        return one_line(f"{record.status}. {record.reason}")
    failed = f", {record.failed_instances} instances failed" if record.failed_instances else ""
    return f"error {error_text(record.error.mean)}{failed}"
