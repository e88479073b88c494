"""Runs one job: builds its command, measures it and checks its output."""

import json
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from cells import FILTERS, KIB, LIMIT, MIB, PARTS, PEERS, SORT_REPEATS, Job
from inputs import LAYOUTS, THREADS, Command, Input, Store, execute, pipeline
from text_runner import TextRunner
from texts import CODECS, TEXTS

DISCARD: Command = ["sh", "-c", "exec cat >/dev/null"]
PIPED_OUT = ("pipe", "pipe-out")
COPIES = ("cp", "cat", "dd")
PRINTING = ("check", "checksum", "histogram")  # These write no file.


@dataclass
class Run:
    seconds: float
    call_seconds: float | None  # Of the sort alone, from the programs that print it.
    memory: int
    space: int
    traffic: int  # Bytes that the disk has read and written.
    stats: dict[str, Any]


@cache
def expected_histogram(path: Path, layout: str) -> list[int]:
    dtype = {"u64": "<u8", "records": ">u8"}[layout]
    width = LAYOUTS[layout].width
    keys = np.ndarray(path.stat().st_size // width, dtype, np.memmap(path, mode="r"), strides=(width,))
    pieces = np.array_split(keys, len(keys) // MIB + 1)
    with ThreadPoolExecutor(THREADS) as pool:
        bounds = (float(min(pool.map(np.min, pieces))), float(max(pool.map(np.max, pieces))))
        counts = pool.map(lambda piece: np.histogram(piece.astype(float), 32, bounds)[0], pieces)
        return [int(count) for count in np.sum(list(counts), axis=0)]


def evict(path: Path) -> None:
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class Runner:
    def __init__(
        self, programs: list[Path], scratch: Path, inputs: Path, seed: int, extra: list[str]
    ) -> None:
        self.programs, self.inputs, self.extra = programs, inputs, extra
        self.output, self.temp, self.report = scratch / "output", scratch / "temp", scratch / "report"
        self.temp.mkdir()
        self.checker, self.meter = self.program("check_output"), self.program("measure")
        self.store = Store(inputs, seed, self.program)
        self.texts = TextRunner(self.store, self.output, self.temp)
        self.verified: set[tuple[Input, str, str]] = set()

    def program(self, name: str) -> Path:
        for folder in self.programs:
            for path in (folder / name, folder / "tests/bench" / name):
                if path.is_file():
                    return path.resolve()
        raise FileNotFoundError(f"{name} is not built: see --programs")

    def product_options(self, job: Job, ranks: int = 1) -> Command:
        sources = [self.store.path(source) for source in job.sources]
        if job.operation == "generate":
            return [*job.data.options, *self.store.generate_options(job.data), "-o", self.output]
        options: Command = [*job.data.options, *self.extra]
        if job.operation == "histogram" and job.data.layout == "records":
            options = ["-w100", "-k0:u64be", *self.extra]  # It takes a numeric key.
        if job.operation == "permute":
            options = [f"-w{LAYOUTS[job.data.layout].width}", f"--permute={sources.pop()}", *self.extra]
        elif job.operation == "shuffle":
            layout = [] if job.data.layout in TEXTS else [f"-w{LAYOUTS[job.data.layout].width}"]
            options = [*layout, "--shuffle", f"--seed={self.store.seed}", *self.extra]
        elif job.operation == "except":
            options.append(f"--except={sources.pop()}")
        elif job.operation not in ("sort", SORT_REPEATS):
            values = {"limit": f"={LIMIT}", "sum": "=8:u64", "split": f"={PARTS}", "min-count": "=2"}
            options.append(f"--{job.operation}{values.get(job.operation, '')}")
        if job.device != "auto":
            options.append(f"--device={job.device}")
        if job.budget:
            options.append(f"-S{max(job.budget // ranks, MIB) // KIB}K")
            if job.device != "cpu":
                options.append(f"--device-memory={job.budget // KIB}K")
        if job.operation in PRINTING:
            return [*options, *sources]
        options += ["-T", self.temp]
        if job.data.form in CODECS:
            options.append(f"--compress={CODECS[job.data.form].name}")
        reads = [] if job.program in ("pipe", "pipe-in") else sources
        output = f"{self.output}-{{}}" if job.operation == "split" else self.output
        writes: Command = [] if job.program in (*PIPED_OUT, "redirect") else ["-o", output]
        return [*options, *reads, *writes]

    def mpi_launcher(self, ranks: int) -> Command:
        """Open MPI refuses to run as root, who therefore lends the job's folders to nobody."""
        scratch = self.temp.parent
        program = shutil.copy(self.program("vastsort-mpi"), scratch)
        user = []
        if os.getuid() == 0:
            user = "setpriv --reuid=nobody --regid=nogroup --clear-groups".split()
            for path in (scratch, self.temp, program, self.inputs, *self.inputs.iterdir()):
                shutil.chown(path, "nobody")
        environment: Command = ["env", "-C", scratch, f"HOME={scratch}", "HWLOC_COMPONENTS=-gl,-opencl"]
        mpirun = f"mpirun -n {ranks} --use-hwthread-cpus --bind-to none".split()
        this_machine = "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo".split()
        return [*user, *environment, *mpirun, *this_machine, program]

    def command(self, job: Job, cores: int, stats: bool) -> Command:
        source, *others = map(self.store.path, job.sources)
        files = [source, self.output]
        name = job.data.layout
        if name in TEXTS and job.program in PEERS:
            return self.texts.peer_command(job, cores)
        product: Command = [self.store.product, *self.product_options(job)]
        if name in TEXTS and TEXTS[name].locale:
            product = [*self.texts.in_locale(job), *product]
        if stats:
            product.append("--stats=json")
        # A run that is not timed hashes a piped output, which `cat` would leave unchecked.
        reader: Command = [self.checker, "digest", "-"] if stats else DISCARD
        match job.program:
            case "vastsort":
                return product
            case "pipe":
                return pipeline(["cat", source], product, reader)
            case "pipe-out":
                return pipeline(product, reader)
            case "pipe-in":
                return pipeline(["cat", source], product)
            case "redirect":
                return pipeline(product, output=self.output)
            case "first-run":
                caches = tempfile.mkdtemp(dir=self.temp.parent)
                return ["env", f"XDG_CACHE_HOME={caches}", f"CUDA_CACHE_PATH={caches}/cuda", *product]
            case "dd":
                flags = "bs=16M iflag=direct oflag=direct status=none".split()
                return ["dd", f"if={source}", f"of={self.output}", *flags]
            case "cat":
                return pipeline(["cat", source], DISCARD)
            case "cp":
                return ["cp", "--reflink=never", *files]
            case "mpi":
                return [*self.mpi_launcher(cores), "--parallel=1", *self.product_options(job, cores)]
            case "library":
                program, layout = self.program("library_sort"), LAYOUTS[name]
                return [program, job.operation, job.device, *files, str(layout.width), *layout.keys]
            case "numpy":
                script = Path(__file__).parent / "peers/numpy_sort.py"
                argument = others[0] if others else str(LIMIT)
                return [sys.executable, script, job.operation, name, *files, argument]
            case "ips4o":
                return [self.program("ips4o_sort"), job.operation, name, *files]
            case "stxxl":  # It cannot work with only a few blocks.
                return [self.program("stxxl_sort"), name, str(max(job.budget, 32 * MIB)), self.temp, *files]
            case "cub":
                return [self.program("cub_sort"), name, *files]
        raise ValueError(job.program)

    def run(self, job: Job, cores: int, *, inspect: bool = False) -> Run:
        """Inspecting also gets the product's --stats and temporary space, which may slow it."""
        stats = (
            inspect and job.program not in ("library", "mpi") and job.operation not in (*PRINTING, "generate")
        )
        cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
        measure: Command = ["taskset", "-c", cpus, self.meter, self.report]
        try:
            command = self.command(job, cores, stats)
            if job.cold:
                evict(self.store.path(job.data))
                command = ["sh", "-c", '"$@" && sync', "sh", *command]
            result = execute([*measure, self.temp if inspect else "-", *command])
            if job.program not in COPIES and (inspect or job.program not in PIPED_OUT):
                self.check(job, result.stdout.strip())
        finally:
            for path in (self.output, *self.parts()):
                path.unlink(missing_ok=True)  # This also drops its dirty pages.
        seconds, memory, space, traffic = self.report.read_text().split()
        call_seconds = float(result.stdout) if job.program in ("library", "ips4o") else None
        plan = json.loads(result.stderr.splitlines()[-1]) if stats else {}
        return Run(float(seconds), call_seconds, int(memory), int(space), int(traffic), plan)

    def parts(self) -> list[Path]:
        return sorted(self.output.parent.glob(f"{self.output.name}-*"))

    def join_parts(self) -> None:
        """Makes one output of those of --split, which must be of about one size."""
        sizes = [part.stat().st_size for part in self.parts()]
        if len(sizes) != PARTS or max(sizes) > 1.1 * min(sizes):
            raise OSError(f"wrong parts from --split, of {sizes} bytes")
        execute(pipeline(["cat", *self.parts()], output=self.output))

    def digest(self, path: Path) -> str:
        return execute([self.checker, "digest", path]).stdout.strip()

    def check(self, job: Job, printed: str) -> None:
        """An output is examined in full unless it has the digest of one that has passed already."""
        if job.operation == "split":
            self.join_parts()
        mode = "sort" if job.operation in ("verify", "permute", "split") else job.operation
        digest = printed if mode in PRINTING or job.program in PIPED_OUT else self.digest(self.output)
        if (job.data, mode, digest) in self.verified:
            return
        if mode == "index" and job.program in PEERS:
            mode = "unstable-index"
        if job.program in PIPED_OUT or not self.is_right(job, mode, digest):
            raise OSError(f"wrong output from {job.program} ({job.operation})")
        self.verified.add((job.data, mode, digest))

    def expected_checksum(self, job: Job) -> list[int]:
        """The sum, and the number of records."""
        path = self.store.path(job.data)
        if job.data.layout in TEXTS:
            command = pipeline([*self.texts.reader(job), path], [self.checker, "line-checksum"])
        else:
            command = [self.checker, "checksum", str(LAYOUTS[job.data.layout].width), path]
        return [int(word) for word in execute(command).stdout.split()]

    def is_right(self, job: Job, mode: str, digest: str) -> bool:
        if mode == "shuffle" and digest == self.digest(self.store.path(job.data)):
            return False  # The input's own order is random, so it would pass the other checks.
        if mode == "checksum":
            return [int(digest.split()[0], 16), int(digest.split()[1])] == self.expected_checksum(job)
        if job.data.layout in TEXTS:
            return mode == "check" or self.texts.is_right(job)
        store, width = self.store, LAYOUTS[job.data.layout].width
        match mode:
            case "check":  # The exit status has said that the sorted input is sorted.
                return digest == ""
            case "generate":
                size = self.output.stat().st_size
                return size == job.data.count * width and digest == self.digest(store.path(job.data))
            case "histogram":
                counts = [int(line.split("\t")[2]) for line in digest.splitlines()]
                return counts == expected_histogram(store.path(job.data), job.data.layout)
            case "limit":
                with store.path(job.sorted).open("rb") as file:
                    return self.output.read_bytes() == file.read(LIMIT * width)
            case "unique" | "count" | "sum":
                execute(store.check_command(mode, self.output, job.sorted))
            case _ if mode in FILTERS:
                execute(store.check_command(mode, self.output, *job.sorted_sources))
            case _ if mode in ("merge", SORT_REPEATS):
                execute(store.check_command("sort", self.output, *job.sources))
            case "reverse":
                execute(store.check_command("sort", self.output, job.data, direction=":desc"))
            case _:
                execute(store.check_command(mode, self.output, job.data))
        return True
