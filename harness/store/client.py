"""Runs in MLflow: in the embedded store, or wherever `MLFLOW_TRACKING_URI` says.

A run is in the store once it has the tag `pipbench.complete`, which is written last. Its result
file leaves the outbox only after that. So a run that was cut short is finished later, in place,
which takes no permission to delete.
"""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pipbench.core.codec import to_json
from pipbench.core.errors import InputError, StoreError, describe
from pipbench.core.history import Checkpoint
from pipbench.core.migrations import read_checkpoint
from pipbench.core.progress import tell
from pipbench.core.record import Record
from pipbench.core.result_file import ARRAYS, PICTURE_ARRAYS, RECORD, Result, read_result
from pipbench.harness.store import run_fields
from pipbench.harness.store.backend import Backend, search
from pipbench.harness.store.embedded import Embedded
from pipbench.harness.store.picture import worst_instance
from pipbench.harness.store.remote import Remote
from pipbench.harness.store.run_fields import COMPLETE, HISTORY, ID, VERSION
from pipbench.harness.store.tracking import tracking_address

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from pipbench.harness.running.references import References

RESULT, PICTURE = "result.npz", "worst-instance.png"


class Store:
    def __init__(self) -> None:
        address = tracking_address()
        self.backend: Backend = Remote(address) if address else Embedded()
        self.run_ids: dict[str, str] = {}
        """MLflow's id for each record's, of the records that have been read."""

    def records(self) -> list[Record]:
        """Every complete run, oldest first. One that cannot be read is named, and left out."""
        records = {}
        for run_id, tags in self.backend.marked(COMPLETE):
            try:
                record = run_fields.record_in(tags, "it")
            except ValueError as error:
                tell(f"MLflow's run {run_id} is left out: {describe(error)}")
                continue
            records[record.id], self.run_ids[record.id] = record, run_id
        return sorted(records.values(), key=lambda record: record.created)

    def history(self) -> list[Checkpoint]:
        """What the regression gate has measured, oldest first."""
        runs = self.backend.marked(HISTORY)
        checkpoints = (read_checkpoint(run_fields.joined(run.tags)) for run in runs)
        return sorted(checkpoints, key=lambda checkpoint: checkpoint.created)

    def result(self, record: Record, arrays: Collection[str] = ARRAYS) -> Result:
        """The whole of one of `records()`, arrays and timing samples included."""
        with self.backend.file(self.run_ids[record.id], RESULT) as path:
            whole = read_result(path, arrays)
        return Result(replace(record, samples=whole.record.samples), whole.arrays)

    def log_file(self, path: Path) -> None:
        """Moves a result file into the store, unless that run is there already."""
        with self.backend.writing() as (client, experiment, experiments, changed):
            if not path.exists():  # Another process emptied the outbox first.
                return
            result = read_result(path, ["curve", *PICTURE_ARRAYS])
            record = result.record
            twins = list(search(client, experiments, f"tags.`{ID}` = '{record.id}'"))
            if not any(COMPLETE in run.data.tags for run in twins):
                name, created = run_fields.name_of(record), _milliseconds(record.created)
                tags = {ID: record.id}
                run = twins[0] if twins else client.create_run(experiment, created, tags, name)
                self._fill(client, run.info.run_id, result, path)
                changed.append(run.info.run_id)
        path.unlink(missing_ok=True)

    def log_history(self, checkpoint: Checkpoint) -> None:
        with self.backend.writing() as (client, experiment, _, changed):
            from mlflow.entities import Metric

            created, name = _milliseconds(checkpoint.created), checkpoint.commit[:8]
            tags = {"commit": checkpoint.commit, "hardware": checkpoint.hardware}
            tags |= run_fields.in_parts(checkpoint)
            values = run_fields.checkpoint_metrics(checkpoint)
            metrics = [Metric(key, value, created, 0) for key, value in values.items()]
            run = client.create_run(experiment, created, tags, f"benchmarks at {name}")
            client.log_batch(run.info.run_id, metrics, synchronous=True)
            client.set_terminated(run.info.run_id)
            client.set_tag(run.info.run_id, HISTORY, "true", synchronous=True)
            changed.append(run.info.run_id)

    def log_trial(
        self,
        name: str,
        tags: Mapping[str, str | None],
        params: Mapping[str, str],
        metrics: Mapping[str, float | None],
    ) -> None:
        """One trial of a search. It is never marked complete, so nothing ranks it."""
        with self.backend.writing() as (client, experiment, _, changed):
            from mlflow.entities import Metric, Param

            labels = {key: value for key, value in tags.items() if value is not None}
            run = client.create_run(experiment, None, labels, name).info
            measured = [
                Metric(key, value, run.start_time, 0)
                for key, value in metrics.items()
                if value is not None
            ]
            given = [Param(*pair) for pair in params.items()]
            client.log_batch(run.run_id, measured, given, synchronous=True)
            client.set_terminated(
                run.run_id, "FAILED" if tags["status"] == "failed" else "FINISHED"
            )
            changed.append(run.run_id)

    def carry_over(self, references: "References") -> None:
        """Gives format 1 runs on a user's problem its version, if their references are today's."""
        if references.fingerprint is None:
            return
        problem, version = references.problem, [references.version, references.fingerprint]
        condition = f"params.problem = '{problem.name}' and tags.`{COMPLETE}` = 'true'"
        condition += f" and params.problem_version = '{problem.edition}'"
        with self.backend.writing() as (client, _, experiments, changed):
            for run in list(search(client, experiments, condition)):
                if VERSION in run.data.tags:
                    continue
                run_id = run.info.run_id
                with suppress(InputError, StoreError), self.backend.file(run_id, RESULT) as path:
                    if references.is_problem_of(read_result(path, PICTURE_ARRAYS)):
                        client.set_tag(run_id, VERSION, json.dumps(version), synchronous=True)
                        changed.append(run_id)

    def _fill(self, client: "MlflowClient", run_id: str, result: Result, path: Path) -> None:
        """Doing this twice changes nothing, since the metrics carry the record's own time."""
        from mlflow.entities import Metric, Param, RunTag

        record, arrays = result
        created, values = _milliseconds(record.created), run_fields.metrics_of(record)
        metrics = [Metric(name, value, created, 0) for name, value in values.items()]
        for step, loss in arrays.get("curve", []):
            if 0 <= step < 1e15:
                metrics.append(Metric("loss", loss, created, int(step)))
        params = [Param(*pair) for pair in run_fields.params_of(record).items()]
        tags = [RunTag(*pair) for pair in run_fields.tags_of(record).items()]
        client.log_batch(run_id, metrics, params, tags, synchronous=True)
        files = {RESULT: path.read_bytes(), RECORD: to_json(record, indent=1).encode()}
        if "shown" in arrays:
            files[PICTURE] = worst_instance(result)
        self.backend.put_files(run_id, files)
        client.set_terminated(run_id, "FAILED" if record.status == "failed" else "FINISHED")
        client.set_tag(run_id, COMPLETE, "true", synchronous=True)


def _milliseconds(time: str) -> int:
    return int(datetime.fromisoformat(time).timestamp() * 1000)
