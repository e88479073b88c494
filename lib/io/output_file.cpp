#include "io/output_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>
#include <vector>

#include "io/file_stamp.hpp"
#include "io/file_writer.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

namespace fs = std::filesystem;

fs::path directory_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

struct Target {
  fs::path path{};                 // With the last symbolic links followed, even to nothing.
  std::optional<int> inherited{};  // For "-", /dev/stdout, /dev/fd/3 and the like.
  bool is_regular = false;         // Or does not exist yet.
};

Target resolve(const std::string& name) {
  if (name == "-") return {.inherited = STDOUT_FILENO};
  constexpr int most_links = 40;  // As Linux.
  fs::path path = name;
  std::error_code absent;
  for (int links = 0; fs::is_symlink(path, absent); ++links) {
    if (links == most_links) throw FileError("cannot open " + quote(name), ELOOP);
    if (fs::equivalent(directory_of(path), "/proc/self/fd", absent)) {
      return {.inherited = std::stoi(path.filename())};
    }
    if (fs::exists(path, absent) && !fs::is_regular_file(path, absent) &&
        !fs::is_symlink(directory_of(path) / fs::read_symlink(path), absent)) {
      break;  // Another process's pipe, say, has no path to follow.
    }
    path = directory_of(path) / fs::read_symlink(path);
  }
  const fs::file_type type = fs::status(path, absent).type();
  const bool regular = type == fs::file_type::regular || type == fs::file_type::not_found;
  return {.path = path, .is_regular = regular && path.has_filename()};
}

void flush(const File& file) {
  // EINVAL: pipes and terminals hold nothing to flush.
  if (TEMP_FAILURE_RETRY(::fsync(file.descriptor())) != 0 && errno != EINVAL) file.fail_to("flush");
}

/// A pipe, a device or an inherited descriptor: written in order, at its own offset.
class StreamOutput : public OutputFile {
 public:
  StreamOutput(File file, bool sync) : file_(std::move(file)), sync_(sync) { file_.enlarge_pipe(); }

  Deferred append(ConstBytes bytes) override {
    const std::size_t repeated = std::min<std::uint64_t>(written_ - position_, bytes.size());
    file_.write(bytes.subspan(repeated));
    position_ += bytes.size();
    written_ = std::max(written_, position_);
    return {};
  }

  void overwrite_start(ConstBytes /*bytes*/) override {
    throw FileError("cannot rewind " + file_.name(), ESPIPE);
  }
  void restart() override { position_ = 0; }

  void commit() override {
    if (sync_) flush(file_);
    file_.close();
  }

 private:
  File file_;
  bool sync_;
  std::uint64_t position_ = 0;
  std::uint64_t written_ = 0;
};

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

/// A regular file: written without a name, which it takes last.
class AtomicOutput : public OutputFile {
 public:
  AtomicOutput(const fs::path& path, const std::string& name, bool replaces, bool sync)
      : path_(path),
        sync_(sync || replaces),
        draft_(directory_of(path), name, replaces ? S_IRUSR | S_IWUSR : DEFFILEMODE),
        writer_(draft_.file()) {
    if (sync_) writer_.write_behind();
  }

  void expect(std::uint64_t bytes) override {
    rlimit limit{};
    if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) {
      throw FileError(fmt::format("cannot write {} bytes to {}", bytes, draft_.file().name()), EFBIG);
    }
    const std::uint64_t taken = draft_.file().status().st_blocks * std::uint64_t{512};
    if (const auto room = free_space(directory_of(path_)); room && *room + taken < bytes) {
      fail("not enough space in {} for {}: {} bytes needed, {} free; give -o, and -T, a disk with more room",
           quote(directory_of(path_).native()), draft_.file().name(), bytes, *room);
    }
    writer_.expect(bytes);
  }

  void allow_mapping() override { writer_.allow_mapping(); }

  void warm_up(unsigned threads) override {
    // Warming takes all of the output's space at once, and runs may need as much on the same disk.
    writer_.warm_up(threads > 0 && free_space(directory_of(path_)) > 3 * writer_.needed() ? threads : 0);
  }

  Deferred append(ConstBytes bytes) override {
    Deferred write = writer_.append(bytes);
    return [this, write = std::move(write), needed = writer_.needed()] {
      try {
        write();
      } catch (const FileError& error) {
        if (error.error_number == EFBIG) throw;
        fail("{}; at least {} bytes are needed in {}; give -o, and -T, another disk", error.what(), needed,
             quote(directory_of(path_).native()));
      }
    };
  }

  bool is_seekable() const override { return true; }
  void overwrite_start(ConstBytes bytes) override { draft_.file().write_at(bytes, 0); }
  void restart() override { writer_.restart(); }

  fs::path share() override {
    shared_ = true;
    return draft_.share();
  }

  void prepare() override {
    if (std::exchange(prepared_, true)) return;
    if (!shared_) writer_.trim();
    if (sync_) make_durable();
  }

  void commit() override {
    prepare();
    if (!sync_ && draft_.name_if_free(path_)) return;
    if (!sync_) make_durable();
    if (!draft_.name_if_free(path_)) draft_.replace(path_);
    // The output is in place by now, so that a failure here could not be reported as "nothing has changed".
    const File directory(::open(directory_of(path_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "");
    if (directory.descriptor() >= 0) ::fsync(directory.descriptor());
  }

 private:
  void make_durable() {
    copy_permissions(path_, draft_.file());
    flush(draft_.file());
  }

  fs::path path_;
  bool sync_;
  bool prepared_ = false;
  bool shared_ = false;
  NamelessFile draft_;
  FileWriter writer_;
};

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

/// Finds now what would make the last rename fail.
void require_replaceable(const fs::path& path, const std::string& name) {
  const auto refuse = [&](std::string_view obstacle) {
    fail("cannot replace {}, as {}; give -o another name, and copy the result over it", name, obstacle);
  };
  if (has_attribute(path, STATX_ATTR_MOUNT_ROOT)) refuse("it is a mount point");
  if (has_attribute(path, STATX_ATTR_APPEND) || has_attribute(directory_of(path), STATX_ATTR_APPEND)) {
    refuse("it or its directory is append-only");
  }
  if (is_held_by_sticky_bit(path)) refuse("it is another user's file in a sticky directory");
}

int duplicate_inherited(int descriptor) {
  // Every descriptor of our own is close-on-exec; an inherited one cannot be.
  if (::fcntl(descriptor, F_GETFD) != 0 && descriptor != STDOUT_FILENO) {
    errno = EBADF;
    return -1;
  }
  return ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
}

}  // namespace

fs::path output_directory(const std::string& path) {
  const Target target = resolve(path);
  return target.is_regular ? directory_of(target.path) : fs::path();
}

void keep_report_off_inputs(std::string_view option, const std::vector<std::string>& inputs,
                            const std::string& path) {
  const std::optional<FileStamp> output = FileStamp::of(path, STDOUT_FILENO);
  if (!output || !(S_ISREG(output->mode()) || S_ISBLK(output->mode()))) return;
  const auto check = [&](const std::string& input) {
    const std::optional<FileStamp> stamp = FileStamp::of(input, STDIN_FILENO);
    if (!stamp || stamp->identity() != output->identity()) return;
    fail("{} would overwrite the records of {} with its report; write it to another file", option,
         input_name(input));
  };
  if (inputs.empty()) check("-");
  std::ranges::for_each(inputs, check);
}

std::unique_ptr<OutputFile> open_output(const std::string& path, bool binary, bool sync) {
  const std::string name = path == "-" ? "standard output" : quote(path);
  const Target target = resolve(path);
  if (target.is_regular) {
    const bool replaces = ::faccessat(AT_FDCWD, target.path.c_str(), W_OK, AT_EACCESS) == 0;
    const int error_number = errno;
    if (!replaces && error_number != ENOENT) throw FileError("cannot write " + name, error_number);
    if (replaces) require_replaceable(target.path, name);
    return std::make_unique<AtomicOutput>(target.path, name, replaces, sync);
  }
  const int descriptor = target.inherited
                             ? duplicate_inherited(*target.inherited)
                             : TEMP_FAILURE_RETRY(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
  const int error_number = errno;
  if (descriptor < 0) throw FileError("cannot write " + name, error_number);
  File file(descriptor, name);
  if (binary && ::isatty(descriptor) != 0) {
    fail("binary output would go to a terminal; use -o FILE, or --to text to read it");
  }
  return std::make_unique<StreamOutput>(std::move(file), sync);
}

}  // namespace vastsort
