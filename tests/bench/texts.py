"""The benchmark's text jobs: what each sorts, and with which options."""

from dataclasses import dataclass

ENGINES = ("duckdb", "polars", "clickhouse")
LOCALE = "en_US.UTF-8"


@dataclass(frozen=True)
class Text:
    kind: str  # Of make_text.
    options: tuple[str, ...] = ()
    gnu_options: tuple[str, ...] | None = None  # If GNU sort needs others for the same order.
    engines: tuple[str, ...] = ()  # Those that can do the job.
    has_header: bool = False
    locale: str = ""  # For GNU sort, in place of C.

    @property
    def gnu(self) -> tuple[str, ...]:
        return self.options if self.gnu_options is None else self.gnu_options


TEXTS = {
    "urls": Text("urls", engines=ENGINES),
    "bed": Text("bed", ("-s", "-k1,1", "-k2,2n"), engines=ENGINES),
    "ints": Text("ints", ("-n",), engines=ENGINES),
    "words": Text("words", ("--count",), (), ENGINES),
    "csv": Text("csv", ("-kshipped", "-kpart"), ("-s", "-t,", "-k11,11", "-k2,2n"), ENGINES, has_header=True),
    "jsonl": Text("jsonl", ("-kts",), ("-s", "-t:", "-k2,2n"), ENGINES),
    "fold": Text("urls", ("-f",)),
    "locale": Text("urls", (f"--locale={LOCALE}",), (), locale=LOCALE),
    "unique": Text("words", ("-u",)),
    "general": Text("measurements", ("-k1,1g",)),
    "human": Text("measurements", ("-k2,2h",)),
    "month": Text("measurements", ("-k3,3M",)),
    "version": Text("measurements", ("-k4,4V",)),
    "long": Text("long"),
    "prefix": Text("prefix"),
}


@dataclass(frozen=True)
class Codec:
    name: str
    compress: tuple[str, ...]
    decompress: tuple[str, ...]


CODECS = {
    "zst": Codec("zstd", ("zstd", "-q", "-T0"), ("zstd", "-dc")),
    "gz": Codec("gzip", ("pigz",), ("pigz", "-dc")),
}
