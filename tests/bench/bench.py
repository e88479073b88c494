#!/usr/bin/env python3
"""Times vastsort beside its peers, checks every output and prints the ratios.

A ratio is the rival's time over the product's, so higher is better. The exit status is 1 if a run
failed or gave a wrong output. A missed target is only reported.
"""

import argparse
import json
import secrets
import shlex
import signal
import sys
import tempfile
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from statistics import median
from typing import Any

from cells import BEYOND_RAM, FILTERS, MIB, PEERS, Cell, Job, Rival, all_cells
from inputs import THREADS, Input
from runner import Runner

MEMORY_ALLOWANCE = 32 * MIB
Result = dict[str, Any]


def peer_runs(text: str) -> tuple[str, int]:
    name, count = text.split("=")
    if name not in PEERS:
        raise ValueError(name)
    return name, int(count)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", default=["*"], help=f"cells, as globs; {BEYOND_RAM} runs only when so named")
    add("--list", action="store_true", help="name the cells and their targets, and run nothing")
    add("--programs", type=Path, action="append", help="folder of programs; repeatable (default: build)")
    add("--scratch", type=Path, default="/var/tmp", help="folder for inputs, outputs and temporary files")
    add("--inputs", type=Path, help="another folder for the inputs; a tmpfs saves flushing them to disk")
    add("--scale", type=float, default=1, help="factor on input sizes and memory budgets")
    add("--pairs", type=int, default=5, help="timed rounds after the warm-up")
    add("--seed", type=int, default=secrets.randbits(31), help="default: a fresh one")
    add("--no-peers", action="store_true", help="leave out the peers and the I/O floor")
    add(
        "--peer-runs",
        type=peer_runs,
        action="append",
        default=[],
        metavar="PEER=N",
        help=f"run one of {', '.join(PEERS)} only N times a cell, with no warm-up; repeatable",
    )
    add("--device", default="auto", help="the --device of the gpu/ cells (default: auto)")
    add("--extra", type=shlex.split, default=[], help="more vastsort options, as in --extra=--sync")
    add("--json", type=Path, help="append a line for each cell to this file")
    arguments = parser.parse_args()
    if arguments.pairs < 1 or arguments.scale <= 0:
        parser.error("--pairs and --scale must be positive")
    arguments.peer_runs = dict.fromkeys(PEERS, 0) if arguments.no_peers else dict(arguments.peer_runs)
    cells = all_cells(arguments.scale, arguments.device)
    for pattern in arguments.patterns:
        if not any(fnmatch(cell.name, pattern) for cell in cells):
            parser.error(f"no cell matches {pattern}: see --list")
    arguments.cells = [
        cell
        for cell in cells
        if any(
            fnmatch(cell.name, pattern) and (pattern.startswith(BEYOND_RAM) or not cell.job.cold)
            for pattern in arguments.patterns
        )
    ]
    return arguments


def needs_gpu(cell: Cell) -> bool:
    return cell.name.startswith(("gpu/", "auto/"))


def inputs_of(cell: Cell) -> set[Input]:
    jobs = [cell.job, *(job for rival in cell.rivals for job in rival.jobs)]
    checked_by_sorted = [job.sorted for job in jobs if job.operation in ("unique", "count", "sum", "limit")]
    checked_by_sorted += cell.job.sorted_sources if cell.job.operation in FILTERS else []
    return {cell.job.data, *checked_by_sorted, *(source for job in jobs for source in job.sources)}


def compare(rival: Rival, times: list[float], product: list[float]) -> Result:
    paired = len(times) == len(product)
    pairs = zip(times, product, strict=True) if paired else [(median(times), median(product))]
    ratio = median(theirs / ours for theirs, ours in pairs)
    return {
        "name": rival.name,
        "peer": rival.name in PEERS,
        "seconds": median(times),
        "runs": len(times),
        "times": times,
        "ratio": ratio,
        "target": rival.target,
    }


class Benchmark:
    def __init__(self, runner: Runner, arguments: argparse.Namespace) -> None:
        self.runner, self.arguments = runner, arguments
        self.floors: dict[int, float] = {}  # Seconds of cp, by size.
        self.driver_memory = 0
        self.failed = False

    def find_gpu(self) -> bool:
        """Also learns how much memory the driver takes, from a job that needs next to none."""
        device = "gpu" if self.arguments.device == "auto" else self.arguments.device
        try:
            self.runner.run(Job(Input("u64", 8000), device), THREADS)  # May build the kernels.
            self.driver_memory = self.runner.run(Job(Input("u64", 8000), device), THREADS).memory
        except OSError as error:
            print(f"Leaving out the cells that need a GPU: {error}")
            return False
        return True

    def time(self, cell: Cell, *jobs: Job) -> float:
        runs = [self.runner.run(job, cell.cores) for job in jobs]
        if jobs[0].program == "cp":
            self.floors[jobs[0].data.size] = runs[0].seconds
        in_memory = cell.job.program == "library"
        return sum(run.call_seconds if in_memory and run.call_seconds else run.seconds for run in runs)

    def measure(self, cell: Cell) -> Result:
        job, pairs, limits = cell.job, self.arguments.pairs, self.arguments.peer_runs
        times: dict[Rival, list[float]] = {rival: [] for rival in cell.rivals}
        broken: set[Rival] = set()

        def run_rival(rival: Rival) -> list[float]:
            try:
                return [] if rival in broken else [self.time(cell, *rival.jobs)]
            except OSError as error:
                print(f"{cell.name}: leaving out {rival.name}: {error}")
                self.failed |= not isinstance(error, FileNotFoundError)
                broken.add(rival)
                return []

        # Rivals go first: a pipe's output is checked against that of the same job on files.
        for rival in cell.rivals:
            if rival.name not in limits and not job.cold:
                run_rival(rival)
        warm_up = self.runner.run(job, cell.cores, inspect=True)
        runs = []
        for pair in range(pairs):
            runs.append(self.runner.run(job, cell.cores))
            for rival in cell.rivals:
                if pair < limits.get(rival.name, pairs):
                    times[rival] += run_rival(rival)
        if job.data.size not in self.floors and not self.arguments.no_peers and not job.cold:
            self.time(cell, replace(job, program="cp", operation="sort"))

        product = [run.call_seconds or run.seconds for run in runs]
        rivals = [compare(rival, each, product) for rival, each in times.items() if each]
        memory = max(run.memory for run in runs)
        driver_memory = self.driver_memory if job.device != "cpu" else 0
        met = {each["name"]: each["ratio"] >= each["target"] for each in rivals if each["target"]}
        if job.budget and job.program != "mpi":
            met["memory"] = memory <= job.budget + MEMORY_ALLOWANCE + driver_memory
        if cell.max_seconds:
            met["time"] = median(product) <= cell.max_seconds
        if cell.max_space:
            met["space"] = 0 < warm_up.space <= cell.max_space * job.data.size
        traffic = median(run.traffic for run in runs) / job.data.size if job.cold else None
        if cell.max_traffic and traffic:
            met["traffic"] = traffic <= cell.max_traffic
        return {
            "cell": cell.name,
            "bytes": job.data.size,
            "budget": job.budget,
            "cores": cell.cores,
            "seed": self.arguments.seed,
            "extra": self.arguments.extra,
            "seconds": median(product),
            "times": product,
            "rivals": rivals,
            "floor": self.floors.get(job.data.size),
            "memory": memory,
            "driver_memory": driver_memory,
            "temp_space": warm_up.space,
            "traffic": traffic,
            "met": met,
            "unmeasured": [rival.name for rival, each in times.items() if rival.target and not each],
            "stats": warm_up.stats,
        }


def describe(result: Result) -> str:
    parts = [f"{result['cell']:<38} {result['bytes'] / MIB:9.3f} MiB {result['seconds']:8.3f} s"]
    for rival in sorted(result["rivals"], key=lambda rival: rival["seconds"]):
        target = f" (target {rival['target']:.2f})" if rival["target"] else ""
        parts.append(f"{rival['name']} {rival['seconds']:.3f} s {rival['ratio']:.2f}x{target}")
    if result["floor"]:
        parts.append(f"floor {result['floor']:.3f} s")
    parts.append(f"peak {result['memory'] / MIB:.0f} MiB")
    if result["temp_space"]:
        parts.append(f"temp {result['temp_space'] / result['bytes']:.2f}x")
    if result["traffic"]:
        parts.append(f"traffic {result['traffic']:.2f}x")
    if result["stats"]:
        parts.append(f"on {result['stats']['device']}, {result['stats']['runs']} runs")
    if missed := [name for name, met in result["met"].items() if not met]:
        parts.append("MISSED: " + ", ".join(missed))
    return " | ".join(parts)


def run_cells(benchmark: Benchmark, cells: list[Cell], log: Path | None) -> None:
    if any(map(needs_gpu, cells)) and not benchmark.find_gpu():
        cells = [cell for cell in cells if not needs_gpu(cell)]
    for position, cell in enumerate(cells):
        benchmark.runner.store.keep_only(set().union(*map(inputs_of, cells[position:])))
        try:
            result = benchmark.measure(cell)
        except OSError as error:
            missing = isinstance(error, FileNotFoundError)
            print(f"{cell.name}: {'skipped' if missing else 'FAILED'}: {error}", flush=True)
            benchmark.failed |= not missing
            continue
        print(describe(result), flush=True)
        if log:
            with log.open("a") as file:
                print(json.dumps(result), file=file)


def main() -> int:
    arguments = parse_arguments()
    if arguments.list:
        for cell in arguments.cells:
            rivals = (f"{each.name} {each.target:.2f}x" if each.target else each.name for each in cell.rivals)
            print(f"{cell.name:<44} {', '.join(rivals)}")
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the scratch files are removed.
    print(f"seed {arguments.seed}", flush=True)
    with (
        tempfile.TemporaryDirectory(prefix="vastsort-bench-", dir=arguments.scratch) as scratch,
        tempfile.TemporaryDirectory(prefix="vastsort-inputs-", dir=arguments.inputs or scratch) as inputs,
    ):
        programs = arguments.programs or [Path("build")]
        runner = Runner(programs, Path(scratch), Path(inputs), arguments.seed, arguments.extra)
        benchmark = Benchmark(runner, arguments)
        run_cells(benchmark, arguments.cells, arguments.json)
    return int(benchmark.failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as failure:
        sys.exit(f"bench.py: {failure}")
