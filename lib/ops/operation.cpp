#include "ops/operation.hpp"

#include <utility>

#include "format/format_choice.hpp"
#include "runtime/message.hpp"

namespace vastsort {

void check_operation(const Options& options, Operation operation) {
  if (options.index && !options.sums.empty())
    fail("--sum cannot be combined with --index, which writes no field");
  if (options.algorithm != Algorithm::automatic && (options.merge || operation == Operation::check)) {
    fail("--algorithm cannot be combined with {}, which sorts nothing",
         options.merge ? "--merge" : "--check");
  }
  if (operation == Operation::sort) return;
  const bool permutes = operation == Operation::permute;
  const std::initializer_list<std::pair<bool, const char*>> conflicts{
      {options.count, "--count"},
      {!options.sums.empty(), "--sum"},
      {options.index, "--index"},
      {options.merge, "--merge"},
      {options.verify, "--verify"},
      {permutes && options.unique, "--unique"},
      {permutes && options.reverse, "--reverse (see --backwards)"},
      {!permutes && options.limit, "--limit"}};
  for (const auto& [given, name] : conflicts) {
    if (given) fail("{} cannot be combined with {}", name, permutes ? "--permute or --gather" : "--check");
  }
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
