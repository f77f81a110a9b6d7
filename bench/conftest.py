import jax
import pytest

from pipbench.harness.running.timing import stopwatch


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PIPBENCH_HOME", str(tmp_path_factory.getbasetemp() / "home"))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    with jax.enable_x64(True):
        yield


@pytest.fixture
def timed(benchmark):
    """Times device work with the device synchronised, and notes its compilation apart."""

    def run(function, *arguments):
        with stopwatch() as watch:
            watch.time(lambda: jax.block_until_ready(function(*arguments)))
        benchmark.extra_info["compile"] = watch.compile
        return benchmark(lambda: jax.block_until_ready(function(*arguments)))

    return run
