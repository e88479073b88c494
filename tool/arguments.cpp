#include "arguments.hpp"

// With regular expressions cxxopts builds six at every start, and a long argument overflows the stack.
#define CXXOPTS_NO_REGEX
#include <algorithm>
#include <cxxopts.hpp>
#include <filesystem>
#include <set>
#include <utility>

#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// No argument can hold a NUL, so this tells "--stats" from "--stats=".
constexpr std::string_view no_value("\0", 1);

// cxxopts takes only letters and digits after a dash, which "-k0:u64" has not. So it gets each other byte as
// this letter, which is no option, and two hexadecimal digits.
constexpr char mask_letter = 'Z';

// Starts each long option that cxxopts gets, since it wants two letters at least. It stands for nothing.
constexpr std::string_view long_mark = "ZZ";

constexpr std::string_view file_option = "file";

std::string masked(std::string_view text) {
  std::string result;
  for (const char byte : text) {
    const bool passes = byte != mask_letter && std::isalnum(byte, std::locale::classic());
    result +=
        passes ? std::string{byte} : fmt::format("{}{:02x}", mask_letter, static_cast<unsigned char>(byte));
  }
  return result;
}

std::string unmasked(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (text.starts_with(long_mark)) {
      text.remove_prefix(long_mark.size());
    } else if (text[0] == mask_letter) {
      result += static_cast<char>(std::stoi(std::string(text.substr(1, 2)), nullptr, 16));
      text.remove_prefix(3);
    } else {
      result += text[0];
      text.remove_prefix(1);
    }
  }
  return result;
}

// Only these can be abbreviated, so no other option can take an abbreviation's meaning away.
constexpr std::string_view gnu_sort_names =
    "batch-size buffer-size check compress-program debug dictionary-order field-separator files0-from "
    "general-numeric-sort help human-numeric-sort ignore-case ignore-leading-blanks ignore-nonprinting key "
    "merge "
    "month-sort numeric-sort output parallel random-sort random-source reverse sort stable "
    "temporary-directory "
    "unique version version-sort zero-terminated";

const OptionSpec* find_exact_option(std::string_view name) {
  const auto found = std::ranges::find(option_table(), name, &OptionSpec::name);
  return found == option_table().end() ? nullptr : &*found;
}

const OptionSpec* find_option(std::string_view name) {
  if (const OptionSpec* spec = find_exact_option(name)) return spec;
  const std::vector<std::string_view> meanings = words_starting_with(name, gnu_sort_names);
  return meanings.size() == 1 ? find_exact_option(meanings[0]) : nullptr;
}

const OptionSpec& option_named(std::string_view name) {
  if (const OptionSpec* spec = find_option(name)) return *spec;
  const std::vector<std::string_view> meanings = words_starting_with(name, gnu_sort_names);
  if (meanings.size() == 1) fail("GNU sort's --{} is not supported; leave it out", meanings[0]);
  if (!meanings.empty()) fail("--{} is ambiguous; write --{}", name, fmt::join(meanings, " or --"));
  const auto table = option_table();
  const auto near = std::ranges::find_if(table, [&](const OptionSpec& spec) {
    return name.size() >= 3 && (spec.name.starts_with(name) || name.starts_with(spec.name));
  });
  fail("unknown option {}; {}", quote("--" + std::string(name)),
       near == table.end() ? "see --help" : fmt::format("did you mean --{}?", near->name));
}

/// cxxopts decides what is an option, a value or a file. Its own errors would not escape the user's text, so
/// it is set up to have none.
class WordParser {
 public:
  WordParser() {
    for (const OptionSpec& spec : option_table()) {
      if (spec.letter != 0) declare({spec.letter}, std::string(spec.name), spec.needs_value());
    }
    parser_.add_options()(std::string(file_option), "", cxxopts::value<std::vector<std::string>>());
    parser_.parse_positional(std::string(file_option));
    parser_.allow_unrecognised_options();
  }

  /// Keys and values are masked. Unknown letters are left unmatched. no_value follows the words, as a file
  /// or as the value that the last option lacks.
  cxxopts::ParseResult parse(std::span<const std::string> words) {
    std::vector<std::string> prepared{"vastsort"};
    for (const std::string& word : words) prepared.push_back(prepare(word));
    prepared.push_back(masked(no_value));
    std::vector<const char*> argv(prepared.size());
    std::ranges::transform(prepared, argv.begin(), [](const std::string& word) { return word.c_str(); });
    return parser_.parse(static_cast<int>(argv.size()), argv.data());
  }

 private:
  void declare(const std::string& letter, const std::string& name, bool needs_value) {
    const auto value = cxxopts::value<std::string>();
    if (!needs_value) value->implicit_value(masked(no_value));
    parser_.add_option("", letter, name, "", value, "");
  }

  // Any word may turn out to be a value or a file, so unmasked() must give it back.
  std::string prepare(std::string_view word) {
    if (!word.starts_with('-')) return masked(word);
    if (word == "--") return "--";
    if (!word.starts_with("--")) return '-' + masked(word.substr(1));
    const std::size_t equals = word.find('=');
    const std::string_view name = word.substr(0, equals).substr(2);
    const std::string key = std::string(long_mark) + masked(name);
    const OptionSpec* const spec = find_option(name);
    if (declared_.insert(key).second) declare("", key, spec != nullptr && spec->needs_value());
    return "--" + key + (equals == std::string_view::npos ? "" : '=' + masked(word.substr(equals + 1)));
  }

  cxxopts::Options parser_{"vastsort"};
  std::set<std::string> declared_;
};

void refuse_unknown_letter(WordParser& parser, const std::string& word) {
  if (!word.starts_with('-') || parser.parse({&word, 1}).unmatched().empty()) return;
  const char letter = *std::find_if(word.begin() + 1, word.end(), [](char given) {
    return std::ranges::count(option_table(), given, &OptionSpec::letter) == 0;
  });
  fail("unknown option {}{}; see --help", quote(std::string{'-', letter}),
       word.size() > 2 ? " in " + quote(word) : "");
}

/// In "--histogram 10" the number is a file name, and "no such file" would not say why.
void refuse_detached_value(const OptionSpec& spec, const std::string& next) {
  const std::vector<std::string_view> choices = words_of(spec.choices);
  const bool fits =
      choices.empty() ? parse_unsigned(next).has_value() : std::ranges::count(choices, next) > 0;
  if (std::error_code ignored; fits && !std::filesystem::exists(next, ignored)) {
    fail("there is no file '{1}'; for the option's value, write --{0}={1}", spec.name, next);
  }
}

GivenOption checked_option(const OptionSpec& spec, const std::string& value) {
  if (value == no_value) {
    if (spec.needs_value()) fail("--{0} needs a value: --{0} {1}", spec.name, spec.value);
    return {&spec, ""};
  }
  if (spec.value.empty()) fail("--{} takes no value", spec.name);
  if (value.empty()) fail("--{}: the value is empty", spec.name);
  return {&spec, value};
}

}  // namespace

Arguments split_arguments(const std::vector<std::string>& words) {
  WordParser parser;
  const cxxopts::ParseResult parsed = parser.parse(words);
  if (!parsed.unmatched().empty()) {
    for (const std::string& word : words) refuse_unknown_letter(parser, word);
  }

  Arguments arguments;
  const OptionSpec* without_value = nullptr;  // The option just before, if it could have had one.
  for (const cxxopts::KeyValue& given : parsed.arguments()) {
    const std::string value = unmasked(given.value());
    const OptionSpec* const previous = std::exchange(without_value, nullptr);
    if (given.key() != file_option) {
      const OptionSpec& spec = option_named(unmasked(given.key()));
      arguments.options.push_back(checked_option(spec, value));
      if (spec.value_is_optional && value == no_value) without_value = &spec;
    } else if (value != no_value) {
      if (previous != nullptr) refuse_detached_value(*previous, value);
      arguments.files.push_back(value);
    }
  }
  return arguments;
}

}  // namespace vastsort
