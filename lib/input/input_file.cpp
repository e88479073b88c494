#include "input/input_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "input/fortran_order.hpp"
#include "input/record_stream.hpp"
#include "io/pipe_reader.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// A compressed file up to this size is decoded in about the time that threads take to start and stop.
constexpr std::uint64_t small_compressed_size = 64 * kib;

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

/// With a budget of this size, the pages that wait in the kernel to be copied are too few to count.
constexpr std::uint64_t least_budget_for_relays = 128 * mib;
constexpr std::uint64_t relay_bytes = 4 * mib;

class PipeBytes final : public ByteStream {
 public:
  PipeBytes(File file, std::uint64_t memory) : file_(std::move(file)), bytes_(read_pipe(file_, memory)) {}

  ByteClaim claim(Bytes buffer, std::size_t least) override { return bytes_->claim(buffer, least); }
  bool is_readable() const { return file_.is_readable(); }

 private:
  File file_;
  std::unique_ptr<ByteStream> bytes_;
};

bool never_waits() {
  return true;
}

}  // namespace

// Opening /dev/stdin would start a redirected file again from its first byte, and fail on a socket.
InputFile::InputFile(std::string path, InputContext& context)
    : path_(is_standard_input(path) ? "-" : std::move(path)), context_(&context), stamp_(look_up(path_)) {}

void InputFile::treat_as_empty() {
  stored_ = {0, 0};
  contents_.emplace();
  size_ = 0;
  pipe_.reset();
}

void InputFile::open_early() {
  opened_early_.emplace(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), name());
  if (opened_early_->descriptor() < 0) opened_early_->fail_to("open");
}

void InputFile::probe_file() {
  if (stored_ || !(S_ISREG(stamp_.mode()) || S_ISBLK(stamp_.mode()))) return;
  const File file = reopen();
  if (!size_is_true(file)) return;
  stamp_ = FileStamp(file.status());
  // Standard input starts where the last reader left it, and is left at its end for the next.
  const std::uint64_t first = seek(file, SEEK_CUR);
  stored_ = {first, std::max(first, seek(file, SEEK_END))};
  if (S_ISREG(stamp_.mode())) ends_hash_ = hash_ends(file);
  Lookahead start(std::make_unique<RangeBytes>(std::bind_front(&File::read_at, &file), first, stored_->end),
                  never_waits, true);
  note_compression(start);
}

void InputFile::probe_pipe() {
  if (!is_pipe() || pipe_ || is_examined()) return;
  File file = opened_early_ ? std::move(*opened_early_) : File::open_for_reading(path_);
  file.enlarge_pipe(context_->pipes_at_once);
  // Until a FIFO has had a writer, read finds it ended, but poll waits.
  pollfd ready{file.descriptor(), POLLIN, 0};
  if (opened_early_ && TEMP_FAILURE_RETRY(::poll(&ready, 1, -1)) < 0) file.fail_to("wait for");
  if (::isatty(file.descriptor()) != 0) {
    fail("{} is a terminal; name an input file or pipe records in (see --help)", file.name());
  }
  const InputResources& resources = context_->resources;
  const bool relays =
      !context_->is_impatient && resources.threads > 1 && resources.budget.total() >= least_budget_for_relays;
  auto bytes = std::make_unique<PipeBytes>(std::move(file), relays ? relay_bytes : 0);
  const auto is_readable = std::bind_front(&PipeBytes::is_readable, bytes.get());
  // The writer of a merged pipe may send no more until another pipe has been read.
  pipe_ = std::make_unique<Lookahead>(std::move(bytes), is_readable, !context_->merges);
  note_compression(*pipe_);
}

void InputFile::note_compression(Lookahead& start) {
  const Codec codec = context_->headers.decompresses() ? start.codec() : Codec::none;
  if (codec == Codec::none) return;
  bool is_small = stored_size() <= small_compressed_size;
  if (is_pipe()) {
    start.has_arrived(small_compressed_size);  // Waiting for more than that could wait for ever.
    is_small = start.has_all();
  } else {
    start.peek(decoder_needs_bytes);
  }
  compression_ = {name(), codec, decoder_needs(codec, bytes_of(start.at_hand()), context_->resources.threads),
                  is_small};
}

std::unique_ptr<Lookahead> InputFile::open_stored(bool is_brief) const {
  const auto read = [this, is_brief](Bytes buffer, std::uint64_t offset) {
    read_stored(buffer, offset, !is_brief && buffer.size() < stored_size());
  };
  std::unique_ptr<ByteStream> bytes = std::make_unique<RangeBytes>(read, stored_->first, stored_->end);
  if (compression_) {
    bytes = context_->memory.decoder(compression_->codec, std::move(bytes), name(), never_waits,
                                     is_brief || compression_->is_small);
  }
  return std::make_unique<Lookahead>(std::move(bytes), never_waits, true);
}

void InputFile::examine() {
  if (is_examined()) return;
  probe_pipe();
  if (pipe_ && compression_) {
    const auto has_arrived = std::bind_front(&Lookahead::has_arrived, pipe_.get(), 1);
    auto decoded = context_->memory.decoder(compression_->codec, std::move(pipe_), name(), has_arrived,
                                            compression_->is_small);
    // Bytes that have arrived may not be enough to decode anything.
    pipe_ = std::make_unique<Lookahead>(
        std::move(decoded), [] { return false; }, !context_->merges);
  }
  const std::unique_ptr<Lookahead> own = pipe_ ? nullptr : open_stored(true);
  Lookahead& start = pipe_ ? *pipe_ : *own;
  HeaderReader& headers = context_->headers;
  const Contents contents = headers.read(path_, compression_.has_value(), start);
  if (!is_pipe() && !compression_) {
    const std::uint64_t bytes = stored_size() - contents.header_size;
    size_ = headers.text() != nullptr ? bytes : headers.size_of_records(path_, contents.records, bytes);
  } else if (start.has_all()) {
    seen_size_ = start.at_hand().size();
  }
  contents_ = contents;
}

void InputFile::settle_if_empty() {
  if (is_pipe() && contents_->records == 0U && open()->at_end() && !context_->trailer) treat_as_empty();
}

/// The first and last bytes tell a file that was appended to from one written anew.
std::size_t InputFile::hash_ends(const File& file) const {
  constexpr std::uint64_t end_size = 4096;
  const std::size_t taken = std::min(stored_size(), end_size);
  std::string ends(2 * taken, '\0');
  const Bytes bytes = std::as_writable_bytes(std::span(ends));
  file.read_at(bytes.first(taken), stored_->first);
  file.read_at(bytes.last(taken), stored_->end - taken);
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

void InputFile::read_stored(Bytes buffer, std::uint64_t offset, bool keeps_open) const {
  context_->open_files.use(
      reinterpret_cast<std::uintptr_t>(this), keeps_open, [&] { return reopen(); },
      [&](const File& file) { file.read_at(buffer, offset); });
}

void InputFile::read_at(Bytes buffer, std::uint64_t offset) const {
  read_stored(buffer, stored_->first + contents_->header_size + offset, buffer.size() < size_);
}

std::uint64_t InputFile::cached_bytes() const {
  constexpr std::uint64_t samples = 64;
  const std::uint64_t size = size_.value_or(0);
  if (size == 0) return 0;
  const File file = reopen();
  const std::uint64_t page = ::sysconf(_SC_PAGESIZE);
  std::uint64_t cached = 0;
  for (std::uint64_t i = 0; i < samples; ++i) {
    const auto offset =
        static_cast<off_t>((stored_->end / samples * i + stored_->end / samples / 2) / page * page);
    void* const place = ::mmap(nullptr, page, PROT_READ, MAP_SHARED, file.descriptor(), offset);
    if (place == MAP_FAILED) return 0;
    unsigned char state = 0;
    if (::mincore(place, page, &state) == 0) cached += state & 1U;
    ::munmap(place, page);
  }
  return size / samples * cached;
}

std::unique_ptr<InputBytes> InputFile::open_anywhere(ByteSpan span) {
  const InputFormat& format = context_->headers.format();
  if (contents_->fortran_order) {
    const std::size_t row_size = format.layout.record_size;
    return open_fortran_rows({std::bind_front(&InputFile::read_at, this), 0, *format.npy, *size_ / row_size},
                             span.first / row_size, span.end / row_size, context_->memory.band_bytes());
  }
  const std::uint64_t start = stored_->first + contents_->header_size;
  const auto read = [this, start](Bytes buffer, std::uint64_t offset) { read_at(buffer, offset - start); };
  return context_->memory.range_reader(read, std::bind_front(&InputFile::reopen, this), start + span.first,
                                       start + span.end);
}

std::unique_ptr<InputBytes> InputFile::open(ByteSpan span) {
  examine();
  if (size_) return open_anywhere({span.first, std::min(span.end, *size_)});
  // What is left of a pipe that has been opened before is nothing.
  if (is_pipe() && !pipe_) return std::make_unique<RangeBytes>(ReadAt(), 0, 0);
  std::unique_ptr<Lookahead> stream = is_pipe() ? std::move(pipe_) : open_stored(false);
  if (!is_pipe()) stream->take(contents_->header_size);
  if (context_->headers.text() != nullptr) return stream;
  return open_record_stream(std::move(stream), *this, *context_);
}

}  // namespace vastsort
