"""Runs each command of docs/recipes.md on small files, and checks what it writes."""

import gzip
import json
import os
import re
import struct
import subprocess
from collections import Counter
from math import fsum
from pathlib import Path

import numpy as np
from support import PROGRAM, Case

PAGE = Path(__file__).resolve().parents[2] / "docs" / "recipes.md"
COMMANDS = re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)


def text_of(lines):
    return "".join(f"{line}\n" for line in lines).encode()


class Recipes(Case):
    """A test is named for a word of the command that it runs."""

    def setUp(self):
        super().setUp()
        self.rng = np.random.default_rng(1)

    @staticmethod
    def commands_of(test):
        return [command for command in COMMANDS if test.removeprefix("test_") in re.findall(r"\w+", command)]

    def cook(self):
        (command,) = self.commands_of(self._testMethodName)
        environment = {**os.environ, "PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}"}
        subprocess.run(
            ["bash", "-eo", "pipefail", "-c", command], cwd=self.folder.path, env=environment, check=True
        )

    def numbers(self, below, count=500):
        return self.rng.integers(0, below, count).tolist()

    def table(self, dtype, below):
        rows = np.zeros(500, dtype)
        for name in rows.dtype.names:
            rows[name] = self.numbers(below)
        return rows

    def load(self, name):
        return np.load(self.folder.path / name)

    def orders(self):
        rows = list(zip(range(500), self.numbers(50), self.numbers(999)))
        self.folder.write("orders.csv", self.as_orders(rows))
        return rows

    @staticmethod
    def as_orders(rows):
        return text_of(["order,customer,price", *(",".join(map(str, row)) for row in rows)])

    def test_every_command_has_a_test(self):
        tested = [self.commands_of(name) for name in dir(self) if name.startswith("test_")]
        self.assertCountEqual(sum(tested, []), COMMANDS)

    def test_kmers(self):
        kmers = self.numbers(400)
        self.folder.write("kmers.bin", np.array(kmers, "u8"))
        self.cook()
        self.assertEqual(
            self.load("kmers.npy").tolist(), sorted(x for x in Counter(kmers).items() if x[1] > 1)
        )

    def test_duplicates(self):
        hashes = self.numbers(900)
        lines = [f"{value:064x}  file{number}" for number, value in enumerate(hashes)]
        self.folder.write("hashes.txt", text_of(lines))
        self.cook()
        repeated = [line for line, value in zip(lines, hashes) if hashes.count(value) > 1]
        self.assertEqual(self.folder.read("duplicates.txt"), text_of(sorted(repeated)))

    def test_frequent(self):
        words = [f"word{number}" for number in self.numbers(60)]
        self.folder.write("words.txt", text_of(words))
        self.cook()
        lines = sorted((f"{count:7} {word}" for word, count in Counter(words).items()), reverse=True)
        self.assertEqual(self.folder.read("frequent.txt"), text_of(lines[:20]))

    def test_corpus(self):
        documents = [{"id": i, "text": f"é {number}"} for i, number in enumerate(self.numbers(200))]
        held_out = [f"é {number}" for number in self.numbers(200, 50)]
        self.folder.write("corpus.jsonl.gz", gzip.compress(text_of(map(json.dumps, documents))))
        self.folder.write("benchmark.jsonl", text_of(f'{{"text":"{text}"}}' for text in held_out))
        self.cook()
        firsts = {document["text"]: json.dumps(document) for document in reversed(documents)}
        expected = text_of(firsts[text] for text in sorted(firsts) if text not in held_out)
        self.assertEqual(gzip.decompress(self.folder.read("clean.jsonl.gz")), expected)

    def test_fresh(self):
        seen, found = (np.array(self.numbers(700), "u8") for _ in range(2))
        self.folder.write("seen.bin", seen)
        self.folder.write("found.bin", found)
        self.cook()
        self.assertEqual(self.folder.read("fresh.bin"), np.setdiff1d(found, seen).tobytes())

    def test_members(self):
        rows = self.orders()
        self.folder.write("members.csv", b"customer,name\n31,Ada\n4,Ben\n")
        self.cook()
        theirs = sorted((row for row in rows if row[1] in (4, 31)), key=lambda row: (row[1], -row[2]))
        self.assertEqual(self.folder.read("theirs.csv"), self.as_orders(theirs))

    def test_images(self):
        images = self.rng.integers(0, 256, (300, 8, 8), "u1")
        np.save(self.folder.path / "images.npy", images)
        np.save(self.folder.path / "labels.npy", np.arange(300))
        self.cook()
        order = self.load("labels.shuffled.npy")
        self.assertCountEqual(order, range(300))
        self.assertNotEqual(order.tolist(), sorted(order))
        self.assertTrue(np.array_equal(self.load("images.shuffled.npy"), images[order]))

    def test_sample(self):
        header, *rows = self.as_orders(self.orders()).splitlines()
        self.cook()
        first, *drawn = self.folder.read("sample.csv").splitlines()
        self.assertEqual((first, len(drawn), len(set(drawn) & set(rows))), (header, 100, 100))

    def test_events(self):
        events = [{"user": {"id": user}, "serial": i} for i, user in enumerate(self.numbers(150))]
        self.folder.write("day-1.jsonl", text_of(map(json.dumps, events[:200])))
        self.folder.write("day-2.jsonl", text_of(map(json.dumps, events[200:])))
        self.cook()
        texts = [gzip.decompress(self.folder.read(f"events-{i:02}.jsonl.gz")) for i in range(16)]
        shards = [[json.loads(line) for line in text.splitlines()] for text in texts]
        self.assertEqual(sum(shards, []), sorted(events, key=lambda event: event["user"]["id"]))
        self.assertTrue(all(left[-1]["user"] != right[0]["user"] for left, right in zip(shards, shards[1:])))

    def test_bed(self):
        reads = [(f"chr{number}", start) for number, start in zip(self.numbers(12), self.numbers(10**5))]

        def bed(reads):
            return text_of(["# genome", *(f"{name}\t{start}\t{start + 50}" for name, start in reads)])

        self.folder.write("reads.bed.gz", gzip.compress(bed(reads)))
        self.cook()
        self.assertEqual(gzip.decompress(self.folder.read("reads.sorted.bed.gz")), bed(sorted(reads)))

    def test_bus(self):
        header = struct.pack("<4s4I", b"BUS\0", 1, 16, 12, 5) + b"reads"
        rows = self.table("u8,u8,i4,u4,u4,u4", 3)
        rows["f5"] = 0
        self.folder.write("output.bus", header + rows.tobytes())
        self.cook()
        totals = Counter()
        for barcode, umi, kind, count, flags, _ in rows.tolist():
            totals[barcode, umi, kind, flags] += count
        expected = [(*key[:3], count, key[3], 0) for key, count in sorted(totals.items())]
        self.assertEqual(self.folder.read("sorted.bus"), header + np.array(expected, rows.dtype).tobytes())

    def test_las(self):
        points = self.table("i4,i4,i4,u2,u4,u4,f8", 10**4)
        header = bytearray(b"LASF".ljust(400, b"\0"))
        struct.pack_into("<I", header, 96, len(header))
        struct.pack_into("<Q", header, 247, len(points))
        self.folder.write("survey.las", header + points.tobytes() + b"extended records")
        self.cook()
        by_time = points[np.argsort(points["f6"], kind="stable")]
        self.assertEqual(self.folder.read("by-time.las"), header + by_time.tobytes() + b"extended records")

    def test_ticks(self):
        venues = [np.sort(self.table("u8,S8,f8,u4", 999)) for _ in range(3)]
        for number, ticks in enumerate(venues):
            self.folder.write(f"venue-{number}.ticks", ticks.tobytes())
        self.cook()
        ticks = np.concatenate(venues)
        self.assertEqual(
            self.folder.read("all.ticks"), ticks[np.argsort(ticks["f0"], kind="stable")].tobytes()
        )

    def test_turnover(self):
        trades = self.table("S8,f8", 9)
        trades["f1"] = self.rng.uniform(1, 1e6, len(trades))
        self.folder.write("trades.bin", trades.tobytes())
        self.cook()
        got = [line.split(b"\t") for line in self.folder.read("turnover.tsv").splitlines()]
        expected = [
            (symbol, fsum(trades["f1"][trades["f0"] == symbol])) for symbol in np.unique(trades["f0"])
        ]
        self.assertEqual([(symbol, float(total)) for symbol, total in got], expected)

    def test_edges(self):
        edges = list(zip(self.numbers(30), self.numbers(30)))
        self.folder.write(
            "edges.txt", text_of(["# a graph", *(f"{source}\t{target}" for source, target in edges)])
        )
        self.cook()
        self.assertEqual(self.load("edges.npy").tolist(), sorted(set(edges)))
