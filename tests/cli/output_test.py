"""What kinds of file the program reads and writes, and what a replaced one keeps."""

import errno
import os
import signal
import socket
import struct
import subprocess
import threading
import time

import numpy as np
from support import MIB, OLD, STRANGER, Case, as_root, random_keys


class Replacing(Case):
    def test_mode_is_kept_and_a_new_file_follows_the_umask(self):
        for quirks in ("", "no-tmpfile"):
            for mode in (0o600, 0o664, 0o2751):
                (self.folder.path / "out").chmod(mode)
                self.assert_sorted(self.folder.run("-t u64 in -o out", shim={"quirks": quirks}, umask=0o077))
                self.assertEqual((self.folder.path / "out").stat().st_mode & 0o7777, mode)
            self.assert_sorted(
                self.folder.run("-t u64 in -o new", shim={"quirks": quirks}, umask=0o027), "new"
            )
            self.assertEqual((self.folder.path / "new").stat().st_mode & 0o7777, 0o640)
            (self.folder.path / "new").unlink()

    def test_access_list_is_kept_or_nothing_changes(self):
        entries = [(1, 6, -1), (2, 6, STRANGER), (4, 0, -1), (16, 6, -1), (32, 0, -1)]  # Not the group.
        rules = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
        name = "system.posix_acl_access"
        try:
            os.setxattr(self.folder.path / "out", name, rules)
        except OSError as error:
            self.skipTest(f"no access lists here: {error}")
        for call in ("stat", "listxattr", "getxattr", "fsetxattr"):
            self.assert_refused(self.folder.run("-t u64 in -o out", shim={"fault": f"{call} -1 {errno.EIO}"}))
            self.assert_untouched()
        self.assert_sorted(self.folder.run("-t u64 in -o out"))
        self.assertEqual(os.getxattr(self.folder.path / "out", name), rules)

    @as_root
    def test_owner_is_kept(self):
        os.chown(self.folder.path / "out", STRANGER, STRANGER - 1)
        for nth in (1, 2):
            self.assert_refused(
                self.folder.run("-t u64 in -o out", shim={"fault": f"fchown {nth} {errno.EIO}"})
            )
        self.assert_sorted(self.folder.run("-t u64 in -o out"))
        status = (self.folder.path / "out").stat()
        self.assertEqual((status.st_uid, status.st_gid), (STRANGER, STRANGER - 1))

    @as_root
    def test_another_user_needs_the_right_to_write_and_gains_none(self):
        user = self.as_another_user()
        (self.folder.path / "out").chmod(0o644)
        self.assert_refused(self.folder.run("-t u64 in -o out", **user), "'out'", "Permission denied")
        self.assert_untouched()
        (self.folder.path / "out").chmod(0o6672)
        self.assert_sorted(self.folder.run("-t u64 in -o out", **user))
        self.assertEqual((self.folder.path / "out").stat().st_mode & 0o7777, 0o622)

    def test_symbolic_links_are_followed(self):
        path = self.folder.path
        (path / "temp/near").symlink_to("../out")
        (path / "far").symlink_to("temp/near")
        (path / "dangling").symlink_to("temp/new")
        (path / "loop").symlink_to("loop")
        self.assert_sorted(self.folder.run("-t u64 in -o far"), "out")
        self.assert_sorted(self.folder.run("-t u64 in -o dangling"), "temp/new")
        self.assert_refused(self.folder.run("-t u64 in -o loop"), "'loop'", "symbolic links")
        self.assertTrue(all((path / name).is_symlink() for name in ("temp/near", "far", "dangling", "loop")))

    def test_other_hard_links_keep_the_old_bytes(self):
        os.link(self.folder.path / "out", self.folder.path / "twin")
        self.assert_sorted(self.folder.run("-t u64 in -o out"))
        self.assertEqual(self.folder.read("twin"), OLD)

    def test_the_flush_comes_before_the_name(self):
        def steps(words):
            outcome = self.folder.run(f"-t u64 in {words}", shim={})
            self.assert_done(outcome)
            return [name for name in outcome.names() if name in ("pwrite", "fsync", "linkat", "rename")]

        replacing = [name for name in steps("-o out") if name != "linkat"]
        self.assertEqual(replacing[-4:], ["pwrite", "fsync", "rename", "fsync"])
        self.assertEqual(steps("--sync -o new")[-4:], ["pwrite", "fsync", "linkat", "fsync"])
        self.assertNotIn("fsync", steps("-o newer"))
        with open(self.folder.path / "out", "wb") as file:
            self.assertIn("fsync", self.folder.run("-t u64 --sync in", shim={}, stdout=file).names())

    def test_an_impossible_output_is_refused_before_the_work(self):
        for name in ("temp", "missing/out", "in/out", "out/", "n" * 300):
            outcome = self.folder.run(f"{self.SPILL} in -o {name}", shim={})
            self.assert_refused(outcome, name)
            self.assertEqual(outcome.count("write"), 0)
        self.assert_untouched()

    def test_signals_remove_the_hidden_name_of_a_draft(self):
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGXCPU):
            shim = {"quirks": "no-tmpfile", "signal": f"fsync 1 {number:d}"}
            self.assertEqual(self.folder.run(f"{self.SPILL} in -o out", shim=shim).status, -number)
            self.assert_untouched()


class Mapping(Case):
    """With many threads and room, the output is written through a mapping."""

    KEYS = random_keys(3 * MIB // 2 + 1)
    GIVEN = KEYS.tobytes()
    SORTED = np.sort(KEYS).tobytes()
    JOB = "-t u64 -S400M --parallel 6 --device cpu"

    def setUp(self):
        super().setUp()
        kind = subprocess.check_output(["stat", "-f", "-c", "%T", self.folder.path], text=True).strip()
        if kind not in ("ext2/ext3", "xfs", "tmpfs"):
            self.skipTest(f"outputs on {kind} are not mapped")

    def test_known_and_unknown_sizes(self):
        for words, given in (("in", None), ("-u in", None), ("", self.GIVEN)):
            outcome = self.folder.run(f"{self.JOB} {words} -o out", given, shim={})
            self.assert_sorted(outcome)
            self.assertGreater(outcome.count("populate"), 0)
        self.assert_done(self.folder.run(f"{self.JOB} -u in -o new.npy"))
        self.assert_same(np.load(self.folder.path / "new.npy").tobytes(), self.SORTED)

    def test_writes_take_over_where_mapping_fails(self):
        for call in ("fallocate 1", "fallocate -1", "mmap-file 1", "populate 2", "populate -3"):
            outcome = self.folder.run(f"{self.JOB} -u in -o out", shim={"fault": f"{call} {errno.ENOSPC}"})
            self.assert_sorted(outcome)
            self.assertTrue(outcome.hit(), call)

    def test_a_full_disk_is_an_error_and_no_bus_error(self):
        outcome = self.folder.run(f"{self.JOB} in -o out", shim={"disk": f"{7 * MIB} {self.folder.path}"})
        self.assert_refused(outcome, "'out'", "No space")
        self.assert_untouched()


class Streams(Case):
    def test_fifos_are_written_and_read_not_replaced(self):
        os.mkfifo(self.folder.path / "fifo")
        writer = self.folder.start(f"{self.SPILL} -r in -o fifo")
        self.assert_sorted(self.folder.run(f"{self.SPILL} fifo -o out"))
        self.assert_done(self.folder.finish(writer))
        self.assertTrue((self.folder.path / "fifo").is_fifo())

    def test_inherited_descriptors_keep_their_offset_and_flags(self):
        for mode, name in (("ab", "-"), ("ab", "/dev/stdout"), ("wb", "/dev/stdout"), ("wb", "/dev/fd/{}")):
            with open(self.folder.path / "out", mode, buffering=0) as file:
                file.truncate(0)
                file.write(b"before")
                words = f"{self.SPILL} in -o {name.format(file.fileno())}"
                self.assert_done(self.folder.run(words, stdout=file, pass_fds=[file.fileno()]))
                file.write(b"after")
            self.assert_same(self.folder.read("out"), b"before" + self.SORTED + b"after", name)

    def test_standard_input_is_read_from_its_offset(self):
        with open(self.folder.path / "in", "rb", buffering=0) as file:
            file.seek(80)
            outcome = self.folder.run(f"{self.SPILL} /dev/stdin", stdin=file)
            self.assertEqual(file.read(), b"")
        self.assert_same(outcome.output, np.sort(self.KEYS[10:]).tobytes())

    def test_a_descriptor_that_was_not_inherited_is_refused(self):
        for number in range(3, 7):
            self.assert_refused(self.folder.run(f"{self.SPILL} in -o /dev/fd/{number}"))
        self.assert_untouched()

    def test_a_socket_serves_as_both_ends(self):
        ours, theirs = socket.socketpair()
        with theirs:
            process = self.folder.start(
                f"{self.SPILL} /dev/stdin -o /dev/stdout", stdin=theirs, stdout=theirs
            )
        with ours, ours.makefile("rb") as reader:
            ours.sendall(self.GIVEN)
            ours.shutdown(socket.SHUT_WR)
            self.assert_same(reader.read(), self.SORTED)
        self.assert_done(self.folder.finish(process))

    def test_a_full_device_is_an_error(self):
        with open("/dev/full", "wb") as full:
            self.assert_refused(self.folder.run("-t u64 in", stdout=full), "standard output", "No space")

    def test_short_and_interrupted_transfers(self):
        shim = {"quirks": "choppy"}
        self.assert_sorted(self.folder.run(f"{self.SPILL} in -o out", shim=shim))
        outcome = self.folder.run(f"{self.SPILL} --compress-temp", self.GIVEN, shim=shim)
        self.assert_done(outcome)
        self.assert_same(outcome.output, self.SORTED)

    def test_non_blocking_pipes(self):
        their_input, our_output = os.pipe()
        our_input, their_output = os.pipe()
        os.set_blocking(their_input, False)
        os.set_blocking(their_output, False)
        process = self.folder.start(self.SPILL, shim={}, stdin=their_input, stdout=their_output)
        os.close(their_output)

        def feed():
            with open(our_output, "wb") as pipe:
                for start in range(0, len(self.GIVEN), 500_001):
                    time.sleep(0.02)
                    pipe.write(self.GIVEN[start : start + 500_001])

        feeder = threading.Thread(target=feed)
        feeder.start()
        with open(our_input, "rb") as pipe:
            first = pipe.read(1)
            time.sleep(0.1)
            self.assert_same(first + pipe.read(), self.SORTED)
        feeder.join()
        outcome = self.folder.finish(process)
        self.assert_done(outcome)
        self.assertGreater(outcome.count("poll"), 0)
        self.assertFalse(os.get_blocking(their_input))
        os.close(their_input)

    def test_a_closed_pipe_ends_the_job_quietly(self):
        # Python ignores SIGPIPE, and so does a child whose signals it does not restore.
        for restore in (True, False):
            for words in (f"{self.SPILL} in", "-t u64 --to text in", "-t u64 --dump in"):
                process = self.folder.start(words, restore_signals=restore)
                process.stdout.read(8)
                process.stdout.close()
                outcome = self.folder.finish(process)
                self.assertEqual((outcome.status, outcome.message), (-signal.SIGPIPE, ""))
        self.assert_untouched()


class LargeRedirection(Case):
    """The file behind standard output is written in place, in space that is allocated ahead."""

    KEYS = random_keys(1_500_000)
    GIVEN = KEYS.tobytes()
    SORTED = np.sort(KEYS).tobytes()
    JOBS = (
        ("-S1G --parallel 6", None),
        ("-S1G --parallel 6 -u", None),
        ("-S12M --parallel 2", f"--rss={16 * MIB}"),
    )

    def redirect(self, words, limits, **shim):
        """Returns the outcome, and what the job put between the writes of the commands around it."""
        with open(self.folder.path / "out", "wb", buffering=0) as file:
            file.write(b"before")
            outcome = self.folder.run(f"-t u64 {words} in", stdout=file, limits=limits, shim=shim)
            os.write(file.fileno(), b"after")
        written = self.folder.read("out")
        self.assertEqual((written[:6], written[-5:]), (b"before", b"after"), shim)
        return outcome, written[6:-5]

    def test_errors_and_signals_leave_only_a_start_of_the_output(self):
        triggers = (("fault", errno.EIO, (0, 2)), ("signal", signal.SIGTERM, (0, -signal.SIGTERM)))
        for words, limits in self.JOBS:
            whole, written = self.redirect(words, limits)
            self.assert_done(whole)
            self.assert_same(written, self.SORTED)
            self.assertGreater(whole.count("ftruncate"), 0, words)
            for call in ("fallocate", "populate", "direct-write", "pwrite", "lseek", "ftruncate"):
                calls = whole.count(call)
                for nth in {calls, calls * 7 // 8} - {0}:
                    for setting, code, statuses in triggers:
                        outcome, written = self.redirect(words, limits, **{setting: f"{call} {nth} {code:d}"})
                        context = f"{words} {setting} {call} {nth}"
                        self.assertIn(outcome.status, statuses, context)
                        self.assert_same(
                            written, self.SORTED[: len(written) if outcome.status else None], context
                        )

    def test_what_a_kill_leaves_is_not_whole_records(self):
        for words, limits in self.JOBS:
            with open(self.folder.path / "out", "wb") as file:
                shim = {"signal": f"ftruncate 1 {signal.SIGKILL:d}"}
                outcome = self.folder.run(f"-t u64 {words} in", stdout=file, limits=limits, shim=shim)
            self.assertEqual(outcome.status, -signal.SIGKILL)
            self.assert_refused(self.folder.run("-t u64 -c out"), "record")
