// One input: a file whose records are read at their offsets, or a stream that is read once, in order.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "input/input.hpp"
#include "input/input_header.hpp"
#include "input/open_files.hpp"
#include "io/file.hpp"
#include "io/file_stamp.hpp"
#include "io/spool.hpp"

namespace vastsort {

/// What the inputs of a job share.
struct InputContext {
  HeaderReader headers;
  InputResources resources;
  bool merges = false;  // Streams are then read side by side, and give only what has arrived.
  std::size_t pipes_at_once = 1;
  OpenFiles open_files{};
};

class InputFile {
 public:
  /// Looks the file up without opening it.
  InputFile(std::string path, InputContext& context);

  const std::string& path() const { return path_; }
  bool is_fifo() const { return S_ISFIFO(stamp_.mode()); }
  std::pair<dev_t, ino_t> identity() const { return stamp_.identity(); }

  /// For standard input when it is named again: the first mention reads all of it.
  void treat_as_empty() { records_ = 0; }

  /// Opens a FIFO without waiting for its writer.
  void open_early();

  /// If the file's size can be trusted, reads its header and checks its length.
  void examine();

  /// Known after examine(), unless the input is a stream.
  std::optional<std::uint64_t> records() const { return records_; }

  /// Fails unless the records that were examined are still there. The file may have grown or been removed.
  void require_unchanged() const;

  /// Fails unless `path` names this file, exactly as it was examined.
  void require_intact_at(const std::string& path) const;

  /// Thread-safe. Not for streams.
  void read_at(std::uint64_t first_record, Bytes buffer) const;

  /// Opens a stream and reads its header, unless that has been done.
  void start_stream();

  /// Once a stream has started: if its header declares no records, checks that and makes records() known.
  void settle_if_empty();

  /// Returns the number of records read, which is less than fit only at the end or in a merge.
  std::size_t read_stream(Bytes buffer);
  bool stream_has_ended();

  /// False if, in a merge, neither a whole record nor the end has arrived.
  bool is_ready();

 private:
  struct Stream {
    std::optional<File> file{};  // Closed at the end.
    bool started = false;
    Contents contents{};
    std::uint64_t bytes_read = 0;    // After the header.
    std::unique_ptr<Spool> spool{};  // An array in Fortran order, whole.
  };

  std::size_t record_size() const { return context_->headers.format().layout.record_size; }
  File reopen() const;
  std::size_t hash_ends(const File& file) const;
  std::size_t read_bytes(Bytes buffer);
  std::size_t read_arrived(Bytes buffer);
  bool receive_record(bool waits);
  bool has_more_bytes();
  void spool();

  std::string path_;
  InputContext* context_;
  FileStamp stamp_;
  std::optional<std::size_t> ends_hash_;  // Set once a file has been examined.
  bool fortran_order_ = false;
  std::uint64_t data_offset_ = 0;
  std::optional<std::uint64_t> records_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace vastsort
