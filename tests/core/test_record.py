"""The record's file form, and the rule for which runs count."""

import re
from dataclasses import fields, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, made_up

from pipbench.core.codec import to_plain
from pipbench.core.errors import InputError
from pipbench.core.identity import current, entries_in
from pipbench.core.migrations import read_record
from pipbench.core.record import Errors, Record, Rung, Seconds, Speedups
from pipbench.harness.exchange.schema import checked_record


def test_both_readers_give_back_a_record_with_every_part():
    record = made_up(
        "m",
        "helmholtz",
        0.1,
        noise=0.01,
        settings={"widths": [1, 2], "rate": 0.5, "name": "x", "on": True},
        speedup=Speedups(latency={"1e-02": 3.0, "1e-06": None}, batched={}),
        ladder=[Rung(overrides={"rate": 1}, error=0.1)],
    )
    assert read_record(to_plain(record), "it") == checked_record(to_plain(record), "it") == record


@pytest.mark.parametrize(
    "change",
    [
        {"k": -1},
        {"k": True},
        {"id": "x"},
        {"created": "2027-01-01"},
        {"notes": "x" * 5001},
        {"z": 1},
    ],
)
def test_a_foreign_record_is_checked_against_the_dataclass(change):
    with pytest.raises(InputError, match=f"not valid at '{next(iter(change))}'"):
        checked_record(to_plain(made_up("m", "poisson", 0.1)) | change, "It")


def test_the_docs_name_every_field():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/formats.md").read_text()))
    assert {field.name for kind in (Record, Errors, Seconds) for field in fields(kind)} <= named


runs = st.tuples(st.sampled_from("ab"), st.sampled_from("123"), st.integers(0, 2))


@given(st.lists(runs, min_size=1, max_size=12), st.randoms())
def test_an_entry_has_one_code_and_each_file_keeps_its_latest_run(made, random):
    blank = made_up("m", "poisson", 0.1)
    records = [
        replace(blank, created=f"{time:02}", source_id=file, code=file + code, seed=seed)
        for time, (file, code, seed) in enumerate(made)
    ]
    latest = {record.source_id: record for record in records}
    random.shuffle(records)
    entries = entries_in(records)
    assert sorted(tries[-1].created for _, tries in entries) == sorted(
        record.created for record in latest.values()
    )
    for _, tries in entries:
        seeds = {record.seed for record in records if record.code == tries[-1].code}
        assert sorted((run.code, run.seed) for run in tries) == [
            (tries[-1].code, seed) for seed in sorted(seeds)
        ]
    assert sorted(r.created for r in current(current(records))) == sorted(
        r.created for r in current(records)
    )
