#include "io/split_output.hpp"

#include <algorithm>
#include <cassert>
#include <charconv>
#include <utility>

#include "io/draft_output.hpp"
#include "runtime/message.hpp"
#include "runtime/resources.hpp"

namespace vastsort {
namespace {

constexpr std::string_view number_mark = "{}";

/// The inputs and the temporary files need descriptors too.
constexpr std::size_t part_descriptor_share = 4;

std::string padded_number(std::size_t number, std::size_t parts) {
  return fmt::format("{:0{}}", number, fmt::formatted_size("{}", parts - 1));
}

/// Nothing if it is too large for any job.
std::optional<std::size_t> part_number(const std::string& digits) {
  std::size_t number = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc())
    return std::nullopt;
  return number;
}

}  // namespace

class SplitOutput::PartOutput : public DraftOutput {
 public:
  PartOutput(Part& part, bool stays_open) : DraftOutput(part.draft), part_(part), stays_open_(stays_open) {}

  void commit() override {
    prepare();
    if (!stays_open_) draft()->close_for_now();
    part_.is_whole = true;
  }

 private:
  Part& part_;
  bool stays_open_;
};

SplitOutput::SplitOutput(const std::string& pattern, std::optional<std::size_t> parts, bool sync)
    : pattern_(pattern),
      directory_(directory_of(pattern)),
      sync_(sync),
      most_nameless_(spare_descriptors() / part_descriptor_share) {
  const std::string name = std::filesystem::path(pattern).filename();
  const std::size_t mark = name.find(number_mark);
  if (mark == std::string::npos || pattern.find(number_mark) != pattern.rfind(number_mark)) {
    fail("to split the output, -o needs one {{}}, in the file's name, as in 'part-{{}}.csv'; not {}",
         quote(pattern));
  }
  before_number_ = name.substr(0, mark);
  after_number_ = name.substr(mark + number_mark.size());
  for (const std::string& digits : numbers_in_directory()) {
    if (const auto number = part_number(digits)) existing_numbers_.insert(*number);
  }
  if (parts) check_existing_parts(*parts);
  // A directory that takes no files is found now, and not after the sort.
  const Draft trial(directory_, quote(pattern_), false, false);
}

std::filesystem::path SplitOutput::path_with(const std::string& digits) const {
  return std::filesystem::path(pattern_).replace_filename(before_number_ + digits + after_number_);
}

std::vector<std::string> SplitOutput::numbers_in_directory() const {
  std::vector<std::string> numbers;
  std::error_code error;
  const std::filesystem::directory_iterator end;
  for (std::filesystem::directory_iterator entry(directory_, error); !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const std::size_t fixed = before_number_.size() + after_number_.size();
    if (name.size() <= fixed || !name.starts_with(before_number_) || !name.ends_with(after_number_)) continue;
    std::string digits = name.substr(before_number_.size(), name.size() - fixed);
    if (digits.find_first_not_of("0123456789") == std::string::npos) numbers.push_back(std::move(digits));
  }
  if (error) throw FileError("cannot look for earlier parts in " + quote(directory_.native()), error.value());
  std::ranges::sort(numbers);
  return numbers;
}

std::vector<std::filesystem::path> SplitOutput::existing_parts() const {
  std::vector<std::filesystem::path> paths;
  for (const std::string& digits : numbers_in_directory()) paths.push_back(path_with(digits));
  return paths;
}

void SplitOutput::check_existing_parts(std::size_t parts) const {
  for (const std::string& digits : numbers_in_directory()) {
    const std::filesystem::path path = path_with(digits);
    const std::string name = quote(path.native());
    const std::size_t number = part_number(digits).value_or(parts);
    if (number >= parts || digits != padded_number(number, parts)) {
      fail(
          "{} would pass for a part of this output, but would not be replaced; remove it, or give -o another "
          "pattern",
          name);
    }
    std::error_code absent;
    if (!std::filesystem::is_regular_file(std::filesystem::symlink_status(path, absent))) {
      fail("cannot replace {} with a part, as it is not a regular file", name);
    }
    would_replace(path, name);
  }
}

std::unique_ptr<OutputFile> SplitOutput::open_part() {
  const std::size_t number = parts_.size();
  const std::string name = fmt::format("part {} of {}", number, quote(pattern_));
  parts_.push_back({std::make_shared<Draft>(directory_, name, existing_numbers_.contains(number), sync_)});
  return std::make_unique<PartOutput>(parts_.back(), number < most_nameless_);
}

void SplitOutput::prepare() {
  assert(std::ranges::all_of(parts_, &Part::is_whole));
  check_existing_parts(parts_.size());
  for (std::size_t number = 0; number < parts_.size(); ++number) {
    parts_[number].draft->prepare(path_with(padded_number(number, parts_.size())));
  }
}

void SplitOutput::commit() {
  prepare();
  bool must_flush = false;
  for (std::size_t number = 0; number < parts_.size(); ++number) {
    must_flush |= parts_[number].draft->take_name(path_with(padded_number(number, parts_.size())));
  }
  if (must_flush) flush_directory(directory_);
}

}  // namespace vastsort
