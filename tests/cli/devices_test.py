"""OpenCL devices that are missing or fail. With VASTSORT_TEST_ROUNDS set, the sweep skips no call."""

import io
import os
import signal

import numpy as np
from support import Case, Folder, in_parallel, random_keys

NOT_AVAILABLE, ALLOCATION_FAILURE, OUT_OF_RESOURCES = -2, -4, -5
# Vendor, compute units, MHz, and whether its memory is the host's.
H100, GT_1030, RTX_3060 = "0x10DE 132 1980 0", "0x10DE 3 1468 0", "0x10DE 28 1777 0"
ARC_A380, RADEON_8060S = "0x8086 128 2450 0", "0x1002 40 2900 1"


class NamedDevice(Case):
    KEYS = random_keys(20_000).view("u4")
    GIVEN = KEYS.tobytes()
    SORTED = np.sort(KEYS).tobytes()
    JOB = "-t u32 -S1M -T temp --parallel 1 --device opencl --algorithm radix --device-memory 300K"

    def test_any_failed_call_gives_the_right_output_or_loses_nothing(self):
        whole = self.folder.run(f"{self.JOB} --stats=json in", shim={})
        self.assertGreater(whole.stats()["runs"], 1)
        faults = []
        for name in sorted({call[1] for call in whole.calls if call[0] == "opencl"}):
            count = whole.count(name)
            step = 1 if count < 30 or "VASTSORT_TEST_ROUNDS" in os.environ else count // 8
            faults += [f"{name} {nth} {OUT_OF_RESOURCES}" for nth in range(1, count + 1, step)]

        def attempt(fault):
            with Folder(self.GIVEN) as folder:
                outcome = folder.run(f"{self.JOB} in -o out", shim={"fault": fault})
                if outcome.status == 0:
                    self.assert_done(outcome, fault)
                    self.assert_same(folder.read("out"), self.SORTED, fault)
                else:
                    self.assert_refused(outcome, "OpenCL", context=fault)
                    self.assert_untouched(folder, context=fault)
                return outcome.status

        self.assertIn(2, in_parallel(attempt, faults))

    def test_an_allocation_that_fails_when_first_used_shrinks_the_chunk(self):
        def chunk_records(shim):
            outcome = self.folder.run(f"{self.JOB} --stats=json in", shim=shim)
            self.assert_same(outcome.output, self.SORTED, outcome.message)
            return outcome.stats()["chunk_records"]

        late = {"fault": f"clEnqueueFillBuffer 3 {ALLOCATION_FAILURE}"}
        self.assertLess(chunk_records(late), chunk_records({}))

    def test_a_device_lost_in_the_middle_of_a_pipe(self):
        shim = {"fault": f"clEnqueueWriteBuffer -4 {OUT_OF_RESOURCES}"}
        self.assert_refused(self.folder.run(f"{self.JOB} -o out", self.GIVEN * 3, shim=shim), "OpenCL")
        self.assert_untouched()

    def test_no_driver(self):
        bare = {"OCL_ICD_VENDORS": self.folder.path / "temp", "OCL_ICD_FILENAMES": ""}
        self.assert_refused(self.folder.run(f"{self.JOB} in -o out", env=bare), "OpenCL found no device")
        self.assert_untouched()

    def test_a_driver_does_not_change_how_the_program_dies(self):
        # LLVM, which PoCL loads, takes all of these for itself.
        numbers = (
            signal.SIGINT,
            signal.SIGTERM,
            signal.SIGQUIT,
            signal.SIGUSR1,
            signal.SIGXCPU,
            signal.SIGPIPE,
        )
        for number in numbers:
            for call in ("clCreateKernel 1", "clEnqueueNDRangeKernel 2", "fsync 1"):
                shim = {"quirks": "no-tmpfile", "signal": f"{call} {number:d}"}
                outcome = self.folder.run(f"{self.JOB} in -o out", shim=shim)
                self.assertEqual((outcome.status, outcome.message), (-number, ""), shim)
                self.assert_untouched(context=shim)


class SilentFaults(Case):
    """Every call succeeds, but the device does something else."""

    KEYS = random_keys(20_000)
    GIVEN = KEYS.tobytes()
    SORTED = np.sort(KEYS).tobytes()
    DEVICE = "--parallel 1 -T temp --device opencl"
    JOB = f"-t u64 {DEVICE} --algorithm radix in"

    def sweep(self, words, name, code=1, most=8):
        """No fault may change the output. Returns the messages of the runs that failed."""
        whole = self.folder.run(words, shim={})
        self.assert_done(whole)
        count = whole.count(name)
        self.assertGreater(count, 0, name)

        def attempt(nth):
            context = f"{words}: {name} {nth}"
            with Folder(self.folder.read("in")) as folder:
                outcome = folder.run(words, shim={"fault": f"{name} {nth} {code}"})
            if outcome.status == 0:
                self.assert_same(outcome.output, whole.output, context)
                return None
            self.assertEqual(outcome.output, whole.output[: len(outcome.output)], context)
            # On a CPU, a kernel that is fed garbage can crash the process.
            if outcome.status > 0:
                self.assert_refused(outcome, "OpenCL", context=context)
            return outcome.message

        messages = in_parallel(attempt, range(1, count + 1, -(-count // most)))
        return [message for message in messages if message is not None]

    def test_a_failure_that_only_an_event_tells(self):
        messages = self.sweep(self.JOB, "event-status", OUT_OF_RESOURCES, most=12)
        self.assertTrue(any("cannot run 'radix_" in message for message in messages), messages)

    def test_a_dropped_launch(self):
        self.folder.write("in", (self.KEYS & 0xFF0000000000FF0F).tobytes())
        for words in ("-t u64 --algorithm radix", "-t u64 --algorithm bucket", "-w 16 -k 0:bytes16"):
            self.assertTrue(self.sweep(f"{words} {self.DEVICE} in", "drop-launch"), words)

    def test_a_device_that_stops_running_kernels_does_not_hang_the_program(self):
        self.folder.write("in", (self.KEYS & 0xFF).tobytes())
        for words, first in (("-t u64 --algorithm bucket", 2), ("-w 16 -k 0:bytes16", 1)):
            shim = {"fault": f"drop-launch -{first} 1"}
            self.assert_refused(self.folder.run(f"{words} {self.DEVICE} in", shim=shim), "wrong result")

    def test_no_wrong_byte_reaches_a_pipe(self):
        for words in ("", "-u", "--limit 5", "--index", "-u --to npy"):
            self.assertTrue(self.sweep(f"{self.JOB} {words}", "flip-read", most=3), words)

    def test_a_file_is_left_alone(self):
        for words in ("-o in", "--limit 5 -o out", "--device-memory 200K -o out"):
            outcome = self.folder.run(f"{self.JOB} {words}", shim={"fault": "flip-read 1 1"})
            self.assert_refused(outcome, "wrong result", context=words)
            self.assert_untouched(context=words)

    def test_ties_that_change_places(self):
        records = np.stack([np.zeros_like(self.KEYS), self.KEYS], axis=1)
        for given, words, size in (
            (records, "-w 16 -k 0:u64", 16),
            (np.tile([0.0, -0.0], 9000), "-t f64", 8),
        ):
            self.folder.write("in", given.tobytes())
            shim = {"fault": f"swap-read 1 {size}"}
            self.assert_refused(
                self.folder.run(f"{words} {self.DEVICE} in -o out", shim=shim), "wrong result"
            )

    def test_a_histogram(self):
        words = f"-t u64 {self.DEVICE} --histogram=2000 in"
        for name in ("drop-launch", "flip-read"):
            self.assertTrue(self.sweep(words, name), name)

    def test_gpus_are_ranked_by_speed_and_not_by_compute_units(self):
        for gpus, best in (([ARC_A380, RTX_3060], "gpu1"), ([GT_1030, RADEON_8060S], "gpu0")):
            shim = {"quirks": "gpu", "gpus": ",".join(gpus)}
            env = {"POCL_DEVICES": "pthread pthread"}
            outcome = self.folder.run("-t u64 --device gpu --stats=json in", shim=shim, env=env)
            self.assertEqual(outcome.stats()["device"], best)


class AutomaticDevice(Case):
    """The shim passes the machine's OpenCL device off as a GPU. The job is just large enough to want one."""

    KEYS = random_keys(25_000_000).view("u4")
    GIVEN = KEYS.tobytes()
    SORTED = np.sort(KEYS).tobytes()

    def falls_back(self, words, fault, gpu=H100, **options):
        shim = {"quirks": "gpu", "gpus": gpu, "fault": fault}
        outcome = self.folder.run(
            f"-t u32 --parallel 1 -T temp --stats=json in {words}", shim=shim, **options
        )
        self.assertEqual(outcome.status, 0, outcome.message)
        self.assertEqual((outcome.stats()["device"], outcome.stats()["records"]), ("cpu", len(self.KEYS)))
        self.assertIn("OpenCL", outcome.stats()["device_failure"])
        return outcome

    def test_no_driver(self):
        bare = {"OCL_ICD_VENDORS": self.folder.path / "temp", "OCL_ICD_FILENAMES": ""}
        self.assert_same(self.falls_back("", "", env=bare).output, self.SORTED)

    def test_a_busy_device(self):
        self.assert_same(self.falls_back("", f"clCreateContext 1 {NOT_AVAILABLE}").output, self.SORTED)

    def test_an_integrated_or_weak_gpu_is_not_opened(self):
        for gpu in (RADEON_8060S, GT_1030):
            outcome = self.falls_back("-o out", "", gpu)
            self.assertIn("unlikely to beat the CPU", outcome.stats()["device_failure"])
            self.assertEqual(outcome.count("clCreateContext"), 0)

    def test_a_wrong_result_on_its_way_to_a_pipe(self):
        outcome = self.falls_back("", "flip-read 5 1")
        self.assertIn("wrong result", outcome.stats()["device_failure"])
        self.assert_same(outcome.output, self.SORTED)

    def test_lost_on_the_third_chunk(self):
        # Each chunk ends with one wait for the queue.
        outcome = self.falls_back("-S64M --device-memory 20M -o out", f"clFinish -3 {OUT_OF_RESOURCES}")
        self.assertGreater(outcome.stats()["device_records"], len(self.KEYS) // 12)  # Two chunks are kept.
        self.assert_same(self.folder.read("out"), self.SORTED)

    def test_positions_go_on_where_a_lost_device_stopped(self):
        # A job must be large to want a GPU. Counts keep its output small, and still show a lost record.
        keys, repeats = np.random.default_rng(1).permutation(40_000).astype("u2"), 1000
        self.folder.write("in", np.repeat(keys, repeats).tobytes())
        shim = {"quirks": "gpu", "gpus": H100, "fault": f"clFinish -2 {OUT_OF_RESOURCES}"}
        words = "-t u16 --index --count --parallel 1 -T temp -S64M --device-memory 10M --stats=json in -o out"
        stats = self.folder.run(words, shim=shim).stats()
        self.assertIn("OpenCL", stats["device_failure"])
        self.assertGreater(stats["device_records"], 0)
        expected = np.stack([np.argsort(keys) * repeats, np.full(len(keys), repeats)], axis=1)
        self.assert_same(self.folder.read("out"), expected.astype("u8").tobytes())

    def test_a_long_input_pipe_gets_the_gpu_and_outlives_it(self):
        # The zeros cost next to nothing, and are enough of a pipe for a GPU to pay.
        zeros, keys = 170_000_000, self.KEYS[:14_000_000] | 1
        given = bytes(4 * zeros) + keys.tobytes()
        expected = bytes(4) + np.unique(keys).tobytes()
        for fault, device in (("", "gpu0"), ("flip-read 4 1", "cpu")):
            shim = {"quirks": "gpu", "gpus": H100, "fault": fault}
            outcome = self.folder.run("-t u32 -u --parallel 1 -T temp -S100M --stats=json", given, shim=shim)
            self.assert_same(outcome.output, expected, outcome.message)
            self.assertEqual(outcome.stats()["device"], device)
            self.assertEqual(outcome.hit() is not None, bool(fault))

    def test_lost_while_writing_to_a_pipe(self):
        # The chunk comes down in 256 slices to be checked, and then again to be written.
        outcome = self.falls_back("--verify --to npy", f"clEnqueueReadBuffer -300 {OUT_OF_RESOURCES}")
        before = outcome.calls[: outcome.calls.index(["opencl", "clEnqueueReadBuffer", "hit"])]
        self.assertGreater(before.count(["write", "write"]), 20)
        self.assert_same(np.load(io.BytesIO(outcome.output)).tobytes(), self.SORTED)
        self.assertLess(len(outcome.output), len(self.SORTED) + 256)
