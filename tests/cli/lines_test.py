"""Lines, against the installed GNU sort and uniq."""

import json
import os
import random
import re
import subprocess

import numpy as np
from support import MIB, PROGRAM, Case, Outcome, in_parallel

WORDS = [
    *b"0 -0 7 007 +7 7.0 .5 -.5 - . .. 1e3 1E-3 1e 0x1F 0x 1,000 inf -inf 1e5000".split(),
    *b"3K 5000M 1G 2.5k 1m 0K -3K".split(),
    *b"18446744073709551616 18446744073709551617 1.0000000000000000001 1.00000000000000000001".split(),
    *b"JAN feb Dec a A ab a-b a_b Z v1.10 v1.9 v1.9~rc x.tar.gz x.tar a0 a00.x .a ~ chr10 chr2".split(),
    *(
        b"",
        b" ",
        b"  a",
        b"\ta",
        b"a\r",
        b"\x01b",
        b"\0",
        b"a\0b",
        b"\v1",
        b"\xc3\xa9",
        b"\xff",
        b"p" * 70,
        b" " * 33,
    ),
]
VERSION = re.search(rb"(\d+)\.(\d+)", subprocess.check_output(["sort", "--version"]))
GNU_IS_CURRENT = tuple(map(int, VERSION.groups())) >= (9, 11)
if GNU_IS_CURRENT:
    WORDS += b"nan -nan nan(3) 1R 1Q".split()


def reference(program, options, given, **env):
    env = {**os.environ, "LC_ALL": "C", **env}
    return subprocess.run([program, *options], input=given, capture_output=True, env=env, check=False)


def gnu_sorted(options, given, **env):
    done = reference("sort", options, given, **env)
    done.check_returncode()
    return done.stdout


def draw_word(rng):
    def digits():
        return bytes(
            rng.choices(rng.choice([b"0123456789", b"09"]), k=rng.choice([0, 1, 2, 7, 8, 9, 16, 19, 20, 50]))
        )

    if rng.random() < 0.7:
        return rng.choice(WORDS)
    return (
        rng.choice([b"", b"-"])
        + digits()
        + rng.choice([b"", b"." + digits()])
        + rng.choice([b"", b"e-9", b"K"])
    )


def draw_letters(rng):
    ordering = (
        "nd"
        if rng.random() < 0.02
        else rng.choice(["", "", "", "n", "n", "g", "h", "M", "V", "d", "i", "Vi"])
    )
    return ordering + "".join(letter for letter in "bfr" if rng.random() < 0.2)


def draw_key(rng):
    def place(characters):
        return str(rng.choice([1, 1, 2, 2, 3, 9])) + (
            f".{rng.choice(characters)}" if rng.random() < 0.3 else ""
        )

    start = place([1, 2, 3, 40]) + (draw_letters(rng) if rng.random() < 0.5 else "")
    return start + (
        "," + place([0, 1, 3, 40]) + rng.choice(["", "", "", "b", "r"]) if rng.random() < 0.7 else ""
    )


def draw_options(rng):
    options = [f"-{letter}" for letter in draw_letters(rng)]
    options += [f"-{letter}" for letter in "suz" if rng.random() < 0.25]
    if rng.random() < 0.4:
        options.append("-t" + rng.choice([":", " ", "\t", "\\0"]))
    return options + ["-k" + draw_key(rng) for _ in range(rng.choice([0, 0, 1, 1, 2, 3]))]


def draw_text(rng, options, size):
    """About `size` bytes of lines, with repeats. The last line is not ended."""
    gaps = [b" ", b":", b"\t", b"", b"  ", b"\n"]
    lines = [b"".join(draw_word(rng) + rng.choice(gaps) for _ in range(rng.randrange(5))) for _ in range(400)]
    endings = [draw_word(rng) for _ in range(20)]
    count = size * len(lines) // sum(map(len, lines))
    pairs = zip(rng.choices(lines, k=count), rng.choices(endings, k=count))
    text = (b"\0" if "-z" in options else b"\n").join(map(b"".join, pairs))
    if "V" in "".join(options) and not GNU_IS_CURRENT:
        # Older releases take a whole key such as ".a" for an extension.
        starts_anywhere = "." in "".join(options)
        text = re.sub(rb"\.(?!\d)" if starts_anywhere else rb"(?<![A-Za-z0-9])\.(?!\d)", b"", text)
    return text


class Lines(Case):
    def run_program(self, *words, given=b"", **env):
        done = subprocess.run(
            [PROGRAM, *words],
            input=given,
            capture_output=True,
            cwd=self.folder.path,
            env={**os.environ, **env},
            timeout=200,
            check=False,
        )
        return Outcome(done.returncode, done.stdout, done.stderr.decode(), [])

    def assert_gives(self, expected, *words, **options):
        outcome = self.run_program(*words, **options)
        self.assert_done(outcome, words)
        self.assert_same(outcome.output, expected, words)

    def write_parts(self, name, parts):
        names = [f"{name}-{number}" for number in range(len(parts))]
        for part_name, part in zip(names, parts):
            self.folder.write(part_name, part)
        return names

    def compare(self, seeds, size, *resources):
        """Odd seeds come through a pipe, and even ones from two files. Returns the jobs' statistics."""

        def compare_one(seed):
            rng = random.Random(seed)
            options = draw_options(rng)
            text = draw_text(rng, options, size)
            cut = text.find(b"\0" if "-z" in options else b"\n", len(text) // 3) + 1
            files = [] if seed % 2 else self.write_parts(seed, [text[:cut], text[cut:]])
            expected = reference("sort", options, text)
            outcome = self.run_program(
                "--from=lines", "--stats=json", *resources, *options, *files, given=text
            )
            context = f"seed {seed}: {options} {outcome.message}"
            self.assertEqual(outcome.status, expected.returncode, context)
            self.assert_same(outcome.output, expected.stdout, context)
            return outcome.status == 0 and json.loads(outcome.message)

        return list(filter(None, in_parallel(compare_one, seeds)))

    def test_in_memory(self):
        self.compare(range(300), 10_000, "--device=cpu")

    def test_spilled_and_verified(self):
        jobs = self.compare(range(1000, 1016), 2 * MIB, "--device=cpu", "-S1M", "-Ttemp", "--verify")
        self.assertTrue(any(job["runs"] > 1 for job in jobs))

    def test_lines_that_repeat(self):
        """Frequent lines are collapsed in tables, which rare ones overflow and huge ones pass by."""
        rng = random.Random(7)
        endings = (b"", b"\0", b"\0\0", b" and a tail that is longer than two words")
        lines = [b"%d%s" % (int(300_000 ** rng.random()), rng.choice(endings)) for _ in range(300_000)]
        text = b"\n".join([*lines, b"", b"7" * 70_000, b"", b"7" * 70_000, b""])
        for options, budget in (([], "-S1M"), (["-rn"], "-S2M"), (["-r"], "-S1G")):
            ordered = gnu_sorted(options, text)
            resources = ["--from=lines", "--parallel=3", budget, "-Ttemp"]
            counted = reference("uniq", ["-c"], ordered).stdout
            self.assert_gives(counted, *resources, "--count", *options, given=text)
            first = b"".join(line + b"\n" for line in counted.split(b"\n")[:50])
            self.assert_gives(first, *resources, "--count", "--limit=50", *options, given=text)
            self.assert_gives(gnu_sorted(["-u", *options], text), *resources, "-u", *options, given=text)

    def test_runs_of_nuls_beside_blank_lines(self):
        rng = random.Random(8)
        lengths = [0] * 2000 + [rng.randrange(40) for _ in range(500)] + [50_000, 49_999]
        lines = [b"\0" * length + rng.choice((b"", b"", b"x")) for length in lengths]
        rng.shuffle(lines)
        text = b"\n".join(lines)
        for options in ([], ["-r"], ["-u"]):
            self.assert_gives(gnu_sorted(options, text), "--from=lines", *options, given=text)

    def test_many_tiny_files_keep_their_order(self):
        rng = random.Random(9)
        parts = [
            b"".join(b"%d %d\n" % (rng.randrange(50), n) for _ in range(size))
            for n, size in enumerate([*[3] * 300, 100_000] * 2)
        ]
        expected = gnu_sorted(["-sn"], b"".join(parts))
        for budget in ("-S1M", "-S1G"):
            self.assert_gives(expected, "-sn", budget, "-Ttemp", *self.write_parts("tiny", parts))

    def test_on_opencl(self):
        jobs = self.compare(range(2000, 2004), MIB // 4, "--device=opencl")
        jobs += self.compare(range(2004, 2006), 2 * MIB, "--device=opencl", "-S1M", "-Ttemp")
        self.assertTrue(all(job["device_records"] > 0 for job in jobs))

    def test_merging_and_checking(self):
        def merge_and_check(seed):
            rng = random.Random(seed)
            options = draw_options(rng)
            texts = [draw_text(rng, options, 3000) for _ in range(3)]
            if reference("sort", options, b"").returncode != 0:
                return
            parts = [gnu_sorted([word for word in options if word != "-u"], text) for text in texts]
            files = self.write_parts(seed, parts)
            merged = gnu_sorted(["-m", *options, *(self.folder.path / name for name in files)], b"")
            self.assert_gives(merged, "--from=lines", "-m", "--batch-size=2", *options, *files)
            for text, check in ((texts[0], "-c"), (parts[0], "-C"), (merged, "--check")):
                expected = reference("sort", [check, *options], text)
                outcome = self.run_program("--from=lines", check, *options, given=text)
                self.assertEqual(
                    (outcome.status, outcome.output), (expected.returncode, b""), (seed, check, options)
                )
                number = re.findall(r"\d+", outcome.message)[:1]
                self.assertEqual(
                    number, [n.decode() for n in re.findall(rb"^\S*sort: -:(\d+):", expected.stderr)]
                )

        in_parallel(merge_and_check, range(3000, 3030))

    def test_count_limit_and_index(self):
        text = draw_text(random.Random(1), [], 2 * MIB) + b"\n"
        lines = text.split(b"\n")[:-1]
        for options in ([], ["-rn"], ["-k2,2f"]):
            ordered = gnu_sorted(options, text)
            counted = reference("uniq", ["-c"], ordered).stdout
            for budget in ("-S1M", "-S100M"):
                words = ["--from=lines", budget, "-Ttemp", *options]
                self.assert_gives(counted, *words, "--count", given=text)
                self.assert_gives(
                    b"\n".join(ordered.split(b"\n")[:7]) + b"\n", *words, "--limit=7", given=text
                )
        positions = np.array(sorted(range(len(lines)), key=lines.__getitem__, reverse=True), "u8")
        self.assert_gives(positions.tobytes(), "--from=lines", "-r", "--index", "-S1M", "-Ttemp", given=text)

    def test_ends_of_inputs(self):
        self.assert_gives(b"")
        self.assert_gives(b"\n\n", given=b"\n\n")
        self.assert_gives(b"a\nb\nq\n", *self.write_parts("open", [b"q\nb", b"", b"a"]))

    def test_headers(self):
        files = self.write_parts("table", [b"name\n#1\nz\n#2\n", b"name\n#1\nb", b"other\na\n"])
        self.assert_gives(b"name\n#1\n#2\nb\nz\n", "--header-lines=1", "--comment=#", *files[:2])
        self.assert_refused(self.run_program("--header-lines=1", *files), "table-2", "--first-header")
        self.assert_gives(b"name\nz\nb\na\n#2\n#1\n", "--header-lines=1", "--first-header", "-ru", *files)
        self.assert_gives(b"##b\n#a\n9\n10\n", "--comment=#", "-n", given=b"##b\n#a\n10\n9\n")
        self.assert_gives(b"b\na\n", "--header-lines=5", given=b"b\na")

    def test_a_random_order_keeps_equal_keys_together(self):
        text = b"".join(b"%d %d\n" % (number % 500, number) for number in range(200_000))
        self.folder.write("seed", bytes(range(16)))
        shuffled = self.run_program("-k1,1R", "--random-source=seed", given=text).output
        self.assert_gives(shuffled, "-k1,1R", "--random-source=seed", "-S1M", "-Ttemp", given=text)
        self.assert_same(gnu_sorted(["-k2n"], shuffled), text)
        keys = np.array(shuffled.split()[::2], int)
        steps = np.diff(keys)
        self.assertEqual(np.count_nonzero(steps), 499)
        self.assertGreater(np.count_nonzero(steps < 0), 150)

    def test_a_locale(self):
        name = "de_DE.ISO-8859-1"
        subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", self.folder.root / name], check=True)
        # No collated text has digits, beside which the C library's strxfrm and strcoll can disagree.
        words = "a A ä Ä ae ß ss Z é a-b a\0b -a Mär mär Mai Okt Dez Dec".encode("latin-1").split() + [b""]
        numbers = b"1.000 1,5 1.5 999 -1.0,5 .5 1..2 2,5K 1.2K 1.K 1,5e3".split()
        for pool, choices in (
            (words, "-b -r -u -f -fu -d -i -M -k2 -rk2,2f -sk1,1"),
            (numbers, "-sn -un -sh -sg"),
        ):
            text = b"".join(first + b" " + second + b"\n" for first in pool for second in pool)
            for option in choices.split():
                expected = gnu_sorted([option], text, LC_ALL=name, LOCPATH=self.folder.root)
                self.assert_gives(
                    expected, "--from=lines", "--locale", name, option, given=text, LOCPATH=self.folder.root
                )
        self.assert_gives(b"B\na\n", given=b"a\nB\n", LC_ALL=name, LOCPATH=self.folder.root)

    def test_the_longest_line_is_an_eighth_of_the_budget(self):
        short = b"b\n" * 1233
        fits = b"a" * (MIB // 8 - 1) + b"\n"
        self.assert_gives(fits + short, "-S1M", "-Ttemp", given=short + fits)
        self.folder.write("long", short + b"aa" + fits + short)
        self.assert_refused(self.run_program("-S1M", "-Ttemp", "long"), "line 1234", "long")
        self.assert_refused(self.run_program("-S1M", "-Ttemp", given=short + b"a" * 3 * MIB), "line 1234")

    def test_what_is_not_text_is_refused(self):
        self.assert_refused(self.run_program("in", "-o", "out"), "--type")
        self.assert_refused(self.run_program("-o", "out", given="b\na\n".encode("utf-16")), "UTF-16", "iconv")
        self.assert_untouched()
