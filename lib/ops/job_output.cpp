#include "ops/job_output.hpp"

#include "compress/compressed_output.hpp"
#include "compress/compressing_sink.hpp"
#include "plan/tuning.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

std::uint64_t memory_of_first_compressor(Compression compression) {
  return left_after(CompressingSink::memory_per_compressor(compression), tuning::overdraft_for_a_compressor);
}

}  // namespace

std::uint64_t budget_to_compress(Compression compression) {
  return compression.codec == Codec::none ? 0 : 2 * memory_of_first_compressor(compression);
}

Reservation reserve_for_compressors(Job& job, Compression compression) {
  if (compression.codec == Codec::none) return {};
  MemoryBudget& budget = job.budget();
  const std::uint64_t each = CompressingSink::memory_per_compressor(compression);
  const std::uint64_t first = memory_of_first_compressor(compression);
  if (budget_to_compress(compression) > budget.available()) {
    const std::uint64_t needed = round_up(budget.reserved() + budget_to_compress(compression), mib);
    fail("writing {} at level {} needs -S {}M at least; raise -S, or give --compress a lower level",
         codec_name(compression.codec), compression.level, needed / mib);
  }
  const std::uint64_t count = budget.available() / tuning::budget_per_compressor_byte / each;
  return budget.reserve(count > 1 ? std::min<std::uint64_t>(count, job.threads()) * each : first);
}

JobOutput::JobOutput(Job& job, const std::string& path, bool is_binary, Compression compression)
    : reservation_(reserve_for_compressors(job, compression)),
      file_(compressed(open_output(path, is_binary || compression.codec != Codec::none, job.options().sync),
                       compression, reservation_.bytes())) {}

}  // namespace vastsort
