#include "format/lines/line_keyer.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cerrno>
#include <fstream>
#include <random>

#include "format/key_codes.hpp"
#include "format/keyed_records.hpp"
#include "format/lines/line_fields.hpp"
#include "format/lines/line_numbers.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

std::string_view without_terminator(std::string_view row) {
  return {row.data(), row.size() - 1};
}

// Plain -n is common, and its lines are so short that even a loop over one key shows.
class NumberLineKeyer final : public LoopingKeyer<NumberLineKeyer> {
 public:
  explicit NumberLineKeyer(const LineLocale& locale) : numbers_(locale) {}

  [[gnu::always_inline]] void append_key(std::string_view row, ByteBuilder& to) override {
    numbers_.append_plain(without_terminator(row), to);
  }

 private:
  LineNumbers numbers_;
};

class FieldsLineKeyer final : public LoopingKeyer<FieldsLineKeyer> {
 public:
  explicit FieldsLineKeyer(const LineKeying& keying)
      : locale_(keying.locale),
        random_seed_(keying.random_seed),
        fields_(keying.keys, keying.separator),
        numbers_(keying.locale) {
    for (const LineKey& key : keying.keys) steps_.push_back({key, fields_.cut_for(key), shortcut_for(key)});
  }

  [[gnu::always_inline]] void append_key(std::string_view row, ByteBuilder& to) override {
    const std::string_view line = without_terminator(row);
    fields_.scan(line);
    for (const Step& step : steps_) {
      const std::string_view text = fields_.text_of(step.cut, line);
      const std::size_t start = to.size();
      if (step.shortcut == Shortcut::bytes) {
        append_text_code(text, to);
      } else if (step.shortcut == Shortcut::number) {
        numbers_.append_plain(text, to);
      } else if (step.shortcut == Shortcut::folded) {
        append_folded_code(text, to);
      } else {
        append_any_code(step.key, text, to);
      }
      if (step.key.reverse) invert_codes(start, to);
    }
  }

 private:
  enum class Shortcut { none, bytes, folded, number };

  struct Step {
    LineKey key;
    LineFields::Cut cut;
    Shortcut shortcut;
  };

  Shortcut shortcut_for(const LineKey& key) const {
    if (key.comparison == Comparison::number) return Shortcut::number;
    if (key.comparison != Comparison::text || key.kept != KeptBytes::all || locale_.collates())
      return Shortcut::none;
    if (!key.folds_case) return Shortcut::bytes;
    return locale_.has_ascii_case() ? Shortcut::folded : Shortcut::none;
  }

  [[gnu::noinline]] void append_any_code(const LineKey& key, std::string_view text, ByteBuilder& to) {
    if (key.changes_bytes()) text = locale_.filter(text, key.kept, key.folds_case, filtered_);
    switch (key.comparison) {
      case Comparison::text:
        return append_ordered_text(text, to);
      case Comparison::number:
        return numbers_.append_plain(text, to);
      case Comparison::human_number:
        return numbers_.append_human(text, to);
      case Comparison::general_number:
        return numbers_.append_general(text, to);
      case Comparison::month:
        return to.push_back(static_cast<char>(locale_.month_at_start(text)));
      case Comparison::version:
        return append_version_code(text, to);
      case Comparison::random:
        return append_random_code(text, to);
    }
  }

  void append_ordered_text(std::string_view text, ByteBuilder& to) {
    if (locale_.collates()) return locale_.append_collated_code(text, terminated_, to);
    append_text_code(text, to);
  }

  // The text follows its hash, so that keys whose hashes collide still differ.
  void append_random_code(std::string_view text, ByteBuilder& to) {
    const std::size_t hash_start = to.size();
    to.keep_until(to.room(sizeof(XXH64_hash_t)) + sizeof(XXH64_hash_t));
    const std::size_t text_start = to.size();
    append_ordered_text(text, to);
    const std::string_view code = to.text().substr(text_start);
    store_text_word(XXH3_64bits_withSeed(code.data(), code.size(), random_seed_), to.data() + hash_start);
  }

  const LineLocale& locale_;
  std::uint64_t random_seed_;
  LineFields fields_;
  LineNumbers numbers_;
  std::vector<Step> steps_;
  ByteBuilder filtered_;
  std::string terminated_;
};

}  // namespace

std::unique_ptr<RowKeyer> make_line_keyer(const LineKeying& keying) {
  const LineKey& first = keying.keys.front();
  if (keying.keys.size() == 1 && first.spans_line() && first.comparison == Comparison::number &&
      !first.reverse)
    return std::make_unique<NumberLineKeyer>(keying.locale);
  return std::make_unique<FieldsLineKeyer>(keying);
}

std::uint64_t draw_random_seed(const std::string& path) {
  if (path.empty()) {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }
  std::array<char, 16> bytes{};  // As many as GNU sort asks for.
  std::ifstream file(path, std::ios::binary);
  if (file.read(bytes.data(), bytes.size())) return XXH3_64bits(bytes.data(), bytes.size());
  if (file.eof()) fail("--random-source: {} has fewer than {} bytes", quote(path), bytes.size());
  const std::string cause = std::generic_category().message(errno);
  fail("--random-source: cannot read {}: {}", quote(path), cause);
}

}  // namespace vastsort
