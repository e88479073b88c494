#include "format/binary/npy_header.hpp"

#include <algorithm>
#include <set>

#include "format/binary/python_literal.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

constexpr unsigned max_nesting = 32;
constexpr std::size_t max_dimensions = 64;  // As NumPy's.

Type length_type(int version) {
  return {Kind::unsigned_integer, version == 1 ? 2U : 4U};
}

Dimensions read_shape(PythonReader& reader) {
  Dimensions shape;
  reader.expect("(");
  reader.items_until(")", [&] { shape.push_back(reader.natural_number()); });
  if (shape.size() > max_dimensions) fail("it has more than {} dimensions", max_dimensions);
  return shape;
}

/// The optional ", SHAPE" and the bracket that end a tuple.
void read_sub_array(PythonReader& reader, Dtype& dtype) {
  if (reader.accept(",") && !reader.next_is(")")) {
    Dimensions shape = reader.next_is("(") ? read_shape(reader) : Dimensions{reader.natural_number()};
    if (!shape.empty()) dtype.shapes.push_back(std::move(shape));
    reader.accept(",");
  }
  reader.expect(")");
}

Dtype read_dtype(PythonReader& reader, unsigned depth);

/// (NAME, DTYPE[, SHAPE]), where NAME may be (TITLE, NAME).
Dtype read_member(PythonReader& reader, unsigned depth) {
  reader.expect("(");
  std::optional<std::string> title;
  if (reader.accept("(")) {
    title = reader.literal();
    reader.expect(",");
  }
  std::string name = reader.string();
  if (title) reader.expect(")");
  reader.expect(",");
  Dtype member = read_dtype(reader, depth + 1);
  member.name = std::move(name);
  member.title = std::move(title);
  read_sub_array(reader, member);
  return member;
}

Dtype read_dtype(PythonReader& reader, unsigned depth) {
  if (depth > max_nesting) fail("its dtype is nested more than {} deep", max_nesting);
  if (reader.accept("(")) {
    Dtype element = read_dtype(reader, depth + 1);
    read_sub_array(reader, element);
    return element;
  }
  if (!reader.accept("[")) return parse_dtype_code(reader.string());
  Dtype structure;
  std::set<std::string> names;
  reader.items_until("]", [&] {
    const std::string& name = structure.members.emplace_back(read_member(reader, depth)).name;
    if (!name.empty() && !names.insert(name).second) fail("it has two fields named {}", quote(name));
  });
  return structure;
}

NpyHeader read_dictionary(PythonReader reader) {
  std::optional<Dtype> dtype;
  std::optional<Dimensions> shape;
  std::optional<bool> fortran_order;
  reader.expect("{");
  reader.items_until("}", [&] {
    const std::string key = reader.string();
    reader.expect(":");
    if (key == "descr" && !dtype) {
      dtype = read_dtype(reader, 0);
    } else if (key == "shape" && !shape) {
      shape = read_shape(reader);
    } else if (key == "fortran_order" && !fortran_order) {
      fortran_order = reader.accept("True");
      if (!*fortran_order) reader.expect("False");
    } else {
      fail("its .npy header has an unknown or repeated entry {}", quote(key.substr(0, 40)));
    }
  });
  reader.expect_end();
  if (!dtype || !shape || !fortran_order) {
    fail("its .npy header lacks '{}'", !dtype ? "descr" : !shape ? "shape" : "fortran_order");
  }
  if (!dtype->shapes.empty()) fail("its .npy header has a shape within 'descr'");
  if (shape->size() > 1) dtype->shapes.emplace_back(shape->begin() + 1, shape->end());
  return {std::move(*dtype), shape->empty() ? 1 : shape->front(), *fortran_order};
}

std::string shape_text(const Dimensions& shape) {
  std::string text = "(";
  for (const std::uint64_t length : shape) text += fmt::format("{}{}", text.size() > 1 ? ", " : "", length);
  return text + (shape.size() == 1 ? ",)" : ")");
}

/// Without the outermost shape, which belongs to the member's tuple or to the array.
std::string dtype_text(const Dtype& dtype) {
  std::string text;
  for (const Dtype& member : dtype.members) {
    std::string name = python_string(member.name);
    if (member.title) name = fmt::format("({}, {})", *member.title, name);
    text += fmt::format("{}({}, {}{})", text.empty() ? "" : ", ", name, dtype_text(member),
                        member.shapes.empty() ? "" : ", " + shape_text(member.shapes.back()));
  }
  text = dtype.code.empty() ? "[" + text + "]" : python_string(dtype.code);
  for (std::size_t i = 0; i + 1 < dtype.shapes.size(); ++i) {
    text = fmt::format("({}, {})", text, shape_text(dtype.shapes[i]));
  }
  return text;
}

}  // namespace

NpyHeader read_npy_header(const std::function<std::string(std::size_t)>& read) {
  const auto read_all = [&](std::size_t size) {
    std::string bytes = read(size);
    if (bytes.size() < size) fail("it ends within its .npy header");
    return bytes;
  };
  const std::string version = read_all(2);
  const int major = static_cast<unsigned char>(version[0]);
  const int minor = static_cast<unsigned char>(version[1]);
  if (major < 1 || major > 3 || minor != 0) fail("its .npy version {}.{} is unknown", major, minor);
  const Type type = length_type(major);
  const auto length = static_cast<std::size_t>(
      load_bits(type, reinterpret_cast<const std::byte*>(read_all(type.size).data())));
  if (length > max_npy_header_size)
    fail("its .npy header of {} is over the limit of 1 MiB", format_size(length));
  return read_dictionary({read_all(length), major == 3});
}

std::string write_npy_header(const Dtype& row, std::uint64_t rows) {
  constexpr std::size_t most_digits = 21;  // The room that NumPy leaves for the first axis to grow.
  constexpr std::size_t alignment = 64;
  Dimensions shape = row.shapes.empty() ? Dimensions{} : row.shapes.back();
  shape.insert(shape.begin(), rows);
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", dtype_text(row),
                                 shape_text(shape));
  text.append(most_digits - std::to_string(rows).size(), ' ');
  const bool ascii = std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; });
  const char version = !ascii ? '\3' : text.size() + 1 + alignment > 0xFFFF ? '\2' : '\1';
  const Type type = length_type(version);
  std::string start = std::string(npy_magic) + version + std::string(1 + type.size, '\0');
  text.append(alignment - (start.size() + text.size() + 1) % alignment, ' ').push_back('\n');
  store_bits(type, text.size(), reinterpret_cast<std::byte*>(&start[start.size() - type.size]));
  return start + text;
}

std::string describe_row(const Dtype& row) {
  constexpr std::size_t longest = 200;
  std::string text = dtype_text(row);
  if (text.size() > longest) text = text.substr(0, longest) + "...";
  return printable(text) + (row.shapes.empty() ? "" : " in rows of shape " + shape_text(row.shapes.back()));
}

}  // namespace vastsort
