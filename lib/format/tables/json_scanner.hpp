// Checks that a line is JSON, and finds the values at some paths in it.
#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/byte_builder.hpp"

namespace vastsort {

/// Each path takes a bit of a word.
inline constexpr std::size_t max_json_paths = 64;

/// For one thread.
class JsonScanner {
 public:
  /// A path is as in "user.id" or "tags[0]". A member whose own name is "user.id" matches too.
  explicit JsonScanner(std::span<const std::string> paths);
  ~JsonScanner();

  /// The value at each path as it is written, which is empty if the row has none, and only the opening
  /// bracket of an array or object. Of members with the same name, the last counts. Throws RowError unless
  /// the row is JSON or blank. slack_bytes after it must be readable.
  std::span<const std::string_view> scan(std::string_view row);

  /// As scan(), but adds the paths of the row's values to `paths`. Of an array it takes the first few.
  void list_paths(std::string_view row, std::set<std::string>& paths);

 private:
  class Walk;
  std::unique_ptr<Walk> walk_;
};

/// The text of a valid string, which is given with its quotes. The result may point into `scratch`. A lone
/// surrogate gets the three bytes that UTF-8 would give its number.
std::string_view unescape_json(std::string_view string, ByteBuilder& scratch);

}  // namespace vastsort
