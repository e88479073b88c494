// Records that fit in memory are gathered from there. Others take two sorts: the index is sorted by position,
// so that the input can be read straight through, and the records are then sorted into their places.

#include <climits>

#include "chunk/device_chunk_sorter.hpp"
#include "ops/permute/permute_input.hpp"
#include "ops/permute/picks.hpp"
#include "record/record_copy.hpp"
#include "sort/sorted_output.hpp"

namespace vastsort {
namespace {

/// Reads records whose numbers never fall, a window at a time.
class Cursor {
 public:
  using Read = std::function<void(std::uint64_t first, Bytes to)>;
  Cursor(std::size_t record_size, std::uint64_t records, Read read)
      : size_(record_size), records_(records), read_(std::move(read)) {}

  const std::byte* at(std::uint64_t record) {
    if ((record - first_) * size_ >= window_.size()) {
      first_ = record;
      window_.resize(std::clamp<std::uint64_t>(tuning::input_window_bytes / size_, 1, records_ - first_) *
                     size_);
      read_(first_, window_);
    }
    return &window_[(record - first_) * size_];
  }

 private:
  std::size_t size_;
  std::uint64_t records_;
  Read read_;
  std::uint64_t first_ = 0;
  std::vector<std::byte> window_;
};

void sort_into_places(Job& job, const Positions& positions, Picks& picks, RandomAccess& input,
                      OutputFile& output, const OutputFormat& format) {
  constexpr std::size_t place_size = sizeof(Pick::place);
  const std::size_t size = input.record_size();
  Cursor records(size, input.records(), [&](std::uint64_t first, Bytes to) { input.read(first, to); });
  const auto join = [&](std::uint64_t /*first*/, Bytes to) {
    for (; !to.empty(); to = to.subspan(place_size + size), picks.pop()) {
      const Pick pick = picks.front();
      if (positions.is_permutation && picks.front_is_repeated()) positions.fail_repeated(pick.position);
      store_u64(to.data(), pick.place);
      std::memcpy(&to[place_size], records.at(pick.position), size);
    }
    return Deferred();
  };

  RecordForms forms(numbered_layout(size), Options{.limit = job.options().limit});
  forms.input_size = size;
  forms.kept = {place_size, size};
  SortRequest request = request_to_sort_made(forms, positions.count, join);
  request.line_size = format.longest_line;
  request.output = &output;
  run_sort(job, request, [&](ExternalSort& sort) { write_with_header(sort, output, format); });
}

/// How much memory records of this size may take, if they are to be gathered from it.
std::uint64_t room_for_records(Job& job, std::size_t size) {
  const std::uint64_t available = job.budget().available();
  const std::uint64_t beside_slices = available - available / tuning::budget_per_scratch_byte;
  // To check a permutation takes a bit for each record.
  const std::uint64_t bits_per_record = CHAR_BIT * size + 1;
  return beside_slices / bits_per_record * CHAR_BIT * size;
}

}  // namespace

void permute_binary(Job& job, IndexReader& index, InputSet& inputs, OutputFile& output,
                    const OutputFormat& format) {
  const std::size_t size = inputs.format().layout.record_size;
  index.load();
  RandomAccess input(job, inputs, room_for_records(job, size), true);
  const Positions positions = index.positions(input.records());
  positions.require_right_count();
  const std::uint64_t count = std::min(positions.count, job.options().limit.value_or(positions.count));
  announce(output, format, size, count);
  if (const auto records = input.in_memory()) {
    require_named_device(job);
    check_positions(job, positions);
    if (format.header) output.append(bytes_of(format.header(count)))();
    gather(job, positions, {*records, size}, output, format);
  } else {
    Picks picks(job, positions);
    index.release();
    sort_into_places(job, positions, picks, input, output, format);
  }
  job.stats().records = input.records();
  job.stats().output_records = count;
}

}  // namespace vastsort
