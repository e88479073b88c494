"""Lines on an OpenCL device, against the installed GNU sort."""

import random
import unittest
from pathlib import Path

from lines_test import gnu_sorted
from support import Case, in_parallel

RUSTICL = Path("/etc/OpenCL/vendors/rusticl.icd")


def tied_text():
    """Lines that tie in each way that a round can meet. Under -S8M, each kind outweighs a slice."""
    rng = random.Random(1)

    def tail(letters, most):
        return bytes(rng.choices(letters, k=rng.randrange(most)))

    kinds = [
        (20_000, lambda: b""),
        (9_000, lambda: b"one line, over and over"),
        (
            30_000,
            lambda: b"https://www." + rng.choice([b"a", b"example", b"b" * 30]) + b".com/" + tail(b"ab", 20),
        ),
        (1_000, lambda: b"p" * 1100 + tail(b"pq", 30)),
        (20_000, lambda: b"z" + b"\0" * rng.randrange(40) + tail(b"\0\xff", 2)),
        (12_000, lambda: b"a first field that many share," + tail(b"abc", 9)),
        (1_500, lambda: b"s" * rng.randrange(400) + b"t"),
        (4, lambda: b"l" * rng.choice([32_765, 32_766, 32_767])),
        (3, lambda: b"h" * 600_000 + tail(b"hi", 3)),
    ]
    lines = [draw() + b"\n" for count, draw in kinds for _ in range(count)]
    rng.shuffle(lines)
    return b"".join(lines)


class DeviceText(Case):
    GIVEN = tied_text()
    JOB = "--from=lines --device opencl --parallel 2 -T temp"

    def compare(self, order, resources, **options):
        outcome = self.folder.run(f"{self.JOB} {order} {resources} --stats=json in", **options)
        self.assertEqual(outcome.status, 0, outcome.message)
        self.assert_same(outcome.output, gnu_sorted(order.split(), self.GIVEN), f"{order} {resources}")
        self.assertEqual(outcome.stats()["device_records"], self.GIVEN.count(b"\n"))
        return outcome.stats()

    def test_ties_in_memory_and_spilled(self):
        def compare_both(order):
            self.assertLessEqual(self.compare(order, "-S48M")["runs"], 1)
            self.assertGreater(self.compare(order, "-S8M")["runs"], 1)

        in_parallel(compare_both, ["", "-r", "-s -t, -k1,1", "-rs -t, -k1,1", "-u -t, -k1,1", "-t, -k2r"])

    def test_each_algorithm(self):
        for algorithm in ("radix", "bucket", "bitonic"):
            self.assertEqual(
                self.compare("-s -t, -k1,1", f"-S40M --algorithm {algorithm}")["algorithm"], algorithm
            )

    @unittest.skipUnless(RUSTICL.exists(), "Mesa's rusticl is not installed")
    def test_on_rusticl(self):
        env = {"RUSTICL_ENABLE": "llvmpipe", "OCL_ICD_VENDORS": RUSTICL}
        self.assertIn("llvmpipe", self.compare("-r", "-S48M", env=env)["device"])

    def test_a_device_that_holds_fewer_lines_than_a_slice(self):
        self.assertGreater(self.compare("-s -t, -k1,1", "-S100M --device-memory 300K")["runs"], 20)

    def test_no_line_leaves_after_a_wrong_result_in_any_round(self):
        words = f"{self.JOB} -S40M in"
        whole = self.folder.run(words, shim={})
        reads = whole.count("flip-read")
        refusals = 0
        for nth in range(1, reads + 1, reads // 6):
            outcome = self.folder.run(words, shim={"fault": f"flip-read {nth} 1"})
            self.assert_same(outcome.output, b"" if outcome.status else whole.output, nth)
            refusals += "wrong result" in outcome.message
        self.assertGreater(refusals, 0)
