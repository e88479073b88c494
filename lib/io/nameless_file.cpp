#include "io/nameless_file.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "runtime/message.hpp"

namespace vastsort {

NamelessFile::NamelessFile(const std::filesystem::path& directory, const std::string& name, mode_t mode)
    : directory_(directory), file_(-1, name) {
  int descriptor = -1;
  const auto create = [&](const char* path, int flags) {
    descriptor = TEMP_FAILURE_RETRY(::open(path, flags | O_RDWR | O_CLOEXEC, mode));
    return descriptor >= 0;
  };
  const bool can_link = ::access("/proc/self/fd", X_OK) == 0;
  if (!can_link || !create(directory.c_str(), O_TMPFILE)) {
    take_hidden_name([&](const char* path) { return create(path, O_CREAT | O_EXCL); });
  }
  file_ = File(descriptor, name);
}

NamelessFile::NamelessFile(const std::filesystem::path& shared, const std::string& name)
    : directory_(shared.parent_path()), file_(-1, name), hidden_name_(shared) {
  open_hidden_name();
  note_unfinished_name(hidden_name_.c_str());
}

NamelessFile::~NamelessFile() {
  if (hidden_name_.empty()) return;
  ::unlink(hidden_name_.c_str());
  forget_hidden_name();
}

template <class Create>
void NamelessFile::take_hidden_name(Create create) {
  std::random_device random;
  while (true) {
    hidden_name_ = directory_ / fmt::format(".vastsort-{:08x}{:08x}", random(), random());
    note_unfinished_name(hidden_name_.c_str());
    if (create(hidden_name_.c_str())) return;
    const int error_number = errno;
    forget_hidden_name();
    if (error_number != EEXIST) throw FileError("cannot create " + file_.name(), error_number);
  }
}

void NamelessFile::forget_hidden_name() {
  forget_unfinished_name(hidden_name_.c_str());
  hidden_name_.clear();
}

bool NamelessFile::link_to(const char* path) const {
  const std::string self = file_.own_path();
  return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

void NamelessFile::open_hidden_name() {
  const int descriptor = TEMP_FAILURE_RETRY(::open(hidden_name_.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
  if (descriptor < 0) file_.fail_to("write");
  file_ = File(descriptor, file_.name());
}

void NamelessFile::close_for_now() {
  share();
  file_.close();
}

bool NamelessFile::open_again() {
  if (file_.descriptor() >= 0) return false;
  open_hidden_name();
  return true;
}

File NamelessFile::release() && {
  return std::move(file_);
}

std::filesystem::path NamelessFile::share() {
  if (hidden_name_.empty()) take_hidden_name([&](const char* hidden) { return link_to(hidden); });
  return hidden_name_;
}

bool NamelessFile::name_if_free(const std::filesystem::path& path) {
  if (!hidden_name_.empty()) {
    if (::access(path.c_str(), F_OK) == 0) return false;
    replace(path);
    return true;
  }
  if (link_to(path.c_str())) return true;
  if (errno != EEXIST) file_.fail_to("create");
  return false;
}

void NamelessFile::replace(const std::filesystem::path& path) {
  if (hidden_name_.empty()) {
    share();  // linkat cannot replace.
  } else if (file_.descriptor() >= 0) {
    // Network file systems, which lack O_TMPFILE, report a failed write when a descriptor is closed.
    File duplicate(::fcntl(file_.descriptor(), F_DUPFD_CLOEXEC, 0), file_.name());
    if (duplicate.descriptor() < 0) file_.fail_to("write");
    duplicate.close();
  }
  if (::rename(hidden_name_.c_str(), path.c_str()) != 0) file_.fail_to("replace");
  forget_hidden_name();
}

std::optional<std::uint64_t> free_space(const std::filesystem::path& path) {
  struct statvfs status {};
  if (::statvfs(path.c_str(), &status) != 0 || status.f_blocks == 0) return std::nullopt;
  return std::uint64_t{::geteuid() == 0 ? status.f_bfree : status.f_bavail} * status.f_frsize;
}

}  // namespace vastsort
