"""Result files: damaged ones, those of the first release, and a disk that fills up."""

import csv
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from robustsvm.experiments import store
from robustsvm.experiments.__main__ import load_experiment, main
from robustsvm.experiments.papers import certificates
from robustsvm.experiments.runner import Experiment, run

RELEASED = Path(__file__).parents[1] / "stored" / "results-0.1.0"  # the first tasks of each run
QUICK = Experiment(
    "certificates",
    [{"dataset": "a", "seed": seed} for seed in range(3)],
    {"scale": 0.25},
    lambda data, dataset, seed, scale: [{"fold": k, "value": scale * seed + k} for k in range(3)],
    lambda dataset: None,
    lambda rows: rows.groupby("seed").value.mean(),
)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".lock"}


def status(name, folder, *options):
    try:
        return main([name, "--out", str(folder), "--jobs", "1", *options])
    except SystemExit as stop:
        return stop.code


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(certificates, "EXPERIMENT", QUICK)
    run(QUICK, tmp_path)
    return tmp_path


def test_a_file_cut_anywhere_is_refused_or_completed(folder):
    path = folder / "certificates.csv"
    whole, completed = path.read_bytes(), 0
    for length in range(len(whole) - 1):
        path.write_bytes(whole[:length])
        try:
            run(QUICK, folder)
        except store.MixedRunError:
            assert path.read_bytes() == whole[:length]
        else:
            assert path.read_bytes() == whole
            completed += 1
    assert completed == 4  # after each of two tasks, with and without the line's end


@pytest.mark.parametrize(
    ("suffix", "spoil", "message"),
    [
        (".csv", lambda text: text.replace("2.25", "2.26"), "'a,1' are cut short or changed"),
        (".csv", lambda text: text + text.splitlines(True)[-1], "'a,2' are cut short or changed"),
        (".csv", lambda text: text.replace(",", ";"), "lacks 'dataset'"),
        (".csv", lambda text: "", "not a header and rows"),
        (".csv", lambda text: text + "x" * (csv.field_size_limit() + 1), "field larger"),
        (".csv", lambda text: "\xff" + text, "decode"),
        (".json", lambda text: text[:50], "certificates.json"),
        (".json", lambda text: "[]", "format_version"),
        (".json", lambda text: text.replace('version": 1', 'version": 2'), "format_version"),
        (".json", lambda text: text.replace("wall_seconds", "wall"), "lacks 'wall_seconds'"),
        (".json", lambda text: json.dumps(json.loads(text) | {"versions": 1}), "versions is 1"),
    ],
)
def test_damage_is_named_and_left_alone(folder, capsys, suffix, spoil, message):
    path = folder / f"certificates{suffix}"
    path.write_text(spoil(path.read_text()), encoding="latin-1")
    before = contents(folder)
    assert status("certificates", folder) == 2
    assert message in capsys.readouterr().err
    assert contents(folder) == before


def test_a_file_saved_again_with_the_same_cells_resumes(folder):
    path = folder / "certificates.csv"
    whole, rows = path.read_bytes(), pd.read_csv(path)
    rows[rows.seed != 1].to_csv(
        path, index=False, encoding="utf-8-sig", lineterminator="\r\n", quoting=1
    )
    assert status("certificates", folder) == 0
    assert path.read_bytes() == whole


def test_the_default_folder_is_found_where_git_wrote_its_link_as_a_file(folder, monkeypatch):
    clone = folder / "clone"
    (clone / "book").mkdir(parents=True)
    (clone / "book" / "results").write_text("../src/results")
    monkeypatch.chdir(clone)
    assert main(["certificates", "--jobs", "1"]) == 0
    written = clone / "src" / "results" / "certificates.csv"
    assert written.read_bytes() == (folder / "certificates.csv").read_bytes()


def test_a_file_given_as_the_folder_is_named(folder, capsys):
    assert status("certificates", folder / "certificates.csv") == 2
    assert "is a file. Choose a folder" in capsys.readouterr().err


@pytest.mark.parametrize("files_that_fit", [0, 1])
def test_fresh_on_a_full_disk_keeps_the_old_run(folder, monkeypatch, files_that_fit):
    room = list(range(files_that_fit))

    def fsync(descriptor):
        if not room:
            raise OSError("No space left on device")
        room.pop()

    before = contents(folder)
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        run(replace(QUICK, settings={"scale": 2.0}), folder, fresh=True)
    assert contents(folder) == before


@pytest.mark.parametrize("name", store.FIRST_RELEASE)
def test_a_run_of_the_first_release_is_summarised_and_never_added_to(
    name, tmp_path, capsys, monkeypatch
):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    before, rows = contents(tmp_path), pd.read_csv(tmp_path / f"{name}.csv")
    experiment = load_experiment(name)
    summary = experiment.summarise(rows).to_string(na_rep="")
    assert status(name, tmp_path) == 2
    said = capsys.readouterr()
    assert summary in said.out
    assert "Cannot add" in said.err

    first_run = store.FIRST_RELEASE[name]
    finished = first_run._replace(n_tasks=rows.groupby(first_run.task_columns).ngroups)
    monkeypatch.setitem(store.FIRST_RELEASE, name, finished)
    assert status(name, tmp_path) == 0
    assert summary in capsys.readouterr().out
    assert contents(tmp_path) == before


def test_a_map_of_the_second_release_is_summarised_and_never_added_to(tmp_path, capsys):
    shutil.copytree(RELEASED.with_name("results-0.2.0"), tmp_path, dirs_exist_ok=True)
    before = contents(tmp_path)
    assert status("contamination", tmp_path) == 2
    said = capsys.readouterr()
    assert said.out.splitlines()[-2].split() == ["0.15", "65.0", "65.0", "96.1", "96.3", "65.0"]
    assert "Cannot add" in said.err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", sorted(set(store.FIRST_RELEASE) - {"speed"}))
def test_a_cut_run_of_the_first_release_is_named(name, tmp_path, capsys):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    path = tmp_path / f"{name}.csv"
    path.write_text("".join(path.read_text().splitlines(True)[:-1]))
    assert status(name, tmp_path) == 2
    assert "cut short" in capsys.readouterr().err
