// One input: a file that can be read anywhere, a compressed file, or a pipe that is read once.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "input/input_header.hpp"
#include "input/input_memory.hpp"
#include "input/open_files.hpp"
#include "io/file_stamp.hpp"
#include "io/spool.hpp"

namespace vastsort {

/// What the inputs of a job share.
struct InputContext {
  HeaderReader headers;
  InputResources resources;
  InputMemory memory;
  bool merges = false;  // Pipes are then read side by side.
  bool is_impatient = false;
  std::size_t pipes_at_once = 1;
  OpenFiles open_files{};
  std::unique_ptr<Spool> trailer{};  // That of a stream, once its records have been read.
};

/// Bytes of an input, counted from the end of its header.
struct ByteSpan {
  std::uint64_t first = 0;
  std::uint64_t end = UINT64_MAX;
};

class InputFile {
 public:
  /// Looks the file up without opening it.
  InputFile(std::string path, InputContext& context);

  const std::string& path() const { return path_; }
  std::string name() const { return input_name(path_); }
  bool is_fifo() const { return S_ISFIFO(stamp_.mode()); }
  std::pair<dev_t, ino_t> identity() const { return stamp_.identity(); }

  /// For standard input when it is named again: the first mention reads all of it.
  void treat_as_empty();

  /// Opens a FIFO without waiting for its writer.
  void open_early();

  // ---- The first look, before there is memory for decoders

  /// If the file's size can be trusted, notes it, and whether it is compressed.
  void probe_file();

  /// Opens a pipe and waits for enough to tell whether it is compressed, unless that has been done.
  void probe_pipe();

  /// Anything that can be read only once, and whose size is unknown.
  bool is_pipe() const { return !stored_; }
  std::uint64_t stored_size() const { return stored_ ? stored_->end - stored_->first : 0; }
  const std::optional<CompressedInput>& compression() const { return compression_; }

  // ---- The header

  /// Reads the header and checks the length, unless that has been done. A pipe is waited for.
  void examine();
  bool is_examined() const { return contents_.has_value(); }
  const Contents& contents() const { return *contents_; }

  /// If a pipe's header declares no records, checks that and makes its size known.
  void settle_if_empty();

  /// The bytes of all records, if they can be read anywhere.
  std::optional<std::uint64_t> size() const { return size_; }

  /// The same, or else those of a short stream, all of which was seen while it was examined.
  std::optional<std::uint64_t> seen_size() const { return size_ ? size_ : seen_size_; }

  /// About how many bytes of its records the page cache holds.
  std::uint64_t cached_bytes() const;

  // ---- The records

  /// Only an input with a size() may be given a span. Claims of binary records must be for whole ones.
  std::unique_ptr<InputBytes> open(ByteSpan span = {});

  /// Thread-safe. Only for an input with a size(). The offset counts from the end of the header.
  void read_at(Bytes buffer, std::uint64_t offset) const;

  /// The bytes after the records, of an input with a size().
  std::uint64_t trailer_size() const { return stored_size() - contents_->header_size - size_.value_or(0); }

  /// Fails unless the records that were examined are still there. The file may have grown or been removed.
  void require_unchanged() const;

  /// Fails unless `path` names this file, exactly as it was examined.
  void require_intact_at(const std::string& path) const;

 private:
  File reopen() const;
  void read_stored(Bytes buffer, std::uint64_t offset, bool keeps_open) const;
  std::size_t hash_ends(const File& file) const;
  void note_compression(Lookahead& start);
  std::unique_ptr<Lookahead> open_stored(bool is_brief) const;
  std::unique_ptr<InputBytes> open_anywhere(ByteSpan span);

  std::string path_;
  InputContext* context_;
  FileStamp stamp_;
  std::optional<ByteSpan> stored_;        // Offsets in the file.
  std::optional<std::size_t> ends_hash_;  // Of a regular file.
  std::optional<CompressedInput> compression_;
  std::optional<Contents> contents_;
  std::optional<std::uint64_t> size_;
  std::optional<std::uint64_t> seen_size_;
  std::optional<File> opened_early_;
  std::unique_ptr<Lookahead> pipe_;  // From probe_pipe() until open().
};

}  // namespace vastsort
