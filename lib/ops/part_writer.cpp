#include "ops/part_writer.hpp"

#include "compress/compressed_output.hpp"
#include "compress/compressing_sink.hpp"
#include "plan/tuning.hpp"

namespace vastsort {
namespace {

/// A large part keeps all threads busy alone. Small ones do that only side by side.
std::size_t parts_at_once(const Plan& plan, const PartWriter::Setup& setup) {
  if (setup.usual_part_bytes >= tuning::large_part_bytes) return 1;
  const Compression compression = setup.format.compression;
  if (compression.codec == Codec::none) return plan.slots;
  const std::uint64_t compressors =
      setup.compressor_bytes / CompressingSink::memory_per_compressor(compression);
  const std::uint64_t blocks = setup.usual_part_bytes / CompressingSink::block_bytes(compression) + 1;
  return std::max<std::uint64_t>(compressors / blocks, 1);
}

}  // namespace

PartWriter::PartWriter(SplitOutput& output, const Plan& plan, Setup setup)
    : output_(output), plan_(plan), setup_(std::move(setup)), most_open_(parts_at_once(plan, setup_)) {
  output_.restart();
  open_part();
}

void PartWriter::open_part() {
  for (; endings_.size() >= most_open_; endings_.pop_front()) endings_.front().get();
  part_ = {compressed(output_.open_part(), setup_.format.compression, setup_.compressor_bytes / most_open_)};
  if (setup_.usual_part_bytes >= tuning::large_part_bytes) {
    if (plan_.mapped_bytes > 0) part_.file->allow_mapping(plan_.mapped_bytes);
    if (setup_.bypasses_cache) part_.file->bypass_cache(plan_.io_bytes);
  }
  const std::uint64_t records = opened_ < setup_.records.size() ? setup_.records[opened_] : 0;
  if (setup_.format.header) part_.file->append(bytes_of(setup_.format.header(records)))();
  ++opened_;
}

Deferred PartWriter::append(ConstBytes bytes, std::uint64_t records) {
  // A write that has failed is reported by the thread that it was handed to.
  std::erase_if(part_.writes, [](const SharedWork& write) {
    return write.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  part_.records += records;
  part_.writes.emplace_back(std::async(std::launch::deferred, part_.file->append(bytes)));
  return [write = part_.writes.back()] { write.get(); };
}

PartWriter::SharedWork PartWriter::end_part() {
  auto end = [&format = setup_.format, part = std::move(part_)]() mutable {
    for (const SharedWork& write : part.writes) write.get();
    if (format.header_holds_count && part.file->is_seekable()) {
      part.file->overwrite_start(bytes_of(format.header(part.records)));
    }
    part.file->commit();
    part = {};
  };
  return endings_.emplace_back(std::async(std::launch::deferred, std::move(end)));
}

Deferred PartWriter::begin_next_part() {
  const SharedWork ending = end_part();
  open_part();
  return [ending] { ending.get(); };
}

void PartWriter::finish(std::uint64_t least_parts) {
  while (opened_ < least_parts) begin_next_part()();
  end_part();
  for (const SharedWork& ending : endings_) ending.get();
}

}  // namespace vastsort
