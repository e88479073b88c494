#include "io/file_stamp.hpp"

namespace vastsort {

FileStamp::FileStamp(const struct stat& status)
    : identity_(status.st_dev, status.st_ino),
      size_(status.st_size),
      written_(status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
      touched_(status.st_ctim.tv_sec, status.st_ctim.tv_nsec),
      attributes_(status.st_mode, status.st_uid, status.st_gid, status.st_nlink) {}

std::optional<FileStamp> FileStamp::of(const std::string& path, int standard_descriptor) {
  struct stat status {};
  if ((path == "-" ? ::fstat(standard_descriptor, &status) : ::stat(path.c_str(), &status)) != 0) {
    return std::nullopt;
  }
  return FileStamp(status);
}

FileStamp::Change FileStamp::change_to(const FileStamp& now) const {
  if (now.identity_ != identity_) return Change::replaced;
  if (now.size_ != size_) return now.size_ < size_ ? Change::shrunk : Change::grown;
  // A writer can set mtime back, as cp -p does, but not ctime, which chmod, chown and ln also move.
  const bool touched_unexplained = now.touched_ != touched_ && now.attributes_ == attributes_;
  return now.written_ != written_ || touched_unexplained ? Change::rewritten : Change::none;
}

}  // namespace vastsort
