name: Check and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
  schedule:  # weekly, so that a new release of a library cannot break the package unseen
    - cron: "17 5 * * 1"

permissions:
  contents: read

env:
  BOOK_REPOSITORY_URL: ${{ github.server_url }}/${{ github.repository }}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: .ci/run
      - run: make install-latex pdf
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      - uses: actions/upload-artifact@v7
        with:
          name: notebooks
          path: _build/html/_sources/book/*.ipynb

  # The book's outputs hold for one set of versions. The package must work with the newest.
  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.x" }
          - { os: macos-latest, python: "3.11" }
          - { os: windows-latest, python: "3.11" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          check-latest: true
      - run: python -m pip install ".[test]"
      - run: python -m pytest tests --ignore tests/book --numprocesses auto

  # And with the oldest that pyproject.toml allows.
  lowest:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python .ci/lowest_versions.py > lowest.txt
      - run: python -m pip install --constraint lowest.txt ".[test]"
      - run: python -m pytest tests --ignore tests/book --numprocesses auto

  publish:
    if: github.ref == 'refs/heads/main' && contains(fromJSON('["push", "workflow_dispatch"]'), github.event_name)
    needs: check
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
      - uses: actions/checkout@v6
      - run: git switch --orphan notebooks
      - uses: actions/download-artifact@v7
        with:
          name: notebooks
      - name: Publish the reader's edition where Colab can open it
        run: |
          git add .
          git -c user.name=robustsvm -c user.email= commit --message "Reader's edition of $GITHUB_SHA"
          git push --force origin notebooks
