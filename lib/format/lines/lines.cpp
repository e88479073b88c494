#include "format/lines/lines.hpp"

#include <algorithm>

#include "format/file_format.hpp"
#include "format/key_uses.hpp"
#include "format/line_ends.hpp"
#include "format/lines/line_keyer.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

constexpr std::size_t first_header_peek = 64 << 10;
constexpr std::size_t uniq_count_width = 7;

// For planning memory. A code's fixed part is at most that of -g, and a number seldom passes it.
constexpr std::size_t planned_bytes_per_key = 10;
constexpr std::size_t planned_collated_growth = 8;

// How many bytes of code one byte of the key's text gives.
std::size_t code_growth(const LineKey& key, const LineLocale& locale) {
  if (key.comparison == Comparison::version) return 2;
  if (key.comparison != Comparison::text && key.comparison != Comparison::random) return 0;
  return locale.collates() ? planned_collated_growth : 1;
}

void plan_key_bytes(const LineKeying& keying, RowOrder& order) {
  // Keys of one field each seldom overlap, so together they take at most the line.
  std::size_t in_single_fields = 0;
  std::size_t in_ranges = 0;
  for (const LineKey& key : keying.keys) {
    const std::size_t growth = code_growth(key, keying.locale);
    if (key.end && key.end->fields == key.start.fields) {
      in_single_fields = std::max(in_single_fields, growth);
    } else {
      in_ranges += growth;
    }
  }
  order.key_bytes_per_byte = in_single_fields + in_ranges;
  order.key_bytes_per_row = planned_bytes_per_key * keying.keys.size();
}

// Leaves to the rows' own bytes what they can decide, and changes the keys to do the rest.
RowOrder settle_order(const Options& options, LineKeying& keying) {
  std::vector<LineKey>& keys = keying.keys;
  const bool collates = keying.locale.collates();
  const bool has_last_resort = !options.stable && !options.unique;
  RowOrder order;
  if (keys.front().is_plain_line() && !collates) {
    order = {.has_keys = false, .then_by_row = true, .descending = keys.front().reverse};
    keys.clear();
  } else if (has_last_resort) {
    const bool key_is_line = std::ranges::any_of(keys, &LineKey::is_plain_line);
    // The last resort then becomes a part of the key, which no longer tells what -u would take as equal.
    const bool asks_for_equal_keys = filters_by_key(options) || (splits_output(options) && !options.shuffle);
    if (asks_for_equal_keys && !key_is_line && (collates || options.index)) {
      fail(
          "with {}, lines with equal keys can be counted, matched or kept in one part only in input order; "
          "add -s",
          collates ? "--locale" : "--index");
    }
    if (collates && !key_is_line) keys.push_back({.reverse = options.reverse});
    // Different lines can collate alike. They keep their order then, but must not be counted as one.
    order.then_by_row = !collates || options.count;
    order.descending = order.then_by_row && options.reverse;
    for (LineKey& key : keys) key.reverse = key.reverse != order.descending;
  }
  plan_key_bytes(keying, order);
  return order;
}

class Lines final : public TextFormat {
 public:
  Lines(const Options& options, const Peek& peek, std::string_view name)
      : terminator_(options.zero_terminated ? '\0' : '\n'),
        header_lines_(options.header_lines),
        comment_(options.comment),
        headers_may_differ_(options.first_header),
        first_name_(name),
        keying_{LineLocale(options.locale), parse_line_keys(options), options.field_separator},
        order_(settle_order(options, keying_)) {
    if (std::ranges::count(keying_.keys, Comparison::random, &LineKey::comparison) > 0)
      keying_.random_seed = options.random_seed && options.random_source.empty()
                                ? *options.random_seed
                                : draw_random_seed(options.random_source);
    header_ = terminated(find_header(peek, name));
  }

  std::string output_header() const override { return header_; }

  std::size_t header_size(const Peek& peek, std::string_view name) const override {
    const std::string_view header = find_header(peek, name);
    if (!header.empty() && !headers_may_differ_ && terminated(header) != header_)
      fail("the header of {} differs from that of {}; --first-header keeps only the first", name,
           first_name_);
    return header.size();
  }

  std::size_t find_rows(std::string_view text, std::span<std::uint32_t> ends) const override {
    return find_line_ends(text, terminator_, ends);
  }

  std::string missing_end(std::string_view last_row) const override {
    return last_row.empty() ? "" : std::string{terminator_};
  }

  std::uint64_t lines_in(std::string_view text) const override { return count_line_ends(text, terminator_); }

  RowOrder order() const override { return order_; }

  std::unique_ptr<RowKeyer> make_keyer() const override { return make_line_keyer(keying_); }

  void append_counted(std::string_view row, std::uint64_t count, ByteBuilder& to) const override {
    const fmt::format_int digits(count);
    const std::size_t width = std::max(digits.size(), uniq_count_width);
    char* const start = to.room(width + 1 + row.size());
    std::memset(start, ' ', uniq_count_width);
    std::memcpy(start + width - digits.size(), digits.data(), digits.size());
    start[width] = ' ';
    to.keep_until(std::copy(row.begin(), row.end(), start + width + 1));
  }

 private:
  std::string terminated(std::string_view lines) const {
    return std::string(lines) + (lines.ends_with(terminator_) ? "" : missing_end(lines));
  }

  std::size_t header_size_within(std::string_view text) const {
    std::size_t size = 0;
    for (std::uint64_t lines = 0; size < text.size(); ++lines) {
      const bool is_comment = !comment_.empty() && text.substr(size).starts_with(comment_);
      if (lines >= header_lines_ && !is_comment) break;
      size = std::min(text.find(terminator_, size), text.size() - 1) + 1;
    }
    return size;
  }

  std::string_view find_header(const Peek& peek, std::string_view name) const {
    if (header_lines_ == 0 && comment_.empty()) return {};
    const std::size_t lookahead = comment_.size() + 1;  // Enough to see that the next line is no comment.
    for (std::size_t most = first_header_peek;; most = std::min<std::size_t>(2 * most, max_header_size)) {
      const std::string_view text = peek(most + lookahead);
      const std::size_t size = header_size_within(text);
      if (size <= most) return text.substr(0, size);
      if (most == max_header_size) {
        fail("the header of {} takes more than {}; check --header-lines and --comment", name,
             format_size(max_header_size));
      }
    }
  }

  char terminator_;
  std::uint64_t header_lines_;
  std::string comment_;
  bool headers_may_differ_;
  std::string first_name_;
  std::string header_;
  LineKeying keying_;
  RowOrder order_;
};

}  // namespace

void check_line_options(const Options& options) {
  if (options.no_header) fail("--no-header only applies to CSV; add --from csv, or leave it out");
  if (options.comment.find(options.zero_terminated ? '\0' : '\n') != std::string::npos)
    fail("--comment: no line can start with {}, which holds a line end", quote(options.comment));
  parse_line_keys(options);
  const LineLocale installed(options.locale);
}

std::unique_ptr<TextFormat> open_lines(const Options& options, const Peek& peek, std::string_view name) {
  check_line_options(options);
  return std::make_unique<Lines>(options, peek, name);
}

}  // namespace vastsort
