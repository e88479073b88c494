#include "ops/operation.hpp"

#include <random>
#include <utility>

#include "format/format_choice.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

using GivenOptions = std::initializer_list<std::pair<bool, const char*>>;

/// The name of the first that is given, or null.
const char* first_of(GivenOptions options) {
  for (const auto& [given, name] : options) {
    if (given) return name;
  }
  return nullptr;
}

const char* set_option(const Options& options) {
  return first_of({{!options.intersect.empty(), "--intersect"}, {!options.except.empty(), "--except"}});
}

const char* filter_option(const Options& options) {
  return first_of({{options.min_count.has_value(), "--min-count"},
                   {options.max_count.has_value(), "--max-count"},
                   {true, set_option(options)}});
}

const char* split_option(const Options& options) {
  return first_of({{options.split != 0, "--split"}, {options.split_size != 0, "--split-size"}});
}

void check_shuffle(const Options& options) {
  if (options.seed && !options.shuffle)
    fail("--seed only applies to --shuffle and --generate; -R takes its seed from --random-source");
  if (!options.shuffle) return;
  const char* rival = first_of({{!options.keys.empty(), "--key"},
                                {!options.ordering.empty(), "an ordering option such as -n or -R"},
                                {options.reverse, "--reverse"},
                                {options.stable, "--stable"},
                                {!options.locale.empty(), "--locale"},
                                {!options.random_source.empty(), "--random-source (see --seed)"},
                                {options.merge, "--merge"},
                                {options.unique, "--unique"},
                                {options.count, "--count"},
                                {!options.sums.empty(), "--sum"},
                                {true, filter_option(options)}});
  if (rival != nullptr) fail("--shuffle takes the place of keys, so it cannot be combined with {}", rival);
}

void check_filters_and_parts(const Options& options) {
  if (options.max_count && options.min_count > options.max_count) {
    fail("--min-count {} is more than --max-count {}, so nothing would be left", *options.min_count,
         *options.max_count);
  }
  if (options.records && set_option(options) != nullptr)
    fail("--records cannot be combined with {}, whose FILE has a number of its own", set_option(options));
  if (options.split != 0 && options.split_size != 0) fail("--split cannot be combined with --split-size");
  if (options.trailer && split_option(options) != nullptr)
    fail("--trailer cannot be combined with {}, as it belongs to no one part", split_option(options));
}

}  // namespace

Options with_seed(Options options) {
  if (!options.shuffle || options.seed) return options;
  // Programs that read --stats=json may hold its numbers in doubles.
  constexpr std::uint64_t largest_exact_in_a_double = std::uint64_t{1} << 53;
  std::random_device device;
  options.seed = std::uniform_int_distribution<std::uint64_t>(0, largest_exact_in_a_double)(device);
  return options;
}

void check_operation(const Options& options, Operation operation) {
  check_shuffle(options);
  check_filters_and_parts(options);
  if (options.index && !options.sums.empty())
    fail("--sum cannot be combined with --index, which writes no field");
  if (options.algorithm != Algorithm::automatic && (options.merge || operation == Operation::check)) {
    fail("--algorithm cannot be combined with {}, which sorts nothing",
         options.merge ? "--merge" : "--check");
  }
  if (operation == Operation::sort) return;
  const bool permutes = operation == Operation::permute;
  const char* rival = first_of({{options.count, "--count"},
                                {!options.sums.empty(), "--sum"},
                                {options.index, "--index"},
                                {options.merge, "--merge"},
                                {options.verify, "--verify"},
                                {options.shuffle, "--shuffle"},
                                {filter_option(options) != nullptr, filter_option(options)},
                                {split_option(options) != nullptr, split_option(options)},
                                {permutes && options.unique, "--unique"},
                                {permutes && options.reverse, "--reverse (see --backwards)"},
                                {!permutes && options.limit, "--limit"}});
  if (rival != nullptr)
    fail("{} cannot be combined with {}", rival, permutes ? "--permute or --gather" : "--check");
}

void refuse_keys_to_permute(const Options& options, const InputFormat& format) {
  const bool is_table = format.text == Format::csv || format.text == Format::jsonl;
  const bool has_fields = format.rows && !is_table && options.field_separator;
  const std::initializer_list<std::pair<bool, std::string>> conflicts{
      {!is_table && !options.keys.empty(), "--key"},
      {!options.ordering.empty(), "-" + printable(options.ordering.substr(0, 1))},
      {has_fields, "--field-separator"},
      {!options.locale.empty(), "--locale"},
      {!options.random_source.empty(), "--random-source"}};
  for (const auto& [given, name] : conflicts) {
    if (given) fail("{} cannot be combined with --permute or --gather", name);
  }
}

void require_binary(const InputSet& inputs, std::string_view mode) {
  if (!inputs.format().rows) return;
  fail(
      "{} is for binary records, but {} is read as {}; if it is binary, give --type, --record-size or "
      "--fields",
      mode, inputs.name(0), format_name(inputs.format().text));
}

}  // namespace vastsort
