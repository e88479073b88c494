"""The program as a whole, against NumPy and the manual. Usage: program_test.py PROGRAM MANUAL"""

import io
import os
import pty
import re
import signal
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np

PROGRAM, MANUAL = (Path(word).resolve() for word in sys.argv[1:3])
RANDOM = np.random.default_rng(1)


def run(*words, given=b"", **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([PROGRAM, *map(str, words)], input=given, timeout=60, check=False, **options)


def output(*words, given=b""):
    done = run(*words, given=given)
    assert (done.returncode, done.stderr) == (0, b""), done.stderr
    return done.stdout


def saved(array):
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That old NumPy cannot read version 3.
        np.save(stream, array)
    return stream.getvalue()


class Arrays(unittest.TestCase):
    def gives(self, expected, *words, given):
        stream = io.BytesIO(output(*words, given=given))
        array = np.load(stream)
        self.assertEqual((array.dtype, array.shape), (expected.dtype, expected.shape))
        self.assertTrue(np.array_equal(array, expected))
        self.assertEqual(stream.read(), b"")

    def test_structures_keep_their_dtype(self):
        key = ("k", ">i2")
        for dtype in [
            np.dtype([("a", "u1"), key, ("b", "i8")], align=True),
            np.dtype({"names": ["k"], "formats": ["i2"], "offsets": [3], "itemsize": 9}),
            np.dtype([("n", [("x", "u2", (2, 3)), ("y", [("z", "S3")])], (2,)), key]),
            np.dtype([(("A title", "t"), "u4"), key, ("nested", ("i2", (2,)), (3,)), ("none", "u1", (0,))]),
            np.dtype([((7, "a"), "u1"), (((1.5, "é,)", None), "b"), "u1"), ((b"\xff", "c"), "u1"), key]),
            np.dtype([("größe", "u1"), ("it's \"\\\n\x7f", "u1"), key]),
            np.dtype([("価格😀", "u1"), key, ("when", "m8[10us]"), ("void", "V3")]),
        ]:
            with self.subTest(dtype):
                array = np.frombuffer(RANDOM.bytes(500 * dtype.itemsize), dtype)
                expected = array[np.argsort(array["k"], kind="stable")]
                self.gives(expected, "-k", "k", given=saved(array))

    def test_a_sorted_array_comes_back_byte_for_byte(self):
        for array in (np.arange(10.0), np.arange(24, dtype=">u2").reshape(2, 3, 4), np.zeros((0, 3), "i1")):
            self.assertEqual(output(given=saved(array)), saved(array))

    def test_shapes_follow_the_operation(self):
        rows = RANDOM.integers(0, 3, (400, 2, 2), dtype="i4")
        unique, first, counts = np.unique(rows, axis=0, return_index=True, return_counts=True)
        for given in (saved(rows), saved(np.asfortranarray(rows))):
            self.gives(unique, "-u", given=given)
            self.gives(unique[:5], "-u", "--limit", 5, given=given)
            self.gives(unique[:0], "--limit", 0, given=given)
            self.gives(first.astype("u8"), "-u", "--index", given=given)
            counted = np.array(list(zip(unique, counts)), [("key", "i4", (2, 2)), ("count", "u8")])
            self.gives(counted, "--count", given=given)
            indexed = np.array(list(zip(first, counts)), [("index", "u8"), ("count", "u8")])
            self.gives(indexed, "--index", "--count", given=given)
        recounted = np.array([(*row, 1) for row in indexed[:1]], [*indexed.dtype.descr, ("count_", "u8")])
        self.gives(recounted, "--count", given=saved(indexed[:1]))

    def test_an_empty_array_of_wide_rows_needs_no_memory(self):
        empty = saved(np.zeros((0, 1 << 17), "u8"))
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(empty)
            for words in ([], [file.name], ["-u", file.name], ["--limit", 1], ["-m", file.name, file.name]):
                self.assertEqual(output("-S1M", *words, given=empty), empty)

    def test_true_is_one_value_and_so_is_a_complex_nan(self):
        flags = saved(np.array([2, 0, 1, 255], "u1").view("?"))
        parts = [(1, np.nan), (2, 1), (np.nan, 0), (np.nan, np.nan), (2, -0.0), (0, np.nan), (2, 0)]
        for device in ("cpu", "opencl"):
            counts = ("--count", "--index", "--to", "text", "--device", device)
            self.assertEqual(output(*counts, given=flags), b"1\t1\n0\t3\n")
            for dtype in ("<c8", ">c16"):
                numbers = np.array([complex(*pair) for pair in parts], dtype)
                self.assertEqual(output(*counts, given=saved(numbers)), b"4\t2\n1\t1\n0\t4\n")
                self.assertEqual(output(*counts, "-r", given=saved(numbers)), b"1\t1\n4\t2\n0\t4\n")
                order = np.argsort(numbers, kind="stable").astype("u8")
                self.gives(order, "--index", "--device", device, given=saved(numbers))

    def test_several_inputs_become_one_array(self):
        parts = RANDOM.integers(0, 99, (2, 50, 1), dtype="u2")
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(saved(parts[0]))
            self.gives(np.sort(np.vstack(parts), axis=0), file.name, "-", given=saved(parts[1]))

    def test_raw_layouts_become_dtypes(self):
        record = bytes(range(1, 17))
        padded = {"names": ["é", "b"], "formats": ["V3", ">f2"], "offsets": [0, 5], "itemsize": 16}
        for layout, dtype in [
            ("-t i64be", ">i8"),
            ("-t bf16", "V2"),
            ("-t u128", "V16"),
            ("-w 16", "V16"),
            ("-w 16 -k 4:u32", "V4,u4,V8"),
            ("-w 16 --fields é:u24,_:u16,b:f16be", padded),
        ]:
            with self.subTest(layout):
                self.gives(np.frombuffer(record, dtype), *layout.split(), "--to", "npy", given=record)

    def test_every_f16_has_numpys_digits(self):
        values = np.arange(1 << 16, dtype="u2").view("f2")
        printed = [float(line) for line in output("--dump", given=saved(values)).split()]
        shortest = [float(np.format_float_scientific(value, unique=True)) for value in values]
        np.testing.assert_array_equal(printed, shortest)

    def test_histograms_are_numpys(self):
        for dtype in ("u1", ">i2", "i4", "u8", "i8", "f4", ">f8"):
            if "f" in dtype:
                values = RANDOM.normal(0, 40, 20_000).round(1).astype(dtype)
            else:
                values = np.frombuffer(RANDOM.bytes(40_000), dtype)
            # Given the range, every NumPy computes the edges in double precision.
            own = (float(values.min()), float(values.max()))
            for bins, limits in ((32, own), (1000, own), (7, (-3.3, 100.0)), (100, (0.0, 10.0))):
                with self.subTest(dtype=dtype, bins=bins):
                    counts, edges = np.histogram(values, bins, limits)
                    words = [] if limits == own else ["--range", "{}:{}".format(*limits)]
                    lines = output(f"--histogram={bins}", *words, given=saved(values)).decode().splitlines()
                    low, high, found = np.array([line.split("\t") for line in lines]).T
                    self.assertEqual(low[:bins].astype(edges.dtype).tolist(), edges[:-1].tolist())
                    self.assertEqual(high[:bins].astype(edges.dtype).tolist(), edges[1:].tolist())
                    self.assertEqual(found[:bins].astype(int).tolist(), counts.tolist())
                    self.assertEqual(found.astype(int).sum(), len(values))


class Process(unittest.TestCase):
    def fails(self, done, words):
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr.decode(), rf"\Avastsort: .*{words}.*\n\Z")

    def test_a_failed_report_is_an_error(self):
        with open("/dev/full", "wb") as full:
            for words in (["--help"], ["--version"], ["-w1", "--checksum"], ["-tu16", "--histogram"]):
                self.fails(run(*words, stdout=full), "No space")
            self.assertEqual(run("-w1", "--stats", stderr=full).returncode, 2)

    def test_an_overflowing_sum_names_its_key(self):
        records = bytes([1, 1, 9, 255, 7, 200, 255, 7, 200])
        done = run("--fields", "a:int8,b:uint8,n:uint8", "--sum", "n", given=records)
        self.fails(done, r"'n' for the key \(-1,7\)")

    def test_a_missing_device_is_an_error_in_every_mode(self):
        for mode in ("--dump", "--checksum", "--histogram", "--generate=1"):
            self.fails(run("-tu64", mode, "--device", 999), "OpenCL")

    def test_closed_descriptors_stay_unusable(self):
        self.fails(run("-w1", preexec_fn=lambda: os.close(0)), "standard input")
        self.fails(run("-w1", given=b"ba", preexec_fn=lambda: os.close(1)), "standard output")

    def test_a_closed_pipe_is_quiet_even_if_its_signal_is_ignored(self):
        reader, writer = os.pipe()
        os.close(reader)
        done = run("-tu64", "--generate", 1, stdout=writer, restore_signals=False)
        os.close(writer)
        self.assertEqual((done.returncode, done.stderr), (-signal.SIGPIPE, b""))

    def test_terminals_get_no_binary_and_give_none(self):
        ours, terminal = pty.openpty()
        self.fails(run("-tu64", "--generate", 1, stdout=terminal), "--to text")
        self.fails(run(given=None, stdin=terminal), "is a terminal")
        self.assertEqual(run("-w1", "-k0:uint8", "--histogram=1", given=b"a", stdout=terminal).returncode, 0)
        self.assertIn(b"####", os.read(ours, 1000))
        os.close(ours)
        os.close(terminal)

    def test_h_is_help_only_when_alone_at_a_terminal(self):
        ours, terminal = pty.openpty()
        self.assertEqual(run("-h", given=None, stdin=terminal).stdout, output("--help"))
        self.assertNotIn(b"Usage", run("-h").stdout)
        self.assertNotIn(b"Usage", run("-h", os.devnull, given=None, stdin=terminal).stdout)
        os.close(ours)
        os.close(terminal)

    def test_the_manuals_examples_print_what_it_shows(self):
        examples = MANUAL.read_text().split(".Sh EXAMPLES")[1]
        lines = "".join(re.findall(r"^\.Bd .*?\n(.*?)^\.Ed", examples, re.MULTILINE | re.DOTALL))
        lines = lines.replace("\\-", "-").replace("\\(aq", "'").replace("\\e", "\\").splitlines(keepends=True)
        script = "".join(line[2:] for line in lines if line[0] in "$>")
        with tempfile.TemporaryDirectory() as folder:
            path = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
            printed = subprocess.check_output(["sh", "-ec", script], cwd=folder, env=path, text=True)
        self.assertEqual(printed, "".join(line for line in lines if line[0] not in "$>"))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
