#include "format/binary/dtype.hpp"

#include <algorithm>
#include <bit>

#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

constexpr std::uint64_t too_large = max_record_size + 1;

/// The kind that a NumPy type letter has at this size.
std::optional<Kind> kind_of(char letter, std::uint64_t size) {
  const auto when = [](bool exists, Kind kind) { return exists ? std::optional(kind) : std::nullopt; };
  const bool machine_word = std::has_single_bit(size) && size <= 8;
  switch (letter) {
    case 'b':
      return when(size == 1, Kind::boolean);
    case 'u':
      return when(machine_word, Kind::unsigned_integer);
    case 'i':
      return when(machine_word, Kind::signed_integer);
    case 'f':
      return size == 12 || size == 16 ? Kind::long_double : when(machine_word && size > 1, Kind::floating);
    case 'c':
      return size == 24 || size == 32 ? Kind::long_double : when(size == 8 || size == 16, Kind::complex);
    case 'm':
    case 'M':
      return when(size == 8, Kind::time);
    case 'S':
      return Kind::characters;
    case 'U':
      return Kind::unicode;
    case 'V':
      return Kind::bytes;
    default:
      return std::nullopt;
  }
}

bool is_time_unit(std::string_view unit) {
  return unit.size() > 2 && unit.size() < 20 && unit.starts_with('[') &&
         unit.find_first_not_of("0123456789YMWDhmsunpfa", 1) == unit.size() - 1 && unit.ends_with(']');
}

/// Arrays of structures multiply both the fields and their names, from a header of a few bytes.
class FieldList {
 public:
  void add(const std::vector<Field>& fields, const std::string& prefix, std::uint64_t offset) {
    constexpr std::size_t most_bytes = 8 << 20;
    for (const Field& field : fields) {
      bytes_ += sizeof field + prefix.size() + field.name.size();
      if (bytes_ > most_bytes) fail("its rows have too many nested fields");
      fields_.push_back(
          {prefix + field.name, static_cast<std::uint32_t>(offset + field.offset), field.type, field.count});
    }
  }

  std::vector<Field> take() { return std::move(fields_); }

 private:
  std::vector<Field> fields_;
  std::size_t bytes_ = 0;
};

/// Below the row, the names are what follows the dtype's own, such as "[2].x".
std::vector<Field> fields_of(const Dtype& dtype, bool is_row) {
  if (dtype.size() == 0) return {};
  if (!dtype.code.empty()) return {{"", 0, dtype.type, static_cast<std::uint32_t>(dtype.elements())}};
  const std::string dot = is_row && dtype.shapes.empty() ? "" : ".";
  FieldList members;
  std::uint64_t size = 0;
  for (const Dtype& member : dtype.members) {
    const bool is_padding = member.name.empty() && member.code.starts_with("|V");
    if (!is_padding) members.add(fields_of(member, false), dot + member.name, size);
    size += member.size();
  }
  std::vector<Field> element = members.take();
  if (dtype.shapes.empty() || element.empty()) return element;
  FieldList array;
  for (std::uint64_t i = 0, elements = dtype.elements(); i < elements; ++i) {
    array.add(element, is_row ? fmt::format("c{}", i) : fmt::format("[{}]", i), i * size);
  }
  return array.take();
}

}  // namespace

// Clang 14 crashes on a defaulted comparison of a type that contains itself.
bool Dtype::operator==(const Dtype& other) const {
  return name == other.name && title == other.title && code == other.code && members == other.members &&
         shapes == other.shapes;
}

std::uint64_t Dtype::elements() const {
  std::uint64_t product = 1;
  for (const Dimensions& shape : shapes) {
    for (const std::uint64_t length : shape)
      product = std::min(product * std::min(length, too_large), too_large);
  }
  return product;
}

std::uint64_t Dtype::element_size() const {
  std::uint64_t sum = type.size;
  for (const Dtype& member : members) sum += member.size();
  return std::min(sum, too_large);
}

std::uint64_t Dtype::size() const {
  return std::min(elements() * element_size(), too_large);
}

Dtype parse_dtype_code(std::string_view code) {
  std::string_view rest = code == "?" || code == "|?" ? "b1" : code;
  const bool big_endian = rest.starts_with('>');
  if (rest.find_first_of("<>|=") == 0) rest.remove_prefix(1);
  if (rest.starts_with('O')) {
    fail("it holds pickled Python objects, which have no fixed size; save it with a numeric or string dtype");
  }
  const char letter = rest.empty() ? '\0' : rest[0] == 'a' ? 'S' : rest[0];
  const std::string_view unit = rest.substr(std::min(rest.find('['), rest.size()));
  rest.remove_suffix(unit.size());
  const auto length = rest.empty() ? std::nullopt : parse_unsigned(rest.substr(1));
  const auto kind = length ? kind_of(letter, *length) : std::nullopt;
  if (!kind || !(unit.empty() || (kind == Kind::time && is_time_unit(unit)))) {
    fail("its dtype {} is unknown", quote(code.substr(0, 40)));
  }
  const auto size =
      static_cast<std::uint32_t>(std::min(*length, too_large) * (kind == Kind::unicode ? 4 : 1));
  const bool ordered = size != 1 && kind != Kind::bytes && kind != Kind::characters;
  const char order = !ordered ? '|' : big_endian ? '>' : '<';
  return {.code = fmt::format("{}{}{}{}", order, letter, *length, unit), .type = {*kind, size, order == '>'}};
}

Dtype dtype_of(Type type) {
  char letter = 'V';
  for (const char candidate : {'u', 'i', 'f', 'S'}) {
    if (kind_of(candidate, type.size) == type.kind) letter = candidate;
  }
  return parse_dtype_code(fmt::format("{}{}{}", type.big_endian ? '>' : '<', letter, type.size));
}

Dtype dtype_of(const Layout& layout) {
  if (layout.fields[0].name.empty()) return dtype_of(layout.fields[0].type);
  Dtype structure;
  std::uint32_t covered = 0;
  const auto pad_until = [&](std::size_t offset) {
    const auto gap = static_cast<std::uint32_t>(offset - covered);
    if (gap > 0) structure.members.push_back(dtype_of(Type{Kind::bytes, gap}));
  };
  for (const Field& field : layout.fields) {
    pad_until(field.offset);
    structure.members.push_back(dtype_of(field.type));
    structure.members.back().name = field.name;
    if (field.count > 1) structure.members.back().shapes = {{field.count}};
    covered = field.end();
  }
  pad_until(layout.record_size);
  return structure;
}

Layout record_of(const Dtype& row) {
  const std::uint64_t size = row.size();
  if (size == 0) fail("its rows have no bytes");
  if (size > max_record_size) fail("its rows are over the limit of 1 MiB for a record");
  return {size, fields_of(row, true)};
}

}  // namespace vastsort
