"""The commands of the text jobs, and the checks of their outputs, which use GNU's tools."""

import sys
from pathlib import Path

from cells import KIB, Job
from inputs import Command, Store, execute, pipeline
from texts import CODECS, ENGINES, TEXTS

GNU_SORT: Command = ["env", "LC_ALL=C", "sort"]


class TextRunner:
    def __init__(self, store: Store, output: Path, temp: Path) -> None:
        self.store, self.output, self.temp = store, output, temp

    def peer_command(self, job: Job, cores: int) -> Command:
        sources = [self.store.path(source) for source in job.sources]
        if job.program in ENGINES:
            script = Path(__file__).parent / "peers/table_sort.py"
            return [sys.executable, script, job.program, job.data.layout, *sources, self.output]
        text = TEXTS[job.data.layout]
        memory = f"{job.budget // KIB}K" if job.budget else "50%"
        sort: Command = [*GNU_SORT, *text.gnu, f"-S{memory}", f"--parallel={cores}", "-T", self.temp]
        if job.operation == "check":
            return [*sort, "-c", *sources]
        if codec := CODECS.get(job.data.form):
            return pipeline([*codec.decompress, *sources], sort, [*codec.compress], output=self.output)
        if text.has_header:
            return pipeline(["tail", "-n+2", *sources], sort, output=self.output)
        if "--count" in text.options:
            return pipeline([*sort, *sources], ["env", "LC_ALL=C", "uniq", "-c"], output=self.output)
        return [*sort, *(["-m"] if job.operation == "merge" else []), *sources, "-o", self.output]

    def summary(self, *commands: Command) -> list[str]:
        """The number of lines that the commands write, and a hash of them in any order."""
        return execute(pipeline(*commands, [self.store.checker, "lines"])).stdout.split()

    def is_right(self, job: Job) -> bool:
        """It must hold the same lines, in order. Engines respell values, so their lines are only counted."""
        text, codec = TEXTS[job.data.layout], CODECS.get(job.data.form)
        reader: Command = [*codec.decompress] if codec else ["tail", "-q", f"-n+{1 + text.has_header}"]
        given: Command = [*reader, *map(self.store.path, job.sources)]
        written: Command = ["cat"] if text.has_header and job.program == "gnu" else reader
        written = [*written, self.output]
        if "--count" in text.options or "-u" in text.options:
            return self.groups_are_right(given, counted="--count" in text.options)
        if job.program in ENGINES:
            return self.summary(written)[0] == self.summary(given)[0]
        execute(pipeline(written, [*GNU_SORT, "-c", *text.gnu]))
        return self.summary(written) == self.summary(given)

    def groups_are_right(self, given: Command, *, counted: bool) -> bool:
        tally = "{ seen[$0]++ } END { for (word in seen) print " + (
            "seen[word], word }" if counted else "word }"
        )
        written: Command = ["awk", "{ $1 = $1; print }", self.output]
        execute(pipeline(written, [*GNU_SORT, "-cu", *(["-k2"] if counted else [])]))
        return self.summary(written) == self.summary(given, ["awk", tally])
