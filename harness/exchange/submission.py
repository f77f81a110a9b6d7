"""The submission file: a zip of `submission.json` and, under `runs/ID/`, each run's result."""

import hashlib
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pipbench.core.archives import open_archive, read_json
from pipbench.core.codec import to_json
from pipbench.core.errors import InputError, Rejected
from pipbench.core.files import replacing
from pipbench.core.identity import entries_in, revision_of, setup_of
from pipbench.core.migrations import check_format
from pipbench.core.privacy import for_publication
from pipbench.core.progress import tell
from pipbench.core.record import Record
from pipbench.core.result_file import RECORD, Result, add_result, arrays_in
from pipbench.harness.exchange.schema import Manifest, checked_record, validated
from pipbench.harness.exchange.verification import Verifier

MANIFEST = "submission.json"


def write_submission(
    path: Path,
    records: Sequence[Record],
    results: Iterable[Result],
    authors: str | None,
    notes: str | None,
) -> None:
    """`results` are those of `records`, and are taken one at a time."""
    runs = [record.id for record in records]
    manifest = Manifest(method=records[0].method, authors=authors, notes=notes, runs=runs)
    validated(Manifest, manifest, "The submission")
    with replacing(path) as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(MANIFEST, to_json(manifest, indent=1))
            for record, arrays in results:
                add_result(archive, Result(for_publication(record), arrays), f"runs/{record.id}/")
        file.flush()
        with Path(file.name).open("rb") as written:  # Never hand over what readers would refuse.
            open_archive(written, "The submission").close()


def verified_results(path: Path, verifier: Verifier, *, strict: bool = False) -> Iterator[Result]:
    """The runs in a submission or a single result file, marked as from outside and rescored.

    Format 1 could pack runs of a method's earlier code. Only `strict` rejects it for that.
    """
    with open_archive(path, path) as archive:
        for prefix, record in _records(archive, path, strict).items():
            try:
                yield verifier.rescored(Result(record, arrays_in(archive, path, prefix)))
            except Rejected as error:
                run = f"{record.method} on {record.problem} (K = {record.k}, seed {record.seed})"
                raise Rejected(f"{path} is rejected. In {run}, {error}.") from None


def _records(archive: zipfile.ZipFile, path: Path, strict: bool) -> dict[str, Record]:
    """By the folder that each run has in the archive."""
    if RECORD in archive.namelist():
        record = checked_record(read_json(archive, RECORD, path), path)
        return {"": replace(record, origin="file") if record.origin == "local" else record}
    content = read_json(archive, MANIFEST, path)
    check_format(content.get("format"), path)
    manifest, records = validated(Manifest, content, path), []
    for run in dict.fromkeys(manifest.runs):
        name = f"Run {run} in {path}"
        records.append(checked_record(read_json(archive, f"runs/{run}/{RECORD}", path), name))
        if (records[-1].id, records[-1].method) != (run, manifest.method):
            raise InputError(f"{name} is not the one that {MANIFEST} lists.")
    signed = _signed(records, manifest)
    if mixture := _mixture(signed):
        if strict or manifest.format > 1:
            raise Rejected(f"{path} is rejected. {mixture} Pack it again with `pipbench submit`.")
        tell(f"{path}: {mixture} Only those of the latest code count.")
    return {f"runs/{record.id}/": record for record in signed}


def _signed(records: list[Record], manifest: Manifest) -> list[Record]:
    """With no authors, a submission is told from another of its name by the code in it."""
    codes = sorted({record.code or record.source_id or record.id for record in records})
    source_id = hashlib.sha256(repr(codes).encode()).hexdigest()[:16]
    authors, notes = (manifest.authors or "").strip() or None, manifest.notes
    return [
        replace(record, origin="submission", authors=authors, notes=notes, source_id=source_id)
        for record in records
    ]


def _mixture(records: list[Record]) -> str | None:
    latest = {setup_of(tries[-1]): revision_of(tries[-1]) for _, tries in entries_in(records)}
    for record in records:
        if revision_of(record) != latest[setup_of(record)]:
            entry = f"{record.method} on {record.problem} (K = {record.k})"
            return f"Its runs of {entry} come from different code or settings."
    return None
