"""The commands of the text jobs, and the checks of their outputs, which use GNU's tools."""

import sys
from pathlib import Path

from cells import FILTERS, KIB, LIMIT, Job
from inputs import Command, Store, execute, pipeline
from texts import CODECS, ENGINES, TEXTS

IN_C_LOCALE: Command = ["env", "LC_ALL=C"]


class TextRunner:
    def __init__(self, store: Store, output: Path, temp: Path) -> None:
        self.store, self.output, self.temp = store, output, temp

    def in_locale(self, job: Job) -> Command:
        """Starts a command. The locale is compiled here, so that the system need not have it."""
        name = TEXTS[job.data.layout].locale
        if not name:
            return IN_C_LOCALE
        folder = self.temp.parent
        if not (folder / name).exists():
            language, charmap = name.split(".")
            execute(["localedef", "-i", language, "-f", charmap, folder / name])
        return ["env", f"LOCPATH={folder}", f"LC_ALL={name}"]

    def gnu_sort(self, job: Job) -> Command:
        return [*self.in_locale(job), "sort", *TEXTS[job.data.layout].gnu, "-T", self.temp]

    def reader(self, job: Job) -> Command:
        """Prints the rows of the files that are added to it."""
        if codec := CODECS.get(job.data.form):
            return [*codec.decompress]
        return ["tail", "-q", f"-n+{1 + TEXTS[job.data.layout].has_header}"]

    def peer_command(self, job: Job, cores: int) -> Command:
        sources = [self.store.path(source) for source in job.sources]
        if job.program in ENGINES:
            script = Path(__file__).parent / "peers/table_sort.py"
            return [sys.executable, script, job.program, job.data.layout, *sources, self.output]
        text = TEXTS[job.data.layout]
        memory = f"{job.budget // KIB}K" if job.budget else "50%"
        sort: Command = [*self.gnu_sort(job), f"-S{memory}", f"--parallel={cores}"]
        if job.operation == "check":
            return [*sort, "-c", *sources]
        if codec := CODECS.get(job.data.form):
            return pipeline([*codec.decompress, *sources], sort, [*codec.compress], output=self.output)
        if text.has_header:
            return pipeline(["tail", "-n+2", *sources], sort, output=self.output)
        if "--count" in text.options:
            return pipeline([*sort, *sources], [*IN_C_LOCALE, "uniq", "-c"], output=self.output)
        return [*sort, *(["-m"] if job.operation == "merge" else []), *sources, "-o", self.output]

    def summary(self, *commands: Command) -> list[str]:
        """The number of lines that the commands write, and a hash of them in any order."""
        return execute(pipeline(*commands, [self.store.checker, "lines"])).stdout.split()

    def is_right(self, job: Job) -> bool:
        """It must hold the same lines, in order. Engines respell values, so their lines are only counted."""
        text, reader = TEXTS[job.data.layout], self.reader(job)
        given: Command = [*reader, *map(self.store.path, job.sources)]
        written: Command = ["cat"] if text.has_header and job.program == "gnu" else reader
        written = [*written, self.output]
        if "--count" in text.options or "-u" in text.options:
            return self.groups_are_right(given, counted="--count" in text.options)
        if job.program in ENGINES:
            return self.summary(written)[0] == self.summary(given)[0]
        if job.operation == "shuffle":
            return self.is_mixed(written) and self.summary(written) == self.summary(given)
        execute(pipeline(written, [*self.gnu_sort(job), "-c"]))
        if job.operation in ("limit", *FILTERS):
            return self.summary(written) == self.summary(given, self.gnu_sort(job), self.selector(job))
        return self.summary(written) == self.summary(given)

    def selector(self, job: Job) -> Command:
        """Takes the lines that the job keeps from all that it reads, sorted."""
        if job.operation == "limit":
            return ["sed", "-n", f"1,{LIMIT}p"]  # head would break the pipe.
        if job.operation == "min-count":
            return [*IN_C_LOCALE, "uniq", "--all-repeated"]
        unwanted = self.store.path(job.sorted_sources[-1])
        return [*IN_C_LOCALE, "join", "--check-order", "-t", "", "-v1", "-", unwanted]

    def is_mixed(self, written: Command) -> bool:
        """In a random order, about every other line is less than the one before."""
        count_falls = "$0 < last { ++falls } { last = $0 } END { print falls / NR }"
        return 0.45 < float(execute(pipeline(written, [*IN_C_LOCALE, "awk", count_falls])).stdout) < 0.55

    def groups_are_right(self, given: Command, *, counted: bool) -> bool:
        tally = "{ seen[$0]++ } END { for (word in seen) print " + (
            "seen[word], word }" if counted else "word }"
        )
        written: Command = ["awk", "{ $1 = $1; print }", self.output]
        execute(pipeline(written, [*IN_C_LOCALE, "sort", "-cu", *(["-k2"] if counted else [])]))
        return self.summary(written) == self.summary(given, ["awk", tally])
