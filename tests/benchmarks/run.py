"""Print the tables of docs/performance.md, row by row."""

import argparse
import importlib
import os
import platform
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

from harness import Growth, Pair

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
BEGIN, END = "<!-- begin: written by nox -s bench -- --write -->", "<!-- end -->"
FAILED = "**failed**"
PACKAGES = "numpy scipy numba scikit-learn himalaya jax blackjax optax sdeint klap"
SUBJECTS = {
    "bench_kernels": "Kernels",
    "bench_spectra": "Mercer's theorem, interpolation and empirical processes",
    "bench_ridge": "Kernel ridge regression",
    "bench_nystrom": "Nyström regression",
    "bench_sgd": "Gradient descent and SGD",
    "bench_sde": "Differential equations and least squares",
    "bench_sampling": "Sampling",
    "bench_one_core": "Sampling on one core",
    "bench_laplacian": "Laplacians",
    "bench_start": "Imports and first calls",
    "bench_growth": "At ten times the size",
}


def names(module):
    return list(importlib.import_module(module).CASES)


def cells(module, name):
    return importlib.import_module(module).CASES[name]().cells()


class Worker:
    """A process for one subject, so that none inherits another's threads. It survives a crash."""

    def __init__(self):
        self.pool = ProcessPoolExecutor(1, mp_context=get_context("spawn"))

    def attempt(self, function, *arguments):
        """The result, or None after printing the error."""
        try:
            return self.pool.submit(function, *arguments).result()
        except Exception as error:
            traceback.print_exception(error.__cause__ or error)
            if isinstance(error, BrokenProcessPool):
                self.__init__()
            return None


def table_row(entries):
    return f"| {' | '.join(entries)} |"


def subject(module, words):
    worker, start = Worker(), time.perf_counter()
    headings = (Growth if module == "bench_growth" else Pair).HEADINGS
    found = worker.attempt(names, module)
    chosen = [name for name in found or [] if all(w.lower() in name.lower() for w in words)]
    if chosen or found is None:
        yield f"\n### {SUBJECTS[module]}\n"
        yield table_row(["Task", *headings])
        yield table_row(["---", "---", *["--:"] * (len(headings) - 1)])
    failure = [FAILED, *[""] * (len(headings) - 1)]
    if found is None:
        yield table_row(["All", *failure])
    for name in chosen:
        yield table_row([name, *(worker.attempt(cells, module, name) or failure)])
    worker.pool.shutdown()
    print(f"({module}: {time.perf_counter() - start:.0f} s)", file=sys.stderr)


def report(modules, words):
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES.split())
    yield (
        f"Measured on {os.cpu_count()} cores ({platform.system()}, {platform.machine()}) with "
        f"Python {platform.python_version()}, {versions}."
    )
    for module in modules:
        yield from subject(module, words)


def write(lines):
    before, rest = PAGE.read_text(encoding="utf-8").split(BEGIN)
    PAGE.write_text("\n".join([before + BEGIN, "", *lines, "", rest[rest.index(END) :]]), "utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the rows whose names hold all these words")
    short = [module.removeprefix("bench_") for module in SUBJECTS]
    parser.add_argument("--only", nargs="+", choices=short, default=short, help="these subjects")
    parser.add_argument("--write", action="store_true", help="put the tables in the page")
    options = parser.parse_args()
    if options.write and (options.words or options.only != short):
        parser.error("--write replaces every table, so it needs the whole run.")
    lines = []
    for line in report([f"bench_{name}" for name in options.only], options.words):
        print(line, flush=True)
        lines.append(line)
    if options.write:
        write(lines)
    sys.exit(any(FAILED in line for line in lines))


if __name__ == "__main__":
    main()
