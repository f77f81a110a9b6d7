name: Regression gate

# `pull_request` gives a fork's code no secrets and a read-only token. The summary therefore goes
# to the job's own page, not into a comment.
on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: astral-sh/setup-uv@v10.2.0
        with:
          python-version: "3.12"
      # HEAD is the pull request merged into its base, so its first parent is that base.
      - run: uv run --locked nox -s regress -- HEAD^1
      - if: ${{ !cancelled() && hashFiles('build/regress.md') != '' }}
        run: cat build/regress.md >> "$GITHUB_STEP_SUMMARY"
