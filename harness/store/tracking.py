"""Where the store is, as the environment says. Nothing here waits for MLflow to load."""

import os
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote

from pipbench.core.files import home
from pipbench.core.privacy import split_uri

EXPERIMENT = "pipbench"
DATABASES = ("postgresql", "mysql", "mssql")


class Address(NamedTuple):
    kind: Literal["server", "database"]
    name: str
    """As it may be printed."""
    uri: str
    """As MLflow is given it."""
    variables: dict[str, str]
    """A server's credentials. They are kept out of its URI, which errors repeat."""


def embedded_database() -> Path:
    return home() / "mlflow.db"


def tracking_address() -> Address | None:
    """None for the embedded store."""
    text = os.environ.get("MLFLOW_TRACKING_URI", "").strip()
    if not text:
        return None
    if text.startswith("sqlite:"):
        return Address("database", text.partition("?")[0], text, {})
    if (uri := split_uri(text)) is None:
        return Address("server", text.rpartition("@")[2].partition("?")[0], text, {})
    name, query = f"{uri.scheme}://{uri.address}", f"?{uri.query}" if uri.query else ""
    is_database = uri.scheme.startswith(DATABASES)
    if uri.password is None:
        return Address("database" if is_database else "server", name, text, {})
    password = unquote(uri.password)
    if is_database:
        login = f"{uri.user}:{quote(password, safe='')}"
        return Address("database", name, f"{uri.scheme}://{login}@{uri.address}{query}", {})
    credentials = {
        "MLFLOW_TRACKING_USERNAME": unquote(uri.user or ""),
        "MLFLOW_TRACKING_PASSWORD": password,
    }
    return Address("server", name, name + query, credentials)


def store_name() -> str:
    address = tracking_address()
    return address.name if address else str(embedded_database())


def experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or EXPERIMENT


def experiment_id() -> str | None:
    """As in MLflow, a name comes first."""
    named = os.environ.get("MLFLOW_EXPERIMENT_NAME")
    return None if named else os.environ.get("MLFLOW_EXPERIMENT_ID") or None
