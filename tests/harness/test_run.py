"""The protocol, and what `run` does with bad input."""

import json
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, cli_json

from bench.programs import PIPBENCH
from pipbench.harness import run
from pipbench.harness.running.plan import make_plan
from pipbench.methods import get_method
from pipbench.methods.contract.settings import as_text, checked
from pipbench.methods.pi_pinn.pil import PilSettings
from pipbench.problems import get_problem

OUT = ("--budget", "smoke", "--out", "out")


def test_the_record_and_the_result_file(toys):
    record = cli_json(
        "run", "--method", "toys.py:Toy", "--problem", "POISSON", "--k", 4, "--seed", 3, *OUT
    )
    assert record["error"]["per_instance"] == pytest.approx([0.01] * 68)
    assert [record["error"][key] for key in ("mean", "median", "max", "off_grid")] == pytest.approx(
        [0.01] * 4
    )
    reference = get_problem("poisson").labels("test").grid
    assert record["error"]["mse"] == pytest.approx(np.mean((0.01 * reference) ** 2))
    assert (record["k"], record["seed"]) == (0, 0)  # Neither changes anything for this method.
    assert None not in map(record["seconds"].get, ("fit", "compile", "setup", "latency", "batched"))
    assert record["seconds"]["latency"] == np.median(record["samples"]["latency"])
    assert record["environment"]["versions"]["jax"] == jax.__version__
    with np.load(next(Path("out").iterdir())) as file:
        assert json.loads(file["record.json"]) == record
        assert np.allclose(file["predictions"], 1.01 * reference)


def test_a_failed_instance_scores_one_and_is_counted_with_its_cause(toys):
    record = cli_json("run", "-m", "toys.py:Picky", "-p", "poisson", *OUT)
    assert record["failed_instances"] == 34
    assert record["error"]["mean"] == pytest.approx(0.5)
    assert set(record["failures"].values()) == {"omega1 is too high", "the answer is not finite"}


def test_a_run_whose_every_instance_fails_exits_1(toys):
    assert (
        cli_json("run", "-m", "toys.py:NotFinite", "-p", "poisson", *OUT, code=1)["status"]
        == "failed"
    )


def test_an_exception_is_shown_with_the_users_own_line(toys):
    line = next(n for n, text in enumerate(toys.read_text().splitlines(), 1) if "to blame" in text)
    result = cli("run", "-m", "toys.py:Raises", "-p", "poisson", *OUT, code=1)
    assert f"toys.py, line {line}" in result.stderr


def test_changing_inputs_in_place_changes_no_score(toys):
    names = ("Noisy", "Vandal", "Noisy")
    first, *rest = (
        run(f"toys.py:{name}", "poisson", budget="smoke", out="out")["error"] for name in names
    )
    assert rest == [first, first]


def test_a_malformed_curve_does_not_cost_the_run(toys):
    toys.write_text(toys.read_text().replace("[(1, 2.0), (2, 0.5)]", "[2.0, 0.5]"))
    with pytest.warns(UserWarning, match="task.curve"):
        assert run("toys.py:Noisy", "poisson", budget="smoke", out="out")["status"] == "ok"


def test_a_pair_that_does_not_apply_says_why():
    record = cli_json("run", "-m", "cheb_otl", "-p", "burgers-sine", *OUT)
    assert record["status"] == "not-applicable"
    assert f"cheb-otl on burgers-sine: {record['reason']}" in cli("list", "matrix").stdout


def test_a_slow_method_names_the_instances_that_it_covers():
    record = run("pinn", "poisson", budget="smoke", out="out")
    assert record["instances"] == [0, 1]
    assert len(record["error"]["per_instance"]) == 2
    assert len(record["samples"]["latency"]) == 1  # The first call warms up.


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--method pill", "Did you mean 'pil'?"),
        ("--problem helmholz", "Did you mean 'helmholtz'?"),
        ("--set step=3", "Did you mean 'steps'?"),
        ("--set steps", "NAME=VALUE"),
        ("--set steps=1.5", "whole number"),
        ("--set steps=1 --set STEPS=2", "twice"),
        ("--set learning_rate=nan", "must be finite"),
        ("--set learning_rate=-1", "must be from"),
        ("--set points=8,8,8", "one for each axis"),
        ("--set factorisation=lu", "Choose from: qr, cholesky"),
        ("--set widths=900000", "GB of memory"),
        ("--set points=100000", "GB of memory"),
        ("--k 10001", "from 1 to 10000"),
        ("--k 0", "from 1 to 10000"),
        ("--seed -1", "The seed"),
        ("--budget huge", "Unknown budget"),
        ("--method missing.py:X", "no file missing.py"),
        ("--method toys.py:Nosy", "Did you mean 'Noisy'?"),
        ("--method toys.py:exact", "not a subclass"),
        ("--out toys.py/inside", "Cannot write"),
        pytest.param(
            "--device gpu",
            "no GPU",
            marks=pytest.mark.skipif(jax.default_backend() == "gpu", reason="there is a GPU"),
        ),
    ],
)
def test_bad_input_exits_2_with_one_message(toys, arguments, message):
    result = cli("run", "--method", "pil", "--problem", "helmholtz", *arguments.split(), code=2)
    assert message in result.stderr
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)


def test_a_users_method_cannot_take_a_built_in_name(toys):
    toys.write_text(toys.read_text() + "\nclass Pil(Toy): ...\n")
    assert "built-in" in cli("run", "-m", "toys.py:Pil", "-p", "poisson", code=2).stderr


def test_modules_and_entry_points_are_found(toys, monkeypatch, tmp_path):
    toys.rename("plugin_toys.py")
    (info := Path("plugin-1.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[pipbench.methods]\nMy_Toy = plugin_toys:Toy\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "my-toy" in cli("list", "methods").stdout
    assert cli_json("run", "-m", "my-toy", "-p", "poisson", *OUT)["method"] == "my-toy"
    assert cli_json("run", "-m", "plugin_toys:Toy", "-p", "poisson", *OUT)["method"] == "toy"


def test_only_changed_settings_make_a_variant_and_long_trains_ten_times_longer():
    plan = make_plan("pil", "poisson", settings={"Steps": "300", "learning-rate": "0.5"})
    assert plan.overrides == {"learning_rate": 0.5}
    assert plan.command == "pipbench run --method pil --problem poisson --set learning_rate=0.5"
    assert make_plan("pil", "poisson", budget="long").settings.steps == 10 * plan.settings.steps


@given(st.lists(st.integers(1, 999), min_size=1, max_size=5), st.floats(1e-12, 1e3))
def test_settings_survive_the_command_line(widths, rate):
    values = {"widths": tuple(widths), "learning_rate": rate}
    assert checked(PilSettings, {name: as_text(value) for name, value in values.items()}) == values


def test_help_and_lists_import_nothing_heavy():
    for arguments in (["--help"], ["list"]):
        command = [PIPBENCH[0], "-X", "importtime", *PIPBENCH[1:], *arguments]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        imported = {line.split()[-1] for line in log.splitlines()}
        assert "typer" in imported
        assert not imported & {"jax", "numpy", "mlflow", "polars", "plotly"}


def test_the_callers_precision_is_kept_and_out_needs_no_tracking_library():
    script = """
import sys, jax.numpy as jnp
from pipbench.harness import run
assert run("classical", "poisson", budget="smoke", out="out")["error"]["mean"] < 1e-9
print(jnp.ones(1).dtype, sorted({"mlflow", "polars", "plotly", "pydantic"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "float32 []\n"


def test_a_method_may_be_defined_in_a_script_with_no_suffix(toys, monkeypatch):
    class InScript(type(get_method("toys.py:Toy"))):
        __module__, __qualname__ = "__main__", "InScript"

    monkeypatch.setattr(sys.modules["__main__"], "__file__", "../bin/experiment", raising=False)
    assert run(InScript, "poisson", budget="smoke", out="out")["status"] == "ok"
