"""Counts, sets, shuffles, parts and sums of floats, against oracles in Python."""

import gzip
import io
import itertools
import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from support import MIB, Case, Folder, in_parallel

IN_MEMORY = "--device cpu --parallel 2"
SPILLED = "--device cpu -S1M -T temp --parallel 3"
DEVICE = "--device opencl -S4M -T temp --device-memory 1M --parallel 2"


@dataclass
class Format:
    """A record is a key and a serial number that falls, so a last resort differs from input order."""

    words: str
    row: object
    header: bytes = b""
    descending: bool = False
    has_last_resort: bool = False

    def write(self, pairs):
        return self.header + b"".join(self.row(*pair) for pair in pairs)

    def sort(self, pairs, unique=False):
        if unique:
            pairs = {pair[0]: pair for pair in reversed(pairs)}.values()
        whole = self.has_last_resort
        return sorted(pairs, key=lambda pair: pair if whole else pair[0], reverse=self.descending)


def binary(key_size, order):
    return lambda key, serial: key.to_bytes(key_size, order) + serial.to_bytes(8, "little")


BINARY = Format("--fields k:u32,s:u64 -k k", binary(4, "little"))
WIDE_KEY = Format("--fields k:bytes12,s:u64 -k k:desc", binary(12, "big"), descending=True)
LINES = Format("-k1,1n", lambda *pair: b"%d %07d\n" % pair, has_last_resort=True)
REVERSED = Format("-r -k1,1", lambda *pair: b"%07d %07d\n" % pair, descending=True, has_last_resort=True)
CSV = Format("-k id", lambda key, serial: b'"a\n%d",%d\n' % (serial, key), header=b"note,id\n")
JSONL = Format("-k id", lambda *pair: b'{"id":%d,"s":%d}\n' % pair)
FORMATS = (BINARY, WIDE_KEY, LINES, REVERSED, CSV, JSONL)


def paired(keys):
    return list(zip(keys.tolist(), range(len(keys), 0, -1)))


def skewed(seed):
    """Mostly rare keys, and some that span several slices, the first and the last among them."""
    rng = np.random.default_rng(seed)
    frequent = np.repeat([0, 7000, 7001, 20_000, 10**6], [9000, 30_000, 9001, 700, 15_000])
    return paired(rng.permutation(np.concatenate([rng.integers(1, 30_000, 40_000), frequent])))


class Operations(Case):
    def output_of(self, words, given=None):
        outcome = self.folder.run(words, given)
        self.assert_done(outcome, words)
        return outcome.output

    def check(self, words, expected, given=None):
        self.assert_same(self.output_of(words, given), expected, words)


class Counts(Operations):
    PAIRS = skewed(1)
    COUNTS = Counter(key for key, _ in PAIRS)

    def kept(self, pairs, least, most):
        return [pair for pair in pairs if (least or 0) <= self.COUNTS[pair[0]] <= (most or math.inf)]

    def test_every_format(self):
        bounds = ((2, None), (None, 1), (2, 3), (9001, None), (None, 15_000), (701, 9001))
        for form in FORMATS:
            self.folder.write("in", form.write(self.PAIRS))
            ordered, firsts = form.sort(self.PAIRS), form.sort(self.PAIRS, True)
            for least, most in bounds if form in (BINARY, LINES) else bounds[::4]:
                words = (
                    form.words + f" --min-count {least}" * bool(least) + f" --max-count {most}" * bool(most)
                )
                expected = form.write(self.kept(ordered, least, most))
                self.check(f"{words} {IN_MEMORY} in", expected)
                self.check(f"{words} {SPILLED} --verify", expected, self.folder.read("in"))
                self.check(f"{words} {SPILLED} -u in", form.write(self.kept(firsts, least, most)))

    def test_with_other_operations(self):
        self.folder.write("in", BINARY.write(self.PAIRS))
        self.folder.write("a", BINARY.write(BINARY.sort(self.PAIRS[:50_000])))
        self.folder.write("b", BINARY.write(BINARY.sort(self.PAIRS[50_000:])))
        kept = self.kept(BINARY.sort(self.PAIRS), 3, 15_000)
        firsts = BINARY.sort(kept, True)
        sums = Counter()
        for key, serial in kept:
            sums[key] += serial
        counted = b"".join(BINARY.row(*pair) + self.COUNTS[pair[0]].to_bytes(8, "little") for pair in firsts)
        for resources in (IN_MEMORY, SPILLED + " --batch-size 2", DEVICE):
            job = f"{BINARY.words} {resources} --min-count 3 --max-count 15000"
            self.check(f"{job} in", BINARY.write(kept))
            self.check(f"{job} -m a b", BINARY.write(kept))
            self.check(f"{job} --limit 9005 in", BINARY.write(kept[:9005]))
            self.check(f"{job} --count --limit 50 in", counted[: 50 * 20])
            self.check(f"{job} --sum s in", BINARY.write(sums.items()))
            positions = np.load(io.BytesIO(self.output_of(f"{job} --index --to npy in")))
            self.assertTrue([self.PAIRS[i] for i in positions] == kept)

    def test_bounds_apply_to_the_count_that_is_shown(self):
        self.check("--count -k1,1 --min-count 2", b"      2 a x\n", b"a x\na y\na x\n")
        self.check("--count -k1,1 -s --min-count 3", b"      3 a x\n", b"a x\na y\na x\n")

    def test_long_lines(self):
        lines = [letter * size + b"\n" for letter, size in ((b"a", 3), (b"b", 120_000), (b"c", 90_000))]
        given = b"".join(lines[i] for i in (1, 2, 0, 1, 0, 1) * 5)
        self.check(f"{SPILLED} --min-count 6", lines[0] * 10 + lines[1] * 15, given)
        self.check(f"{SPILLED} --max-count 14 -u", lines[0] + lines[2], given)
        self.folder.write("set", lines[1] * 2 + b"d\n")
        self.check(f"{SPILLED} --except set", lines[0] * 10 + lines[2] * 5, given)


class Sets(Operations):
    PAIRS = skewed(2)

    def test_every_format(self):
        rng = np.random.default_rng(3)
        sets = {"dense": rng.integers(0, 60_000, 90_000), "sparse": np.array([7001, 12, 10**6, 29_000, 5])}
        dense, sparse = (set(keys.tolist()) for keys in sets.values())
        for form in FORMATS:
            self.folder.write("in", form.write(self.PAIRS))
            for name, keys in sets.items():
                self.folder.write(name, form.write(paired(keys)))
            ordered = form.sort(self.PAIRS)
            for words, keeps in (
                (f"{IN_MEMORY} --intersect dense", lambda key: key in dense),
                (
                    f"{SPILLED} --except dense --except sparse",
                    lambda key: key not in dense and key not in sparse,
                ),
                (f"{SPILLED} --intersect sparse --verify", lambda key: key in sparse),
                (
                    f"{DEVICE} --intersect dense --except sparse",
                    lambda key: key in dense and key not in sparse,
                ),
            ):
                if "opencl" not in words or form in (BINARY, WIDE_KEY, LINES):
                    self.check(
                        f"{form.words} {words} in", form.write(pair for pair in ordered if keeps(pair[0]))
                    )

    def test_a_set_far_larger_than_the_input(self):
        keys = self.KEYS[::30_000]
        self.folder.write("few", np.concatenate([keys, keys + 1]))
        self.check(f"{self.SPILL} --intersect - few", np.sort(keys).tobytes(), self.GIVEN)
        self.check(f"{self.SPILL} --except in few", np.sort(keys + 1).tobytes())

    def test_bare_keys(self):
        keys, other = (np.random.default_rng(seed).integers(0, 300_000, 400_000, "u4") for seed in (1, 2))
        self.folder.write("in", keys)
        self.folder.write("other", other)
        for resources in (IN_MEMORY, SPILLED, DEVICE):
            job = f"-t u32 {resources} in"
            self.check(f"{job} --intersect other", np.sort(keys[np.isin(keys, other)]).tobytes())
            self.check(f"{job} --max-count 1", np.flatnonzero(np.bincount(keys) == 1).astype("u4").tobytes())

    def test_long_keys_thin_out_the_index(self):
        lines = [b"x" * 9000 + b"%04d\n" % number for number in range(900)]
        self.folder.write("set", b"".join(lines[::2]))
        self.check(f"{SPILLED} --except set", b"".join(lines[3::6]), b"".join(lines[::3]))

    def test_with_other_operations(self):
        self.folder.write("set", b"b 9\nd 9\n")
        self.folder.write("empty", b"")
        given = b"c 1\nb 2\nb 1\na 1\nb 1\nd 1\n"
        self.check("-k1,1 --intersect set --count", b"      2 b 1\n      1 b 2\n      1 d 1\n", given)
        self.check("-k1,1 --intersect set --max-count 1", b"d 1\n", given)
        self.check("-k1,1 --except set --limit 1 -r", b"c 1\n", given)
        self.check("-k1,1 -s --except set --index --to text", b"3\n0\n", given)
        self.check("-k1,1R --intersect set --min-count 2 -u", b"b 2\n", given)
        self.check("-k1,1 --except empty --except empty --intersect set --except set", b"", given)
        self.check("-k1,1 --except empty --except empty --except set", b"a 1\nc 1\n", given)
        self.check("--intersect empty", b"", given)
        self.check("-m --except empty set", b"b 9\nd 9\n")

    def test_cells_match_only_if_spelled_alike(self):
        self.folder.write("seen.csv", b"id\n7\n")
        self.check("-k id --except seen.csv", b"x,id\nq,007\n", b"x,id\np,7\nq,007\n")
        self.check("-k id:num --except seen.csv", b"x,id\n", b"x,id\np,7\nq,007\n")


class Shuffles(Operations):
    def order(self, count, words):
        return np.frombuffer(
            self.output_of(f"-t u32 --shuffle {words}", np.arange(count, dtype="u4").tobytes()), "u4"
        )

    def test_one_order_for_every_format(self):
        pairs = skewed(4)
        order = self.order(len(pairs), "--seed 5")
        self.assertTrue((np.sort(order) == np.arange(len(pairs))).all())
        self.assertLess(abs(np.corrcoef(order, np.arange(len(pairs)))[0, 1]), 0.015)
        self.assertLess(abs(np.corrcoef(order[1:], order[:-1])[0, 1]), 0.015)
        shuffled = [pairs[i] for i in order]
        for form, words in ((BINARY, "-w 12"), (LINES, ""), (CSV, "--from csv"), (JSONL, "--from jsonl")):
            self.folder.write("in", form.write(pairs))
            job = f"{words} --shuffle --seed 5"
            self.check(f"{job} {IN_MEMORY} in", form.write(shuffled))
            self.check(f"{job} {SPILLED} --verify", form.write(shuffled), self.folder.read("in"))
            self.check(f"{job} {SPILLED} --limit 100 in", form.write(shuffled[:100]))
            self.check(f"{job} {SPILLED} --index --to raw in", order.astype("u8").tobytes())
        self.assertTrue((self.order(len(pairs), f"--seed 5 {DEVICE}") == order).all())

    def test_all_orders_of_three_are_as_likely(self):
        seen = Counter(tuple(self.order(3, f"--seed {seed} --device cpu")) for seed in range(120))
        chi_square = sum((seen[order] - 20) ** 2 / 20 for order in itertools.permutations(range(3)))
        self.assertLess(chi_square, 20.5)  # One in 1000 fair trials has more.

    def test_the_stats_tell_a_new_seed(self):
        first, second = (self.folder.run("-t u64 --shuffle --stats=json in") for _ in range(2))
        self.assertTrue(first.output != second.output)
        self.check(f"-t u64 --shuffle --seed {first.stats()['seed']} in", first.output)


class Parts(Operations):
    PAIRS = paired(np.random.default_rng(5).integers(0, 9000, 90_000))

    def split(self, words, suffix="", given=None):
        self.check(f"{words} -o part-{{}}{suffix}", b"", given)
        paths = sorted(self.folder.path.glob("part-*"))
        digits = len(str(len(paths) - 1))
        self.assertEqual(
            [path.name for path in paths], [f"part-{i:0{digits}}{suffix}" for i in range(len(paths))]
        )
        parts = [path.read_bytes() for path in paths]
        for path in paths:
            path.unlink()
        return [gzip.decompress(part) for part in parts] if suffix.endswith(".gz") else parts

    @staticmethod
    def cut(rows, count=None, size=None):
        """Of pairs of a key and bytes. A part ends with the key that fills its share of what is left."""
        parts, left = [], sum(len(row) for _, row in rows)
        room = 0
        for _, group in itertools.groupby(rows, key=lambda row: row[0]):
            if room <= 0:
                room = size or -(-left // (count - len(parts)))
                parts.append([])
            parts[-1].append(b"".join(row for _, row in group))
            room -= len(parts[-1][-1])
            left -= len(parts[-1][-1])
        return [b"".join(part) for part in parts] + [b""] * ((count or 0) - len(parts))

    def test_every_format(self):
        for form in (BINARY, LINES, CSV, JSONL):
            self.folder.write("in", form.write(self.PAIRS))
            rows = [(pair[0], form.row(*pair)) for pair in form.sort(self.PAIRS)]
            firsts = [(pair[0], form.row(*pair)) for pair in form.sort(self.PAIRS, True)]
            for words, suffix, expected in (
                (f"{IN_MEMORY} --split 12 in", "", self.cut(rows, 12)),
                (f"{SPILLED} --split 12 -", ".gz", self.cut(rows, 12)),
                (f"{SPILLED} --split 3 -u in", "", self.cut(firsts, 3)),
                (f"{SPILLED} --split-size 10K in", "", self.cut(rows, size=10_240)),
            ):
                parts = self.split(f"{form.words} {words}", suffix, self.folder.read("in"))
                self.assertTrue(parts == [form.header + part for part in expected], f"{form.words} {words}")

    def test_large_keys_leave_the_last_parts_empty(self):
        pairs = skewed(6)
        self.folder.write("in", BINARY.write(BINARY.sort(pairs)))
        rows = [(pair[0], BINARY.row(*pair)) for pair in BINARY.sort(pairs)]
        lines = [(pair[0], b"%d\t%d\n" % pair) for pair in BINARY.sort(pairs)]
        self.assertEqual(self.cut(rows, 30)[-1], b"")
        for words in (SPILLED, SPILLED + " -m", DEVICE):
            self.assertTrue(self.split(f"{BINARY.words} {words} --split 30 in") == self.cut(rows, 30), words)
        self.assertTrue(self.split(f"{BINARY.words} --to text --split 5 in") == self.cut(lines, 5))
        self.assertEqual(self.split("--split-size 1M", given=b""), [b""])

    def test_each_header_has_its_count(self):
        for suffix in (".npy", ".npy.gz"):
            parts = [
                np.load(io.BytesIO(part)) for part in self.split(f"{self.SPILL} -u --split 7 in", suffix)
            ]
            self.assert_same(np.concatenate(parts).tobytes(), self.SORTED)
        counted = "-t uint8 --header 1 --header-count 0:uint8 --split 2"
        self.assertEqual(self.split(counted, given=b"\4\3\2\2\1"), [b"\3\1\2\2", b"\1\3"])

    def test_shuffled_parts_stay_aligned(self):
        job = "--shuffle --seed 1 --split 7"
        texts = self.split(job, given=b"".join(b"%d\n" % number**5 for number in range(1000)))
        labels = self.split(f"{job} -t u64", given=(np.arange(1000, dtype="u8") ** 5).tobytes())
        self.assertEqual(
            [[int(word) for word in part.split()] for part in texts],
            [np.frombuffer(part, "u8").tolist() for part in labels],
        )

    def test_a_failure_leaves_no_part(self):
        given = np.array([*((key, 1) for key in range(200_000)), (199_999, 2**32 - 1)], "u4").tobytes()
        outcome = self.folder.run(
            f"--fields k:u32,v:u32 --sum v {SPILLED} --split-size 100K -o part-{{}}", given
        )
        self.assert_refused(outcome, "overflows")
        self.assert_untouched()


class FloatSums(Operations):
    @staticmethod
    def nearest(values):
        """Only for totals in the range of the type. The guess is at most one float off."""
        exact = sum(map(Fraction, values.tolist()))
        guess = values.dtype.type(float(exact))
        near = [guess, *(np.nextafter(guess, values.dtype.type(side)) for side in (-np.inf, np.inf))]
        return min(near, key=lambda value: (abs(Fraction(float(value)) - exact), value.tobytes()[0] % 2))

    def test_totals_are_rounded_once(self):
        rng = np.random.default_rng(7)
        keys = rng.permutation(np.concatenate([rng.integers(0, 1500, 6000), np.repeat([3, 900], 25_000)]))
        table = np.zeros(len(keys), [("k", "u4"), ("d", "f8"), ("f", "f4"), ("h", "f2"), ("n", "u8")])
        table["k"], table["n"] = keys, 1
        for name, low, high in (("d", -1074, 960), ("f", -149, 100), ("h", -24, 3)):
            scale = rng.integers(low, high, 1500)[keys] + rng.integers(0, 6 if name == "h" else 12, len(keys))
            table[name] = np.ldexp(rng.uniform(-1, 1, len(keys)), scale)
        groups = [table[keys == key] for key in np.unique(keys)]
        totals = [(rows["k"][0], *(self.nearest(rows[name]) for name in "dfh"), len(rows)) for rows in groups]
        expected = np.array(totals, table.dtype)
        self.folder.write("in", table.tobytes())
        job = "--fields k:u32,d:f64,f:f32,h:f16,n:u64 -k k --sum d --sum f --sum h"
        for words, kept in (
            (f"{IN_MEMORY} --sum n", expected),
            (f"{SPILLED} --sum n --verify --batch-size 2", expected),
            (f"{DEVICE} --sum n --limit 9", expected[:9]),
            (f"{SPILLED} --sum n --min-count 5", expected[expected["n"] >= 5]),
            (SPILLED, np.array([(*total[:-1], 1) for total in totals], table.dtype)),
        ):
            got = np.frombuffer(self.output_of(f"{job} {words} in"), table.dtype)
            self.assertTrue(np.array_equal(got, kept), words)

    def test_special_values(self):
        largest = np.finfo("f8").max
        cases = [
            ([1e300, 1, -1e300], 1),
            ([1, 2**-53], 1),
            ([1, 2**-53, 5e-324], 1 + 2**-52),
            ([largest, largest, -largest], largest),
            ([-largest, -largest], -math.inf),
            ([math.inf, 1], math.inf),
            ([math.inf, -math.inf], math.nan),
            ([1, math.nan], math.nan),
            ([-0.0, -0.0], -0.0),
            ([-0.0, 0.0], 0.0),
            ([-1, 1], 0.0),
        ]
        given = np.array([(key, term) for key, (terms, _) in enumerate(cases) for term in terms], "f8")
        expected = np.array([(key, total) for key, (_, total) in enumerate(cases)], "f8")
        self.check("--fields k:f64,v:f64 --sum v", expected.tobytes(), given.tobytes())


class Refusals(Operations):
    def test_combinations_with_no_one_meaning(self):
        np.save(self.folder.path / "temp" / "floats.npy", np.zeros(3))
        np.save(self.folder.path / "temp" / "keys.npy", np.zeros(3, "u8"))
        self.folder.write("temp/part-7", b"")
        self.folder.write("temp/lines", b"1\n")
        for words, cause in (
            ("--shuffle -k 0:u64 -w 8 in", "--key"),
            ("-t u64 --shuffle -u in", "--unique"),
            ("-t u64 --shuffle --except in in", "--except"),
            ("-t u64 --seed 1 in", "--shuffle"),
            ("-t u64 --min-count 3 --max-count 2 in", "--max-count"),
            ("-t u64 --split 2 --split-size 1M in", "--split-size"),
            ("-t u64 --split 2 in", "{}"),
            ("-t u64 --split 2 in -o out", "{}"),
            ("-t u64 --split 2 in -o temp/part-{}", "part-7"),
            ("-t u64 --split 8 --index temp/part-7 -o temp/part-{}", "--index"),
            ("-t u64 -c --min-count 2 in", "--min-count"),
            ("-t u64 --permute in --shuffle in", "--shuffle"),
            ("-t u64 --except - -", "standard input"),
            ("-t u64 --except absent in -o out", "absent"),
            ("--except temp/floats.npy temp/keys.npy", "floats.npy"),
            ("--intersect temp/keys.npy temp/lines", "binary"),
            ("-n --index --min-count 2 temp/lines", "-s"),
        ):
            self.assert_refused(self.folder.run(words), cause, context=words)
        self.assertEqual(self.folder.read("out"), b"the old output")


class OneHugeKey(Operations):
    def test_the_cap_holds(self):
        self.folder.write("in", b"the same key, over and over again\n" * (48 * MIB // 34 // 4 * 4))
        size = len(self.folder.read("in"))

        def check(job):
            words, expected_size = job
            with Folder() as folder:
                words = (
                    f"-S8M --parallel 8 -T temp {words.format(self.folder.path / 'in')} {self.folder.path}/in"
                )
                outcome = folder.run(words, shim={})
                self.assert_done(outcome, words)
                self.assertEqual(sum(path.stat().st_size for path in folder.path.glob("got*")), expected_size)
            self.assertLessEqual(outcome.peak_mib(), 8 + 32, words)

        jobs = [
            ("--max-count 1e9 -o got", size),
            ("-w 34 --min-count 1e9 -o got", 0),
            ("-k1,1 --intersect {} --split 2 -o got{{}}", size),
            ("--shuffle --split-size 1M -o got{{}}", size),
        ]
        in_parallel(check, jobs)
