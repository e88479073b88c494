"""Runs the program that $VASTSORT names in a scratch folder, under the shim that $VASTSORT_SHIM names."""

import json
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

PROGRAM = os.environ["VASTSORT"]
MIB = 1 << 20
OLD = b"the old output"
LITTLE_MEMORY = f"--rss={MIB}"  # Linux ignores this limit, but a job plans for it and avoids the page cache.
STRANGER = 54321  # A user with no processes.
as_root = unittest.skipUnless(os.geteuid() == 0, "only root can act for another user")


def random_keys(count, seed=1):
    return np.random.default_rng(seed).integers(0, 2**64, count, dtype="u8")


def takes_direct_io(folder):
    try:
        os.close(os.open(folder / "in", os.O_RDONLY | os.O_DIRECT))
    except OSError:
        return False
    return True


def in_parallel(work, items):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, items))


@dataclass
class Outcome:
    status: int
    output: bytes
    message: str
    calls: list  # The words of each line of the shim's log.

    def count(self, what):
        return sum(what in call[:2] for call in self.calls)

    def names(self):
        return [call[1] for call in self.calls]

    def hit(self):
        return next((call[1] for call in self.calls if call[2:]), None)

    def peak_mib(self):
        (kibibytes,) = (int(call[1]) for call in self.calls if call[0] == "peak")
        return kibibytes / 1024

    def stats(self):
        return json.loads(self.message)


class Folder:
    """Holds "in", an old "out" and an empty "temp"."""

    def __init__(self, given=b""):
        self.root = Path(tempfile.mkdtemp(prefix="vastsort-test-")).resolve()
        self.path = self.root / "work"
        (self.path / "temp").mkdir(parents=True)
        self.write("in", given)
        self.write("out", OLD)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.root)

    def write(self, name, data):
        (self.path / name).write_bytes(data)

    def read(self, name):
        return (self.path / name).read_bytes()

    def names(self):
        return sorted(str(path.relative_to(self.path)) for path in self.path.rglob("*"))

    def start(self, words, *, shim=None, limits=None, env=None, program=PROGRAM, **options):
        """`shim` holds the shim's settings, without their prefix. `limits` holds options for prlimit."""
        (self.root / "log").write_bytes(b"")
        settings = {f"SHIM_{name.upper()}": value for name, value in (shim or {}).items()}
        if shim is not None:
            settings["SHIM_LOG"] = self.root / "log"
            settings["LD_PRELOAD"] = os.environ["VASTSORT_SHIM"]
            settings["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        command = [program, *words.split()]
        if limits:
            command = ["prlimit", *limits.split(), *command]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        environment = {**os.environ, **settings, **(env or {})}
        return subprocess.Popen(command, cwd=self.path, env=environment, **{**streams, **options})

    def finish(self, process, given=None):
        with process:
            try:
                output, message = process.communicate(given, timeout=200)
            finally:
                process.kill()
        calls = [line.split() for line in (self.root / "log").read_text().splitlines()]
        return Outcome(process.returncode, output, message.decode(), calls)

    def run(self, words, given=None, **options):
        if given is not None:
            options["stdin"] = subprocess.PIPE
        return self.finish(self.start(words, **options), given)

    def run_with_pause(self, words, call, meanwhile, **options):
        """Calls `meanwhile` with the process, which is stopped just before a call such as "pread 3"."""
        process = self.start(words, shim={"signal": f"{call} {signal.SIGSTOP:d}"}, **options)
        state = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        try:
            assert state.si_code == os.CLD_STOPPED, f"the program ended before {call}"
            meanwhile(process)
        finally:
            process.send_signal(signal.SIGCONT)
        return self.finish(process)


class Case(unittest.TestCase):
    """Its folder holds keys that take three runs under -S1M."""

    KEYS = random_keys(300_000)
    GIVEN = KEYS.tobytes()
    SORTED = np.sort(KEYS).tobytes()
    SPILL = "-t u64 -S1M -T temp --parallel 2"

    def setUp(self):
        self.folder = Folder(self.GIVEN)
        self.addCleanup(self.folder.__exit__)

    def as_another_user(self):
        """Opens the folder to everyone. Returns options for running in it."""
        self.folder.root.chmod(0o755)
        for name, mode in ((".", 0o777), ("temp", 0o777), ("in", 0o644)):
            (self.folder.path / name).chmod(mode)
        program = shutil.copy(PROGRAM, self.folder.root)
        return {"user": STRANGER, "group": STRANGER, "extra_groups": [], "program": program}

    def assert_same(self, got, expected, context=""):
        self.assertTrue(got == expected, f"{context} other bytes: {len(got)} for {len(expected)}")

    def assert_done(self, outcome, context=""):
        self.assertEqual((outcome.status, outcome.message), (0, ""), context)

    def assert_sorted(self, outcome, name="out"):
        self.assert_done(outcome)
        self.assert_same(self.folder.read(name), self.SORTED)

    def assert_refused(self, outcome, *words, context=""):
        self.assertEqual(outcome.status, 2, f"{context} {outcome.message}")
        self.assertRegex(outcome.message, r"\Avastsort: [^\n]+\n\Z", context)
        for word in words:
            self.assertIn(word, outcome.message, context)

    def assert_untouched(self, folder=None, given=None, context=""):
        folder = folder or self.folder
        self.assert_same(folder.read("in"), given or self.GIVEN, context)
        self.assert_same(folder.read("out"), OLD, context)
        self.assertEqual(folder.names(), ["in", "out", "temp"], context)


# A shell starts background jobs with these ignored, and the program would leave them so.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    signal.signal(number, signal.default_int_handler)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
