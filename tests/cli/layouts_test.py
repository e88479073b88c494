"""Headers of their own length, trailers, arrays, strings, and text that is parsed into records."""

import gzip
import io
import struct

import numpy as np
from support import Case


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


class Layouts(Case):
    def test_a_long_first_line_does_not_shrink_the_plan(self):
        numbers = np.random.default_rng(3).integers(0, 10**6, 200_000).astype("<u4")
        self.folder.write("in", b" " * 70_000 + b"".join(b"%d\n" % number for number in numbers))
        outcome = self.folder.run("--from lines --fields a:u32 --to raw --stats=json in")
        self.assert_same(outcome.output, np.sort(numbers).tobytes())
        self.assertEqual(outcome.stats()["runs"], 0)

    def output_of(self, words, given=None):
        outcome = self.folder.run(words, given)
        self.assert_done(outcome, words)
        return outcome.output

    def test_each_input_states_its_header_length(self):
        self.folder.write("a", b"\1\0x" + b"\7\3")
        self.folder.write("b", b"\3\0xyz" + b"\5")
        words = "-t uint8 --header 0:u16+2 a b"
        self.assertEqual(self.output_of(f"{words} --first-header"), b"\1\0x\3\5\7")
        self.assert_refused(self.folder.run(words), "--first-header")
        self.assert_refused(self.folder.run("-t uint8 --header 0:u32 a"), "limit")
        self.assert_refused(self.folder.run("-t uint8 --header 0:f16 a"), "integer")
        self.assert_refused(self.folder.run("-t uint8 --header 0:u16 --generate 1"), "--header")

    def test_a_trailer_follows_the_output(self):
        trailer = self.GIVEN[:700_001]
        count = struct.pack("<I", len(self.KEYS) * 2)
        given = count + self.GIVEN * 2 + trailer
        expected = struct.pack("<I", len(self.KEYS)) + self.SORTED + trailer
        words = "-t u64 --header 4 --header-count 0:u32 -u -T temp"
        self.folder.write("in", given)
        for budget in ("-S1M", "-S1G"):
            for piped in (given, gzip.compress(given, 1)):
                self.assert_same(self.output_of(f"{words} {budget} --trailer", piped), expected)
            self.output_of(f"{words} {budget} --trailer in -o out")
            self.assert_same(self.folder.read("out"), expected)
        self.assert_refused(self.folder.run(f"{words} in"), "--trailer")

    def test_a_given_number_of_records(self):
        words = "-t uint8 --records 2 --trailer"
        self.assertEqual(self.output_of(words, b"bacd"), b"abcd")
        self.assertEqual(self.output_of(f"{words} --dump", b"bacd"), b"98\n97\n")
        self.folder.write("index", struct.pack("<QQ", 1, 0))
        self.assertEqual(self.output_of(f"{words} --permute index", b"bacd"), b"abcd")
        self.assert_refused(self.folder.run(words, b"b"), "truncated", "--records")
        self.assert_refused(self.folder.run("-t uint8 --trailer", b"b"), "--records")

    def test_arrays_and_strings(self):
        rows = np.array([([2, 1], b"ab"), ([1, 9], b"z")], [("v", "<u2", 2), ("s", "S2")])
        words = "--fields v:u16[2],s:str2"
        self.assertEqual(self.output_of(f"{words} --to text", rows.tobytes()), b"1\t9\tz\n2\t1\tab\n")
        saved = np.load(io.BytesIO(self.output_of(f"{words} -k v[1]:desc --to npy", rows.tobytes())))
        self.assertEqual((saved.dtype, saved.tobytes()), (rows.dtype, rows[::-1].tobytes()))
        self.assertEqual(self.output_of(words, npy(rows)), self.output_of("", npy(rows)))
        self.assert_refused(self.folder.run("--fields v:u16[0]", b""), "TYPE[N]")
        made = np.frombuffer(self.output_of("--fields v:f32[3] --generate 99"), "f4")
        self.assertTrue(((made >= 0) & (made < 1)).all())

    def test_a_type_for_every_value_of_a_matrix(self):
        halves = (np.array([[1, 3], [-1, 5], [1, -2]], "f4").view("u4") >> 16).astype("u2").view("V2")
        saved = np.load(io.BytesIO(self.output_of("-t bf16", npy(halves))))
        self.assertEqual((saved.shape, saved.tobytes()), ((3, 2), halves[[1, 2, 0]].tobytes()))

    def test_parsing_undoes_a_dump(self):
        fields = "--fields a:u128,b:i24be,c:f16,d:bf16,e:f32[2],f:f64,g:bytes3"
        records = self.output_of(f"{fields} --generate 20000")
        text = self.output_of(f"{fields} --dump", records)
        for budget in ("-S1M -T temp", ""):
            parsed = self.output_of(f"{fields} --from lines --to raw {budget}", text)
            self.assert_same(parsed, self.output_of(fields, records))
        strings = b"a\\\t\0" + b"\0\0\0\0" + b"\xff \n\1"
        text = self.output_of("-t str4 --dump", strings)
        parsed = self.output_of(r"--fields s:str4 --from lines -t \t --to raw", text)
        self.assertEqual(parsed, self.output_of("-t str4", strings))

    def test_short_floats_round_to_the_nearest(self):
        values = np.random.default_rng(1).standard_normal(3000) * 10.0 ** np.repeat(np.arange(-9, 3), 250)
        values = np.append(values, [2049, 2051, 65519, np.inf])
        parsed = self.output_of("-t f16 --from lines --to raw", "\n".join(map(str, values.tolist())).encode())
        self.assertTrue(np.array_equal(np.frombuffer(parsed, "f2"), np.sort(values.astype("f2"))))

    def test_columns_go_by_name_or_in_order(self):
        table = b'id;note;n\r\n2;"a;b";7\r\n\r\n1;"""";8\r\n'
        words = "--from csv --to raw --fields"
        self.assertEqual(self.output_of(f"{words} n:uint8,id:uint8", table), b"\7\2\x08\1")
        self.assertEqual(self.output_of(f"{words} a:uint8,b:str3,c:uint8", table), b'\1"\0\0\x08\2a;b\7')

    def test_a_cell_that_does_not_fit_names_its_line(self):
        words = "--from lines --header-lines 1 --to raw --fields a:uint8,b:int8,c:f16,d:str2 -o out"
        for row in (
            "256 0 0 a",
            "-1 0 0 a",
            "0 -129 0 a",
            "1.5 0 0 a",
            "0 0 65520 a",
            "0 0 0 abc",
            "0 0 0",
            "0 0 0 a b",
        ):
            outcome = self.folder.run(words, f"names\n255 -128 1e-99 ab\n\n{row}\n".encode())
            self.assert_refused(outcome, "line 4", context=row)
        self.assert_untouched()
