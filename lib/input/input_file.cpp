#include "input/input_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "input/fortran_order.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

constexpr std::size_t spool_buffer_size = 256 << 10;

Bytes bytes_of(std::string& text) {
  return std::as_writable_bytes(std::span(text));
}

std::uint64_t seek(const File& file, int whence) {
  const off_t offset = ::lseek(file.descriptor(), 0, whence);
  if (offset < 0) file.fail_to("seek in");
  return static_cast<std::uint64_t>(offset);
}

/// Files in /proc and /sys take no blocks, and do not end where their size says.
bool size_is_true(const File& file) {
  const struct stat status = file.status();
  if (S_ISBLK(status.st_mode) || status.st_blocks > 0) return true;
  std::array<char, 2> probe{};
  const off_t last = std::min<off_t>(status.st_size, 1);
  return TEMP_FAILURE_RETRY(::pread(file.descriptor(), probe.data(), probe.size(), status.st_size - last)) ==
         last;
}

FileStamp look_up(const std::string& path) {
  const std::optional<FileStamp> stamp = FileStamp::of(path, STDIN_FILENO);
  const int error_number = errno;
  if (!stamp) throw FileError("cannot open " + input_name(path), error_number);
  if (S_ISDIR(stamp->mode())) throw FileError("cannot read " + input_name(path), EISDIR);
  return *stamp;
}

}  // namespace

// Opening /dev/stdin would start a redirected file again from its first byte, and fail on a socket.
InputFile::InputFile(std::string path, InputContext& context)
    : path_(is_standard_input(path) ? "-" : std::move(path)), context_(&context), stamp_(look_up(path_)) {}

void InputFile::open_early() {
  File file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), input_name(path_));
  if (file.descriptor() < 0) file.fail_to("open");
  stream_ = std::make_unique<Stream>(Stream{std::move(file)});
}

void InputFile::examine() {
  if (records_ || !(S_ISREG(stamp_.mode()) || S_ISBLK(stamp_.mode()))) return;
  const File file = reopen();
  if (!size_is_true(file)) return;
  stamp_ = FileStamp(file.status());
  // Standard input starts where the last reader left it, and is left at its end for the next.
  std::uint64_t offset = seek(file, SEEK_CUR);
  const std::uint64_t end = std::max(offset, seek(file, SEEK_END));
  const auto read_some = [&](Bytes buffer) {
    const std::size_t size = std::min<std::uint64_t>(buffer.size(), end - offset);
    file.read_at(buffer.first(size), offset);
    offset += size;
    return size;
  };
  const Contents contents = context_->headers.read(path_, {read_some, true});
  data_offset_ = offset - contents.first_bytes.size();
  context_->headers.check_length(path_, contents.records, end - data_offset_);
  records_ = (end - data_offset_) / record_size();
  fortran_order_ = contents.fortran_order;
  if (S_ISREG(stamp_.mode())) ends_hash_ = hash_ends(file);
}

/// The first and last bytes of the records tell a file that was appended to from one written anew.
std::size_t InputFile::hash_ends(const File& file) const {
  constexpr std::uint64_t end_size = 4096;
  const std::uint64_t size = records_.value_or(0) * record_size();
  const std::size_t taken = std::min(size, end_size);
  std::string ends(2 * taken, '\0');
  file.read_at(bytes_of(ends).first(taken), data_offset_);
  file.read_at(bytes_of(ends).last(taken), data_offset_ + size - taken);
  return std::hash<std::string>{}(ends);
}

void InputFile::require_unchanged() const {
  using enum FileStamp::Change;
  const std::optional<FileStamp> now = ends_hash_ ? FileStamp::of(path_, STDIN_FILENO) : std::nullopt;
  // A file that has lost its name was read through a descriptor, or else reopen() has failed.
  const FileStamp::Change change = now ? stamp_.change_to(*now) : replaced;
  if (change == none || change == replaced || (change == grown && hash_ends(reopen()) == ends_hash_)) return;
  fail("{} {} while it was being read; run again once nothing writes to it", input_name(path_),
       change == shrunk ? "shrank" : "was rewritten");
}

void InputFile::require_intact_at(const std::string& path) const {
  const std::optional<FileStamp> now = FileStamp::of(path, STDOUT_FILENO);
  if (now && stamp_.change_to(*now) == FileStamp::Change::none) return;
  fail(
      "{} changed during the job, so it is not replaced; run again once nothing writes to it, or give -o "
      "another name",
      quote(path));
}

File InputFile::reopen() const {
  File file = File::open_for_reading(path_);
  if (FileStamp(file.status()).identity() != identity()) {
    fail("{} was replaced while it was being read", file.name());
  }
  ::posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_SEQUENTIAL);
  return file;
}

void InputFile::read_at(std::uint64_t first_record, Bytes buffer) const {
  const std::uint64_t records = records_.value_or(0);
  const std::optional<Dtype>& row = context_->headers.format().npy;
  const auto read = [&](const File& file) {
    if (row && fortran_order_)
      return read_fortran_rows(std::bind_front(&File::read_at, &file), data_offset_, *row, records,
                               first_record, buffer);
    file.read_at(buffer, data_offset_ + first_record * record_size());
  };
  const bool more_to_read = buffer.size() < records * record_size();
  context_->open_files.use(
      reinterpret_cast<std::uintptr_t>(this), more_to_read, [&] { return reopen(); }, read);
}

void InputFile::start_stream() {
  if (records_ || (stream_ && stream_->started)) return;
  const bool opened_early = stream_ != nullptr;
  if (!opened_early) stream_ = std::make_unique<Stream>();
  const File& file = stream_->file ? *stream_->file : stream_->file.emplace(File::open_for_reading(path_));
  file.enlarge_pipe(context_->pipes_at_once);
  // Until a FIFO has had a writer, read finds it ended, but poll waits.
  pollfd ready{file.descriptor(), POLLIN, 0};
  if (opened_early && TEMP_FAILURE_RETRY(::poll(&ready, 1, -1)) < 0) file.fail_to("wait for");
  if (::isatty(file.descriptor()) != 0) {
    fail("{} is a terminal; name an input file or pipe records in (see --help)", file.name());
  }
  const auto read_some = [&](Bytes buffer) { return file.read_some(buffer); };
  // The writer of a merged pipe may send no more until another pipe has been read.
  stream_->contents = context_->headers.read(path_, {read_some, !context_->merges});
  stream_->started = true;
}

void InputFile::settle_if_empty() {
  if (!records_ && stream_->contents.records == 0U && !has_more_bytes()) treat_as_empty();
}

/// Whether bytes remain. At the end, checks the length and closes the stream.
bool InputFile::has_more_bytes() {
  Stream& stream = *stream_;
  std::string& ahead = stream.contents.first_bytes;
  if (ahead.empty() && stream.file) {
    ahead.resize(1);
    ahead.resize(stream.file->read(bytes_of(ahead)));
  }
  const std::optional<std::uint64_t> declared = stream.contents.records;
  if (ahead.empty()) {
    stream.file.reset();
    context_->headers.check_length(path_, declared, stream.bytes_read);
  } else if (declared && stream.bytes_read / record_size() >= *declared) {
    context_->headers.fail_for_surplus(path_, *declared);
  }
  return !ahead.empty();
}

std::size_t InputFile::read_bytes(Bytes buffer) {
  Stream& stream = *stream_;
  std::string& ahead = stream.contents.first_bytes;
  std::size_t got = ahead.copy(reinterpret_cast<char*>(buffer.data()), buffer.size());
  ahead.erase(0, got);
  if (stream.file) got += stream.file->read(buffer.subspan(got));
  stream.bytes_read += got;
  const std::optional<std::uint64_t> declared = stream.contents.records;
  // The checks at the end run before the last records are handed out.
  if (got < buffer.size()) stream.file.reset();
  if (!stream.file || (declared && stream.bytes_read / record_size() >= *declared)) has_more_bytes();
  return got;
}

/// Reads ahead to a whole record or the end. Returns false if it would have had to wait, and may not.
bool InputFile::receive_record(bool waits) {
  Stream& stream = *stream_;
  std::string& ahead = stream.contents.first_bytes;
  while (stream.file && ahead.size() < record_size()) {
    if (!waits && !stream.file->is_readable()) return false;
    const std::size_t had = ahead.size();
    ahead.resize(record_size());
    ahead.resize(had + stream.file->read_some(bytes_of(ahead).subspan(had)));
    if (ahead.size() == had) stream.file.reset();
  }
  return true;
}

bool InputFile::is_ready() {
  if (records_ || !context_->merges) return true;
  return stream_ && stream_->started && (stream_->spool || receive_record(false));
}

/// Waits for one record only. Returns the bytes of the whole records that have arrived.
std::size_t InputFile::read_arrived(Bytes buffer) {
  Stream& stream = *stream_;
  std::string& ahead = stream.contents.first_bytes;
  const HeaderReader& headers = context_->headers;
  const std::optional<std::uint64_t> declared = stream.contents.records;
  receive_record(true);
  if (ahead.size() < record_size()) headers.check_length(path_, declared, stream.bytes_read + ahead.size());
  char* const start = reinterpret_cast<char*>(buffer.data());
  std::size_t got = ahead.copy(start, buffer.size());
  ahead.erase(0, got);
  if (stream.file && stream.file->is_readable()) got += stream.file->read_some(buffer.subspan(got));
  const std::size_t whole = got / record_size() * record_size();
  ahead.append(start + whole, got - whole);
  stream.bytes_read += whole;
  if (declared && stream.bytes_read / record_size() > *declared) headers.fail_for_surplus(path_, *declared);
  return whole;
}

void InputFile::spool() {
  stream_->spool = std::make_unique<Spool>(context_->resources.temp);
  std::vector<std::byte> buffer(spool_buffer_size);
  while (has_more_bytes()) stream_->spool->append({buffer.data(), read_bytes(buffer)});
  stream_->bytes_read = 0;
}

std::size_t InputFile::read_stream(Bytes buffer) {
  if (stream_has_ended()) return 0;
  Stream& stream = *stream_;
  const std::size_t size = record_size();
  const std::optional<Dtype>& row = context_->headers.format().npy;
  const Bytes room = buffer.first(buffer.size() / size * size);
  if (!stream.spool || !row) return (context_->merges ? read_arrived(room) : read_bytes(room)) / size;
  const std::uint64_t rows = stream.contents.records.value_or(0);
  const std::uint64_t done = stream.bytes_read / size;
  const std::size_t count = std::min<std::uint64_t>(buffer.size() / size, rows - done);
  read_fortran_rows(std::bind_front(&Spool::read_at, stream.spool.get()), 0, *row, rows, done,
                    buffer.first(count * size));
  stream.bytes_read += count * size;
  if (done + count == rows) stream.spool.reset();
  return count;
}

bool InputFile::stream_has_ended() {
  start_stream();
  if (stream_->spool) return false;
  if (!has_more_bytes()) return true;
  if (stream_->contents.fortran_order) spool();
  return false;
}

}  // namespace vastsort
