"""Inputs and output names of the wrong kind, and headers that differ."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import numpy as np
from support import OLD, Case

TEXT = b"30\n4\n100\n25\n7\n1\n"
ZSTD = bytes.fromhex("28b52ffd0458190000616263990977ad")  # Of "abc", as is the next.
LZ4 = bytes.fromhex("04224d186440a70300008061626300000000ff53d132")
ARROW_STREAM = bytes.fromhex("ffffffff780000001000000000000a000c000600050008000a000000000104000c000000")


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def tar(style):
    def write(stream):
        with tarfile.open(fileobj=stream, mode="w", format=style) as archive:
            archive.addfile(tarfile.TarInfo("keys.bin"))

    return written(write)


class Kinds(Case):
    def test_other_formats_are_named_from_files_and_pipes(self):
        for word, data in (
            ("gzip", gzip.compress(gzip.compress(TEXT))),
            ("zstd", gzip.compress(ZSTD)),
            ("zstd", gzip.compress(bytes.fromhex("502a4d180400000010000000") + ZSTD)),
            ("tar", lzma.compress(tar(tarfile.GNU_FORMAT))),
            ("bzip2", bz2.compress(TEXT)),
            ("bzip2", bz2.compress(b"")),
            ("lz4", LZ4),
            ("npz", written(lambda stream: np.savez(stream, a=[1]))),
            ("zip", written(lambda stream: zipfile.ZipFile(stream, "w").close())),
            ("tar", tar(tarfile.GNU_FORMAT)),
            ("tar", tar(tarfile.PAX_FORMAT)),
            ("Parquet", b"PAR1\x15\x00\x15\x10" + bytes(40)),
            ("Arrow", b"ARROW1\0\0" + ARROW_STREAM),
            ("Arrow", ARROW_STREAM),
            ("HDF5", b"\x89HDF\r\n\x1a\n" + bytes(40)),
            ("text", TEXT),
            ("text", TEXT * 9999),
            ("text", "名前\r\n価格\r\n".encode() * 9999),
            ("text", "a line from Malmö, Sweden\n".encode("latin-1") * 4),
            ("iconv", "\ufeff名前\nprice\n".encode("utf-16-le")),
            ("iconv", "\ufeff名前\nprice\n".encode("utf-16-be")),
        ):
            self.folder.write("in", data)
            self.assert_refused(self.folder.run("-t u16 in -o in"), "'in' seems", word, context=word)
            self.assert_untouched(given=data)
            piped = self.folder.run("-t u16", data, shim={"quirks": "choppy"})
            self.assert_refused(piped, "input seems", word, context=word)
            self.assertEqual(self.folder.run("-t uint8 --from raw in").output, bytes(sorted(data)))

    def test_keys_that_spell_a_magic_number_are_sorted(self):
        magics = (
            b"\x1f\x8b\x08\0",
            ZSTD[:4],
            LZ4[:4],
            b"BZh9",
            b"PK\3\4",
            b"PAR1",
            b"\xff" * 4,
            b"\xff\xfe\0\0",
        )
        samples = [np.full(99, 0.01, "f4").tobytes(), b"1\n2\n3\n4\n", b"ACGT" * 99, TEXT * 999 + bytes(4)]
        for magic in magics:
            samples += [magic + rest for rest in (b"", bytes(400), self.GIVEN[:4000])]
        samples.append(np.array([559903, 559904, 3 << 16, 3 << 16, 1 << 20], "u4").tobytes())
        for data in samples:
            outcome = self.folder.run("-t u32", data)
            self.assert_done(outcome, data[:12])
            self.assertEqual(outcome.output, np.sort(np.frombuffer(data, "u4")).tobytes())

    def test_text_is_sorted_by_bytes_and_may_be_a_header(self):
        self.assertEqual(self.folder.run("-w 2", b"b\na\n" * 8).output, b"a\n" * 8 + b"b\n" * 8)
        header = TEXT * 5000
        outcome = self.folder.run(f"-t u64 --header {len(header)}", header + self.GIVEN)
        self.assert_same(outcome.output, header + self.SORTED)

    def test_output_names_that_promise_another_format(self):
        for mode in ("in", "--generate 1", "--index in"):
            for name in ("a.parquet", "a.ZIP", "a.csv", "a.txt", "a.jsonl", "a.bz2", "a.csv.zst"):
                self.assert_refused(self.folder.run(f"-t u64 {mode} -o {name}"), name)
        for mode in ("--dump", "--checksum", "--histogram"):
            for name in ("a.npy", "a.parquet", "a.lz4"):
                self.assert_refused(self.folder.run(f"-t u64 {mode} in -o {name}"), name)
        self.assert_refused(self.folder.run("-t u64 --to text in -o a.bz2"), "compress")
        self.assert_refused(self.folder.run("-t u64 --checksum in -o a.gz"), "compress")
        self.assert_untouched()
        self.assert_sorted(self.folder.run("-t u64 --to raw in -o a.csv"), "a.csv")
        for words, expected in (("-t uint8 --dump", b"98\n97\n"), ("-w 1", b"ab")):
            self.assert_done(self.folder.run(f"{words} -o a.txt", b"ba"))
            self.assertEqual(self.folder.read("a.txt"), expected)

    def test_no_hint_reads_a_real_array_as_raw(self):
        matrix = written(lambda stream: np.save(stream, np.zeros((3, 2), "V2")))
        pickled = written(lambda stream: np.save(stream, np.array([None])))
        for words, data, hint in (
            ("-t f64", matrix, "--fields"),
            ("-w 4 --header 128", matrix, "leave"),
            ("-t u64", pickled, "pickled"),
            ("-t u64", matrix[:40], "ends within"),
            ("-w 4 - in", matrix, "--to npy"),
        ):
            outcome = self.folder.run(words, data)
            self.assert_refused(outcome, hint)
            self.assertNotIn("--from raw", outcome.message)

    def test_headers_that_differ(self):
        self.folder.write("in", b"\1A\5")
        counted = "-t uint8 --header 2 --header-count 0:uint8 in -"
        self.assertEqual(self.folder.run(counted, b"\2A\4\6").output, b"\3A\4\5\6")
        for mode in ("", "-m", "--index", "--dump", "--histogram"):
            outcome = self.folder.run(f"{counted} {mode} -o out", b"\2B\4\6")
            self.assert_refused(outcome, "'in'", "byte 1", "--first-header")
            self.assertEqual(self.folder.read("out"), OLD)
        self.assertEqual(self.folder.run(f"{counted} --first-header", b"\2B\4\6").output, b"\3A\4\5\6")
        self.assert_refused(self.folder.run("-t uint8 --first-header in"), "needs --header")
