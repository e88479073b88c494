#include "io/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <system_error>
#include <utility>

#include "runtime/message.hpp"

namespace vastsort {
namespace {

void wait_for(const File& file, short direction) {
  pollfd ready{file.descriptor(), direction, 0};
  if (TEMP_FAILURE_RETRY(::poll(&ready, 1, -1)) < 0) file.fail_to("wait for");
}

/// Repeats `call(done)` until `size` bytes have moved or it returns zero.
template <class Call>
std::size_t transfer(const File& file, short direction, std::size_t size, Call call) {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t moved = call(done);
    if (moved == 0) break;
    if (moved > 0) {
      done += static_cast<std::size_t>(moved);
    } else if (errno == EAGAIN) {
      // The descriptor is shared with other processes, so its non-blocking flag is not ours to clear.
      wait_for(file, direction);
    } else if (errno != EINTR) {
      file.fail_to(direction == POLLIN ? "read" : "write");
    }
  }
  return done;
}

template <class Call>
void write_whole(const File& file, std::size_t size, Call call) {
  if (transfer(file, POLLOUT, size, call) < size) throw FileError("cannot write " + file.name(), ENOSPC);
}

}  // namespace

bool is_standard_input(std::string_view path) {
  return path == "-" || path == "/dev/stdin" || path == "/dev/fd/0";
}

std::string input_name(const std::string& path) {
  return path == "-" ? "standard input" : quote(path);
}

FileError::FileError(const std::string& context, int error_number)
    : Error(context + ": " + std::generic_category().message(error_number)), error_number(error_number) {}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open_for_reading(const std::string& path) {
  File file(-1, input_name(path));
  file.descriptor_ = path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : TEMP_FAILURE_RETRY(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (file.descriptor_ < 0) file.fail_to("open");
  return file;
}

std::string File::own_path() const {
  return fmt::format("/proc/self/fd/{}", descriptor_);
}

File File::reopen(int flags) const {
  return {static_cast<int>(TEMP_FAILURE_RETRY(::open(own_path().c_str(), flags | O_CLOEXEC))), name_};
}

struct stat File::status() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) fail_to("examine");
  return status;
}

std::size_t File::read(Bytes buffer) const {
  return transfer(*this, POLLIN, buffer.size(), [&](std::size_t done) {
    return ::read(descriptor_, buffer.data() + done, buffer.size() - done);
  });
}

std::size_t File::read_some(Bytes buffer) const {
  return transfer(*this, POLLIN, buffer.empty() ? 0 : 1,
                  [&](std::size_t) { return ::read(descriptor_, buffer.data(), buffer.size()); });
}

bool File::is_readable() const {
  pollfd ready{descriptor_, POLLIN, 0};
  const auto count = TEMP_FAILURE_RETRY(::poll(&ready, 1, 0));
  if (count < 0) fail_to("wait for");
  return count > 0;
}

void File::wait_until_readable() const {
  wait_for(*this, POLLIN);
}

void File::read_least_at(Bytes buffer, std::uint64_t offset, std::size_t least) const {
  const std::size_t got = transfer(*this, POLLIN, least, [&](std::size_t done) {
    return ::pread(descriptor_, buffer.data() + done, buffer.size() - done,
                   static_cast<off_t>(offset + done));
  });
  if (got < least) fail("{} shrank while it was being read", name_);
}

void File::write(ConstBytes bytes) const {
  write_whole(*this, bytes.size(), [&](std::size_t done) {
    return ::write(descriptor_, bytes.data() + done, bytes.size() - done);
  });
}

void File::write_at(ConstBytes bytes, std::uint64_t offset) const {
  write_whole(*this, bytes.size(), [&](std::size_t done) {
    return ::pwrite(descriptor_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
  });
}

void File::give_to_pipe(ConstBytes bytes) const {
  write_whole(*this, bytes.size(), [&](std::size_t done) {
    const iovec rest{const_cast<std::byte*>(bytes.data()) + done, bytes.size() - done};
    const ssize_t given = ::vmsplice(descriptor_, &rest, 1, 0);
    const bool refused = given < 0 && errno != EAGAIN && errno != EINTR && errno != EPIPE;
    return refused ? ::write(descriptor_, rest.iov_base, rest.iov_len) : given;
  });
}

void File::flush() const {
  // EINVAL: pipes and terminals hold nothing to flush.
  if (TEMP_FAILURE_RETRY(::fsync(descriptor_)) != 0 && errno != EINVAL) fail_to("flush");
}

void File::enlarge_pipe(std::size_t sharers) const {
  constexpr std::size_t unprivileged_maximum = 1 << 20;
  // Once a user's pipes hold 64 MiB, by default, Linux gives all of that user's new ones a tiny buffer.
  constexpr std::size_t allowance = 4 << 20;
  const auto wanted = static_cast<int>(std::min(unprivileged_maximum, std::bit_floor(allowance / sharers)));
  const int size = ::fcntl(descriptor_, F_GETPIPE_SZ);
  if (size > 0 && size < wanted) ::fcntl(descriptor_, F_SETPIPE_SZ, wanted);
}

void File::close() {
  // Linux releases the descriptor even when close is interrupted.
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_to("write");
}

void File::fail_to(std::string_view action) const {
  const int error_number = errno;
  throw FileError(fmt::format("cannot {} {}", action, name_), error_number);
}

}  // namespace vastsort
