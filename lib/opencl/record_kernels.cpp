#include "opencl/record_kernels.hpp"

#include "opencl/program.hpp"

namespace vastsort::opencl {

RecordKernels::RecordKernels(Device& owner, unsigned word_bytes) : device(owner) {
  const WordShape shape{.word_bytes = word_bytes};
  make_tuned(device, shape, [&](const Tuning& tuning) {
    geometry = tuning.records;
    const Program program(device, shape, geometry, {"atoms.cl", "records.cl"},
                          {{"LOCAL_BINS", tuning.local_bins}});
    first_words = program.kernel("first_words");
    next_words = program.kernel("next_words");
    first_difference = program.kernel("first_difference");
    gather_units = program.kernel("gather");
    widen_indices = program.kernel("widen_indices");
    narrow_indices = program.kernel("narrow_indices");
    histogram = program.kernel("histogram");
  });
}

void RecordKernels::gather(cl_mem records, cl_uint record_size, cl_mem indices, cl_uint count,
                           cl_mem output) const {
  const cl_ulong bytes = cl_ulong{count} * record_size;
  device.run(gather_units, ceiling(bytes, geometry.tile() * sizeof(cl_uint)), records, record_size, indices,
             bytes, output);
}

std::uint64_t code_bytes(std::span<const KeyAtom> atoms) {
  std::uint64_t bytes = 0;
  for (const KeyAtom atom : atoms) bytes += atom_code_size(atom);
  return bytes;
}

}  // namespace vastsort::opencl
