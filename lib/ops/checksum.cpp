#include <libdeflate.h>

#include <array>

#include "chunk/device_chunk_sorter.hpp"
#include "ops/batch_slots.hpp"
#include "ops/input_resources.hpp"
#include "ops/modes.hpp"
#include "record/value.hpp"

namespace vastsort {
namespace {

/// Above this size, carry-less multiplication in the library repays the call.
constexpr std::size_t largest_tabled_record = 8;

/// Sums the CRC-32 of each record. At a fixed length a CRC is affine: that of zeros, changed by each byte
/// independently of the others. So a short record costs one look-up a byte, with no chain between them.
class CrcSummer {
 public:
  explicit CrcSummer(std::size_t record_size) : record_size_(record_size) {
    if (record_size > largest_tabled_record) return;
    std::vector<unsigned char> probe(record_size);
    of_zeros_ = libdeflate_crc32(0, probe.data(), record_size);
    changes_.resize(record_size);
    for (std::size_t at = 0; at < record_size; probe[at++] = 0) {
      for (unsigned bit = 1; bit < 256; bit *= 2) {
        probe[at] = bit;
        const std::uint32_t change = libdeflate_crc32(0, probe.data(), record_size) ^ of_zeros_;
        for (unsigned lower = 0; lower < bit; ++lower)
          changes_[at][bit + lower] = changes_[at][lower] ^ change;
      }
    }
  }

  /// Fewer than 2^32 records.
  std::uint64_t operator()(const std::byte* records, std::size_t count) const {
    std::uint64_t sum = 0;
    if (changes_.empty()) {
      for (std::size_t i = 0; i < count; ++i)
        sum += libdeflate_crc32(0, records + i * record_size_, record_size_);
      return sum;
    }
    with_size(record_size_, [&](auto size) {
      std::uint64_t total = 0;
      for (std::size_t i = 0; i < count; ++i) {
        std::uint32_t crc = of_zeros_;
        for (std::size_t at = 0; at < size; ++at) {
          crc ^= changes_[at][std::to_integer<unsigned>(records[i * size + at])];
        }
        asm("" : "+r"(crc));  // Stops the vectoriser, whose emulated gathers are slower than plain loads.
        total += crc;
      }
      sum = total;
    });
    return sum;
  }

 private:
  std::size_t record_size_;
  std::uint32_t of_zeros_ = 0;
  std::vector<std::array<std::uint32_t, 256>> changes_;  // By the byte's position and value.
};

}  // namespace

Stats checksum_files(const std::vector<std::string>& inputs, const Options& options,
                     const std::function<void(const std::string&, const Checksum&)>& report) {
  Job job(options, "-");
  require_named_device(job);
  if (inputs.size() != 1) job.begin_phase("checksumming", std::nullopt);
  for (const std::string& input : inputs) {
    InputSet input_set({input}, options, input_resources(job));
    const auto source = input_set.open_all();
    if (inputs.size() == 1) job.begin_phase("checksumming", source->size().input_bytes);
    const std::size_t stride = input_set.format().layout.record_size;
    const CrcSummer sum_crcs(stride);
    BatchSlots slots(job, stride, source->size());
    std::vector<Uint128> sums(slots.count());
    Checksum checksum;
    checksum.records = slots.scan(*source, [&](const Batch& batch) {
      sums[batch.slot] += sum_crcs(batch.records.data(), batch.records.count());
    });
    input_set.require_unchanged();
    for (const Uint128 sum : sums) checksum.crc_sum += sum;
    job.stats().records += checksum.records;
    report(input, checksum);
  }
  return job.finish();
}

}  // namespace vastsort
