#include "ops/permute/index_reader.hpp"

#include "ops/input_resources.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

std::unique_ptr<InputSet> open_index(Job& job, const std::string& path) {
  try {
    return std::make_unique<InputSet>(std::vector{path}, Options{}, input_resources(job), "u64");
  } catch (const FileError&) {
    throw;
  } catch (const Error& error) {
    // The advice after the last semicolon is about layout options, which do not apply to an index.
    const std::string_view message = error.what();
    fail("{}; an index is raw u64, or an integer .npy", message.substr(0, message.rfind("; ")));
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

}  // namespace

IndexReader::IndexReader(Job& job, const IndexFile& file, const std::string& output_path)
    : job_(job), file_(file), set_(open_index(job, file.path)), type_(index_type(*set_)) {
  set_->expect_output(output_path);
}

void IndexReader::load() {
  entries_.emplace(job_, *set_, job_.budget().available() / tuning::budget_per_index_byte, false);
}

Positions IndexReader::positions(std::optional<std::uint64_t> input_records) {
  Positions positions{set_->name(0), entries_.value().records(), input_records, !file_.gather,
                      file_.backwards};
  positions.read = [this, positions](std::uint64_t first, std::span<std::uint64_t> to) {
    read(positions, first, to);
  };
  return positions;
}

void IndexReader::read(const Positions& positions, std::uint64_t first, std::span<std::uint64_t> to) {
  if (file_.backwards) first = positions.count - first - to.size();
  const std::uint64_t end = positions.input_records.value_or(UINT64_MAX);
  const Type type = type_;
  // Narrower entries are widened where they are read, last first.
  const Bytes stored = std::as_writable_bytes(to).first(to.size() * type.size);
  entries_.value().read(first, stored);
  for (std::size_t i = to.size(); i-- > 0;) {
    const Uint128 position = type == u64_type ? to[i] : load_bits(type, &stored[i * type.size]);
    if (position >= end)
      positions.fail_out_of_range(first + i, fmt::format("{}", static_cast<Int128>(position)));
    to[i] = static_cast<std::uint64_t>(position);
  }
  if (file_.backwards) std::ranges::reverse(to);
}

}  // namespace vastsort
