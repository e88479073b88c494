// Applies an index to files. An input that does not fit in memory takes two sorts: the index is sorted by
// position, so that the input can be read straight through, and the records are then sorted into their
// places.

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "chunk/device_chunk_sorter.hpp"
#include "ops/input_resources.hpp"
#include "ops/operation.hpp"
#include "ops/permute/positions.hpp"
#include "ops/permute/random_access.hpp"
#include "record/record_copy.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"
#include "sort/sort_job.hpp"
#include "sort/sorted_output.hpp"

namespace vastsort {
namespace {

constexpr std::size_t number_size = sizeof(std::uint64_t);

std::unique_ptr<InputSet> open_index(Job& job, const std::string& path) {
  try {
    return std::make_unique<InputSet>(std::vector{path}, Options{}, input_resources(job), "u64");
  } catch (const FileError&) {
    throw;
  } catch (const Error& error) {
    // The advice after the last semicolon is about layout options, which do not apply to an index.
    const std::string_view message = error.what();
    fail("{}; an index is uncompressed: raw u64, or an integer .npy", message.substr(0, message.rfind("; ")));
  }
}

Type index_type(const InputSet& index) {
  const Layout& layout = index.format().layout;
  if (layout.fields.size() != 1 || !is_integer(layout.fields[0].type) ||
      layout.fields[0].type.size != layout.record_size) {
    fail("{} cannot be an index: it must hold one integer for each position", index.name(0));
  }
  return layout.fields[0].type;
}

void read_positions(const Positions& positions, RandomAccess& entries, Type type, bool backwards,
                    std::uint64_t first, std::span<std::uint64_t> to) {
  if (backwards) first = positions.count - first - to.size();
  // Narrower entries are widened where they are read, last first.
  const Bytes stored = std::as_writable_bytes(to).first(to.size() * type.size);
  entries.read(first, stored);
  for (std::size_t i = to.size(); i-- > 0;) {
    const Uint128 position = type == u64_type ? to[i] : load_bits(type, &stored[i * type.size]);
    if (position >= positions.input_records) {
      positions.fail_out_of_range(first + i, fmt::format("{}", static_cast<Int128>(position)));
    }
    to[i] = static_cast<std::uint64_t>(position);
  }
  if (backwards) std::ranges::reverse(to);
}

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

/// Records that start with a u64 key.
Layout numbered_layout(std::size_t record_size) {
  return {.record_size = static_cast<std::uint32_t>(number_size + record_size),
          .keys = {Key{.type = u64_type}}};
}

/// For a sort of records that `make` produces, once.
SortRequest request_to_sort_made(const RecordForms& forms, std::uint64_t count,
                                 const MadeSource::Make& make) {
  const std::size_t stride = forms.record_order->stride();
  return {forms, SourceSize::of(count, stride, stride),
          [=](std::uint64_t first) { return std::make_unique<MadeSource>(count - first, stride, make); }};
}

/// Writes (position, place in the output) for each entry, in the order of the positions.
void sort_by_position(Job& job, const Positions& positions, Run& pairs) {
  const auto make = [&](std::uint64_t first, Bytes room) -> Deferred {
    return [first, count = room.size() / (2 * number_size), to = room.data(), &positions] {
      std::vector<std::uint64_t> entries(count);
      positions.read(first, entries);
      for (std::size_t i = 0; i < count; ++i) {
        store_u64(to + 2 * i * number_size, entries[i]);
        store_u64(to + (2 * i + 1) * number_size, first + i);
      }
    };
  };
  const RecordForms forms(numbered_layout(number_size), Options{});
  run_sort(job, request_to_sort_made(forms, positions.count, make),
           [&](ExternalSort& sort) { sort.write(pairs); });
}

void permute_out_of_core(Job& job, const Positions& positions, RandomAccess& input, OutputFile& output,
                         const OutputFormat& format) {
  positions.require_right_count();
  StoredRecords pairs(job, numbered_layout(number_size));
  sort_by_position(job, positions, pairs.run());

  const auto pair_source = pairs.run().open(Reading::consume, 0);
  RecordBuffer frame;
  Claim claim;
  Records unused;
  Cursor records(input.record_size(), input.records(),
                 [&](std::uint64_t first, Bytes to) { input.read(first, to); });
  std::optional<std::uint64_t> previous;
  const auto join = [&](std::uint64_t /*first*/, Bytes room) {
    for (std::byte* to = room.data(); to != room.data() + room.size();
         to += number_size + input.record_size()) {
      if (unused.empty()) {
        frame.clear();
        claim = pair_source->claim(frame);
        unused = claim.complete();
      }
      const std::uint64_t position = load_u64(unused.data());
      if (positions.is_permutation && std::exchange(previous, position) == position)
        positions.fail_repeated(position);
      std::memcpy(to, unused.data() + number_size, number_size);
      std::memcpy(to + number_size, records.at(position), input.record_size());
      unused = unused.after(1);
    }
    return Deferred();
  };

  RecordForms forms(numbered_layout(input.record_size()), Options{.limit = job.options().limit});
  forms.input_size = input.record_size();
  forms.kept = {number_size, input.record_size()};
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

Stats permute_files(const std::vector<std::string>& input_paths, const IndexFile& index_file,
                    const std::string& output_path, const Options& options) {
  check_operation(options, Operation::permute);
  if (index_file.path == "-" && (input_paths.empty() || std::ranges::count(input_paths, "-") > 0)) {
    fail("standard input cannot be both the index and the input");
  }
  Job job(options, output_path);
  job.run([&] {
    const auto index = open_index(job, index_file.path);
    index->expect_output(output_path);
    const Type type = index_type(*index);
    InputSet inputs(input_paths, options, input_resources(job));
    inputs.expect_output(output_path);
    const OutputFormat format = output_format(inputs.format(), options, output_path);
    const auto output = open_output(output_path, !format.text, options.sync);
    const std::size_t size = inputs.format().layout.record_size;

    RandomAccess entries(job, *index, job.budget().available() / tuning::budget_per_index_byte, false);
    RandomAccess input(job, inputs, room_for_records(job, size), true);
    Positions positions{index->name(0), entries.records(), input.records(), !index_file.gather};
    positions.read = [&](std::uint64_t first, std::span<std::uint64_t> to) {
      read_positions(positions, entries, type, index_file.backwards, first, to);
    };

    const std::uint64_t count = std::min(positions.count, options.limit.value_or(positions.count));
    announce(*output, format, size, count);
    if (const auto records = input.in_memory()) {
      require_named_device(job);
      check_positions(job, positions);
      if (format.header) {
        const std::string header = format.header(count);
        output->append(std::as_bytes(std::span(header)))();
      }
      gather(job, positions, {*records, size}, *output, format);
    } else {
      permute_out_of_core(job, positions, input, *output, format);
    }
    job.stats().records = input.records();
    job.stats().output_records = count;
    job.begin_phase("finish", std::nullopt);
    output->prepare();
    index->require_unchanged();
    inputs.require_unchanged();
    output->commit();
  });
  return job.finish();
}

}  // namespace vastsort
