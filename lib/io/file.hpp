// A file descriptor whose calls finish their work or throw an Error that names the file.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "io/sink.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort {

/// A failed system call.
struct FileError : Error {
  FileError(const std::string& context, int error_number);
  int error_number;
};

/// Whether the path is "-" or another name for standard input.
bool is_standard_input(std::string_view path);

/// How messages call an input.
std::string input_name(const std::string& path);

class File {
 public:
  /// Takes over `descriptor`. `name` is how messages call the file, already quoted.
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  /// "-" is a duplicate of standard input, which shares its offset.
  static File open_for_reading(const std::string& path);

  /// The same file with flags and an offset of its own. Its descriptor is negative if Linux refuses.
  File reopen(int flags) const;

  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }
  struct stat status() const;

  /// A path to this very file, even if it has no name. It needs /proc.
  std::string own_path() const;

  /// Reads from the file's offset until the buffer is full or the input ends. Returns the bytes read.
  std::size_t read(Bytes buffer) const;

  /// Waits for one byte at least, and reads what has arrived. Returns zero at the end.
  std::size_t read_some(Bytes buffer) const;

  /// Whether read_some() would return at once.
  bool is_readable() const;

  void wait_until_readable() const;

  /// Fills the whole buffer; a file that ends early is an error.
  void read_at(Bytes buffer, std::uint64_t offset) const { read_least_at(buffer, offset, buffer.size()); }

  /// Asks for the whole buffer, but is content with `least` bytes.
  void read_least_at(Bytes buffer, std::uint64_t offset, std::size_t least) const;

  void write(ConstBytes bytes) const;
  void write_at(ConstBytes bytes, std::uint64_t offset) const;

  /// Hands a pipe the memory itself, where Linux allows. The reader may look at it at any later time, so
  /// these bytes must never be written again; unmapping them is fine.
  void give_to_pipe(ConstBytes bytes) const;

  /// Returns when the disk has the file.
  void flush() const;

  /// Fewer, larger transfers for a pipe; nothing for other files.
  /// The pipes that are read side by side, `sharers` in all, divide an allowance.
  void enlarge_pipe(std::size_t sharers = 1) const;

  /// Closes now, so that a delayed write error is reported.
  void close();

  /// Throws "cannot ACTION NAME: " and the text for errno.
  [[noreturn]] void fail_to(std::string_view action) const;

 private:
  int descriptor_;
  std::string name_;
};

}  // namespace vastsort
