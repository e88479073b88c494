// Tells whether a file has changed since it was examined.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

namespace vastsort {

class FileStamp {
 public:
  enum class Change { none, replaced, shrunk, grown, rewritten };

  explicit FileStamp(const struct stat& status);

  /// Follows symbolic links. "-" is `standard_descriptor`. Empty, with errno set, if there is no such file.
  static std::optional<FileStamp> of(const std::string& path, int standard_descriptor);

  std::pair<dev_t, ino_t> identity() const { return identity_; }
  mode_t mode() const { return std::get<0>(attributes_); }

  Change change_to(const FileStamp& now) const;

 private:
  using Time = std::pair<std::int64_t, std::int64_t>;  // Seconds and nanoseconds.

  std::pair<dev_t, ino_t> identity_;
  off_t size_;
  Time written_;
  Time touched_;
  std::tuple<mode_t, uid_t, gid_t, nlink_t> attributes_;
};

}  // namespace vastsort
