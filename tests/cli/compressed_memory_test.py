"""The memory that decoders and compressors take."""

import io
import lzma

import numpy as np
from compressed_test import PROGRAMS, through
from support import MIB, Case


class CompressedPeakMemory(Case):
    def test_codecs_keep_to_the_budget(self):
        block = (self.KEYS[:1000] % np.uint64(256)).tobytes() * 1000
        for suffix, program in PROGRAMS.items():
            self.folder.write("packed", through(f"{program} -1", block) * (48 * MIB // len(block)))
            words = f"-t u64 -S8M --parallel 16 -T temp packed -o new.{suffix}"
            outcome = self.folder.run(words, shim={})
            self.assert_done(outcome, words)
            self.assertLessEqual(outcome.peak_mib(), 8 + 32, words)

    def test_wide_rows_in_fortran_order_leave_room_for_the_compressor(self):
        rows = np.tile(self.KEYS[:1000, None], 4000)
        np.save(self.folder.path / "columns.npy", np.asfortranarray(rows))
        self.assert_done(self.folder.run("-S32M -T temp --limit 2 --compress xz:1 columns.npy -o new.npy.xz"))
        written = np.load(io.BytesIO(lzma.decompress(self.folder.read("new.npy.xz"))))
        self.assert_same(written.tobytes(), np.sort(rows, axis=0)[:2].tobytes())
