"""Disks that fill up or fail, and inputs that change."""

import errno
import os

import numpy as np
from support import LITTLE_MEMORY, MIB, OLD, Case, random_keys


class Disks(Case):
    def disk(self, size, name, honest=False):
        return {"disk": f"{int(size)} {self.folder.path / name}", "quirks": "honest-disk" if honest else ""}

    def test_a_known_size_is_refused_before_the_work(self):
        small = self.folder.path / "temp"
        for words in (f"-t u128 -S1M -T {small} -o out", f"-t u64 -o {small}/new"):
            outcome = self.folder.run(f"in {words}", shim=self.disk(MIB, "temp", honest=True))
            self.assert_refused(outcome, f"'{small}'", "bytes needed", "-T")
            self.assertEqual(outcome.count("write"), 0)
            self.assert_untouched()

    def test_packed_runs_are_refused_only_if_they_would_not_fit(self):
        outcome = self.folder.run(f"{self.SPILL} in -o out", shim=self.disk(MIB, "temp", honest=True))
        self.assert_refused(outcome, "'temp'", "needed", "-T")
        shim = self.disk(0.8 * len(self.GIVEN), "temp", honest=True)
        self.assert_sorted(self.folder.run(f"{self.SPILL} in -o out", shim=shim))

    def test_a_temporary_disk_that_fills_up(self):
        outcome = self.folder.run(f"{self.SPILL} -o out", self.GIVEN, shim=self.disk(MIB, "temp"))
        self.assert_refused(outcome, "'temp'", "No space", "bytes are needed", "-T")
        self.assert_untouched()

    def test_an_output_disk_that_fills_up(self):
        outcome = self.folder.run("-t u64 -u in -o temp/new", shim=self.disk(MIB, "temp"))
        self.assert_refused(outcome, "'temp'", "No space", "bytes are needed", "-T")
        self.assert_untouched()

    def test_a_failing_temporary_disk(self):
        calls = self.folder.run(f"{self.SPILL} in", shim={}).count("pread")
        for call in ("pwrite -5", f"pread {calls - 3}"):
            outcome = self.folder.run(f"{self.SPILL} in -o out", shim={"fault": f"{call} {errno.EIO}"})
            self.assert_refused(outcome, "'temp'", "Input/output error", "-T")
            self.assert_untouched()

    def test_a_file_size_limit(self):
        for words, given in (("in", None), ("", self.GIVEN)):
            outcome = self.folder.run(f"{self.SPILL} {words} -o out", given, limits=f"--fsize={MIB}")
            self.assert_refused(outcome, "too large")
            self.assert_untouched()
        exact = f"--fsize={len(self.GIVEN)}"
        self.assert_sorted(self.folder.run("-t u64 -u in -o out", limits=exact))

    def test_several_directories_are_used_together(self):
        (self.folder.path / "more").mkdir()
        taken = {"temp": 0, "more": 0}

        def measure(process):
            for entry in os.scandir(f"/proc/{process.pid}/fd"):
                name = os.path.basename(os.path.dirname(os.readlink(entry)))
                if name in taken:
                    taken[name] += os.stat(entry).st_blocks * 512

        words = f"{self.SPILL} -T more in -o out"
        self.assert_sorted(self.folder.run_with_pause(words, "fallocate 1", measure))
        self.assertGreater(min(taken.values()), len(self.GIVEN) / 3)

    def test_one_of_several_filling_up_does_not_end_the_job(self):
        (self.folder.path / "more").mkdir()
        for room in (0, MIB // 4):
            self.assert_sorted(
                self.folder.run(f"{self.SPILL} -T more in -o out", shim=self.disk(room, "more"))
            )

    def test_any_file_system_serves_a_job_that_avoids_the_cache(self):
        (self.folder.path / "more").mkdir()
        for quirks in ("", "no-direct", "no-fallocate", "choppy", "ragged", "no-tmpfile,no-direct,choppy"):
            for room in (0, MIB // 4, 100 * MIB):
                shim = {**self.disk(room, "more"), "quirks": quirks}
                outcome = self.folder.run(f"{self.SPILL} -T more in -o out", shim=shim, limits=LITTLE_MEMORY)
                self.assert_sorted(outcome)
                if "no-direct" in quirks:
                    self.assertEqual(outcome.count("direct-write") + outcome.count("direct-read"), 0)
                    self.assertGreater(outcome.count("sync_file_range"), 0)

    def test_disks_fill_up_under_a_job_that_avoids_the_cache(self):
        (self.folder.path / "more").mkdir()
        for quirks in ("", "no-fallocate"):
            for name in ("temp", "more"):
                shim = {**self.disk(MIB, name), "quirks": quirks}
                outcome = self.folder.run(f"{self.SPILL} in -o more/new", shim=shim, limits=LITTLE_MEMORY)
                self.assert_refused(outcome, f"'{name}'", "No space", "-T")
                self.assertEqual(self.folder.names(), ["in", "more", "out", "temp"])

    def test_a_spooled_pipe_goes_on_to_the_next_directory(self):
        (self.folder.path / "more").mkdir()
        np.save(self.folder.path / "columns.npy", np.asfortranarray(self.KEYS.reshape(-1, 3)))
        for words, name in (("-t u64 --histogram", "in"), ("--dump", "columns.npy")):
            shim = self.disk(MIB // 2, "temp")
            outcome = self.folder.run(f"{words} -T temp -T more", self.folder.read(name), shim=shim)
            self.assert_done(outcome)
            self.assert_same(outcome.output, self.folder.run(f"{words} {name}").output)

    def test_compression_saves_space(self):
        keys = self.KEYS % 1000
        self.folder.write("in", keys)
        shim = self.disk(keys.nbytes / 3, "temp", honest=True)
        self.assert_done(self.folder.run(f"{self.SPILL} --compress-temp in -o out", shim=shim))
        self.assert_same(self.folder.read("out"), np.sort(keys).tobytes())

    def test_space_is_given_back_in_every_pass(self):
        rows = random_keys(25 * 200_000).reshape(-1, 25)
        self.folder.write("in", rows)
        # The runs of two passes and the output all share this disk.
        shim = self.disk(rows.nbytes * 1.05, "temp")
        outcome = self.folder.run("-w 200 -k 0:u64 -S1M -T temp --stats=json in -o temp/new", shim=shim)
        self.assertEqual(outcome.status, 0, outcome.message)
        self.assertGreater(outcome.stats()["merge_passes"], 1)
        self.assert_same(self.folder.read("temp/new"), rows[np.argsort(rows[:, 0])].tobytes())

    def test_input_that_fits_needs_no_disk(self):
        for words, given in (("in", None), ("", self.GIVEN)):
            shim = self.disk(0, "temp")
            self.assert_sorted(self.folder.run(f"-t u64 -S4M -T temp {words} -o out", given, shim=shim))
        outcome = self.folder.run(f"{self.SPILL} --limit 50000", self.GIVEN, shim=self.disk(0, "temp"))
        self.assert_same(outcome.output, self.SORTED[: 8 * 50_000])

    def test_an_input_that_shrinks(self):
        self.folder.write("index", np.arange(len(self.KEYS), dtype="u8"))
        for words in (self.SPILL, "-t u64", "-t u64 -m", "-t u64 --limit 1", "-t u64 --permute index"):
            self.folder.write("in", self.SORTED)
            call = "pread 7" if "index" in words else "pread 4"  # Examining a file takes three.
            outcome = self.folder.run_with_pause(
                f"{words} in -o out", call, lambda _: os.truncate(self.folder.path / "in", 2 * MIB)
            )
            self.assert_refused(outcome, "'in' shrank")
            self.assertEqual(self.folder.read("out"), OLD)
