"""CSV and JSON Lines, against Python's csv, json, decimal and datetime modules."""

import csv
import io
import itertools
import json
import random
import re
from datetime import datetime, timedelta, timezone
from decimal import Decimal

from support import MIB, Case, in_parallel

BLANKS = " \t\r\n"
NO_VALUE = ["", "NA", "n/a", "NaN", "null", "\\N"]
NUMBERS = "0 -0 7 007 +7 7.0 .5 -.5 1e3 1000 1E-3 9007199254740992 9007199254740993 1e400".split()
WORDS = [
    "a",
    "A",
    "ab",
    "b ",
    " b",
    "é",
    "z,y",
    "x;y|z",
    'say "hi"',
    '"',
    "two\nlines",
    '"\r\n"',
    "-",
    "\x01",
    "p" * 70,
]
SEPARATORS = ",;\t|"


def draw_number(rng):
    if rng.random() < 0.3:
        return rng.choice(NUMBERS)
    return str(
        Decimal(rng.randrange(-(10 ** rng.choice([1, 3, 9, 25])), 10**3)).scaleb(-rng.choice([0, 0, 2]))
    )


def draw_moment(rng):
    zone = timezone(timedelta(minutes=rng.choice([0, 60, -330])))
    return datetime(2023, 12, 1, tzinfo=zone) + timedelta(seconds=rng.randrange(10**7) / rng.choice([1, 8]))


def plain_value(text):
    is_number = re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text)
    return (0, Decimal(text)) if is_number else (1, text.encode())


def with_marks(number, thousands, point):
    return f"{Decimal(number).scaleb(-2):,}".translate({ord(","): thousands, ord("."): point})


# The ending of a key, how to draw a cell, and the value that it must sort by.
CSV_COLUMNS = [
    ("", lambda rng: rng.choice([draw_number(rng), rng.choice(WORDS)]), plain_value),
    (
        "",
        lambda rng: rng.choice([str(draw_moment(rng).date())] * 9 + WORDS[:2] + ["20", "2024-1"]),
        plain_value,
    ),
    ("", lambda rng: draw_moment(rng).isoformat(), datetime.fromisoformat),
    ("", lambda rng: f"{draw_moment(rng):%d/%m/%Y}", lambda text: datetime.strptime(text, "%d/%m/%Y")),
    (
        "",
        lambda rng: "$" + with_marks(rng.randrange(10**7), ",", "."),
        lambda text: Decimal(re.sub("[$,]", "", text)),
    ),
    (":text", lambda rng: rng.choice(WORDS + NUMBERS), str.encode),
    (":nocase", lambda rng: rng.choice(WORDS), lambda text: text.encode().upper()),
    (":num", draw_number, Decimal),
    (
        ":num-comma",
        lambda rng: with_marks(rng.randrange(-(10**6), 10**6), ".", ","),
        lambda text: Decimal(text.replace(".", "").replace(",", ".")),
    ),
    (":date", lambda rng: str(draw_moment(rng)), datetime.fromisoformat),
]


def cell_value(column, cell):
    ending, _, value_of = CSV_COLUMNS[column]
    text = cell.strip(BLANKS)
    lacks_value = not text or (ending != ":text" and text.lower() in map(str.lower, NO_VALUE))
    return None if lacks_value else value_of(text)


def in_order(rows, descending):
    """Each row is its bytes and the values of its keys, with None for no value."""
    for key in reversed(range(len(descending))):
        valued = [row for row in rows if row[1][key] is not None]
        valued.sort(key=lambda row, key=key: row[1][key], reverse=descending[key])
        rows = valued + [row for row in rows if row[1][key] is None]
    return b"".join(text for text, _ in rows)


def draw_rows(rng, kinds, size):
    """About `size` bytes of such rows. A serial number in place of "@@" shows the order of ties."""
    count = size * len(kinds) // sum(len(text) for text, _ in kinds)
    return [
        (text.replace(b"@@", b"%d" % serial), values)
        for serial, (text, values) in enumerate(rng.choices(kinds, k=count))
    ]


def draw_csv(rng, size):
    """Returns the keys, their directions, the header and the rows."""
    dialect = {"delimiter": rng.choice(SEPARATORS), "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])}
    line_end = rng.choice(["\n", "\r\n", "\r"])

    def written(cells):
        text = io.StringIO()
        csv.writer(text, **dialect).writerow(cells)
        return (text.getvalue().removesuffix("\r\n") + line_end).encode()

    columns = rng.sample(range(len(CSV_COLUMNS)), rng.randint(1, 3))
    descending = [rng.random() < 0.4 for _ in columns]
    keys = [
        f"-kcol{column}{CSV_COLUMNS[column][0]}" + ":desc" * falls
        for column, falls in zip(columns, descending)
    ]
    kinds = []
    for _ in range(500):
        cells = [rng.choice(NO_VALUE) if rng.random() < 0.1 else draw(rng) for _, draw, _ in CSV_COLUMNS]
        text = written([*cells, "@@"] if rng.random() < 0.95 else cells[: rng.randrange(len(cells))])
        read = next(csv.reader([text.decode()], **dialect)) + [""] * len(cells)
        kinds.append((text, [cell_value(column, read[column]) for column in columns]))
    top = rng.choice([b"", b"\xef\xbb\xbf", written(["A title"]) + written([])])
    header = top + written([f"col{column}" for column in range(len(CSV_COLUMNS))] + ["serial"])
    return keys, descending, header, draw_rows(rng, kinds, size)


def json_value(record, path):
    for step in path:
        try:
            record = record[step]
        except LookupError:
            return None
    if record is None or record == "":
        return None
    return (2, record.encode()) if isinstance(record, str) else (0 if isinstance(record, bool) else 1, record)


def draw_jsonl(rng, size):
    def value():
        text = json.dumps(
            rng.choice([*WORDS, "", "NA", "7", "\U0001f600", "\\"]), ensure_ascii=rng.random() < 0.5
        )
        return rng.choice([text, text, str(Decimal(draw_number(rng))), rng.choice(["true", "false", "null"])])

    def members(*names):
        return [f'"{name}":{rng.choice(["", " "])}{value()}' for name in names if rng.random() < 0.9]

    paths = rng.sample(
        [("id", ["id"]), ("user.id", ["user", "id"]), ("tags[1]", ["tags", 1])], rng.randint(1, 3)
    )
    descending = [rng.random() < 0.4 for _ in paths]
    keys = [f"-k{name}" + ":desc" * falls for (name, _), falls in zip(paths, descending)]
    line_end = rng.choice(["\n", "\r\n"])
    kinds = []
    for _ in range(500):
        tags = ", ".join(value() for _ in range(rng.randrange(4)))
        parts = [
            *members("id", "idea"),
            '"user":{' + ",".join(members("name", "id")) + "}",
            f'"tags":[{tags}]',
            '"n":"@@"',
        ]
        text = "{" + ",".join(rng.sample(parts, len(parts))) + "}" + line_end
        record = json.loads(text, parse_float=Decimal)
        kinds.append((text.encode(), [json_value(record, path) for _, path in paths]))
    kinds.append((line_end.encode(), [None] * len(paths)))
    return keys, descending, b"", draw_rows(rng, kinds, size)


class Tables(Case):
    def assert_gives(self, expected, words, given=None):
        outcome = self.folder.run(words, given)
        self.assert_done(outcome, words)
        self.assert_same(outcome.output, expected, words)

    def compare(self, draw, seeds, size, resources=""):
        """Odd seeds come through a pipe, and even ones from two files."""

        def compare_one(seed):
            rng = random.Random(seed)
            keys, descending, header, rows = draw(rng, size)
            reverse = rng.random() < 0.3
            expected = header + in_order(rows, [falls != reverse for falls in descending])
            words = " ".join([*keys, "-r" * reverse, resources])
            texts = [text for text, _ in rows]
            if seed % 2:
                self.assert_gives(expected, words, header + b"".join(texts))
                return
            self.folder.write(f"{seed}-a", header + b"".join(texts[: len(texts) // 2]))
            self.folder.write(f"{seed}-b", header + b"".join(texts[len(texts) // 2 :]))
            self.assert_gives(expected, f"{words} {seed}-a {seed}-b")

        in_parallel(compare_one, seeds)

    def test_csv_in_memory(self):
        self.compare(draw_csv, range(24), 100_000)

    def test_csv_spilled(self):
        self.compare(draw_csv, range(100, 106), 3 * MIB, "-S1M -T temp --parallel 2")

    def test_json_lines_in_memory(self):
        self.compare(draw_jsonl, range(12), 50_000)

    def test_json_lines_spilled(self):
        self.compare(draw_jsonl, range(100, 104), 3 * MIB, "-S1M -T temp --parallel 2")

    def test_stray_quotes_wherever_blocks_fall(self):
        rng = random.Random(1)
        notes = [b'12" disc', b'"a\n1,b"', b'"""\n"', b'"a"b"c', b'"' + b"\n2,x" * 3000 + b'"', b"x"]
        notes = rng.choices(notes, [300, 300, 300, 300, 1, 300], k=150_000)
        rows = [(b"%d,%s\n" % (key := rng.randrange(1000), note), [key]) for note in notes]
        given = b"k,note\n" + b"".join(text for text, _ in rows)
        self.assertEqual(len(list(csv.reader(io.StringIO(given.decode())))), len(rows) + 1)
        self.folder.write("in", given)
        for resources in ("", "-S1M -T temp"):
            self.assert_gives(b"k,note\n" + in_order(rows, [False]), f"-kk in {resources}")

    def test_files_as_people_save_them(self):
        prices = [("9.5", "999", "1234.25"), ("9,5", "999", "1.234,25"), ("9.50 €", "999.00 €", "1,234.25 €")]
        prices += [("31.12.2023", "02.01.2024", "01.02.2024"), ("31 Dec 2023", "2 Jan 2024", "1 Feb 2024")]
        tops = ["Name;Price\n", '\ufeff"name";" PRICE "\n', "sep=;\nSales, 2024\n\nname;price\n"]
        for (low, middle, high), top in itertools.product(prices, tops):
            rising = f'{top}é;{low}\nb; "{middle}"\nc;{high}\n\n;\n'
            given = f'{top}c;{high}\n\n;\nb; "{middle}"\né;{low}'
            for line_end, encoding in (("\n", "utf-8"), ("\r\n", "cp1252"), ("\r", "utf-8")):
                saved = [text.replace("\n", line_end).encode(encoding, "ignore") for text in (rising, given)]
                self.assert_gives(saved[0], "-kprice", saved[1])

    def test_unique_and_count(self):
        given = b'id,x\n7,a\n007,b\n"7",c\n10\n'
        self.assert_gives(b"id,x\n007,b\n7,a\n10\n", "-kid -u", given)
        self.assert_gives(b"id,x,count\n7,a,3\n10,,1\n", "-kid:num --count", given)
        self.assert_gives(
            b'{"a":1,"count":2}\n{"a":2,"count":1}\n', "-ka --count", b'{"a":2}\n{"a":1}\n{"a":1.0}\n'
        )

    def test_errors_name_their_cause_and_keep_the_old_output(self):
        many_rows = b'a,b\n1,"x\ny"\n' + b"1,x\n" * 500_000
        many_records = b'{"a":1}\n' * 200_000
        for given, words, *expected in (
            (b"id,price\n1,2\n", "-kcost", "'cost'", "'price'"),
            (b'a\n"1,234"\n999\n', "-ka", "num-comma"),
            (b"a\n01/02/2024\n02/01/2024\n", "-ka", "date=%d/%m/%Y"),
            (b"a\n1\n", "-ka --from csv -n", "-n"),
            (many_rows + b'2,"open\n3,x\n', "-ka", "500004", "quote"),
            (many_rows + b"none,x\n", "-ka:num", "500004", "'none'"),
            (many_records + b'{"a":1,}\n', "-ka", "200001", "JSON"),
            (many_records + b'{"a":[1]}\n', "-ka", "200001", "array"),
            (many_records, "-ktypo", "'typo'"),
        ):
            self.folder.write("in", given)
            self.assert_refused(self.folder.run(f"{words} -S1M -T temp in -o out"), *expected, context=words)
            self.assert_untouched(given=given, context=words)
