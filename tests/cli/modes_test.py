"""The modes that do not sort, on text and on compressed files."""

import gzip
import io
import lzma
import os
import random
import re
import subprocess
import zlib

import numpy as np
from support import MIB, OLD, Case, in_parallel

SMALL = "-S1M -T temp --parallel 3"


def awkward_lines(count, seed):
    """Mostly short, with every length up to a few hundred among them."""
    draw = random.Random(seed)
    return [
        bytes(draw.choices(b"ab 12\t\r\xff-", k=number % 300 if number % 7 == 0 else draw.randrange(12)))
        + b"\n"
        for number in range(count)
    ]


def table_rows(count):
    """In the order of both columns. Every third row takes two lines."""
    return [b'%d,"n%07d%s"\r\n' % (number, number, b"\nmore" * (number % 3 == 0)) for number in range(count)]


def index_of(positions):
    return np.array(positions, dtype="u8").tobytes()


def gnu_sort(words, given):
    environment = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(
        ["sort", *words.split()], input=given, capture_output=True, env=environment, check=False
    )


class Modes(Case):
    LINES = awkward_lines(60_000, 1)
    GIVEN = b"".join(LINES)

    def output_of(self, words, given=None):
        outcome = self.folder.run(words, given)
        self.assert_done(outcome, words)
        return outcome.output


class Check(Modes):
    def assert_disorder(self, outcome, name, line):
        self.assertEqual(outcome.status, 1, outcome.message)
        self.assertRegex(outcome.message, rf"\Avastsort: {name}: disorder at line {line}: [^\n]*\n\Z")

    def test_lines_agree_with_gnu_sort(self):
        draw = random.Random(2)
        for order in ("", "-r", "-n", "-k2,2 -k1,1nr", "-s -k2,2", "-f", "-t a -k2"):
            lines = [line + b"\n" for line in gnu_sort(order, self.GIVEN).stdout.split(b"\n")[:-1]]
            swapped = list(lines)
            first, second = draw.sample(range(len(lines)), 2)
            swapped[first], swapped[second] = lines[second], lines[first]
            unique = gnu_sort(f"-u {order}", self.GIVEN).stdout
            for text in (b"".join(lines), b"".join(swapped), unique, unique + lines[-1][:-1]):
                self.folder.write("in", text)
                for words in (f"-c {order}", f"-cu {order}"):
                    theirs = gnu_sort(words, text)
                    ours = self.folder.run(f"{words} {SMALL} in")
                    if theirs.returncode == 0:
                        self.assert_done(ours, words)
                    else:
                        self.assert_disorder(ours, "'in'", int(re.search(rb":(\d+): dis", theirs.stderr)[1]))

    def test_disorder_is_found_at_any_seam(self):
        lines = [b"%0999d\n" % number for number in range(200)]

        def line_named(at):
            text = b"".join(lines[:at] + [lines[at - 1]] + lines[at:])
            return self.folder.run(f"-cu {SMALL}", text).message.split(":")[2]

        places = range(20, 120)
        self.assertEqual(in_parallel(line_named, places), [f" disorder at line {at + 1}" for at in places])

    def test_the_message_shows_the_line(self):
        outcome = self.folder.run("-c", b"a\nc\nb\x1b")
        self.assertEqual(outcome.message, "vastsort: standard input: disorder at line 3: 'b\\x1b'\n")
        quiet = self.folder.run("-C", b"a\nc\nb\n")
        self.assertEqual((quiet.status, quiet.message), (1, ""))
        self.assert_done(self.folder.run("-cu", b""))

    def test_line_numbers_count_headers_and_restart_in_each_input(self):
        self.folder.write("first", b"#z\n#y\na\nc")
        self.folder.write("second.gz", gzip.compress(b"#z\n#y\nb\nd\n"))
        self.assert_done(self.folder.run("-c --comment # second.gz"))
        self.assert_disorder(self.folder.run("-c --comment # first second.gz"), "'second.gz'", 3)

    def test_tables(self):
        text = b"title\r\nid,name\r\n" + b"".join(table_rows(30_000))
        self.assert_done(self.folder.run(f"-cu -k id {SMALL}", text))
        late = self.folder.run(f"-c -k id {SMALL}", text + b"9,x")
        self.assert_disorder(late, "standard input", text.count(b"\n") + 1)
        objects = b'{"a":{"b":9}}\n{"a":{"b":10}}\n{"a":{"b":1e1}}\n'
        self.assert_done(self.folder.run("-c -k a.b", objects))
        self.assert_refused(self.folder.run("-c --from jsonl", objects), "need a key")
        self.assert_disorder(self.folder.run("-cu -k a.b", objects), "standard input", 3)


class Checksum(Modes):
    def assert_sum(self, words, given, rows):
        expected = [b"%x" % sum(map(zlib.crc32, rows)), b"%d" % len(rows)]
        self.assertEqual(self.output_of(f"--checksum {words}", given).split()[:2], expected, words)

    def test_it_sums_each_line_with_its_end(self):
        for words in ("", "-k2,2n", SMALL):
            self.assert_sum(f"{words} in", None, self.LINES)
        self.assert_sum(SMALL, gzip.compress(self.GIVEN, 1), self.LINES)
        self.assert_sum(SMALL, b"a\n" + b"h" * 100_000, [b"a\n", b"h" * 100_000 + b"\n"])
        self.assert_sum("-z", b"a\nb\0c", [b"a\nb\0", b"c\0"])
        self.assert_sum("", b"", [])

    def test_headers_do_not_count(self):
        self.assert_sum("--header-lines 2 in", None, self.LINES[2:])
        rows = table_rows(1000)
        for words in ("--from csv", "-k name", "-k id:date"):
            self.assert_sum(words, b"id,name\r\n" + b"".join(rows)[:-2], rows)
        self.assert_sum("--from jsonl", b'\xef\xbb\xbf{"a":[]}\nno JSON', [b'{"a":[]}\n', b"no JSON\n"])

    def test_sorting_keeps_it(self):
        self.folder.write("in", self.GIVEN + b"no end")
        self.output_of(f"-k2 {SMALL} in -o sorted.zst")
        before, after = (line.split()[:2] for line in self.output_of("--checksum in sorted.zst").splitlines())
        self.assertEqual(before, after)


class Permute(Modes):
    def assert_picked(self, words, positions, rows, given=None, header=b""):
        self.folder.write("index", index_of(positions))
        picked = [rows[position] for position in positions]
        if "--backwards" in words:
            picked.reverse()
        if limit := re.search(r"--limit (\d+)", words):
            picked = picked[: int(limit[1])]
        self.assert_same(self.output_of(words, given), header + b"".join(picked), words)

    def test_lines_in_memory_and_spilled(self):
        draw = random.Random(3)
        permutation = draw.sample(range(len(self.LINES)), len(self.LINES))
        any_positions = draw.choices(range(100, 50_000), k=150_000)
        for more in (
            "in",
            f"{SMALL} in",
            f"{SMALL} --backwards --compress-temp in",
            f"{SMALL} --limit 300 in",
        ):
            self.assert_picked(f"--permute index {more}", permutation, self.LINES)
            self.assert_picked(f"--gather index {more}", any_positions, self.LINES)
        self.assert_picked(f"--permute index {SMALL}", permutation, self.LINES, gzip.compress(self.GIVEN, 1))
        for positions in ([], [59_999], [7] * 256 + [0]):
            self.assert_picked("--gather index in", positions, self.LINES)
        self.assert_picked("--permute index", [], [], b"")

    def test_an_index_gives_the_plain_sort(self):
        for order in ("", "-k2,2n -r"):
            index = self.output_of(f"--index {order} in")
            expected = gnu_sort(order, self.GIVEN).stdout
            self.assert_same(self.output_of(f"--permute - {SMALL} in", index), expected, order)

    def test_the_header_stays_on_top(self):
        rows = table_rows(300)
        positions = random.Random(4).sample(range(300), 300)
        for words, header in (("--from csv", b"id,name\r\n"), ("-k name", b"title\r\nid,name\r\n")):
            self.assert_picked(
                f"--permute index {words}", positions, rows, header + b"".join(rows)[:-2], header
            )
        self.folder.write("first", b"#h\na\nb")
        self.folder.write("second", b"#h\nc")
        rows = [b"a\n", b"b\n", b"c\n"]
        self.assert_picked("--permute index --comment # first second", [2, 1, 0], rows, header=b"#h\n")
        rows = [b'{"a":1}\n', b'{"a":[]}\n']
        self.assert_picked("--gather index --from jsonl", [1, 1, 0], rows, b"".join(rows))

    def test_a_table_is_not_taken_for_lines(self):
        table = b"item,price\nb,2\na,1\n"
        self.folder.write("index", self.output_of("--index -k price", table))
        for name, data in (("x.csv", table), ("X.TSV", table), ("x.csv.gz", gzip.compress(table))):
            self.folder.write(name, data)
            for mode in ("--gather", "--permute"):
                self.assert_refused(self.folder.run(f"{mode} index {name} -o out"), name, "header", "-k NAME")
        self.assertEqual(self.folder.read("out"), OLD)
        for words in ("-k price", "--from csv", "--header-lines 1"):
            self.assertEqual(self.output_of(f"--gather index {words} x.csv.gz"), b"item,price\na,1\nb,2\n")
        self.assertEqual(self.output_of("--gather index --from lines x.csv"), b"b,2\nitem,price\n")

    def test_json_lines_need_a_key_only_for_a_byte_order_mark(self):
        given, ordered = b'\n{"a":2}\n \n{"a":1}\n\n', b'{"a":1}\n{"a":2}\n\n \n\n'
        self.folder.write("index", self.output_of("--index -k a", given))
        self.assertEqual(self.output_of("--permute index", given), ordered)
        mark = "\ufeff".encode()
        given = mark + b'{"a":2}\n{"a":1}\n'
        self.folder.write("index", self.output_of("--index -k a", given))
        self.assert_refused(self.folder.run("--permute index", given), "byte order mark", "-k NAME")
        self.assertEqual(self.output_of("--permute index -k a", given), mark + b'{"a":1}\n{"a":2}\n')

    def test_a_long_line_can_be_picked_many_times(self):
        rows = [b"a\n", b"h" * (MIB - 1) + b"\n", b"z\n"]
        self.assert_picked("--gather index -S8M -T temp", [1, 0, 1, 2] * 10, rows, b"".join(rows))

    def test_a_wrong_index_leaves_the_old_output(self):
        count = len(self.LINES)
        cases = [
            ("--permute", range(count - 1), f"{count - 1} positions for {count} records"),
            ("--permute", range(count + 1), f"{count + 1} positions for {count} records"),
            ("--permute", [0, 0], f"2 positions for {count} records"),
            ("--permute", [5, *range(1, count)], "position 5 is repeated"),
            ("--limit 1 --permute", [*range(count - 1), count], f"entry {count} is {count}, which is out of"),
            ("--gather", [0, 1, count], f"entry 3 is {count}, which is out of range for {count} records"),
            ("--backwards --gather", [0, 1, count], f"entry 3 is {count}, which is out of range"),
        ]
        for words, positions, message in cases:
            self.assert_refused(self.folder.run(f"{words} - {SMALL} in -o out", index_of(positions)), message)
        negative = io.BytesIO()
        np.save(negative, np.array([0, -1], dtype="i4"))
        self.assert_refused(self.folder.run("--gather - in -o out", negative.getvalue()), "entry 2 is -1")
        self.assert_untouched()

    def test_damage_after_the_last_pick_is_found(self):
        self.folder.write("index", index_of([0]))
        self.assert_refused(self.folder.run("--gather index -o out", gzip.compress(self.GIVEN, 1)[:-20]))
        self.assertEqual(self.folder.read("out"), OLD)

    def test_ordering_options_are_refused(self):
        for option, name in (("-k2", "--key"), ("-n", "-n"), ("-t ,", "--field-separator")):
            self.assert_refused(self.folder.run(f"--gather - {option} in", index_of([0])), name, "--gather")


class Binary(Modes):
    def test_text_is_refused(self):
        for mode in ("--dump", "--histogram", "--sum a"):
            self.assert_refused(self.folder.run(f"{mode} in -o out"), mode.split()[0], "binary records")
        self.assert_refused(self.folder.run("--generate 5 -o out"), "--generate", "binary records")
        self.assert_untouched()

    def test_compressed_inputs_give_the_same(self):
        keys = np.sort(self.KEYS)
        positions = np.random.default_rng(5).permutation(len(keys))
        self.folder.write("in", keys.tobytes())
        self.folder.write("in.gz", gzip.compress(keys.tobytes(), 1))
        self.folder.write("index.gz", gzip.compress(index_of(positions), 1))
        for mode in ("-c", "--dump", "--histogram"):
            self.assert_same(
                self.output_of(f"-t u64 {mode} in.gz"), self.output_of(f"-t u64 {mode} in"), mode
            )
        self.assertEqual(
            len({line.split()[0] for line in self.output_of("-t u64 --checksum in in.gz").splitlines()}), 1
        )
        for resources in ("", SMALL):
            permuted = self.output_of(f"-t u64 --permute index.gz {resources} in.gz")
            self.assert_same(permuted, keys[positions].tobytes(), resources)

    def test_outputs_are_compressed(self):
        self.folder.write("keys", self.KEYS.tobytes())
        self.folder.write("index", index_of(range(50_000, 0, -1)))
        for words in (
            "--dump -t u64 keys",
            "--generate 99999 -t u64",
            "--gather index -t u64 keys",
            "--gather index in",
        ):
            plain = self.output_of(words)
            self.output_of(f"{words} -o out.gz")
            self.assert_same(gzip.decompress(self.folder.read("out.gz")), plain, words)
            self.assert_same(lzma.decompress(self.output_of(f"{words} --compress xz:0")), plain, words)

    def test_a_trailer_follows_permuted_records(self):
        self.folder.write("index", index_of([2, 0, 1]))
        self.folder.write("in", b"aabbcc the end")
        self.output_of("-w 2 --records 3 --trailer --permute index in -o out")
        self.assertEqual(self.folder.read("out"), b"ccaabb the end")
