"""vastsort-mpi under Open MPI, against NumPy, GNU sort and Python.

Usage: cluster_test.py MPIRUN PROGRAM VASTSORT
"""

import csv
import gzip
import io
import itertools
import json
import lzma
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

MPIRUN, PROGRAM, VASTSORT = (Path(word).absolute() for word in sys.argv[1:4])
RANDOM = np.random.default_rng(8)
ROW = np.dtype([("key", "<u4"), ("amount", "<i8"), ("tag", "<u2")])
FIELDS = "--fields key:u32,amount:i64,tag:u16 -k key"
OLD = b"the old output"

# Open MPI refuses to run as root.
AS_USER = "setpriv --reuid=nobody --regid=nogroup --clear-groups".split() if os.getuid() == 0 else []
THIS_MACHINE_ONLY = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_ras": "^slurm,gridengine",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "HWLOC_COMPONENTS": "-gl,-opencl",
}


def rows(keys):
    array = np.zeros(len(keys), ROW)
    array["key"] = keys
    array["amount"] = RANDOM.integers(-(2**40), 2**40, len(keys))
    array["tag"] = RANDOM.integers(0, 2**16, len(keys))
    return array


def skewed(count):
    return rows(RANDOM.zipf(1.2, count) % 2**32)


def in_order(array):
    return array[np.argsort(array["key"], kind="stable")]


def grouped(array):
    """The first row of each key, with the key's count and total."""
    ordered = in_order(array)
    _, starts, counts = np.unique(ordered["key"], return_index=True, return_counts=True)
    return ordered[starts], counts.astype("<u8"), np.add.reduceat(ordered["amount"], starts)


def side_by_side(*arrays):
    return np.hstack([array.view("u1").reshape(len(array), -1) for array in arrays]).tobytes()


def lines(*columns):
    return "".join("\t".join(map(str, row)) + "\n" for row in zip(*columns, strict=True)).encode()


def saved(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def gnu_sort(data, options=""):
    return subprocess.check_output(["sort", *options.split()], input=data, env={**os.environ, "LC_ALL": "C"})


def text_lines(count):
    """A skewed word, a number and padding of any length, with some blank lines."""
    columns = RANDOM.zipf(1.3, count), RANDOM.integers(-999, 999, count), RANDOM.geometric(0.05, count)
    return [b"w%d %d %s\n" % (a, b, b"x" * c) if b % 50 else b"\n" for a, b, c in zip(*columns, strict=True)]


def as_csv(table):
    stream = io.StringIO()
    csv.writer(stream).writerows(table)
    return stream.getvalue().encode()


def as_jsonl(objects):
    return "".join(json.dumps(one) + "\n" for one in objects).encode()


class Job(unittest.TestCase):
    def setUp(self):
        self.home = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.home)
        self.home.chmod(0o777)
        self.program = Path(shutil.copy(PROGRAM, self.home))
        self.program.chmod(0o755)
        self.folder = self.make_folder("files")

    def make_folder(self, name):
        (self.home / name).mkdir()
        (self.home / name).chmod(0o777)
        return self.home / name

    def write(self, name, data, folder=None):
        path = (folder or self.folder) / name
        path.write_bytes(bytes(data))
        path.chmod(0o666)
        return path

    def start(self, *groups, transport="vader"):
        """Each group is a number of ranks and their command, with @ for the program. 0 means no mpirun."""
        command = [MPIRUN, "--quiet", "--oversubscribe", "--bind-to", "none"] if groups[0][0] else []
        for ranks, words in groups:
            command += ["-n", str(ranks)] if ranks else []
            command += [self.program if word == "@" else word for word in words.split()] + [":"]
        places = {"HOME": str(self.home), "TMPDIR": str(self.home), "XDG_CACHE_HOME": str(self.home)}
        process = subprocess.Popen(
            [*AS_USER, *command[:-1]],
            cwd=self.folder,
            env={**os.environ, **THIS_MACHINE_ONLY, **places, "OMPI_MCA_btl": f"self,{transport}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(process.terminate)
        return process

    def finish(self, process):
        printed, errors = process.communicate(timeout=120)
        self.assertEqual(list(self.folder.glob(".*")), [])
        return process.returncode, printed, errors

    def sort(self, ranks, options, transport="vader"):
        """Returns the output and the statistics."""
        (self.folder / "out").unlink(missing_ok=True)
        job = self.start((ranks, f"@ -T . {options} -o out --stats=json"), transport=transport)
        status, printed, errors = self.finish(job)
        self.assertEqual((status, printed), (0, ""), errors)
        return (self.folder / "out").read_bytes(), json.loads(errors)

    def gives(self, expected, ranks, options, transport="vader"):
        """Returns the statistics."""
        output, stats = self.sort(ranks, options, transport)
        alone = subprocess.check_output([VASTSORT, "-T.", *options.split()], cwd=self.folder)
        self.assertTrue(output == alone, "differs from vastsort")
        if isinstance(expected, np.ndarray):
            found = np.load(io.BytesIO(output))
            self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
            output, expected = found.tobytes(), expected.tobytes()
        self.assertTrue(output == expected, "differs from the oracle")
        return stats

    def assert_even(self, stats):
        shares = [rank["share"] for rank in stats["ranks"]]
        self.assertLessEqual(max(shares) - min(shares), 1)
        self.assertEqual(sum(shares), stats["records"])

    def fails(self, text, *groups, transport="vader"):
        output = self.write("out", OLD)
        status, printed, errors = self.finish(self.start(*groups, transport=transport))
        self.assertEqual((status, printed, output.read_bytes()), (2, "", OLD), errors)
        self.assertRegex(errors, rf"\Avastsort: {text}.*\n\Z")


class Sorting(Job):
    def test_spilled_skewed_shares_on_one_to_five_ranks(self):
        array = skewed(1_000_003)
        self.write("in", array)
        for ranks, transport in (1, "vader"), (2, "tcp"), (3, "vader"), (4, "vader"), (5, "tcp"):
            with self.subTest(ranks=ranks):
                options = f"{FIELDS} -S1M --verify in"
                stats = self.gives(in_order(array).tobytes(), ranks, options, transport)
                self.assert_even(stats)
                self.assertGreaterEqual(stats["runs"], ranks)
                self.assertEqual(
                    sum(rank["received_bytes"] for rank in stats["ranks"]), stats["exchanged_bytes"]
                )
                self.assertAlmostEqual(stats["exchanged_bytes"] / array.nbytes, 1 - 1 / ranks, delta=0.25)

    def test_equal_keys_balance_and_stay_where_they_are(self):
        array = rows(np.full(600_001, 7))
        self.write("in", array)
        stats = self.gives(array.tobytes(), 4, f"{FIELDS} in")
        self.assert_even(stats)
        self.assertEqual((stats["exchanged_bytes"], stats["temp_bytes"]), (0, 0))

    def test_falling_keys_in_several_files_with_threads(self):
        keys = np.arange(1_500_000, dtype="<u8")
        for name, part in zip("abc", np.split(keys, [1000, 1000]), strict=True):
            self.write(name, part)
        stats = self.gives(
            keys[::-1].tobytes(), 2, "-t u64 -r -S2M --parallel 3 --compress-temp --sync a b c"
        )
        self.assertEqual(stats["exchanged_bytes"], keys.nbytes)

    def test_more_ranks_than_records(self):
        array = rows([9, 2, 9])
        self.write("in", array)
        self.gives(in_order(array).tobytes(), 5, f"{FIELDS} --verify in", "tcp")
        self.gives(array[[1, 0]].tobytes(), 5, f"{FIELDS} -u in")

    def test_empty_input(self):
        self.write("in", b"")
        self.gives(b"", 3, "-t f32 in")
        self.gives(np.zeros(0, "f4"), 2, "-t f32 -u --to npy in")

    def test_without_mpirun(self):
        array = skewed(1000)
        self.write("in", array)
        self.gives(in_order(array).tobytes(), 0, f"{FIELDS} in")

    def test_huge_records(self):
        array = np.frombuffer(RANDOM.bytes(30 << 20), [("key", "u1"), ("rest", f"V{(1 << 20) - 1}")])
        self.write("in", array)
        self.gives(in_order(array).tobytes(), 3, "-w 1048576 -k 0:uint8 -S20M in")
        self.fails("the buffer size .* among 3 ranks", (3, "@ -w 1048576 -S8M -T . in -o out"))

    def test_floats_in_npy_on_a_device(self):
        keys = RANDOM.choice([np.nan, -0.0, 0.0, np.inf, *RANDOM.normal(size=99)], 20_000).astype("f4")
        self.write("in.npy", saved(keys))
        stats = self.gives(np.sort(keys, kind="stable"), 2, "--device opencl --algorithm radix in.npy")
        self.assertEqual(stats["device_records"], len(keys))

    def test_replaces_its_input_through_a_link(self):
        array = skewed(1000)
        target = self.write("in", array)
        target.chmod(0o606)
        (self.folder / "link").symlink_to("in")
        self.assertEqual(self.finish(self.start((3, f"@ {FIELDS} link -o link"))), (0, "", ""))
        self.assertEqual(target.read_bytes(), in_order(array).tobytes())
        self.assertEqual((target.stat().st_mode & 0o777, (self.folder / "link").is_symlink()), (0o606, True))

    def test_help_and_version_print_once(self):
        for option, text in ("--help", "Usage: mpirun"), ("--version", "vastsort "):
            status, printed, errors = self.finish(self.start((2, f"@ {option}")))
            self.assertEqual((status, printed.count(text), errors), (0, 1, ""))


class Operations(Job):
    def setUp(self):
        super().setUp()
        self.array = rows(np.concatenate([RANDOM.integers(0, 400_000, 700_000), np.full(100_000, 200_000)]))
        RANDOM.shuffle(self.array)
        self.write("in", self.array)
        self.firsts, self.counts, self.totals = grouped(self.array)

    def test_unique_in_npy(self):
        self.write("in.npy", saved(self.array))
        stats = self.gives(self.firsts, 3, "-k key -u --verify in.npy")
        self.assertEqual((stats["output_records"], stats["temp_bytes"]), (len(self.firsts), 0))

    def test_count(self):
        expected = side_by_side(self.firsts, self.counts)
        stats = self.gives(expected, 4, f"{FIELDS} --count -S1M --verify in", "tcp")
        shares = [rank["share"] for rank in stats["ranks"]]
        self.assertLess(max(shares), 1.01 * min(shares))

    def test_sum(self):
        self.firsts["amount"] = self.totals
        self.gives(self.firsts.tobytes(), 2, f"{FIELDS} --sum amount -S1M --verify --compress-temp in")

    def test_one_group_on_all_ranks_whose_parts_overflow(self):
        self.write("parts", np.array([[5, 100]] * 30 + [[5, -99]] * 30, "i1"))
        options = "-w2 -k0:int8 --sum 1:int8"
        self.gives(bytes([5, 30]) + (60).to_bytes(8, "little"), 4, f"{options} --count parts")
        self.fails(r"rank \d on \S+: --sum overflows", (4, f"@ {options} {'parts ' * 5} -o out"))

    def test_index(self):
        positions = np.argsort(self.array["key"], kind="stable").astype("<u8")
        self.gives(positions.tobytes(), 3, f"{FIELDS} --index -S2M --verify in")

    def test_limits(self):
        ordered = in_order(self.array)
        for limit, extra in (0, ""), (10, "--verify"), (500_000, "-S1M"), (500_001, "-S1M --verify"):
            with self.subTest(limit=limit):
                self.gives(ordered[:limit].tobytes(), 3, f"{FIELDS} --limit {limit} {extra} in")
        expected = side_by_side(self.firsts, self.counts)[: 200_000 * (ROW.itemsize + 8)]
        self.gives(expected, 3, f"{FIELDS} --count --limit 200000 -S1M --verify in")

    def test_text(self):
        top = in_order(self.array)[:200_000]
        self.gives(lines(*(top[name] for name in ROW.names)), 3, f"{FIELDS} --to text --limit 200000 in")
        columns = [self.firsts[name][:150_000] for name in ROW.names]
        options = f"{FIELDS} --to text --count --limit 150000 --verify -S1M in"
        self.gives(lines(*columns, self.counts[:150_000]), 4, options)

    def test_header_gets_the_final_count(self):
        self.write("in", b"HEAD" + len(self.array).to_bytes(4, "little") + self.array.tobytes())
        expected = b"HEAD" + len(self.firsts).to_bytes(4, "little") + self.firsts.tobytes()
        self.gives(expected, 2, f"{FIELDS} --header 8 --header-count 4:u32 -u in")


class Lines(Job):
    def setUp(self):
        super().setUp()
        self.rows = text_lines(200_000)
        self.text = b"".join(self.rows)
        self.write("in", self.text)

    def test_orders_in_memory_and_spilled(self):
        for ranks, order, memory, transport in [
            (3, "", "1G", "vader"),
            (4, "-r", "1M", "tcp"),
            (2, "-k2,2n -k1,1r", "1G", "tcp"),
            (5, "-s -k1,1V", "1M", "vader"),
            (1, "-k2n", "1M", "vader"),
        ]:
            with self.subTest(order):
                options = f"{order} -S{memory} --verify in"
                stats = self.gives(gnu_sort(self.text, order), ranks, options, transport)
                self.assert_even(stats)
                self.assertEqual(stats["temp_bytes"] > 0, memory == "1M")
                received = sum(rank["received_bytes"] for rank in stats["ranks"])
                self.assertEqual(received, stats["exchanged_bytes"])

    def test_unique_and_count(self):
        self.gives(gnu_sort(self.text, "-u -k1,1"), 3, "-u -k1,1 -S1M --verify --compress-temp in")
        counted = subprocess.check_output(["uniq", "-c"], input=gnu_sort(self.text))
        self.gives(counted, 4, "--count --verify in")
        top = b"".join(counted.splitlines(keepends=True)[:100_000])
        self.gives(top, 3, "--count --limit 100000 -S1M --verify in")

    def test_limits(self):
        ordered = gnu_sort(self.text, "-k2,2n").splitlines(keepends=True)
        for limit, extra in (0, ""), (7, ""), (150_000, "-S2M --verify"):
            with self.subTest(limit=limit):
                self.gives(b"".join(ordered[:limit]), 3, f"-k2,2n --limit {limit} {extra} in")

    def test_index_runs_on_through_shares_and_files(self):
        self.write("more.gz", gzip.compress(self.text, 1))
        both = [row[:-1] for row in self.rows] * 3
        positions = np.array(sorted(range(len(both)), key=both.__getitem__), "<u8")
        self.gives(positions.tobytes(), 4, "--index --to raw -S4M --verify in more.gz in")

    def test_headers_and_missing_line_ends(self):
        self.write("a", b"#title\n" + self.text + b"zz")
        self.write("b", b"#title\nb")
        self.gives(b"#title\n" + gnu_sort(self.text + b"zz\nb"), 3, "--comment # a b")

    def test_more_ranks_than_lines(self):
        self.write("few", b"b\0a\n")
        self.gives(b"a\n\0b\0", 5, "-z few")
        self.write("none", b"")
        self.gives(b"", 2, "-n none")

    def test_lines_that_outweigh_a_frame(self):
        long_rows = [b"w%d 0 %s\n" % (i % 5, b"y" * (300_000 + i)) for i in range(12)]
        text = b"".join(RANDOM.permutation(np.array(self.rows[:50_000] + long_rows, object)))
        self.write("in", text)
        self.gives(gnu_sort(text, "-k3"), 3, "-k3 -S8M --verify in", "tcp")

    def test_random_order_has_one_seed(self):
        output, _ = self.sort(4, "-R -k1,1 -S2M --verify in")
        self.assertTrue(gnu_sort(output) == gnu_sort(self.text))
        words = [row.split(b" ")[0] for row in output.splitlines()]
        stretches = [word for word, _ in itertools.groupby(words)]
        self.assertEqual(len(stretches), len(set(words)))
        self.assertNotEqual(stretches, sorted(stretches))

    def test_ranks_whose_keys_differ(self):
        self.write("one", RANDOM.bytes(16))
        self.write("two", RANDOM.bytes(16))
        groups = [(1, f"@ -R --random-source {name} in -o out") for name in ("one", "two")]
        self.fails(r"rank 1 on \S+: the first rows sort differently", *groups)


class Tables(Job):
    def test_csv_whose_cells_hold_line_ends(self):
        prices = RANDOM.integers(0, 500, 60_000)
        table = [[f'a "note",\n{i}\n' * (i % 4), f"{price},5"] for i, price in enumerate(prices)]
        header = [["note", "price"]]
        self.write("in", as_csv(header + table))
        table.sort(key=lambda row: -int(row[1][:-2]))
        self.assert_even(self.gives(as_csv(header + table), 4, "-k price:desc -S1M --verify in"))

    def test_a_json_key_that_only_one_share_has(self):
        objects = [{"id": i} for i in range(9000)] + [{"id": 0, "late": 2}, {"id": 1, "late": 1}]
        self.write("in", as_jsonl(objects))
        self.gives(as_jsonl(objects[:-3:-1] + objects[:-2]), 3, "-k late in")
        self.fails("no record has 'never'", (3, "@ -k never in -o out"))

    def test_a_bad_row_is_named_by_its_line(self):
        self.write("in", as_jsonl({"id": i} for i in range(90_000)) + b"{oops\n")
        self.fails(r"rank 2 on \S+: 'in', line 90001", (3, "@ -k id in -o out"))


class TextToBinary(Job):
    def setUp(self):
        super().setUp()
        self.array = skewed(90_000)
        self.table = self.array.tolist()

    def test_lines_of_which_some_are_blank(self):
        text = [b"%d %d %d\n%s" % (*row, b"\n" * (row[2] % 9 == 0)) for row in self.table]
        self.write("a", b"".join(text[:70_000]))
        self.write("b.gz", gzip.compress(b"".join(text[70_000:]).rstrip(), 1))
        options = f"--from lines {FIELDS} --to raw -S1M --verify a b.gz"
        self.assert_even(self.gives(in_order(self.array).tobytes(), 3, options))
        positions = np.argsort(self.array["key"], kind="stable").astype("<u8")
        self.gives(positions.tobytes(), 3, f"{options} --index")

    def test_csv_to_npy(self):
        text = as_csv([ROW.names, *self.table])
        self.write("in", text)
        options = f"--from csv {FIELDS} --to npy in"
        self.gives(in_order(self.array), 3, options)
        self.write("in", text + b"1,2,65536\r\n")
        self.fails(r"rank 1 on \S+: 'in', line 90002", (2, f"@ {options} -o out"))


class Compression(Job):
    def test_one_file_is_spread_over_all_ranks(self):
        array = skewed(300_000)
        self.write("in.gz", gzip.compress(array.tobytes(), 1))
        self.assert_even(self.gives(in_order(array).tobytes(), 3, f"{FIELDS} -S2M --verify in.gz"))

    def test_index_of_plain_and_compressed_records(self):
        array = skewed(100_000)
        self.write("a", array[:30_001])
        self.write("b.xz", lzma.compress(array[30_001:].tobytes(), preset=0))
        positions = np.argsort(np.tile(array["key"], 2), kind="stable").astype("<u8")
        self.gives(positions.tobytes(), 4, f"{FIELDS} --index a b.xz a b.xz")

    def test_streams_of_all_ranks_are_joined(self):
        text = b"".join(text_lines(50_000))
        self.write("in", b"title\n" + text)
        output, _ = self.sort(3, "--header-lines 1 -u --compress gzip:1 in")
        self.assertTrue(gzip.decompress(output) == b"title\n" + gnu_sort(text, "-u"))

        self.write("in", np.array([7, 3, 7, 7], "<u4"))
        output, _ = self.sort(4, "-t u32 -u --to npy --compress xz:0 in")
        self.assertEqual(np.load(io.BytesIO(lzma.decompress(output))).tolist(), [3, 7])

    def test_a_truncated_input(self):
        self.write("in.gz", gzip.compress(b"".join(text_lines(100_000)), 1)[:-100])
        self.fails(r"rank 0 on \S+: .*'in.gz'", (2, "@ in.gz -o out"))


class Failures(Job):
    SORT = "@ -t u64 -T . in -o out"

    def make_endless_input(self):
        """Far more than a test has time to read, in no disk space."""
        os.truncate(self.write("in", b""), 1 << 43)

    def test_refusals(self):
        self.write("in", bytes(64))
        os.mkfifo(self.folder / "fifo")
        for options, text in [
            ("-o out", "ranks cannot share standard input"),
            ("in", "ranks cannot share standard output"),
            ("in fifo -o out", "ranks cannot share 'fifo', which is a pipe"),
            ("in -o fifo", "ranks cannot share 'fifo'"),
            ("-m in -o out", "--merge"),
            ("--except in in -o out", "--except"),
            ("--records 4 --trailer in -o out", "--trailer"),
            ("--checksum in", "--checksum"),
            ("-w 3 in -o out", ".*--record-size"),
        ]:
            with self.subTest(options):
                self.fails(text, (2, f"@ -t u64 {options}"))

    def test_one_rank_sees_other_files(self):
        self.write("in", bytes(64))
        other = self.make_folder("other")
        for data, text in [
            (bytes(63), "'in'"),
            (bytes(56), "'in' has 56 bytes of records here but 64 on rank 0"),
            (bytes(64), "the directory of 'out' .* shared file system"),
        ]:
            with self.subTest(text):
                self.write("in", data, other)
                self.fails(rf"rank 2 on \S+: {text}", (2, self.SORT), (1, f"-wdir {other} {self.SORT}"))

    def test_one_rank_cannot_write(self):
        self.write("in", RANDOM.bytes(24 << 20))
        for options, text in ("-S1M", "cannot write temporary files"), ("", "cannot write 'out'"):
            with self.subTest(text):
                sort = f"{self.SORT} {options}"
                groups = (1, sort), (1, f"prlimit --fsize={4 << 20} {sort}"), (1, sort)
                self.fails(rf"rank 1 on \S+: {text}", *groups, transport="tcp")

    def test_a_failure_interrupts_the_others(self):
        self.make_endless_input()
        sort = f"{self.SORT} -u -S8M --device"
        self.fails(r"rank 1 on \S+: no usable device", (1, f"{sort} cpu"), (1, f"{sort} 99"))

    def test_a_killed_rank(self):
        self.make_endless_input()
        self.write("noted", b'echo $$ > "$HOME/pid"; exec "$@"')
        sort = f"{self.SORT} --limit 1 --progress"
        for victim, transport in (0, "vader"), (2, "tcp"):
            with self.subTest(victim=victim):
                output = self.write("out", OLD)
                groups = [(1, f"sh noted {sort}" if rank == victim else sort) for rank in range(3)]
                job = self.start(*groups, transport=transport)
                self.assertIn("select", job.stderr.readline())
                self.assertEqual(len(list(self.folder.glob(".vastsort-*"))), 1)
                os.kill(int((self.home / "pid").read_text()), signal.SIGKILL)
                self.assertNotEqual(self.finish(job)[0], 0)
                self.assertEqual(output.read_bytes(), OLD)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[4:]])
