"""Reproduce a table or a benchmark. A run saves after every task; repeat the command to resume."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from robustsvm.experiments.store import ReadOnlyRunError

# Each name's module, and what it measures. Importing them all to ask would be slow.
EXPERIMENTS = {
    "certificates": ("papers.certificates", "each search against certified optima"),
    "detour": ("papers.detour", "hill detouring against plain restarts and a MILP, in equal time"),
    "table1": ("papers.table1", "the smooth paper's Table 1"),
    "table2": ("papers.table2", "the ramp paper's Table 2"),
    "table3": ("papers.table3", "the ramp paper's Table 3"),
    "table3_starts": ("papers.table3_starts", "the same, with the ramp's start tuned too"),
    "advice": ("advice.trials", "the book's advice, on tables that nothing else uses"),
    "advice_controls": ("advice.controls", "further simple rivals on the same splits"),
    "answers": ("benchmarks.answers", "RobustSVC before and after its suspects are checked"),
    "attacks": ("benchmarks.attacks", "the map's leading methods under two more kinds of bad row"),
    "classes": ("benchmarks.classes", "more than two classes, under random and look-alike flips"),
    "contamination": ("benchmarks.contamination", "robust losses and controls, by kind of bad row"),
    "kernel": ("benchmarks.kernel", "the tuned gain of a Gaussian ramp, by rows and by overlap"),
    "losses": ("benchmarks.losses", "five bounded losses, from two kinds of start"),
    "noise": ("benchmarks.noise", "RobustSVC against SVC and cleanlab"),
    "review": ("benchmarks.review", "finding real wrong labels, with and without checking"),
    "routes": ("benchmarks.routes", "what each of RampSVC's routes saves, and many classes"),
    "scale": ("benchmarks.scale", "RampSVC against SVC on large tables, by rows and by noise"),
    "speed": ("benchmarks.speed", "time and memory against SVC as the rows grow"),
    "tuned": ("benchmarks.tuned", "accuracy, size and time on real tables, each model tuned"),
}
DEFAULT_OUT = Path("book/results")


def load_experiment(name: str) -> Any:
    module, _ = EXPERIMENTS[name]
    return import_module(f"robustsvm.experiments.{module}").EXPERIMENT


def default_folder() -> Path:
    """Follow ``book/results``, even where Git wrote that link as a file holding its target."""
    if DEFAULT_OUT.is_file():
        return DEFAULT_OUT.parent / DEFAULT_OUT.read_text(encoding="utf-8").strip()
    return DEFAULT_OUT


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m robustsvm.experiments",
        description=__doc__,
        epilog="\n".join(f"{name}: {title}" for name, (_, title) in EXPERIMENTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("name", choices=[*EXPERIMENTS, "all"], help="the experiment, or all to recompute each")
    add("--out", type=Path, help=f"folder (default: {DEFAULT_OUT})")
    add("--only", action="append", default=[], metavar="COLUMN=A,B", help="e.g. dataset=Spect")
    add("--jobs", type=int, default=-1, help="processes (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    add("--fresh", action="store_true", help="replace the stored rows instead of resuming")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = make_parser()
    options = parser.parse_args(arguments)
    try:
        folder = options.out or default_folder()
        if options.name == "all":
            return run_all(folder, options)
        return run_one(folder, options)
    except ModuleNotFoundError as error:
        extra = "dask" if options.scheduler else "experiments"
        parser.exit(2, f'{error}. In a clone of robustsvm, run: pip install ".[{extra}]"\n')
    except (OSError, ValueError) as error:
        parser.exit(2, f"{error}\n")
    except KeyboardInterrupt:
        parser.exit(
            130, "Interrupted. The finished tasks are saved; repeat the command to resume.\n"
        )


def run_one(folder: Path, options: argparse.Namespace) -> int:
    from robustsvm.experiments.runner import run  # needs an extra, unlike --help

    experiment = load_experiment(options.name)
    try:
        skipped = run(
            experiment,
            folder,
            only=options.only,
            n_jobs=options.jobs,
            scheduler=options.scheduler,
            fresh=options.fresh,
        )
    except ReadOnlyRunError:
        print_summary(experiment, folder)
        raise
    print_summary(experiment, folder)
    return 1 if set(skipped) - {"Face"} else 0  # nobody can download the faces


def print_summary(experiment: Any, folder: Path) -> None:
    path = folder / f"{experiment.name}.csv"
    if not path.exists():
        return
    try:
        summary = experiment.summarise(pd.read_csv(path))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        message = f"Cannot summarise {path} as rows of {experiment.name}: {error!r:.200}"
        raise ValueError(message) from error
    print(summary.to_string(na_rep=""))
    print(f"The rows are in {path}. To compute them anew, add --fresh.")


def run_all(folder: Path, options: argparse.Namespace) -> int:
    from robustsvm.experiments.renewal import renew
    from robustsvm.experiments.runner import select

    chosen = select([{"name": name} for name in EXPERIMENTS], options.only)
    incomplete = renew(
        [load_experiment(each["name"]) for each in chosen],
        folder,
        n_jobs=options.jobs,
        scheduler=options.scheduler,
        fresh=options.fresh,
    )
    if incomplete:
        print(
            f"For want of data, these were not replaced in {folder}: {', '.join(incomplete)}. "
            "Supply the data and repeat the command.",
            file=sys.stderr,
        )
        return 1
    print(f"Recomputed {len(chosen)} experiment(s) in {folder}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
