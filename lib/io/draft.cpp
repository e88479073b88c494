#include "io/draft.hpp"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>
#include <vector>

#include "runtime/message.hpp"

namespace vastsort {
namespace {

namespace fs = std::filesystem;

/// After a failed call: a file system that has no such thing, or a user who may not, is no error.
void require_refusal(const File& file) {
  // EINVAL: the owner has no number in this user namespace.
  if (errno == EPERM || errno == EACCES || errno == EINVAL || errno == EOPNOTSUPP || errno == ENOSYS) return;
  file.fail_to("keep the permissions of");
}

/// Access control lists are among them, and without one the same mode could let more people in.
void copy_extended_attributes(const fs::path& from, const File& to) {
  constexpr const char* access_list = "system.posix_acl_access";
  constexpr std::size_t largest = 64 << 10;  // Linux's limit, for the list and for a value.
  // The new file may have inherited a list from its directory.
  if (::fremovexattr(to.descriptor(), access_list) != 0 && errno != ENODATA) require_refusal(to);
  std::vector<char> names(largest);
  std::vector<char> value(largest);
  const ssize_t length = ::listxattr(from.c_str(), names.data(), largest);
  if (length < 0) require_refusal(to);
  for (ssize_t at = 0; at < length; at += static_cast<ssize_t>(std::strlen(&names[at]) + 1)) {
    const char* name = &names[at];
    const ssize_t size = ::getxattr(from.c_str(), name, value.data(), largest);
    const bool copied = size >= 0 && ::fsetxattr(to.descriptor(), name, value.data(), size, 0) == 0;
    if (!copied && std::strcmp(name, access_list) == 0) to.fail_to("keep the permissions of");
  }
}

void copy_permissions(const fs::path& from, const File& to) {
  struct stat old {};
  if (::stat(from.c_str(), &old) != 0) {
    if (errno != ENOENT) to.fail_to("keep the permissions of");
    return;
  }
  mode_t mode = old.st_mode & ALLPERMS;
  // Only root may give a file away. Rights meant for another owner or group must not pass to ours.
  if (::fchown(to.descriptor(), old.st_uid, -1) != 0) {
    require_refusal(to);
    mode &= ~S_ISUID;
  }
  if (::fchown(to.descriptor(), -1, old.st_gid) != 0) {
    require_refusal(to);
    mode &= ~(S_ISGID | S_IRWXG) | (mode & S_IRWXO) << 3;
  }
  copy_extended_attributes(from, to);
  if (::fchmod(to.descriptor(), mode) != 0) require_refusal(to);
}

bool has_attribute(const fs::path& path, std::uint64_t attribute) {
  struct statx status {};
  return ::statx(AT_FDCWD, path.c_str(), 0, 0, &status) == 0 && (status.stx_attributes & attribute) != 0;
}

/// In a sticky directory, only the owner of the file or of the directory may rename over a file.
bool is_held_by_sticky_bit(const fs::path& path) {
  struct stat directory {};
  if (::stat(directory_of(path).c_str(), &directory) != 0 || (directory.st_mode & S_ISVTX) == 0 ||
      directory.st_uid == ::geteuid()) {
    return false;
  }
  // O_NOATIME asks for the same right as the rename does: to own the file, or CAP_FOWNER.
  for (const int access : {O_RDONLY, O_WRONLY}) {
    const int descriptor = ::open(path.c_str(), access | O_NOATIME | O_CLOEXEC);
    const int error_number = descriptor < 0 ? errno : 0;
    const File opened(descriptor, "");
    if (error_number != EACCES) return error_number == EPERM;
  }
  return false;
}

}  // namespace

fs::path directory_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

bool would_replace(const fs::path& path, const std::string& name) {
  if (::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) {
    const int error_number = errno;
    if (error_number != ENOENT) throw FileError("cannot write " + name, error_number);
    return false;
  }
  const auto refuse = [&](std::string_view obstacle) {
    fail("cannot replace {}, as {}; give -o another name, and copy the result over it", name, obstacle);
  };
  if (has_attribute(path, STATX_ATTR_MOUNT_ROOT)) refuse("it is a mount point");
  if (has_attribute(path, STATX_ATTR_APPEND) || has_attribute(directory_of(path), STATX_ATTR_APPEND)) {
    refuse("it or its directory is append-only");
  }
  if (is_held_by_sticky_bit(path)) refuse("it is another user's file in a sticky directory");
  return true;
}

void flush_directory(const fs::path& path) {
  const File directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "");
  if (directory.descriptor() >= 0) ::fsync(directory.descriptor());
}

Draft::Draft(const fs::path& directory, const std::string& name, bool replaces, bool sync)
    : NamelessFile(directory, name, replaces ? S_IRUSR | S_IWUSR : DEFFILEMODE), sync_(sync || replaces) {}

void Draft::prepare(const fs::path& path) {
  if (sync_) make_durable(path);
}

void Draft::make_durable(const fs::path& path) {
  if (is_durable_) return;
  const bool was_closed = open_again();
  copy_permissions(path, file());
  file().flush();
  if (was_closed) close_for_now();
  is_durable_ = true;
}

bool Draft::take_name(const fs::path& path) {
  if (!sync_ && name_if_free(path)) return false;
  make_durable(path);
  if (!name_if_free(path)) replace(path);
  return true;
}

}  // namespace vastsort
