#include "ops/operation.hpp"

#include <utility>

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
      {permutes && !options.keys.empty(), "--key"},
      {!permutes && options.limit, "--limit"}};
  for (const auto& [given, name] : conflicts) {
    if (given) fail("{} cannot be combined with {}", name, permutes ? "--permute or --gather" : "--check");
  }
}

}  // namespace vastsort
