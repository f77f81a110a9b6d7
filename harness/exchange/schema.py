"""The shape that a record from outside must have before anything else reads it."""

from datetime import UTC
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue, ValidationError

from pipbench.core.errors import InputError
from pipbench.core.result_file import Record, plain

Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.+-]{0,63}$")]
Id = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
Count = Annotated[int, Field(ge=0, lt=2**32, strict=True)]
Amount = Annotated[float, Field(ge=0, strict=True)]
Line = Annotated[str, Field(max_length=200)]
Text = Annotated[str, Field(max_length=5000)]
Scalar = bool | int | float | Line
Settings = dict[Annotated[str, Field(pattern=r"^\w{1,100}$")], Scalar | list[Scalar]]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Errors(Strict):
    mean: Amount | None
    median: Amount | None
    max: Amount | None
    off_grid: Amount | None
    mse: Amount | None
    per_instance: list[Amount] | None


class Seconds(Strict):
    fit: Amount | None
    compile: Amount | None
    setup: Amount | None
    latency: Amount | None
    batched: Amount | None


class Samples(Strict):
    latency: list[Amount]
    batched: list[Amount]


class Environment(Strict):
    model_config = ConfigDict(extra="allow")
    commit: Line | None = None
    peak_memory_bytes: Annotated[int, Field(ge=0, lt=2**60)] | None = None


class RecordModel(Strict):
    format: int
    id: Id
    created: AwareDatetime
    method: Name
    family: Line
    problem: Name
    problem_version: Line
    split: Literal["test", "validation"]
    k: Count
    seed: Count
    seed_matters: bool
    budget: Literal["smoke", "standard", "long"]
    open_budget: bool
    settings: Annotated[Settings, Field(max_length=80)]
    overrides: Settings
    status: Literal["ok", "failed", "not-applicable"]
    reason: str | None
    labelled: list[Count]
    coverage: Annotated[int, Field(gt=0, lt=2**32)] | None
    instances: list[Count]
    failed_instances: Count
    failures: dict[str, str]
    remarks: dict[str, Count]
    error: Errors
    seconds: Seconds
    samples: Samples
    device: Line | None
    hardware: Line | None
    shared_device: bool
    environment: Environment
    origin: Literal["local", "file", "predictions", "submission"]
    authors: Line | None
    notes: Text | None
    command: Text | None
    source_hash: Line | None
    statement: dict[str, JsonValue]


class Manifest(Strict):
    format: int
    method: Name
    authors: Line | None
    notes: Text | None
    runs: Annotated[list[Id], Field(min_length=1)]


M = TypeVar("M", bound=BaseModel)


def validated(model: type[M], value: Any, name: object) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{name} is not valid at {place!r}: {first['msg']}.") from None


def checked_record(record: Record, name: object) -> Record:
    """The record with plain types, and its time in UTC so that records sort as text."""
    model = validated(RecordModel, record, name)
    try:
        created = model.created.astimezone(UTC).isoformat(timespec="microseconds")
        return dict(plain(model.model_dump(exclude_unset=True) | {"created": created}))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name} is not valid: {error}.") from None
