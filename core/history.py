"""What the regression gate measured at one commit, on one kind of hardware."""

from dataclasses import dataclass, field

from pipbench.core.record import new_id, now


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    name: str
    seconds: float | None
    error: float | None
    regressed: list[str]
    """Which of `seconds` and `error` the gate found worse than at the base."""


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    id: str = field(default_factory=new_id)
    created: str = field(default_factory=now)
    commit: str
    hardware: str
    benchmarks: list[Benchmark]
