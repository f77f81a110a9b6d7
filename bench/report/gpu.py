"""The published runs on GPUs, beside the same runs on the CPU."""

from bench.report.results import FRONTIER, PAPERS, Results, short
from pipbench.core.record import Record
from pipbench.leaderboard.render.markup import markdown_table
from pipbench.leaderboard.render.units import MISSING, bytes_text, seconds_text


def times(results: Results) -> str:
    runs = [record for record in results.records if record.environment.gpu]
    runs.sort(
        key=lambda run: (run.budget == "long", (PAPERS + FRONTIER).index(run.problem), run.method)
    )
    header = [
        "",
        "Card",
        "Commit",
        "Error",
        "Training",
        "Compiling",
        "Latency",
        "Batched",
        "Card's memory",
    ]
    rows = [[*header, "Training on the CPU", "Latency on the CPU"]]
    for run in runs:
        seconds = run.seconds
        own = (seconds.fit, seconds.compile, seconds.latency, seconds.batched)
        budget = ", long" if run.budget == "long" else ""
        rows.append(
            [
                f"{run.method} on {run.problem}{budget}",
                run.environment.gpu.split()[1],
                run.environment.commit[:7],
                short(run.error.mean),
                *map(seconds_text, own),
                bytes_text(run.environment.memory),
                *_on_cpu(results, run),
            ]
        )
    places = {f"- {run.hardware}\n" for run in runs}
    return f"{markdown_table(rows)}\n{''.join(sorted(places))}"


def _on_cpu(results: Results, run: Record) -> list[str]:
    cpu = results.entry(run.method, run.problem, run.k).times(results.hardware)
    if run.budget != "standard" or cpu is None:
        return [MISSING, MISSING]
    return [seconds_text(cpu.fit), seconds_text(cpu.latency)]


def main_job(results: Results) -> str:
    pil = results.entry("pil", "helmholtz")
    run = [run for run in pil.tries if run.environment.gpu][-1]
    return (
        f"On an {run.environment.gpu}, it compiles for {seconds_text(run.seconds.compile)}, trains "
        f"for {seconds_text(run.seconds.fit)}, and solves in {seconds_text(run.seconds.latency)}, "
        f"or {seconds_text(run.seconds.batched)} in a batch."
    )
