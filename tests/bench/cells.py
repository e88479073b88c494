"""What the benchmark measures, against what, and the targets."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from inputs import LAYOUTS, THREADS, Input
from texts import CODECS, ENGINES, TEXTS

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
LIMIT = 1000  # Records, for --limit.
PARTS = 16  # For --split.
PEERS = ("cub", "ips4o", "numpy", "stxxl", "gnu", *ENGINES)
BEYOND_RAM = "disk/"
FILTERS = ("min-count", "except")
SORT_REPEATS = "sort-repeats"  # The plain sort of all that a filter reads.


@dataclass(frozen=True)
class Job:
    data: Input
    device: str = "cpu"
    program: str = "vastsort"  # Or another way to run it, a copy or a peer: see Runner.command.
    operation: str = "sort"
    budget: int = 0
    cold: bool = False  # The input starts on the disk, and the output must end there.

    @property
    def sources(self) -> list[Input]:
        """The files that it reads."""
        if self.operation == "merge":
            return [replace(self.data, size=self.data.size // 4, part=n, form="sort") for n in range(1, 5)]
        if self.operation in (*FILTERS, SORT_REPEATS):
            # One file comes twice, so that a filter both keeps and drops much. --except takes the last.
            twice = replace(self.data, size=self.data.size // 4, part=1)
            return [replace(self.data, size=self.data.size // 2, part=2), twice, twice]
        if self.operation == "permute":
            return [self.data, replace(self.data, form="index")]
        return [self.sorted if self.operation == "check" else self.data]

    @property
    def sorted(self) -> Input:
        return replace(self.data, form="sort")

    @property
    def sorted_sources(self) -> list[Input]:
        return [replace(source, form="sort") for source in self.sources]


@dataclass(frozen=True)
class Rival:
    name: str
    jobs: tuple[Job, ...]  # Their times add up.
    target: float | None = None  # The least ratio of the rival's time to the product's.


@dataclass(frozen=True)
class Cell:
    name: str
    cores: int
    job: Job
    rivals: tuple[Rival, ...]
    max_seconds: float | None = None
    max_space: float | None = None  # Temporary bytes for each input byte.
    max_traffic: float | None = None  # Bytes to and from the disk for each input byte.


@dataclass(frozen=True)
class Machine:
    name: str
    cores: int
    device: str
    size: int
    budget: int

    def job(self, layout: str, distribution: str = "uniform", *, spilled: bool = False) -> Job:
        size = self.size * 10**9 // GIB if layout == "records" else self.size
        return Job(Input(layout, size, distribution), self.device, budget=self.budget if spilled else 0)

    def text_job(self, name: str) -> Job:
        return Job(Input(name, self.size // 4), self.device)

    def cell(self, name: str, job: Job, *rivals: Rival) -> Cell:
        return Cell(f"{self.name}/{name}", self.cores, job, rivals)

    def peers(self, job: Job, targets: dict[str, float] | None = None) -> list[Rival]:
        names = [name for name in LAYOUTS[job.data.layout].peers if name != "cub" or self.name == "gpu"]
        if self.cores > 2 and "ips4o" in names and "numpy" in names:
            names.remove("numpy")  # On one thread it is far behind, and slow to measure.
        if job.budget and job.data.layout in ("u64", "records"):
            names = [name for name in names if name != "cub"] + ["stxxl"]
        return [peer(name, job, (targets or {}).get(name)) for name in names]


def peer(name: str, job: Job, target: float | None = None) -> Rival:
    return Rival(name, (replace(job, program=name),), target)


def at_most(factor: float, name: str, *jobs: Job) -> Rival:
    return Rival(name, jobs, 1 / factor)


PEER_TARGETS: dict[str, dict[str, float]] = {
    **{f"gpu/{layout}": {"cub": 4, "ips4o": 5} for layout in ("u64", "u32", "f32", "f64")},
    "gpu/u64-spilled": {"stxxl": 15, "ips4o": 3.5},
    "gpu/records": {"ips4o": 4.5},
    "gpu/records-spilled": {"stxxl": 10, "ips4o": 2.5},
    "cpu/u64": {"numpy": 4},
    "cpu/u32": {"numpy": 4},
    "cpu/u64-spilled": {"stxxl": 10, "numpy": 2.5},
    "cpu/records": {"ips4o": 2},
    "cpu/records-spilled": {"ips4o": 3.5},
}
COMMON_SKEWS = ("zipf", "few", "equal", "prefix", "sorted", "reversed", "nearly-sorted")
SKEWS = {
    "u64": (*COMMON_SKEWS, "outliers", "log-normal", "pairs"),
    "records": COMMON_SKEWS,
    "u32": ("zipf", "few"),
    "f32": ("normal",),
    "f64": ("normal",),
    "edges": ("zipf",),
    "names": ("prefix",),
}
SIZES = {"4KiB": 4 * KIB, "1MiB": MIB, "32MiB": 32 * MIB, "256MiB": 256 * MIB, "1GiB": GIB, "4GiB": 4 * GIB}


def sorts(machine: Machine) -> Iterator[Cell]:
    for layout in LAYOUTS:
        for suffix, spilled in (("", False), ("-spilled", True)):
            job = machine.job(layout, spilled=spilled)
            name = layout + suffix
            yield machine.cell(name, job, *machine.peers(job, PEER_TARGETS.get(f"{machine.name}/{name}")))
            for skew in SKEWS.get(layout, ()):
                skewed = machine.job(layout, skew, spilled=spilled)
                yield machine.cell(f"skew{suffix}/{layout}-{skew}", skewed, at_most(1.25, "uniform", job))


def interfaces(machine: Machine) -> Iterator[Cell]:
    """The targets against `cat` need cores to spare."""
    for job in (machine.job("u64"), machine.job("records"), machine.text_job("urls")):
        name, cat = job.data.layout, replace(job, program="cat")
        for program, factor in (("pipe-out", 0.5), ("pipe-in", 0.9), ("pipe", 1.1)):
            copy = at_most(factor, "cat", cat) if machine.cores > 2 else Rival("cat", (cat,))
            yield machine.cell(
                f"{program}/{name}", replace(job, program=program), Rival("file", (job,)), copy
            )
        yield machine.cell(f"redirect/{name}", replace(job, program="redirect"), at_most(1.15, "file", job))
    if machine.name == "gpu":
        job = machine.job("u64")
        rival = at_most(1.1, "cpu", replace(job, device="cpu"))
        yield machine.cell("first-run/u64", replace(job, program="first-run"), rival)


# Against the best peer, on two cores and on many.
TEXT_TARGETS = {
    "urls": (4, 7),
    "bed": (5, 8),
    "ints": (2, 5),
    "words": (2, 2),
    "csv": (5, 7),
    "jsonl": (3, 3),
}


def texts(machine: Machine) -> Iterator[Cell]:
    many = machine.cores > 2
    for name, text in TEXTS.items():
        job = machine.text_job(name)
        target = TEXT_TARGETS.get(name, (3, 3))[many]
        yield machine.cell(f"text/{name}", job, *(peer(each, job, target) for each in ("gnu", *text.engines)))
    urls = machine.text_job("urls")
    variants = {
        "spilled": (replace(urls, budget=max(urls.data.size // 8, MIB)), (5, 15)[many]),
        **{form: (replace(urls, data=replace(urls.data, form=form)), (2, 4)[many]) for form in CODECS},
        **{operation: (replace(urls, operation=operation), 3) for operation in ("merge", "check")},
        **{f"{size}MiB": (replace(urls, data=replace(urls.data, size=size * MIB)), 1) for size in (1, 32)},
    }
    for name, (job, target) in variants.items():
        yield machine.cell(f"text/urls-{name}", job, peer("gnu", job, target))


def operations(machine: Machine) -> Iterator[Cell]:
    def cell(operation: str, job: Job, *rivals: Rival, suffix: str = "") -> Cell:
        job = replace(job, operation=operation)
        name = f"op{'-spilled' if job.budget else ''}/{job.data.layout}-{operation}{suffix}"
        if job.data.layout == "u64" and operation in ("unique", "count", "limit", "index", "permute"):
            rivals += (peer("numpy", job),) if machine.name == "cpu" else ()
        if job.data.layout == "u64" and operation == "index":
            rivals += (peer("ips4o", job),)
        return machine.cell(name, job, *rivals)

    def copy(job: Job, factor: float) -> Rival:
        return Rival("cp", (replace(job, program="cp"),), 1 / factor if machine.name == "cpu" else None)

    def wider_than_sort(job: Job, factor: float) -> Rival:
        """For an output that takes more work. The target is for bare keys in memory, on many cores."""
        has_target = job.data.layout == "u64" and not job.budget and machine.name != "cpu"
        return Rival("sort", (job,), 1 / factor if has_target else None)

    for layout in ("u64", "records"):
        job = machine.job(layout)
        for operation in ("check", "merge", "limit", "checksum", "histogram", "generate"):
            yield cell(operation, job, copy(job, 2))
        for spilled in (False, True):
            job = machine.job(layout, spilled=spilled)
            few = machine.job(layout, "few", spilled=spilled)
            yield cell("unique", job, at_most(1.15, "sort", job))
            yield cell("verify", job, at_most(1.15, "sort", job))
            yield cell("count", few, at_most(1.15, "sort", few))
            yield cell("index", job, wider_than_sort(job, 1.3))
            for operation in ("reverse", "permute"):
                yield cell(operation, job, Rival("sort", (job,)))
    job = machine.job("u64")
    yield cell("count", job, wider_than_sort(job, 1.6), suffix="-distinct")
    for name in ("urls", "bed", "csv", "jsonl"):
        job = machine.text_job(name)
        rival = copy(job, 4 if TEXTS[name].options else 2)
        yield cell("limit", job, rival)
        if name != "bed":  # A checksum makes no keys, so to it these are lines as URLs are.
            yield cell("checksum", job, rival)
    for job in (*map(machine.job, ("u64", "u32", "records")), machine.text_job("urls")):
        for operation in ("shuffle", "split"):
            yield cell(operation, job, at_most(1.2, "sort", job))
        for operation in FILTERS:
            yield cell(operation, job, at_most(1.2, "sort", replace(job, operation=SORT_REPEATS)))
    for spilled in (False, True):
        job = machine.job("tallies", "small", spilled=spilled)
        yield cell("sum", job, Rival("sort", (job,)))


def library_calls(machine: Machine) -> Iterator[Cell]:
    for layout, operation in (("u64", "sort"), ("u64", "index"), ("f32", "sort"), ("records", "sort")):
        job = replace(machine.job(layout), program="library", operation=operation)
        yield machine.cell(f"library/{layout}-{operation}", job, peer("ips4o", job))


def sizes(cpu: Machine, gpu: Machine) -> Iterator[Cell]:
    yield Cell("small/1000-keys", THREADS, Job(Input("u64", 8000), "auto"), (), max_seconds=0.01)
    yield Cell("small/1000-lines", THREADS, Job(Input("urls", 55_000), "auto"), (), max_seconds=0.01)
    for name, size in SIZES.items():
        if size < cpu.size:
            job = Job(Input("u64", size))
            yield cpu.cell(f"size/{name}", job, *cpu.peers(job))
        for layout in ("u64", "records") if size <= gpu.size else ():
            job = Job(Input(layout, size), "auto")
            named = replace(job, device="gpu" if gpu.device == "auto" else gpu.device)
            rivals = (at_most(1.1, "cpu", replace(job, device="cpu")), at_most(1.1, "gpu", named))
            yield Cell(f"auto/{layout}-{name}", THREADS, job, rivals)


def scaling(cpu: Machine) -> Iterator[Cell]:
    for layout in ("u64", "records"):
        job = replace(cpu.job(layout), budget=max(cpu.budget // 4, MIB))
        tenth = replace(job, data=replace(job.data, size=job.data.size // 10))
        yield replace(cpu.cell(f"scaling/{layout}", job, at_most(12, "tenth", tenth)), max_space=1.05)


def clusters(machine: Machine) -> Iterator[Cell]:
    for layout, distribution in (("u64", "uniform"), ("u64", "zipf"), ("records", "uniform")):
        job = machine.job(layout, distribution, spilled=True)
        name = f"mpi/{layout}-{distribution}"
        yield machine.cell(name, replace(job, program="mpi"), at_most(1.5, "threads", job))


def beyond_ram(scale: float) -> Iterator[Cell]:
    size = int(1.19 * scale * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for name, layout, budget, copies, traffic in (
        ("u64", "u64", 0, 1.5, 2.6),
        ("u64-1GiB", "u64", GIB, 2, 3.4),
        ("records", "records", 0, 1.8, 3.4),
        ("urls", "urls", 0, 1.8, 3.4),
    ):
        job = Job(Input(layout, size), "auto", budget=budget, cold=True)
        copy = at_most(copies, "dd", replace(job, program="dd"))
        yield Cell(BEYOND_RAM + name, THREADS, job, (copy,), max_traffic=traffic)


def all_cells(scale: float, gpu_device: str) -> list[Cell]:
    def machine(name: str, cores: int, device: str, size: int) -> Machine:
        return Machine(name, cores, device, int(size * scale), max(int(size * scale) // 8, MIB))

    cpu = machine("cpu", min(2, THREADS), "cpu", 2 * GIB)
    gpu = machine("gpu", THREADS, gpu_device, 8 * GIB)
    allcores = machine("allcores", THREADS, "cpu", 8 * GIB)
    cells = [
        cell
        for group in (sorts, texts, interfaces, operations, library_calls)
        for each in (gpu, allcores, cpu)
        for cell in group(each)
    ]
    cells += [*sizes(cpu, gpu), *scaling(cpu), *clusters(cpu), *clusters(allcores), *beyond_ram(scale)]
    # Cells that share an input run together, so that few inputs are on disk at a time.
    first_use = list(dict.fromkeys(cell.job.data for cell in cells))
    return sorted(cells, key=lambda cell: first_use.index(cell.job.data))
