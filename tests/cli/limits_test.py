"""The memory budget, and the limits that a shell or a batch scheduler sets."""

import os

import numpy as np
from support import MIB, Case, Folder, as_root, in_parallel, random_keys


class Limits(Case):
    def test_thousands_of_inputs_with_64_descriptors(self):
        parts = np.sort(self.KEYS.reshape(2500, -1))
        for number, part in enumerate(parts):
            self.folder.write(f"temp/{number}", part)
        self.folder.write("names", "\0".join(f"temp/{number}" for number in range(len(parts))).encode())
        job = "-t u64 --files0-from names --parallel 16 -T . -T temp"
        for words in ("-S1M", "-S1M -m", "-S1G -m"):
            self.assert_sorted(self.folder.run(f"{job} {words} -o out", limits="--nofile=64"))
        outcome = self.folder.run(f"{job} -m --index", limits="--nofile=64")
        self.assert_same(outcome.output, np.argsort(parts.ravel()).tobytes())

    def test_a_thousand_runs_with_64_descriptors(self):
        # Each run shrinks to a few records, so that only the input is large, and that is mostly holes.
        keys = self.KEYS[:1100]
        with open(self.folder.path / "in", "wb") as file:
            for number, key in enumerate(keys):
                file.seek(number * MIB)
                file.write(key)
            file.truncate(len(keys) * MIB)
        words = "-w 4096 -k 0:u64 -u -S1M -T temp --parallel 8 --stats=json in"
        outcome = self.folder.run(words, limits="--nofile=64")
        self.assertGreater(outcome.stats()["runs"], 1000)
        expected = np.zeros((len(keys) + 1, 512), "u8")
        expected[1:, 0] = np.sort(keys)
        self.assert_same(outcome.output, expected.tobytes())

    def test_any_number_of_descriptors_sorts_or_is_refused(self):
        for limit in range(4, 13):
            outcome = self.folder.run(f"{self.SPILL} in", limits=f"--nofile={limit}")
            if outcome.status == 0:
                self.assert_same(outcome.output, self.SORTED)
            else:
                self.assert_refused(outcome, "Too many open files")
        self.assertEqual(outcome.status, 0)

    def test_address_space_and_data_limits(self):
        keys = random_keys(8 * MIB)
        self.folder.write("in", keys)
        expected = np.sort(keys).tobytes()
        for limits, words in (
            (f"--as={64 * MIB}", "in"),
            (f"--as={300 * MIB}", "-S1G --parallel 32 -"),
            (f"--as={900 * MIB}", "--parallel 32 in"),
            (f"--data={40 * MIB}", "-S1G --parallel 32 in"),
            (f"--data={400 * MIB}", "-"),
        ):
            given = keys.tobytes() if words.endswith("-") else None
            outcome = self.folder.run(f"-t u64 -T temp {words}", given, limits=limits)
            self.assert_done(outcome, limits)
            self.assert_same(outcome.output, expected, limits)

    @as_root
    def test_a_limit_on_processes(self):
        for limit in (1, 3, 9):
            user = self.as_another_user()
            outcome = self.folder.run(f"{self.SPILL} --parallel 16 in", limits=f"--nproc={limit}", **user)
            self.assert_done(outcome)
            self.assert_same(outcome.output, self.SORTED)

    def test_a_limit_keeps_the_budget_and_a_third_of_it_is_not_spilled(self):
        keys = random_keys(12 * MIB)
        pairs = keys.view([("key", "<u8"), ("value", "<u8")])
        ordered = pairs[np.argsort(pairs["key"])]
        for limit, spills in ((64 * MIB // 3 // 16, False), (60 * MIB // 16, True)):
            words = f"-w16 -k0:u64 -S64M --limit {limit} --verify --stats=json"
            outcome = self.folder.run(words, keys.tobytes(), shim={})
            self.assert_same(outcome.output, ordered[:limit].tobytes())
            self.assertEqual(outcome.stats()["temp_bytes"] > 0, spills)
            self.assertLessEqual(outcome.peak_mib(), 64 + 32)

    def test_narrow_integers_are_counted_and_never_spilled(self):
        for name, dtype in (("int8", "i1"), ("u16", "<u2"), ("i16be", ">i2")):
            keys = self.KEYS.view(dtype)[1:]
            self.folder.write("in", keys.tobytes())
            outcome = self.folder.run(f"-t {name} -r -S1M --stats=json in")
            self.assert_same(outcome.output, np.sort(keys)[::-1].tobytes(), name)
            self.assertEqual(outcome.stats()["temp_bytes"], 0)

    def test_threads_follow_the_affinity_mask(self):
        allowed = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, {min(allowed)})
        self.assertEqual(self.folder.run("-t u64 --stats=json in").stats()["threads"], 1)


class PeakMemory(Case):
    """Each job reads more than the budget and its margin together."""

    def check_peaks(self, budget, size, jobs):
        data = random_keys(size * MIB // 8).tobytes()
        self.folder.write("in", data)
        self.folder.write("zeros", b"")
        os.truncate(self.folder.path / "zeros", len(data))
        for width in (16, MIB):
            order = np.random.default_rng(1).permutation(len(data) // width)
            self.folder.write(f"index{width}", order.astype("u8"))

        def check(words):
            words = words.format(self.folder.path / "in", folder=self.folder.path)
            with Folder() as folder, open(os.devnull, "wb") as nowhere:
                given = data if words.endswith(" -") else None
                job = f"-S{budget}M --parallel 16 -T temp {words}"
                outcome = folder.run(job, given, shim={}, stdout=nowhere)
            self.assert_done(outcome, words)
            self.assertLessEqual(outcome.peak_mib(), budget + 32, words)

        in_parallel(check, jobs)

    def test_each_record_size(self):
        sizes = ["-t uint8", "-t f32", "-w 12 -k 1:i48", "-w 128", "-w 65536", f"-w {MIB}"]
        self.check_peaks(8, 48, [f"{size} {{}}" for size in sizes])

    def test_each_operation(self):
        operations = [
            "-u -",
            "--count --verify --compress-temp {}",
            "--index {}",
            "--limit 3 {}",
            "--limit 150000 -",
            "--to text {}",
            "-m --count" + " {folder}/zeros" * 3,
            "-c {folder}/zeros",
            "--dump {}",
            "--checksum -",
        ]
        jobs = [f"-w {width} {words}" for width in (16, MIB) for words in operations]
        jobs += [f"-w {width} --permute {{folder}}/index{width} -" for width in (16, MIB)]
        jobs += ["-w 16 -k 0:u16 --sum 8:u32 --sum 12:u32 {folder}/zeros", "-t f64 --histogram -"]
        self.check_peaks(8, 48, [*jobs, "-t u64 --generate 6000000"])

    def test_rows_of_a_million_columns(self):
        np.save(self.folder.path / "wide.npy", random_keys(2 * MIB).view("i1").reshape(16, MIB))
        self.check_peaks(8, 1, [f"{words} {{folder}}/wide.npy" for words in ("--count", "--index --count")])

    def test_a_wide_merge_of_the_largest_records(self):
        inputs = " {folder}/zeros" * 88
        self.check_peaks(400, 6, [f"-w {MIB} -m {words} {inputs}" for words in ("", "--count")])

    def test_a_budget_that_dwarfs_the_margin(self):
        jobs = ["-t u64 --parallel 8 {} -o new", "-w 64 --index -", "-w 64 --limit 1500000 {}"]
        self.check_peaks(256, 320, jobs)

    def test_lines_of_an_eighth_of_the_budget(self):
        lines = [bytes([letter]) * (4 * MIB - 1) + b"\n" for letter in b"thequickbrownfoxjumps"]
        self.folder.write("long", b"".join(lines))
        self.folder.write("picks", np.array([3, 0, 20] * 7, dtype="u8"))
        modes = ("", "-k1,1", "--gather {folder}/picks", "--checksum")
        self.check_peaks(32, 1, [f"{words} {{folder}}/long" for words in modes])

    def test_a_long_line_that_comes_when_runs_have_filled_the_memory(self):
        # Under a smaller budget, the margin would hide the line's copies.
        budget = 224
        lines = [
            b"%05d %s\n" % (number, b"%04x" % (key >> 48) * 2000)
            for number, key in enumerate(self.KEYS[:22_000].tolist())
        ]
        lines.append(b"long " + b"8" * (budget * MIB // 8 - 100) + b"\n")
        self.folder.write("in", b"".join(lines))
        outcome = self.folder.run(f"-k2 -S{budget}M --parallel 2 -T temp in -o out", shim={})
        self.assert_done(outcome)
        self.assertLessEqual(outcome.peak_mib(), budget + 32)
        self.assert_same(
            self.folder.read("out"), b"".join(sorted(lines, key=lambda line: line.partition(b" ")[2]))
        )
