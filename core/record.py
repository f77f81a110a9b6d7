"""The record of a run. Its shape is written here alone; docs/formats.md explains it to users.

What was not measured is None. A new field needs a default, and then needs no new format.
"""

import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple, TypeAlias

from pipbench.core.codec import Checked, Limits

FORMAT = 2

Name = Annotated[str, Limits(pattern=r"^[a-z0-9][a-z0-9.+-]{0,63}$")]
Id = Annotated[str, Limits(pattern=r"^[0-9a-f]{32}$")]
Count = Annotated[int, Limits(ge=0, lt=2**32)]
Bytes = Annotated[int, Limits(ge=0, lt=2**60)]
Amount = Annotated[float, Limits(ge=0)]
Line = Annotated[str, Limits(max_length=200)]
Text = Annotated[str, Limits(max_length=5000)]
Scalar: TypeAlias = bool | int | float | Line
Settings = Annotated[
    dict[Annotated[str, Limits(pattern=r"^\w{1,100}$")], Scalar | list[Scalar]],
    Limits(max_length=80),
]
Target: TypeAlias = Literal["1e-01", "1e-02", "1e-04", "1e-06"]
Origin: TypeAlias = Literal["local", "file", "predictions", "submission", "published"]
Status: TypeAlias = Literal["ok", "failed", "not-applicable"]
Budget: TypeAlias = Literal["smoke", "standard", "long"]
Split: TypeAlias = Literal["test", "validation"]


def new_id() -> str:
    return uuid.uuid4().hex


def now() -> str:
    """In UTC and to the microsecond, so that times sort as text."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True, kw_only=True)
class Errors(Checked):
    """Relative L2 errors, but for `mse`."""

    mean: Amount | None = None
    median: Amount | None = None
    max: Amount | None = None
    off_grid: Amount | None = None
    out_of_range: Amount | None = None
    mse: Amount | None = None
    per_instance: list[Amount] | None = None
    per_unknown: list[Amount] | None = None
    """For a system, the mean for each of the statement's `unknowns`."""


@dataclass(frozen=True, kw_only=True)
class Seconds(Checked):
    """`fit`, `compile`, `setup` and `solving` add up to `wall`."""

    fit: Amount | None = None
    compile: Amount | None = None
    setup: Amount | None = None
    solving: Amount | None = None
    wall: Amount | None = None
    training: Amount | None = None
    """What the training limit counts: `fit`, `setup`, and the part of `compile` outside XLA."""
    latency: Amount | None = None
    batched: Amount | None = None
    label: Amount | None = None
    """What the reference takes to make one label."""


@dataclass(frozen=True, kw_only=True)
class Samples(Checked):
    latency: list[Amount] = field(default_factory=list)
    batched: list[Amount] = field(default_factory=list)

    def thinned(self, most: int) -> "Samples":
        latency, batched = (times[:: len(times) // most + 1] for times in vars(self).values())
        return Samples(latency=latency, batched=batched)


@dataclass(frozen=True, kw_only=True)
class Speedups(Checked):
    """Over the classical solver, at each target error; None where it was not reached."""

    latency: dict[Target, Amount | None]
    batched: dict[Target, Amount | None]


@dataclass(frozen=True, kw_only=True)
class Rung(Checked):
    """One of the settings on a method's ladder from fast to accurate."""

    overrides: Settings
    error: Amount | None = None
    latency: Amount | None = None
    batched: Amount | None = None


class AxisShape(NamedTuple):
    name: str
    low: float
    high: float
    size: int


class ParameterShape(NamedTuple):
    name: str
    size: int | None


@dataclass(frozen=True, kw_only=True)
class Statement(Checked):
    """What must be known of a problem to show a run without loading that problem."""

    equation: str
    axes: list[AxisShape]
    parameters: list[ParameterShape]
    unknowns: list[str] = field(default_factory=lambda: ["u"])
    """Those that are scored."""
    region: list[int] | None = None
    """Along the axes' whole grid, the lengths of the runs of nodes outside and inside, in turn."""
    pool: int
    test: int
    accuracy: float
    score_start: bool = True
    """If false, the first time is given, and is left out of the errors."""
    out_of_range: Line | None = None
    """A digest of the second test set, if there is one."""
    fingerprint: list[float] | None = None
    """Of a user's problem: numbers that move whenever its equation or its solutions do."""


@dataclass(frozen=True, kw_only=True)
class Environment(Checked):
    cpu: Line | None = None
    threads: Count | None = None
    gpu: Line | None = None
    blas: Line | None = None
    variables: dict[str, str] = field(default_factory=dict)
    precision: Line | None = None
    system: Line | None = None
    versions: dict[str, str] = field(default_factory=dict)
    commit: Line | None = None
    peak_memory_bytes: Bytes | None = None
    peak_device_memory_bytes: Bytes | None = None

    @property
    def memory(self) -> int | None:
        """The peak on the device that the run computed on."""
        return self.peak_device_memory_bytes if self.gpu else self.peak_memory_bytes


@dataclass(frozen=True, kw_only=True)
class Record(Checked):
    format: int = FORMAT
    id: Id = field(default_factory=new_id)
    created: Line = field(default_factory=now)

    method: Name
    family: Line
    code: Line | None = None
    """A digest of the method's code."""
    source: Line | None = None
    """For a user's method, where that code is, as `file.py:Name` or `module:Name`."""
    source_id: Line | None = None
    """A digest of whose code it is and of where it lies, which editing it does not change."""
    settings: Settings = field(default_factory=dict)
    overrides: Settings = field(default_factory=dict)

    problem: Name
    problem_version: Line
    statement: Statement
    split: Split = "test"
    k: Count
    noise: Amount = 0.0
    seed: Count
    seed_matters: bool = False
    labelled: list[Count]
    own_labels: Count | None = None
    """How many instances the method solved for itself while training."""
    budget: Budget = "standard"
    open_budget: bool = False

    status: Status = "ok"
    reason: str | None = None
    coverage: Annotated[int, Limits(gt=0, lt=2**32)] | None = None
    instances: list[Count] = field(default_factory=list)
    failed_instances: Count = 0
    failures: dict[str, str] = field(default_factory=dict)
    remarks: dict[str, Count] = field(default_factory=dict)
    error: Errors

    seconds: Seconds
    samples: Samples = field(default_factory=Samples)
    batch_size: Count | None = None
    recompiled: Count | None = None
    """How many timed calls compiled again, and paid for it."""
    speedup: Speedups | None = None
    ladder: Annotated[list[Rung], Limits(max_length=4)] = field(default_factory=list)

    device: Line | None = None
    hardware: Line | None = None
    shared_device: bool = False
    environment: Environment = field(default_factory=Environment)

    origin: Origin = "local"
    authors: Line | None = None
    notes: Text | None = None
    command: Text | None = None
    source_hash: Line | None = None
    """A digest of every file behind the run. It decides what a sweep runs again."""

    @property
    def is_built_in(self) -> bool:
        return self.family != "submission"
