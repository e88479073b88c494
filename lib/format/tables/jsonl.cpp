#include <atomic>

#include "format/keyed_records.hpp"
#include "format/line_ends.hpp"
#include "format/tables/cell_codes.hpp"
#include "format/tables/json_scanner.hpp"
#include "format/tables/table_format.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

// What the keyers of one format have met, for check_whole_input().
struct JsonSightings {
  std::atomic<bool> any_record = false;
  std::atomic<std::uint64_t> keys = 0;  // A bit for each.
};

struct JsonKeying {
  std::vector<std::string> paths;
  bool spelling_matters = false;
  bool needs_objects = false;
};

class JsonKeyer final : public LoopingKeyer<JsonKeyer> {
 public:
  JsonKeyer(std::span<const TableKey> keys, const JsonKeying& keying, JsonSightings& sightings)
      : keying_(keying), sightings_(sightings), scanner_(keying.paths), coders_(keys.begin(), keys.end()) {}

  void append_key(std::string_view row, ByteBuilder& to) override {
    const std::span<const std::string_view> values = scanner_.scan(row);
    if (keying_.needs_objects && !without_blanks(row).empty() && !without_blanks(row).starts_with('{'))
      throw RowError("--count adds a member, but this is not a JSON object");
    spellings_.clear();
    std::uint64_t found = 0;
    for (std::size_t key = 0; key < values.size(); ++key) {
      found |= std::uint64_t{!values[key].empty()} << key;
      append_value(key, values[key], to);
    }
    if (spellings_.size() != 0) to.append(spellings_.text());

    // These are only written when they change, so that threads do not fight over them.
    if ((found & ~sightings_.keys.load(std::memory_order_relaxed)) != 0) sightings_.keys |= found;
    if (!sightings_.any_record.load(std::memory_order_relaxed) && !without_blanks(row).empty())
      sightings_.any_record = true;
  }

 private:
  void append_value(std::size_t key, std::string_view token, ByteBuilder& to) {
    CellCoder& coder = coders_[key];
    const CellReading& reading = coder.reading();
    const char first = token.empty() ? 'n' : token[0];
    if (first == '{' || first == '[') {
      throw RowError(fmt::format("{} is an {}, which has no order; name a value inside it, as in {}",
                                 quote(keying_.paths[key]), first == '{' ? "object" : "array",
                                 quote(keying_.paths[key] + (first == '{' ? ".NAME" : "[0]"))));
    }
    const bool is_boolean = first == 't' || first == 'f';

    std::optional<std::string_view> string;
    if (first == 'n') {
      CellCoder::append_no_value(to);
    } else if (first == '"') {
      string = unescape_json(token, unescaped_);
      if (!append_string(coder, *string, to)) return;
    } else if (is_boolean && !reading.is_typed) {
      coder.append_boolean(first == 't', to);
    } else if (!is_boolean && (reading.reads_written_numbers() || !reading.is_typed)) {
      coder.append_number(token, to);
    } else {
      coder.append_cell(token, to);
    }
    if (!keying_.spelling_matters || reading.is_typed) return;
    spellings_.push_back(string ? 1 : 0);
    if (string) append_text_code(*string, spellings_);
  }

  // A string is taken as it is, unless a number or a date is to be read from it. Returns whether other values
  // have the same code.
  static bool append_string(CellCoder& coder, std::string_view text, ByteBuilder& to) {
    const CellReading& reading = coder.reading();
    if (reading.reads_numbers_or_dates() || reading.type == CellType::plain_numbers || text.empty()) {
      coder.append_cell(without_blanks(text), to);
      return true;
    }
    coder.append_string(text, to);
    return false;
  }

  const JsonKeying& keying_;
  JsonSightings& sightings_;
  JsonScanner scanner_;
  std::vector<CellCoder> coders_;
  ByteBuilder unescaped_;
  ByteBuilder spellings_;
};

// A row that is not JSON is reported when it gets its key, by the reader that knows its line.
template <class Visit>
void visit_valid_rows(std::span<const std::string_view> rows, const Visit& visit) {
  for (const std::string_view row : rows) {
    try {
      visit(row);
    } catch (const RowError&) {
      continue;
    }
  }
}

class JsonLines final : public TableFormat {
 public:
  JsonLines(const Options& options, const Peek& peek, std::string_view name, const TableUse& use)
      : TableFormat(options, name, use),
        keying_{.paths = {}, .spelling_matters = use.spelling_matters, .needs_objects = options.count} {
    if (keys_.size() > max_json_paths) fail("JSON Lines can have at most {} keys", max_json_paths);
    const std::size_t mark_size = header_size(peek, name);
    byte_order_mark_ = peek(longest_mark).substr(0, mark_size);
    const std::vector<std::string_view> rows = first_rows(peek, mark_size);
    if (!rows.empty() && rows[0].ends_with("\r\n")) line_end_ = "\r\n";

    for (const TableKey& key : keys_) keying_.paths.push_back(key.name);
    std::vector<std::vector<PaddedText>> strings = strings_of_keys(rows);
    if (first_unseen_key() < keys_.size()) {
      respell_paths(rows);
      strings = strings_of_keys(rows);
    }
    settle_readings(strings, use.like);
    if (use.like == nullptr) keep_strings_apart_from_numbers(rows);
  }

  std::string output_header() const override { return byte_order_mark_; }

  std::size_t header_size(const Peek& peek, std::string_view) const override {
    return byte_order_mark_size(peek(longest_mark));
  }

  std::size_t find_rows(std::string_view text, std::span<std::uint32_t> ends) const override {
    return find_line_ends(text, '\n', ends);
  }

  std::string missing_end(std::string_view last_row) const override {
    if (last_row.empty()) return "";
    return last_row.ends_with('\r') ? "\n" : line_end_;
  }

  std::uint64_t lines_in(std::string_view text) const override { return count_line_ends(text, '\n'); }

  std::unique_ptr<RowKeyer> make_keyer() const override {
    return std::make_unique<JsonKeyer>(keys_, keying_, sightings_);
  }

  void append_counted(std::string_view row, std::uint64_t count, ByteBuilder& to) const override {
    const std::size_t brace = row.rfind('}');
    const bool is_blank = brace == std::string_view::npos;
    const std::size_t split = is_blank ? row.find_last_not_of("\r\n") + 1 : brace;
    const std::string_view members = row.substr(0, split);
    to.append(members);
    to.append(is_blank ? "{" : without_blanks(members) == "{" ? "" : ",");
    to.append("\"count\":");
    const fmt::format_int digits(count);
    to.append({digits.data(), digits.size()});
    if (is_blank) to.push_back('}');
    to.append(row.substr(split));
  }

  KeySightings sightings() const override { return {sightings_.keys, sightings_.any_record}; }

  void add_sightings(const KeySightings& seen) const override {
    sightings_.keys |= seen.keys;
    if (seen.any_record) sightings_.any_record = true;
  }

  void check_whole_input() const override {
    const std::size_t key = first_unseen_key();
    if (key == keys_.size() || !sightings_.any_record) return;
    fail("no record has {}{}{}", quote(keys_[key].name), type_hint(keys_[key].name),
         first_paths_.empty() ? "" : "; the first records have " + list_names(first_paths_));
  }

 private:
  static constexpr std::size_t longest_mark = 3;

  std::size_t first_unseen_key() const { return std::countr_one(sightings_.keys.load()); }

  std::vector<std::vector<PaddedText>> strings_of_keys(std::span<const std::string_view> rows) {
    std::vector<std::vector<PaddedText>> strings(keys_.size());
    JsonScanner scanner(keying_.paths);
    ByteBuilder scratch;
    visit_valid_rows(rows, [&](std::string_view row) {
      const std::span<const std::string_view> values = scanner.scan(row);
      for (std::size_t key = 0; key < values.size(); ++key) {
        if (!values[key].empty()) sightings_.keys |= std::uint64_t{1} << key;
        if (values[key].starts_with('"'))
          strings[key].emplace_back(without_blanks(unescape_json(values[key], scratch)));
      }
    });
    return strings;
  }

  // Digits in a string count as a number only if the writer quotes all its numbers.
  void keep_strings_apart_from_numbers(std::span<const std::string_view> rows) {
    const auto reads_quoted_numbers = [](const TableKey& key) {
      return key.reading.type == CellType::plain_numbers;
    };
    if (std::ranges::none_of(keys_, reads_quoted_numbers)) return;
    JsonScanner scanner(keying_.paths);
    visit_valid_rows(rows, [&](std::string_view row) {
      const std::span<const std::string_view> values = scanner.scan(row);
      for (std::size_t key = 0; key < values.size(); ++key) {
        const bool is_bare = !values[key].empty() && values[key][0] != '"' && values[key] != "null";
        if (is_bare && reads_quoted_numbers(keys_[key])) keys_[key].reading.type = CellType::plain;
      }
    });
  }

  // Gives a key that the first rows lack the spelling that they have, if they have one.
  void respell_paths(std::span<const std::string_view> rows) {
    std::set<std::string> paths;
    JsonScanner scanner({});
    visit_valid_rows(rows, [&](std::string_view row) { scanner.list_paths(row, paths); });
    first_paths_.assign(paths.begin(), paths.end());
    for (std::string& path : keying_.paths) {
      const std::vector<std::size_t> places = find_names(first_paths_, path);
      if (places.size() > 1) {
        fail("{} has both {} and {}; write the key as one of them", first_name_,
             quote(first_paths_[places[0]]), quote(first_paths_[places[1]]));
      }
      if (!places.empty()) path = first_paths_[places[0]];
    }
  }

  JsonKeying keying_;
  std::string byte_order_mark_;
  std::string line_end_ = "\n";
  std::vector<std::string> first_paths_;  // Only if the first rows lack a key.
  mutable JsonSightings sightings_;
};

}  // namespace

std::unique_ptr<TextFormat> open_jsonl(const Options& options, const Peek& peek, std::string_view name,
                                       const TableUse& use) {
  const auto refuse = [&](bool given, std::string_view option) {
    if (given)
      fail("{} does not apply to JSON Lines, which {} is; leave it out, or add --from csv", option, name);
  };
  refuse(options.field_separator.has_value(), "-t");
  refuse(options.no_header, "--no-header");
  refuse(options.first_header, "--first-header");
  return std::make_unique<JsonLines>(options, peek, name, use);
}

}  // namespace vastsort
