"""Compressed inputs and outputs, against the gzip, zstd and xz programs."""

import io
import os
import re
import subprocess

import numpy as np
from support import OLD, Case, random_keys

PROGRAMS = {"gz": "gzip", "zst": "zstd", "xz": "xz"}
PACKERS = ("gzip -1", "bgzip -l1", "zstd -1", "xz -0", "xz -0 -T2 --block-size=100000")


def through(command, data):
    return subprocess.run(command.split(), input=bytes(data), capture_output=True, check=True).stdout


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


class Compressed(Case):
    """Its keys shrink, span several blocks of every codec, and spill under -S1M."""

    KEYS = random_keys(200_000) % np.uint64(5000)
    GIVEN = KEYS.tobytes()
    SORTED = np.sort(KEYS).tobytes()
    LINES = [b"https://example.org/%d\n" % key for key in KEYS[:30_000].tolist()]

    def output_of(self, words, given=None):
        outcome = self.folder.run(words, given)
        self.assert_done(outcome, words)
        return outcome.output

    def test_each_format_from_files_and_pipes(self):
        jobs = (
            ("-t u64", self.GIVEN, self.SORTED),
            ("", b"".join(self.LINES), b"".join(sorted(self.LINES))),
            ("", npy(self.KEYS), self.output_of("", npy(np.sort(self.KEYS)))),
            ("-t u64", b"", b""),
            ("", b"", b""),
        )
        self.assertTrue(np.array_equal(np.load(io.BytesIO(jobs[2][2])), np.sort(self.KEYS)))
        for packer in PACKERS:
            for words, plain, expected in jobs:
                # The cut between the two members falls inside a record.
                packed = through(packer, plain[:1001]) + through(packer, plain[1001:])
                self.folder.write("packed", packed)
                self.assert_same(self.output_of(f"{words} packed"), expected, packer)
                self.assert_same(self.output_of(f"{words} -S4M -T temp", packed), expected, packer)

    def test_inputs_of_different_codecs_are_sorted_and_merged(self):
        commands = (*PACKERS, "cat")
        names = " ".join(f"part{number}" for number in range(1, len(commands)))
        for words, records, expected in (
            ("-t u64", [key.tobytes() for key in np.sort(self.KEYS)], self.SORTED),
            ("", sorted(self.LINES), b"".join(sorted(self.LINES))),
        ):
            for number, command in enumerate(commands):
                part = b"".join(records[number :: len(commands)])
                self.folder.write(f"part{number}", through(command, part))
            for mode in ("", "-m", "-m -S16M -T temp"):
                output = self.output_of(f"{words} {mode} - {names}", self.folder.read("part0"))
                self.assert_same(output, expected, f"{words} {mode}")

    def test_the_name_or_the_option_chooses_the_codec(self):
        for suffix, program in (*PROGRAMS.items(), ("bgz", "bgzip")):
            self.output_of(f"-t u64 in -o new.{suffix}")
            self.assert_same(through(f"{program} -d", self.folder.read(f"new.{suffix}")), self.SORTED)
        for program in PROGRAMS.values():
            for given, expected in ((b"b\na\n", b"a\nb\n"), (b"", b"")):
                packed = self.output_of(f"--compress {program}:2", given)
                self.assertNotEqual(packed, expected)
                self.assertEqual(through(f"{program} -d", packed), expected)
        self.assert_sorted(self.folder.run("-t u64 in --compress none -o plain.gz"), "plain.gz")
        self.assert_refused(self.folder.run("-t u64 in --compress lz4"), "lz4")
        self.assert_refused(self.folder.run("-t u64 in --compress gzip:99"), "level")

    def test_an_npy_header_counts_the_records_that_were_written(self):
        for suffix, program in PROGRAMS.items():
            self.output_of(f"-u -o new.npy.{suffix}", through(f"{program} -1", npy(self.KEYS)))
            written = np.load(io.BytesIO(through(f"{program} -d", self.folder.read(f"new.npy.{suffix}"))))
            self.assertTrue(np.array_equal(written, np.unique(self.KEYS)), suffix)

    def test_a_file_is_sorted_onto_itself(self):
        self.folder.write("keys.zst", through("zstd -1", self.GIVEN))
        self.output_of("-t u64 keys.zst -o keys.zst")
        self.assert_same(through("zstd -d", self.folder.read("keys.zst")), self.SORTED)

    def test_the_bytes_are_the_same_for_any_budget_and_threads(self):
        self.folder.write("lines", b"".join(self.LINES * 2))
        ways = ("--parallel 1", "--parallel 16", "-S1M -T temp --parallel 3")
        for program in PROGRAMS.values():
            for words in ("-t u64 in", "lines"):
                outputs = {self.output_of(f"{words} --compress {program} {way}") for way in ways}
                self.assertEqual(len(outputs), 1, f"{program} {words}")

    def test_damage_keeps_the_old_output(self):
        for packer in PACKERS:
            for words, plain in (("-t u64", self.SORTED), ("", b"".join(sorted(self.LINES)))):
                whole = through(packer, plain)
                flipped = bytearray(whole)
                flipped[len(whole) // 2] ^= 4
                # Without its last 28 bytes, BGZF ends between two blocks.
                for broken in (whole[: len(whole) // 2], whole[:-1], whole[:-28], flipped, whole + b"more"):
                    self.folder.write("broken", broken)
                    for mode in ("", "-m"):
                        outcome = self.folder.run(f"{words} {mode} broken -o out")
                        self.assert_refused(outcome, "broken", context=f"{packer} {words} {mode}")
                self.assert_refused(self.folder.run(f"{words} -o out", whole[:-1]), "truncated")
                self.assertEqual(self.folder.read("out"), OLD, packer)

    def test_a_large_window_is_refused_with_a_budget_that_works(self):
        for small, large in (("zstd -1", "zstd -1 --long=28"), ("xz -0", "xz --lzma2=preset=0,dict=64MiB")):
            for start in (0, 800_000):
                first = through(small, self.GIVEN[:start]) if start else b""
                self.folder.write("wide", first + through(large, self.GIVEN[start:]))
                self.folder.write("out", OLD)
                outcome = self.folder.run("-t u64 -S8M -T temp wide -o out")
                self.assert_refused(outcome, "wide", "-S")
                self.assertEqual(self.folder.read("out"), OLD)
                budget = re.findall(r"-S ?(\d+[KMG]?)\b", outcome.message)[-1]
                self.assert_sorted(self.folder.run(f"-t u64 -S{budget} -T temp wide -o out"))

    def test_a_failure_does_not_wait_for_a_stalled_pipe(self):
        for packer in PACKERS:
            reader, writer = os.pipe()
            with open(reader, "rb") as given, open(writer, "wb", buffering=0) as stalled:
                process = self.folder.start("-t u64 -c", stdin=given)
                # More than the start that tells the format, and little enough for the pipe to hold.
                stalled.write(through(packer, self.GIVEN[:8000] * 10))
                self.assertEqual(self.folder.finish(process).status, 1, packer)
