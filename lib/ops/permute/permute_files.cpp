// Applies an index to files. An input that does not fit in memory takes two sorts: the index is sorted by
// position, so that the input can be read straight through, and the records are then sorted into their
// places.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "chunk/device_choice.hpp"
#include "ops/operation.hpp"
#include "ops/permute/positions.hpp"
#include "ops/permute/random_access.hpp"
#include "record/record_copy.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"
#include "sort/sort_job.hpp"

namespace vastsort {
namespace {

constexpr std::size_t number_size = sizeof(std::uint64_t);

std::unique_ptr<InputSet> open_index(Job& job, const std::string& path) {
  try {
    return std::make_unique<InputSet>(std::vector{path}, Options{}, job.spool_maker(), "u64");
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

/// A source of a known number of records, which `make` produces in order.
class MadeSource : public Source {
 public:
  using Make = std::function<Deferred(std::uint64_t first, std::size_t count, std::byte* to)>;
  MadeSource(std::size_t record_size, std::uint64_t records, Make make)
      : record_size_(record_size), records_(records), make_(std::move(make)) {}

  std::size_t record_size() const override { return record_size_; }
  std::optional<std::uint64_t> records() const override { return records_; }
  bool at_end() override { return made_ == records_; }

  Claim claim(Bytes buffer) override {
    const std::size_t count = std::min<std::uint64_t>(buffer.size() / record_size_, records_ - made_);
    if (count == 0) return {};
    return {count, make_(std::exchange(made_, made_ + count), count, buffer.data())};
  }

 private:
  std::size_t record_size_;
  std::uint64_t records_;
  Make make_;
  std::uint64_t made_ = 0;
};

/// Reads records whose numbers never fall, a window at a time.
class Cursor {
 public:
  using Read = std::function<void(std::uint64_t first, Bytes to)>;
  Cursor(std::size_t record_size, std::uint64_t records, Read read)
      : size_(record_size), records_(records), read_(std::move(read)) {}

  const std::byte* at(std::uint64_t record) {
    constexpr std::size_t window_bytes = 1 << 20;
    if ((record - first_) * size_ >= window_.size()) {
      first_ = record;
      window_.resize(std::clamp<std::uint64_t>(window_bytes / size_, 1, records_ - first_) * size_);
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
Shape numbered_shape(std::size_t record_size) {
  return {Layout{.record_size = number_size + record_size, .keys = {Key{.type = u64_type}}}, Options{}};
}

/// Writes (position, place in the output) for each entry, in the order of the positions.
void sort_by_position(Job& job, const Positions& positions, Run& pairs) {
  const auto make = [&](std::uint64_t first, std::size_t count, std::byte* to) -> Deferred {
    return [=, &positions] {
      std::vector<std::uint64_t> entries(count);
      positions.read(first, entries);
      for (std::size_t i = 0; i < count; ++i) {
        store_u64(to + 2 * i * number_size, entries[i]);
        store_u64(to + (2 * i + 1) * number_size, first + i);
      }
    };
  };
  const auto open = [&] { return std::make_unique<MadeSource>(2 * number_size, positions.count, make); };
  run_sort(job, {numbered_shape(number_size), open}, [&](ExternalSort& sort) { sort.write({pairs}); });
}

void permute_out_of_core(Job& job, const Positions& positions, RandomAccess& input, OutputFile& output,
                         const OutputFormat& format) {
  constexpr std::size_t pairs_per_frame = 8192;
  positions.require_right_count();
  RunStore store(job.temp(), 2 * number_size, pairs_per_frame, job.options().compress_temp);
  Run pairs(store);
  sort_by_position(job, positions, pairs);

  const auto pair_source = pairs.open(Run::Reading::consume);
  std::vector<std::byte> frame(pair_source->granule());
  ConstBytes unused;
  Cursor records(input.record_size(), input.records(),
                 [&](std::uint64_t first, Bytes to) { input.read(first, to); });
  std::optional<std::uint64_t> previous;
  const auto join = [&](std::uint64_t, std::size_t count, std::byte* to) {
    for (std::size_t i = 0; i < count; ++i, to += number_size + input.record_size()) {
      if (unused.empty()) {
        const Claim claim = pair_source->claim(frame);
        claim.fill();
        unused = std::span(frame).first(claim.records * store.record_size());
      }
      const std::uint64_t position = load_u64(unused.data());
      if (positions.is_permutation && std::exchange(previous, position) == position)
        positions.fail_repeated(position);
      std::memcpy(to, &unused[number_size], number_size);
      std::memcpy(to + number_size, records.at(position), input.record_size());
      unused = unused.subspan(store.record_size());
    }
    return Deferred();
  };

  Shape shape = numbered_shape(input.record_size());
  shape.input_size = input.record_size();
  shape.kept = {number_size, input.record_size()};
  shape.limit = job.options().limit;
  const auto open = [&] { return std::make_unique<MadeSource>(shape.chunk_size(), positions.count, join); };

  run_sort(job, {.shape = shape, .open_input = open, .line_size = format.longest_line, .output = &output},
           [&](ExternalSort& sort) { write_with_header(sort, output, format, input.record_size()); });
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
    InputSet inputs(input_paths, options, job.spool_maker());
    inputs.expect_output(output_path);
    const OutputFormat format = output_format(inputs.format(), options, output_path);
    const auto output = open_output(output_path, !format.text, options.sync);
    const std::size_t size = inputs.format().layout.record_size;

    RandomAccess entries(job, *index, job.memory() / 4, false);
    job.set_aside(entries.in_memory().value_or(ConstBytes()).size());
    // Beside the records go the gather's lanes, and a bit for each record.
    RandomAccess input(job, inputs, job.memory() / 8 * 7 / (8 * size + 1) * 8 * size, true);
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
      gather(job, positions, {*records, size, count, format}, *output);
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
