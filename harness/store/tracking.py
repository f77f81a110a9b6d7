"""Where the store is, and whether it answers. Nothing here waits for MLflow to load."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from pipbench.core.files import home

PROBE_SECONDS = 3


def embedded_database() -> Path:
    return home() / "mlflow.db"


def tracking_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def store_name() -> str:
    """The store as it may be printed: without any password."""
    uri = urlsplit(tracking_uri() or "")
    if not tracking_uri():
        return str(embedded_database())
    return f"{uri.scheme}://{uri.netloc.rpartition('@')[2]}{uri.path}" if uri.scheme else uri.path


def server_trouble() -> str | None:
    """Says within seconds if the tracking server is down, where MLflow itself would hang."""
    uri = tracking_uri() or ""
    if uri.startswith(("http://", "https://")):
        import requests  # An offline node has none.

        try:
            requests.get(f"{uri.rstrip('/')}/health", timeout=PROBE_SECONDS)
        except requests.exceptions.SSLError:
            pass  # Something answers; certificates are for MLflow's own settings to judge.
        except requests.RequestException:
            return f"The tracking server at {store_name()} does not answer."
    return None
