"""Calls to MLflow: its settings while they last, and its errors as messages that name the cause."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pipbench.core.errors import InputError, StoreError
from pipbench.core.privacy import without_secrets
from pipbench.core.variables import unless_set, variables
from pipbench.harness.store.tracking import experiment_name, store_name, tracking_address

if TYPE_CHECKING:
    from mlflow import MlflowClient

PROBE_SECONDS, WRITE_SECONDS, READ_SECONDS = 4, 15, 60
"""How long a silent server is waited for, in each of two tries. MLflow's default is minutes."""
ALWAYS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ASYNC_LOGGING": "false",  # It reports success before anything is sent.
}
# A pooled connection would go on writing to a file that was deleted or replaced meanwhile.
EMBEDDED = {"MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool"}
UNLESS_SET = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_RESPECT_RETRY_AFTER_HEADER": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
TIMEOUTS = (
    "MLFLOW_HTTP_REQUEST_TIMEOUT",
    "MLFLOW_DATABRICKS_ENDPOINT_HTTP_RETRY_TIMEOUT",
    "PGCONNECT_TIMEOUT",
)


@contextmanager
def calling_mlflow(seconds: int) -> Iterator[None]:
    """MLflow is imported and called only inside this block, which leaves the process as it was."""
    address = tracking_address()
    settings = unless_set(UNLESS_SET | dict.fromkeys(TIMEOUTS, str(seconds))) | ALWAYS
    loggers = [logging.getLogger(name) for name in ("mlflow.store", "urllib3")]
    levels = [logger.level for logger in loggers]
    try:
        with variables(settings | (address.variables if address else EMBEDDED)):
            for logger in loggers:
                logger.setLevel(logging.ERROR)
            yield
    except (InputError, StoreError):
        raise
    except Exception as error:  # MLflow lets out those of whichever database or bucket it uses.
        # Not chained, since a traceback would show the cause with its secrets.
        raise StoreError(f"The store at {store_name()} {_trouble(error)}") from None
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def client_for(uri: str) -> "MlflowClient":
    from mlflow import MlflowClient

    return MlflowClient(uri, registry_uri=uri)


def _trouble(error: Exception) -> str:
    text, code = str(error), getattr(error, "error_code", None)
    if code in ("UNAUTHENTICATED", "CUSTOMER_UNAUTHORIZED") or "401 Client Error" in text:
        return (
            "does not accept these credentials (401). Set MLFLOW_TRACKING_USERNAME and "
            "MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN."
        )
    if code == "PERMISSION_DENIED" or "403 Client Error" in text:
        return (
            f"denies this user permission (403) in the experiment {experiment_name()!r}. Ask for "
            "it, or set MLFLOW_EXPERIMENT_NAME to an experiment of your own."
        )
    if status := re.search(r"(?:too many|error code) (5\d\d|429)\b", text):
        return f"is out of service: it answers with error {status[1]}."
    if re.search("timed out|timeout (exception|expired)|Connection refused", text):
        return "does not answer."
    cause = without_secrets(text).strip().partition("\n")[0][:400].rstrip(".")
    return f"cannot be used: {cause or type(error).__name__}."
