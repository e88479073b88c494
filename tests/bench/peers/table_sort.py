"""table_sort.py ENGINE TEXT INPUT OUTPUT: one of the benchmark's text jobs, in DuckDB, Polars or ClickHouse.

Lines are read with a fixed schema, so that no engine spends time on guessing one.
"""

import sys
from pathlib import Path

engine, text, source, output = sys.argv[1:]
KEYS = {"bed": ["c0", "c1"], "csv": ["shipped", "part"], "jsonl": ["ts"]}.get(text, ["c0"])
IS_NUMBER = {"bed": [False, True, True, False, True, False], "ints": [True]}.get(text, [False])


def schema(number: object, string: object) -> dict[str, object]:
    return {f"c{i}": number if is_number else string for i, is_number in enumerate(IS_NUMBER)}


def query(table: str) -> str:
    if text == "words":
        return f"select count(*), c0 from {table} group by c0 order by c0"
    return f"select * from {table} order by {', '.join(KEYS)}"


def with_duckdb() -> None:
    import duckdb

    table, options = f"read_{text.removesuffix('l')}('{source}')", f"format {text.removesuffix('l')}"
    if text not in ("csv", "jsonl"):
        dialect = "header false, delim '\t', quote ''"
        reading = "header = false, delim = '\t', quote = '', auto_detect = false"
        table = f"read_csv('{source}', {reading}, columns = {schema('bigint', 'varchar')})"
        options = f"format csv, {dialect}"
    database = duckdb.connect(config={"temp_directory": str(Path(output).parent / "duckdb")})
    database.sql("set enable_progress_bar = false")
    database.sql(f"copy ({query(table)}) to '{output}' ({options})")


def with_polars() -> None:
    import polars

    if text == "csv":
        polars.scan_csv(source).sort(KEYS).sink_csv(output)
    elif text == "jsonl":
        polars.scan_ndjson(source).sort(KEYS).sink_ndjson(output)
    else:
        columns = schema(polars.Int64, polars.String)
        rows = polars.scan_csv(source, has_header=False, separator="\t", quote_char=None, schema=columns)
        if text == "words":
            rows = rows.group_by("c0").len().select("len", "c0")
        rows.sort(KEYS).sink_csv(output, include_header=False, separator="\t", quote_style="never")


def with_clickhouse() -> None:
    import chdb

    form = {"csv": "CSVWithNames", "jsonl": "JSONEachRow"}.get(text, "TSVRaw")
    columns = ", ".join(f"{name} {kind}" for name, kind in schema("Int64", "String").items())
    table = f"file('{source}', {form}, '{columns}')" if form == "TSVRaw" else f"file('{source}', {form})"
    chdb.query(f"{query(table)} into outfile '{output}' truncate format {form}")


{"duckdb": with_duckdb, "polars": with_polars, "clickhouse": with_clickhouse}[engine]()
