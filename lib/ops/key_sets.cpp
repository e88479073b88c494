#include "ops/key_sets.hpp"

#include "ops/input_resources.hpp"
#include "plan/tuning.hpp"
#include "runtime/message.hpp"
#include "sort/sort_job.hpp"

namespace vastsort {
namespace {

void require_same_keys(const InputFormat& input, const InputSet& file, std::string_view option) {
  const InputFormat& format = file.format();
  if ((format.rows == nullptr) != (input.rows == nullptr)) {
    fail("{}: {} is {}, but the input is not; give it the input's format", option, file.name(0),
         format.rows ? "text" : "binary");
  }
  const auto agree = [](const Key& left, const Key& right) {
    return left.offset == right.offset && left.type == right.type && left.count == right.count;
  };
  if (!std::ranges::equal(format.layout.keys, input.layout.keys, agree)) {
    fail("{}: the keys of {} differ from the input's in their types or places; give it the input's layout",
         option, file.name(0));
  }
}

/// A set is read with the input's options, so that its keys are made alike, but only they matter.
RecordForms forms_of_a_set(InputFormat format, const Options& options) {
  format.layout.sums.clear();
  return {format, Options{.unique = true, .index = options.index, .verify = options.verify}};
}

std::unique_ptr<KeySet> read_key_set(Job& job, const InputFormat& input, const std::string& path,
                                     std::string_view option, std::uint64_t kept_free) {
  Options options = job.options();
  options.merge = false;
  InputSet file({path}, options, input_resources(job), {.spelling_matters = true, .like = &input});
  require_same_keys(input, file, option);
  const RecordForms forms = forms_of_a_set(file.format(), options);
  std::unique_ptr<KeySet> set;
  run_sort(job, request_to_sort(file, forms), [&](ExternalSort& sort) {
    set.reset();
    set = std::make_unique<KeySet>(job, forms, kept_free);
    sort.write(set->as_destination());
  });
  file.require_unchanged();
  return set;
}

}  // namespace

std::vector<SetFilter> read_key_sets(Job& job, const InputFormat& input) {
  const std::uint64_t available = job.budget().available();
  const std::uint64_t kept_free = available - available / tuning::budget_per_key_set_byte;
  std::vector<SetFilter> filters;
  for (const std::string& path : job.options().intersect) {
    filters.push_back({read_key_set(job, input, path, "--intersect", kept_free), SetFilter::Keeps::members});
  }
  for (const std::string& path : job.options().except) {
    filters.push_back({read_key_set(job, input, path, "--except", kept_free), SetFilter::Keeps::others});
  }
  return filters;
}

void require_one_use_of_standard_input(const std::vector<std::string>& inputs, const Options& options) {
  const auto as_sets = std::ranges::count_if(options.intersect, is_standard_input) +
                       std::ranges::count_if(options.except, is_standard_input);
  const bool as_input = inputs.empty() || std::ranges::any_of(inputs, is_standard_input);
  if (as_sets > (as_input ? 0 : 1)) {
    fail("standard input cannot hold both a FILE of --intersect or --except and {}",
         as_input ? "the records" : "another");
  }
}

}  // namespace vastsort
