"""The benchmark's record layouts, and the store that makes each input file once."""

import os
import shlex
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from texts import CODECS, TEXTS

THREADS = len(os.sched_getaffinity(0))
Command = list[str | Path]


@dataclass(frozen=True)
class Layout:
    width: int
    keys: tuple[str, ...]
    peers: tuple[str, ...] = ()  # Those that can sort it in memory.

    @property
    def options(self) -> list[str]:
        return ["-w", str(self.width), *(f"-k{key}" for key in self.keys)]


LAYOUTS = {
    "u64": Layout(8, ("0:u64",), ("cub", "ips4o", "numpy")),
    "u32": Layout(4, ("0:u32",), ("cub", "ips4o", "numpy")),
    "f32": Layout(4, ("0:f32",), ("cub", "ips4o", "numpy")),
    "f64": Layout(8, ("0:f64",), ("cub", "ips4o", "numpy")),
    "u16": Layout(2, ("0:u16",), ("numpy",)),
    "i32": Layout(4, ("0:i32",), ("numpy",)),
    "i64": Layout(8, ("0:i64",), ("numpy",)),
    "u64be": Layout(8, ("0:u64be",), ("numpy",)),
    "u128": Layout(16, ("0:u128",), ("ips4o",)),
    "records": Layout(100, ("0:bytes10",), ("ips4o",)),
    "hashes": Layout(14, ("8:u48",), ("ips4o",)),
    "alignments": Layout(32, ("0:u16", "4:u32", "8:i64:desc"), ("ips4o",)),
    "edges": Layout(8, ("0:u32", "4:u32"), ("ips4o",)),
    "tallies": Layout(16, ("0:u64",)),
    "names": Layout(64, ("0:bytes64",)),
    "pages": Layout(4096, ("0:u64",)),
}


@dataclass(frozen=True)
class Input:
    layout: str
    size: int
    distribution: str = "uniform"
    part: int = 0  # Parts differ in their seed.
    form: str = "raw"  # Or what the product makes of that, "sort" or "index"; or one of CODECS.

    @property
    def count(self) -> int:
        return self.size // LAYOUTS[self.layout].width

    @property
    def options(self) -> list[str]:
        """The layout as a user would give it: -t for bare keys."""
        if self.layout in TEXTS:
            return list(TEXTS[self.layout].options)
        layout = LAYOUTS[self.layout]
        return ["-t", self.layout] if layout.keys == (f"0:{self.layout}",) else layout.options


# Distributions that `vastsort --generate` lacks. Each reshapes rows of random bytes in place.
Rows = NDArray[np.uint8]


def share_prefix(rows: Rows, layout: str) -> None:
    rows[:, {"u64": slice(3, 8), "records": slice(0, 6), "names": slice(0, 40)}[layout]] = 0x5A


def cluster_with_outliers(rows: Rows, _layout: str) -> None:
    keys = rows.view(np.uint64)
    np.right_shift(keys, 40, out=keys, where=keys & 1023 != 0)


def pair_ids(rows: Rows, _layout: str) -> None:
    keys = rows.view(np.uint64)
    keys &= np.uint64(0xFFFFF_000FFFFF)


def spread_log_normally(rows: Rows, _layout: str) -> None:
    keys = rows.view(np.uint64)
    drawn = np.random.default_rng(keys[0]).lognormal(20, 4, keys.shape)
    keys[:] = np.minimum(drawn, 2.0**63)


def make_summable(rows: Rows, _layout: str) -> None:
    words = rows.view(np.uint64)
    words >>= 44


RESHAPERS: dict[str, Callable[[Rows, str], None]] = {
    "prefix": share_prefix,
    "outliers": cluster_with_outliers,
    "log-normal": spread_log_normally,
    "pairs": pair_ids,
    "small": make_summable,
}


def write_with_numpy(data: Input, seed: int, path: Path) -> None:
    width = LAYOUTS[data.layout].width
    step = (4 << 20) // width

    def write_piece(start: int) -> None:
        size = min(step, data.count - start) * width
        words = np.random.SFC64([seed, start]).random_raw(size // 8 + 1)
        rows = words.view(np.uint8)[:size].reshape(-1, width)
        RESHAPERS[data.distribution](rows, data.layout)
        if os.pwrite(file.fileno(), rows.data, start * width) != size:
            raise OSError(f"{path}: the disk is full")

    with path.open("wb") as file, ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(write_piece, range(0, data.count, step)))


class Store:
    def __init__(self, folder: Path, seed: int, program: Callable[[str], Path]) -> None:
        self.folder, self.seed, self.program = folder, seed, program
        self.product, self.checker = program("vastsort"), program("check_output")
        self.paths: dict[Input, Path] = {}

    def path(self, data: Input) -> Path:
        if data not in self.paths:
            path = self.folder / f"{data.layout}-{data.size}-{data.distribution}-{data.part}.{data.form}"
            self.make(data, path)
            with path.open("rb") as file:  # Or the kernel would write it back during a timed run.
                os.fsync(file.fileno())
            self.paths[data] = path
        return self.paths[data]

    def keep_only(self, needed: set[Input]) -> None:
        for data in self.paths.keys() - needed:
            self.paths.pop(data).unlink()

    def generate_options(self, data: Input) -> list[str]:
        return [
            f"--generate={data.count}",
            f"--seed={self.seed + data.part}",
            f"--distribution={data.distribution}",
        ]

    def check_command(self, mode: str, output: Path, *sources: Input, direction: str = "") -> Command:
        layout = LAYOUTS[sources[0].layout]
        keys = ",".join(key + direction for key in layout.keys)
        return [self.checker, mode, str(layout.width), keys, output, *map(self.path, sources)]

    def make(self, data: Input, path: Path) -> None:
        product: Command = [self.product, *data.options, "-o", path]
        raw = replace(data, form="raw")
        if data.form in CODECS:
            execute(pipeline(["cat", self.path(raw)], [*CODECS[data.form].compress], output=path))
        elif data.layout in TEXTS and data.form == "sort":
            execute([*product, self.path(raw)])  # GNU sort checks the order of what is made from it.
        elif data.layout in TEXTS:
            kind = TEXTS[data.layout].kind
            execute([self.program("make_text"), kind, str(data.size), str(self.seed + data.part), path])
        elif data.form != "raw":
            index = ["--index"] if data.form == "index" else []
            execute([*product, "--device=cpu", *index, self.path(raw)])
            execute(self.check_command(data.form, path, raw))
        elif data.distribution in RESHAPERS:
            write_with_numpy(data, self.seed + data.part, path)
        else:
            execute([*product, *self.generate_options(data)])


def pipeline(*commands: Command, output: Path | None = None) -> Command:
    line = " | ".join(shlex.join(map(str, each)) for each in commands)
    return ["bash", "-o", "pipefail", "-c", f"{line} > {shlex.quote(str(output))}" if output else line]


def execute(command: Command) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    if result.returncode != 0:
        words = " ".join(Path(word).name or str(word) for word in command)
        raise OSError(f"{words}: exit {result.returncode}: {result.stderr.strip()}")
    return result
