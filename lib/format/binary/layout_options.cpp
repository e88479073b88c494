#include "format/binary/layout_options.hpp"

#include <algorithm>
#include <set>

#include "format/key_uses.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

template <class Left, class Right>
bool overlap(const Left& left, const Right& right) {
  return left.offset < right.end() && right.offset < left.end();
}

/// TYPE or TYPE[N].
std::pair<Type, std::uint32_t> parse_array_type(std::string_view text) {
  const std::size_t bracket = text.find('[');
  if (bracket == std::string_view::npos) return {parse_type(text, "--fields"), 1};
  const auto count = text.ends_with(']') ? parse_unsigned(text.substr(bracket + 1, text.size() - bracket - 2))
                                         : std::nullopt;
  if (!count || *count == 0 || *count > max_record_size)
    fail("--fields: {} is not TYPE[N] with N from 1 to {}", quote(text), max_record_size);
  return {parse_type(trim(text.substr(0, bracket)), "--fields"), static_cast<std::uint32_t>(*count)};
}

Layout parse_fields(std::string_view list) {
  Layout record;
  std::set<std::string_view> names;
  for (std::size_t start = 0; start <= list.size();) {
    const std::size_t end = std::min(list.find(',', start), list.size());
    const std::string_view item = trim(list.substr(start, end - start));
    start = end + 1;
    const std::size_t colon = item.find(':');
    const std::string_view name = trim(item.substr(0, colon));
    if (colon == std::string_view::npos || name.empty()) fail("--fields: {} is not NAME:TYPE", quote(item));
    if (item.find(':', colon + 1) != std::string_view::npos) {
      fail("--fields: {} is not NAME:TYPE; a direction goes with a key, as in -k NAME:desc", quote(item));
    }
    if (parse_unsigned(name)) fail("--fields: {} needs a name, not an offset; -k takes offsets", quote(item));
    if (printable(name) != name) fail("--fields: the name {} is not printable UTF-8", quote(name));
    const auto [type, count] = parse_array_type(trim(item.substr(colon + 1)));
    if (name != "_") {
      if (!names.insert(name).second) fail("--fields: {} is named twice", quote(name));
      record.fields.push_back(
          {std::string(name), static_cast<std::uint32_t>(record.record_size), type, count});
    }
    record.record_size += std::size_t{type.size} * count;
    if (record.record_size > max_record_size) fail("--fields: a record may have at most 1 MiB");
  }
  if (record.fields.empty()) fail("--fields: there is only padding; name at least one field");
  return record;
}

/// The element that "c2" names among columns, or "position[2]" in a sub-array.
std::optional<std::uint64_t> element_named(const Field& field, std::string_view name) {
  if (field.name.empty()) return name.starts_with('c') ? parse_unsigned(name.substr(1)) : std::nullopt;
  if (!name.starts_with(field.name + '[') || !name.ends_with(']')) return std::nullopt;
  return parse_unsigned(name.substr(field.name.size() + 1, name.size() - field.name.size() - 2));
}

/// A structure's name stands for all of its fields.
std::vector<Field> fields_named(const Layout& record, std::string_view name) {
  if (name.empty()) return {};
  const auto exact = std::ranges::find(record.fields, name, &Field::name);
  if (exact != record.fields.end()) return {*exact};
  std::vector<Field> found;
  for (const Field& field : record.fields) {
    if (const auto element = element_named(field, name); element && *element < field.count) {
      const auto offset = static_cast<std::uint32_t>(field.offset + *element * field.type.size);
      return {{std::string(name), offset, field.type}};
    }
    if (field.name.starts_with(name) && (field.name[name.size()] == '.' || field.name[name.size()] == '[')) {
      found.push_back(field);
    }
  }
  return found;
}

std::string known_fields(const Layout& record) {
  constexpr std::size_t most_listed = 40;
  if (record.fields.empty()) return "write OFFSET:TYPE, as in 0:u64, or name the fields with --fields";
  if (record.fields[0].name.empty()) {
    const std::uint32_t columns = record.fields[0].count;
    return columns == 1 ? "the only column is c0" : fmt::format("the columns are c0 to c{}", columns - 1);
  }
  std::string list = "the fields are ";
  for (std::size_t i = 0; i < std::min(record.fields.size(), most_listed); ++i) {
    list += (i == 0 ? "" : ", ") + printable(record.fields[i].name);
  }
  if (record.fields.size() > most_listed)
    list += fmt::format(" and {} more", record.fields.size() - most_listed);
  return list;
}

/// NAME or OFFSET:TYPE.
std::vector<Field> find_values(const Layout& record, std::string_view text, std::string_view option) {
  if (std::vector<Field> named = fields_named(record, text); !named.empty()) return named;
  const std::size_t colon = text.find(':');
  if (colon != std::string_view::npos) {
    if (parse_unsigned(text.substr(0, colon)))
      return {parse_place(text, record.record_size, "record", option)};
    if (!fields_named(record, text.substr(0, colon)).empty()) {
      fail("{}: unexpected {} after the field's name", option, quote(text.substr(colon)));
    }
  }
  fail("{}: no field is named {}; {}", option, quote(text.substr(0, colon)), known_fields(record));
}

Key key_on(const Field& field, bool descending) {
  return {field.offset, field.type, descending, field.count};
}

std::vector<Key> given_keys(const Layout& record, const Options& options) {
  if (options.keys.size() > max_keys) fail("-k: at most {} keys may be given", max_keys);
  std::vector<Key> keys;
  for (const std::string& whole : options.keys) {
    std::string_view text = whole;
    const std::string lower = lower_case(text);
    // A .npy field may itself be called "a:desc".
    const bool directed =
        (lower.ends_with(":desc") || lower.ends_with(":asc")) && fields_named(record, text).empty();
    if (directed) text = text.substr(0, text.rfind(':'));
    const bool descending = directed && lower.ends_with(":desc");
    for (const Field& field : find_values(record, text, "-k " + printable(whole))) {
      keys.push_back(key_on(field, descending));
    }
  }
  return keys;
}

/// By offset.
std::vector<Field> given_sums(const Layout& record, const Options& options) {
  std::vector<Field> sums;
  std::vector<bool> summed(options.sums.empty() ? 0 : record.record_size);
  for (const std::string& text : options.sums) {
    const std::string option = "--sum " + printable(text);
    for (const Field& field : find_values(record, text, option)) {
      if (!is_integer(field.type) && !is_real(field.type))
        fail("{}: only integers and floats can be summed, not {}", option, type_name(field.type));
      for (const Field& declared : record.fields) {
        if (!is_real(declared.type) || !overlap(key_on(declared, false), field)) continue;
        if (field.type == declared.type && (field.offset - declared.offset) % field.type.size == 0) continue;
        fail("{}: these bytes are {}; name the field to sum it", option, type_name(declared.type));
      }
      if (std::ranges::any_of(record.keys, [&](const Key& key) { return overlap(key, field); })) {
        fail("{}: a summed field may not overlap a key", option);
      }
      for (std::uint32_t at = field.offset; at < field.end(); ++at) {
        if (summed[at]) fail("{}: it overlaps another summed field", option);
        summed[at] = true;
      }
      for (std::uint32_t at = field.offset; at < field.end(); at += field.type.size) {
        sums.push_back({field.name.empty() ? text : field.name, at, field.type});
      }
    }
  }
  std::ranges::sort(sums, {}, &Field::offset);
  return sums;
}

/// Where keys overlap, the more significant one gives the field.
std::vector<Field> fields_around_keys(const Layout& record) {
  std::vector<Field> typed;
  for (const Key& key : record.keys) {
    if (std::ranges::none_of(typed, [&](const Field& field) { return overlap(field, key); })) {
      typed.push_back({"", key.offset, key.type});
    }
  }
  typed.insert(typed.end(), record.sums.begin(), record.sums.end());
  std::ranges::sort(typed, {}, &Field::offset);
  std::vector<Field> fields;
  std::uint32_t covered = 0;
  const auto add = [&](Type type) {
    fields.push_back({fmt::format("f{}", fields.size()), covered, type});
    covered += type.size;
  };
  for (const Field& field : typed) {
    if (field.offset > covered) add({Kind::bytes, field.offset - covered});
    add(field.type);
  }
  if (covered < record.record_size)
    add({Kind::bytes, static_cast<std::uint32_t>(record.record_size - covered)});
  if (fields.size() == 1) fields[0].name.clear();
  return fields;
}

/// Every field in order, less what is summed.
std::vector<Key> default_keys(const Layout& record) {
  std::vector<Key> keys;
  auto sum = record.sums.begin();
  for (const Field& field : record.fields) {
    std::uint32_t start = field.offset;
    const auto add_until = [&](std::uint32_t end) {
      if (end <= start) return;
      if (field.type.kind == Kind::bytes) return keys.push_back({start, {Kind::bytes, end - start}});
      if ((end - start) % field.type.size != 0) {
        fail("--sum: it covers only part of the {} at offset {}; name the keys with -k",
             type_name(field.type), field.offset);
      }
      keys.push_back({start, field.type, false, (end - start) / field.type.size});
    };
    for (; sum != record.sums.end() && sum->offset < field.end(); ++sum) {
      add_until(sum->offset);
      start = std::max(start, sum->end());
      if (sum->end() > field.end()) break;
    }
    add_until(field.end());
  }
  return keys;
}

}  // namespace

Field parse_place(std::string_view text, std::uint64_t size, std::string_view whole,
                  std::string_view option) {
  const std::size_t colon = text.find(':');
  const auto offset = parse_unsigned(text.substr(0, colon));
  if (colon == std::string_view::npos || !offset) fail("{}: expected OFFSET:TYPE, as in 0:u64", option);
  if (const std::size_t extra = text.find(':', colon + 1); extra != std::string_view::npos) {
    fail("{}: unexpected {} after OFFSET:TYPE", option, quote(text.substr(extra)));
  }
  const Type type = parse_type(text.substr(colon + 1), option);
  if (*offset > size || type.size > size - *offset) {
    fail("{}: {} at offset {} runs past the end of the {}-byte {}; offsets count bytes from 0", option,
         type_name(type), *offset, size, whole);
  }
  return {std::string(text), static_cast<std::uint32_t>(*offset), type};
}

std::optional<Layout> described_record(const Options& options) {
  if (!options.type.empty()) {
    const Type type = parse_type(options.type, "--type");
    const char* rival = options.record_size != 0  ? "--record-size"
                        : !options.fields.empty() ? "--fields"
                        : !options.keys.empty()   ? "--key"
                                                  : nullptr;
    if (rival != nullptr) {
      fail("--type means bare keys, so it cannot go with {}; for records, use -w SIZE -k OFFSET:TYPE", rival);
    }
    return Layout{type.size, {{"", 0, type}}};
  }
  if (options.record_size > max_record_size) {
    fail("--record-size: {} is over the limit of {} bytes (1 MiB)", options.record_size, max_record_size);
  }
  if (options.fields.empty() && options.record_size == 0) return std::nullopt;
  Layout record = options.fields.empty() ? Layout{} : parse_fields(options.fields);
  if (options.record_size != 0 && options.record_size < record.record_size) {
    fail("--record-size {} is less than the {} bytes of --fields", options.record_size, record.record_size);
  }
  record.record_size = std::max(record.record_size, options.record_size);
  return record;
}

Layout with_keys(Layout record, const Options& options) {
  record.keys = given_keys(record, options);
  record.sums = given_sums(record, options);
  if (record.fields.empty()) record.fields = fields_around_keys(record);
  if (options.keys.empty()) record.keys = default_keys(record);
  for (Key& key : record.keys) {
    key.descending = key.descending != options.reverse;
    key.merges_nans = options.unique || options.count || !options.sums.empty() || filters_by_key(options);
  }
  return record;
}

}  // namespace vastsort
