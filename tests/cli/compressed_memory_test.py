"""The memory that decoders and compressors take."""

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
