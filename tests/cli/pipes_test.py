"""Merges of pipes, and the first process of a container."""

import errno
import fcntl
import io
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
from support import MIB, PROGRAM, Case, random_keys


class Pipes(Case):
    def fifos(self, count):
        names = [f"temp/{count}-{number}" for number in range(count)]
        for name in names:
            if not (self.folder.path / name).exists():
                os.mkfifo(self.folder.path / name)
        return names

    def merge_copies(self, words, data, count):
        self.folder.write("in", data)
        names = self.fifos(count)
        with open(self.folder.path / "in", "rb") as source:
            tee = subprocess.Popen(
                ["tee", *names], cwd=self.folder.path, stdin=source, stdout=subprocess.DEVNULL
            )
        try:
            return self.folder.run(f"{words} -m {' '.join(names)}")
        finally:
            tee.kill()
            tee.wait()

    def test_one_writer_feeds_every_pipe(self):
        rows = np.arange(3 * 300_000, dtype="u8").reshape(-1, 3)
        for count, words in ((2, ""), (3, "-S1M --verify"), (20, "-u")):
            outcome = self.merge_copies(f"-w 24 -k 0:u64 {words}", rows, count)
            self.assert_done(outcome)
            self.assert_same(outcome.output, np.repeat(rows, 1 if words == "-u" else count, axis=0).tobytes())
        stream = io.BytesIO()
        np.save(stream, rows)
        self.assert_same(self.merge_copies("-u --to raw", stream.getvalue(), 2).output, rows.tobytes())

    def test_bad_merged_pipes_are_refused(self):
        counted = "-t u16 --header 1 --header-count 0:uint8"
        for words, data, cause in (
            ("-t u64", b"a line of text\n" * 999_999, "text"),
            ("-t u64", self.SORTED + b"x", "partial record"),
            (counted, b"\2\0\0\1", "truncated"),
            (counted, b"\1\0\0\1", "left over"),
            (counted, b"\1\0\0\1\0", "left over"),
        ):
            self.assert_refused(self.merge_copies(words, data, 2), cause)

    def test_a_pipe_with_one_record_so_far_holds_nothing_up(self):
        first, second = self.fifos(2)
        job = self.folder.start(f"-t u64 -S1M -m {first} {second} -o out")
        with open(self.folder.path / first, "wb", buffering=0) as slow:
            slow.write(self.SORTED[-8:])
            self.folder.write(second, self.SORTED[:-8])
        self.assert_sorted(self.folder.finish(job))

    def test_many_pipes_are_not_enlarged(self):
        pipes = [os.pipe() for _ in range(100)]
        readers = [reader for reader, _ in pipes]
        for reader, writer in pipes:
            self.addCleanup(os.close, reader)
            os.write(writer, b"\1")
            os.close(writer)
        before = [fcntl.fcntl(reader, fcntl.F_GETPIPE_SZ) for reader in readers]
        names = " ".join(f"/dev/fd/{reader}" for reader in readers)
        self.assertEqual(self.folder.run(f"-t uint8 -m {names}", pass_fds=readers).output, b"\1" * 100)
        after = [fcntl.fcntl(reader, fcntl.F_GETPIPE_SZ) for reader in readers]
        self.assertLessEqual(sum(after), max(sum(before), 4 << 20))

    def test_a_containers_first_process_ends_on_a_signal(self):
        isolate = "--map-root-user --pid --fork --kill-child"
        if self.folder.run(f"{isolate} true", program="unshare").status != 0:
            self.skipTest("no PID namespaces here")
        for number in (signal.SIGTERM, signal.SIGINT):
            job = self.folder.start(
                f"{isolate} {PROGRAM} -t u64 -o out", program="unshare", stdin=subprocess.PIPE
            )
            job.stdin.write(self.GIVEN)  # More than a pipe holds, so the program has started.
            job.stdin.flush()
            os.kill(int(Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text()), number)
            self.assertEqual(self.folder.finish(job).status, 128 + number)
            self.assert_untouched()


class LongPipes(Case):
    """So much goes through these that pages are moved instead of copied."""

    KEYS = random_keys(3 * MIB)
    GIVEN = KEYS.tobytes()
    SORTED = np.sort(KEYS).tobytes()
    JOB = "-t u64 -S256M --parallel 2"

    def test_pages_that_are_spliced_on_and_read_late_have_not_changed(self):
        job = self.folder.start(f"{self.JOB} in", shim={})
        held = []
        moved = None
        while moved != 0:
            reader, writer = os.pipe()
            self.addCleanup(os.close, reader)
            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, MIB)
            room = MIB // 2  # Pieces of pages take whole slots.
            while room > 0 and (moved := os.splice(job.stdout.fileno(), writer, room)):
                room -= moved
            os.close(writer)
            held.append(reader)
        outcome = self.folder.finish(job)
        self.assert_done(outcome)
        self.assertGreater(outcome.count("vmsplice"), 0)
        self.assert_same(b"".join(os.read(reader, MIB) for reader in held), self.SORTED)

    def test_calls_that_move_pages_may_be_short_or_refused(self):
        faults = [
            {"fault": f"{call} {nth} {errno.EPERM}"} for call in ("vmsplice", "splice") for nth in (-1, 3)
        ]
        for shim in ({"quirks": "choppy"}, {"fault": f"pipe2 -2 {errno.EMFILE}"}, *faults):
            outcome = self.folder.run(self.JOB, self.GIVEN, shim=shim)
            self.assert_done(outcome, shim)
            self.assert_same(outcome.output, self.SORTED, shim)

    def test_a_reader_that_leaves_late_ends_the_job_silently(self):
        for signal_is_ignored in (False, True):  # Python ignores it.
            job = self.folder.start(f"{self.JOB} in", restore_signals=not signal_is_ignored)
            self.assert_same(job.stdout.read(10 * MIB), self.SORTED[: 10 * MIB])
            job.stdout.close()
            with job:
                self.assertEqual((job.stderr.read(), job.wait()), (b"", -signal.SIGPIPE))

    def test_a_non_blocking_pipe_is_waited_for(self):
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        job = self.folder.start(f"{self.JOB} in", stdout=writer)
        os.close(writer)
        with open(reader, "rb") as outlet:
            self.assert_same(outlet.read(), self.SORTED)
        self.assert_done(self.folder.finish(job))
