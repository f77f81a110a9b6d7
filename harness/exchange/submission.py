"""The submission file: a zip of `submission.json` and, under `runs/ID/`, each run's result."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from pipbench.core.archives import open_archive, read_json
from pipbench.core.errors import InputError, Rejected
from pipbench.core.files import replacing
from pipbench.core.result_file import FORMAT, Record, Result, add_result, check_format, result_in
from pipbench.harness.exchange.schema import Manifest, checked_record, validated
from pipbench.harness.exchange.verification import Verifier

MANIFEST = "submission.json"


def write_submission(
    path: Path,
    records: list[Record],
    results: Iterable[Result],
    authors: str | None,
    notes: str | None,
) -> None:
    """`results` are those of `records`, and are taken one at a time."""
    manifest = {
        "format": FORMAT,
        "method": records[0]["method"],
        "authors": authors,
        "notes": notes,
        "runs": [record["id"] for record in records],
    }
    validated(Manifest, manifest, "The submission")
    with replacing(path) as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
            for result in results:
                add_result(archive, result, f"runs/{result.record['id']}/")
        file.flush()
        with Path(file.name).open("rb") as written:  # Never hand over what readers would refuse.
            open_archive(written, "The submission").close()


def read_results(path: Path) -> Iterator[Result]:
    """The runs in a submission or a single result file, well formed and marked as from outside."""
    with open_archive(path, path) as archive:
        if "record.json" in archive.namelist():
            record, arrays = result_in(archive, path)
            record = checked_record(record, path)
            origin = "file" if record["origin"] == "local" else record["origin"]
            yield Result(record | {"origin": origin}, arrays)
            return
        content = read_json(archive, MANIFEST, path)
        check_format(content.get("format"), path)
        manifest = validated(Manifest, content, path)
        signed = {"origin": "submission", "authors": manifest.authors, "notes": manifest.notes}
        for run in dict.fromkeys(manifest.runs):
            record, arrays = result_in(archive, path, f"runs/{run}/")
            record = checked_record(record, f"Run {run} in {path}")
            if (record["id"], record["method"]) != (run, manifest.method):
                raise InputError(f"Run {run} in {path} is not the one that {MANIFEST} lists.")
            yield Result(record | signed, arrays)


def verified_results(path: Path, verifier: Verifier) -> Iterator[Result]:
    for result in read_results(path):
        try:
            yield verifier.rescored(result)
        except Rejected as error:
            run = "{method} on {problem} (K = {k}, seed {seed})".format(**result.record)
            raise Rejected(f"{path} is rejected. In {run}, {error}.") from None
