"""Fails, or kills the program at, the Nth call of a small job, for every N."""

import errno
import signal

import numpy as np
from support import LITTLE_MEMORY, MIB, OLD, Case, Folder, in_parallel, random_keys, takes_direct_io


def rows_and_their_order(count, width):
    rows = random_keys(count * width // 8).reshape(count, -1)
    return rows.tobytes(), rows[np.argsort(rows[:, 0], kind="stable")].tobytes()


class Sweep(Case):
    """A subclass gives the JOB, its input GIVEN and its output SORTED."""

    LIMITS = LITTLE_MEMORY  # Under which the job goes round the page cache.

    def calls_to_fail(self, count):
        return range(1, count + 1)

    def sweep(self, words, what, check, *, quirks="", piped=False, limits=None, harmless=False, **trigger):
        """`trigger` is fault=ERRNO or signal=NUMBER. `check` judges each run. If `harmless`, all pass."""
        ((setting, code),) = trigger.items()

        def attempt(nth):
            with Folder(self.GIVEN) as folder:
                (folder.path / "out").chmod(0o664)
                shim = {setting: f"{what} {nth} {code:d}", "quirks": quirks}
                outcome = folder.run(
                    f"{self.JOB} {words}", self.GIVEN if piped else None, shim=shim, limits=limits
                )
                if outcome.hit():
                    check(folder, outcome, f"{what} {nth} ({outcome.hit()}) of '{words}' {quirks}:")
                return outcome

        calls = attempt(0).count(what)
        outcomes = in_parallel(attempt, self.calls_to_fail(calls))
        self.assertGreater(calls, 0, (what, words))
        self.assertEqual(all(outcome.status == 0 for outcome in outcomes), harmless, (what, words))

    def whole_or_nothing(self, name):
        def check(folder, outcome, context):
            if outcome.status != 0:
                self.assert_refused(outcome, context=context)
                self.assert_untouched(folder, self.GIVEN, context)
                return
            self.assert_done(outcome, context)
            self.assert_same(folder.read(name) if name else outcome.output, self.SORTED, context)
            self.assertEqual(set(folder.names()) - {name}, {"in", "out", "temp"} - {name}, context)
            self.assertEqual((folder.path / "out").stat().st_mode & 0o777, 0o664, context)

        return check

    def sweep_direct(self, what, check, **options):
        if not takes_direct_io(self.folder.path):
            self.skipTest("the scratch folder refuses O_DIRECT")
        self.sweep("in -o out", what, check, limits=self.LIMITS, **options)


class SpilledJob(Sweep):
    GIVEN, SORTED = rows_and_their_order(18_000, 64)  # Just over 1 MiB.
    JOB = "-w 64 -k 0:u64 -S1M -T temp --parallel 2"

    def test_failed_reads(self):
        self.sweep("in -o in", "read", self.whole_or_nothing("in"), fault=errno.EIO)
        self.sweep("--compress-temp", "read", self.whole_or_nothing(None), piped=True, fault=errno.EIO)

    def test_failed_writes(self):
        self.sweep("in -o in", "write", self.whole_or_nothing("in"), fault=errno.ENOSPC)
        self.sweep("in", "write", self.whole_or_nothing(None), quirks="no-tmpfile", fault=errno.EIO)

    def test_other_failed_file_calls(self):
        self.sweep("in -o out", "file", self.whole_or_nothing("out"), fault=errno.EIO)
        self.sweep("in -o new", "file", self.whole_or_nothing("new"), quirks="no-tmpfile", fault=errno.EIO)

    def test_failed_allocations(self):
        self.sweep("in -o out", "memory", self.whole_or_nothing("out"), fault=errno.ENOMEM)
        self.sweep("--compress-temp --verify in", "memory", self.whole_or_nothing(None), fault=errno.ENOMEM)

    def test_failed_direct_transfers(self):
        for what, error in (("direct-read", errno.EIO), ("direct-write", errno.ENOSPC)):
            self.sweep_direct(what, self.whole_or_nothing("out"), fault=error)

    def test_direct_transfers_that_are_refused_go_through_the_cache(self):
        for what in ("direct-read", "direct-write"):
            self.sweep_direct(what, self.whole_or_nothing("out"), harmless=True, fault=errno.EINVAL)

    def test_other_failures_round_the_cache(self):
        check = self.whole_or_nothing("out")
        self.sweep_direct("file", check, fault=errno.EIO)
        self.sweep_direct("memory", check, fault=errno.ENOMEM)
        self.sweep_direct("sync_file_range", check, quirks="no-direct", fault=errno.EIO)

    def dies_cleanly(self, number):
        def check(folder, outcome, context):
            self.assertEqual((outcome.status, outcome.message), (-number, ""), context)
            self.assert_same(folder.read("in"), self.GIVEN, context)
            self.assertTrue(folder.read("out") in (OLD, self.SORTED), context)
            strays = set(folder.names()) - {"in", "out", "temp"}
            if number == signal.SIGKILL and outcome.hit() == "rename":
                # Linux cannot link a file over another, so for this instant the output has a hidden name.
                self.assert_same(folder.read(strays.pop()), self.SORTED, context)
            self.assertEqual(strays, set(), context)

        return check

    def test_kill(self):
        for what in ("read", "write", "file"):
            self.sweep("in -o out", what, self.dies_cleanly(signal.SIGKILL), signal=signal.SIGKILL)

    def test_termination_without_nameless_files(self):
        # On one thread: another could create its file between the handler's last look and the end.
        check = self.dies_cleanly(signal.SIGTERM)
        self.sweep("--parallel 1 in -o out", "file", check, quirks="no-tmpfile", signal=signal.SIGTERM)


class DirectInput(Sweep):
    """The least job that reads its input round the page cache. It makes no runs that could be read so too."""

    LIMITS = f"--rss={43 * MIB}"  # Three quarters of it must hold the budget, and a third not the input.
    JOB = "-w 1024 -k 0:u64 -S32M -T temp --parallel 2"
    GIVEN, SORTED = rows_and_their_order(15 * 1024, 1024)

    def calls_to_fail(self, count):
        """The job is too large to repeat for each. The last read has no later ones in flight."""
        return (1, count // 2, count)

    def test_failed_reads(self):
        self.sweep_direct("direct-read", self.whole_or_nothing("out"), quirks="cold", fault=errno.EIO)

    def test_reads_that_are_refused_go_through_the_cache(self):
        check = self.whole_or_nothing("out")
        self.sweep_direct("direct-read", check, quirks="cold", harmless=True, fault=errno.EINVAL)

    def test_short_reads_and_no_direct_ones(self):
        for quirks in ("choppy", "ragged", "no-direct"):
            self.folder.write("out", OLD)
            shim = {"quirks": f"cold,{quirks}"}
            outcome = self.folder.run(f"{self.JOB} in -o out", shim=shim, limits=self.LIMITS)
            self.assert_sorted(outcome)
