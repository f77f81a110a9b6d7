from urllib.parse import quote, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipbench.core.privacy import split_uri, without_paths, without_secrets
from pipbench.core.variables import variables
from pipbench.harness.store.tracking import store_name, tracking_address

passwords = st.text("XYZ/@:#?!+ &ü", min_size=1, max_size=8).map(lambda middle: f"Q{middle}QQQ")


@given(passwords, st.sampled_from(["https", "postgresql+psycopg2"]), st.booleans())
def test_a_password_is_never_shown_however_it_is_typed_or_quoted(password, scheme, quoted):
    typed = quote(password, safe="") if quoted else password
    uri = f"{scheme}://me:{typed}@host:5432/runs"
    with variables({"MLFLOW_TRACKING_URI": uri}):
        assert store_name() == f"{scheme}://host:5432/runs"
        address = tracking_address()
        given = address.variables.get("MLFLOW_TRACKING_PASSWORD")
        assert (given or unquote(split_uri(address.uri).password)) == password
        for text in (uri, quote(uri), quote(quote(uri)), address.uri, password):
            assert "Q" not in without_secrets(f"It failed for {text}.")


def test_other_secrets_are_hidden_and_ordinary_text_is_not(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "postgresql://db:5432/runs?user=a@b&password=sesame")
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "abc123")
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    assert store_name() == "postgresql://db:5432/runs"
    assert without_secrets("sesame abc123 false ftp://a:b@c") == "*** *** false ftp://a:***@c"


@pytest.mark.parametrize(
    ("text", "public"),
    [
        (
            "-m /a/b/m.py:M --problem /c/p.py:P --set w=/d/w.npy",
            "-m m.py:M --problem p.py:P --set w=w.npy",
        ),
        ("-m '/a/My Files/m.py:M'", "-m 'm.py:M'"),
        ("No file: '/a/b.npy' (/c d/m.py, line 3)", "No file: 'b.npy' (m.py, line 3)"),
        ("../../a/m.py and ~/b/n.py and file:///c/o.py", "m.py and n.py and o.py"),
        ("examples/m.py:M, 1/u, u / 2, (a)/b/c, https://example.org/a/b", None),
    ],
)
def test_paths_lose_their_folders(text, public):
    assert without_paths(text) == (public or text)
