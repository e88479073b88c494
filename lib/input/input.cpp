#include "input/input.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "input/input_file.hpp"
#include "io/output_file.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// One writer may open all of a merge's FIFOs before it writes to any. They may take a quarter of the
/// descriptors.
std::size_t most_opened_early() {
  rlimit descriptors{};
  return ::getrlimit(RLIMIT_NOFILE, &descriptors) == 0 ? descriptors.rlim_cur / 4 : 0;
}

}  // namespace

struct InputSet::State {
  InputContext context;
  std::vector<InputFile> files{};
  std::string output_path{};
  const InputFile* replaced = nullptr;  // By the output.
};

/// Reads some of the files one after another.
class InputSet::Reader final : public Source {
 public:
  Reader(std::span<InputFile> files, std::size_t record_size) : files_(files), record_size_(record_size) {
    std::uint64_t total = 0;
    for (const InputFile& file : files_) {
      const std::optional<std::uint64_t> records = file.records();
      if (!records) return;
      total += *records;
    }
    records_ = left_ = total;
  }

  void narrow(std::uint64_t first, std::uint64_t count) {
    if (!records_ || first > *records_ || count > *records_ - first)
      fail("the input has no such range of records");
    records_ = left_ = count;
    for (next_ = first; !files_.empty() && next_ >= files_[0].records(); files_ = files_.subspan(1)) {
      next_ -= files_[0].records().value_or(0);
    }
  }

  SourceSize size() const override { return SourceSize::of(records_, record_size_, record_size_); }

  Claim claim(RecordBuffer& home) override {
    const Bytes buffer = home.append_unset(home.capacity() / record_size_, record_size_);
    struct Piece {
      const InputFile* file;
      std::uint64_t first;
      Bytes buffer;
    };
    std::vector<Piece> pieces;
    const std::size_t room = buffer.size() / record_size_;
    std::size_t claimed = 0;
    while (claimed < room && (claimed == 0 || is_ready()) && !at_end()) {
      InputFile& file = files_[0];
      const Bytes rest = buffer.subspan(claimed * record_size_);
      std::size_t count = 0;
      if (const std::optional<std::uint64_t> records = file.records()) {
        count = std::min<std::uint64_t>({room - claimed, *records - next_, left_});
        pieces.push_back({&file, next_, rest.first(count * record_size_)});
      } else {
        count = file.read_stream(rest);
      }
      claimed += count;
      next_ += count;
      left_ -= count;
    }
    if (claimed == 0) return {};
    const Records records(buffer.first(claimed * record_size_), record_size_);
    const auto finish = [records, pieces = std::move(pieces)] {
      for (const Piece& piece : pieces) piece.file->read_at(piece.first, piece.buffer);
      return records;
    };
    return {finish, records.weight(), records.weight()};
  }

  bool at_end() override {
    for (; left_ > 0 && !files_.empty(); files_ = files_.subspan(1), next_ = 0) {
      InputFile& file = files_[0];
      if (file.records() ? next_ < file.records() : !file.stream_has_ended()) return false;
    }
    return true;
  }

  bool is_ready() override { return files_.empty() || files_[0].is_ready(); }

 private:
  std::span<InputFile> files_;  // Those not finished yet.
  std::size_t record_size_;
  std::optional<std::uint64_t> records_;
  std::uint64_t left_ = UINT64_MAX;
  std::uint64_t next_ = 0;  // Within the first of files_.
};

InputSet::InputSet(const std::vector<std::string>& paths, const Options& options, InputResources resources,
                   std::string_view raw_type)
    : state_(new State{{HeaderReader(options, raw_type), resources, options.merge}}) {
  std::vector<InputFile>& files = state_->files;
  files.reserve(paths.size());
  for (const std::string& path : paths) files.emplace_back(path, state_->context);
  if (files.empty()) files.emplace_back("-", state_->context);

  bool has_standard_input = false;
  std::set<std::pair<dev_t, ino_t>> fifos;
  for (InputFile& file : files) {
    if (file.path() == "-" && std::exchange(has_standard_input, true)) {
      file.treat_as_empty();
    } else if (file.is_fifo()) {
      if (!fifos.insert(file.identity()).second) {
        fail("{} is a pipe, so it cannot be read twice", input_name(file.path()));
      }
      if (options.merge && file.path() != "-" && fifos.size() <= most_opened_early()) file.open_early();
    }
  }
  if (options.merge && !fifos.empty()) state_->context.pipes_at_once = fifos.size();
  files[0].examine();
  files[0].start_stream();
  if (files.size() == 1) files[0].settle_if_empty();
  for (InputFile& file : std::span(files).subspan(1)) file.examine();
}

InputSet::~InputSet() = default;

const InputFormat& InputSet::format() const {
  return state_->context.headers.format();
}

std::size_t InputSet::size() const {
  return state_->files.size();
}

std::string InputSet::name(std::size_t input) const {
  return input_name(state_->files[input].path());
}

bool InputSet::is_rereadable() const {
  return std::ranges::all_of(state_->files, [](const InputFile& file) { return file.records().has_value(); });
}

void InputSet::expect_output(const std::string& path) {
  const std::optional<FileStamp> output = FileStamp::of(path, STDOUT_FILENO);
  if (!output || !S_ISREG(output->mode())) return;
  const auto same = std::ranges::find(state_->files, output->identity(), &InputFile::identity);
  if (same == state_->files.end()) return;
  if (output_directory(path).empty()) {
    fail(
        "{} is also open as the output, which would overwrite it unsafely; to sort in place, name it with -o",
        input_name(same->path()));
  }
  state_->output_path = path;
  state_->replaced = &*same;
}

void InputSet::require_unchanged() const {
  for (const InputFile& file : state_->files) file.require_unchanged();
  if (state_->replaced) state_->replaced->require_intact_at(state_->output_path);
}

SourceSize InputSet::total_size() const {
  return Reader(state_->files, format().layout.record_size).size();
}

SourceSize InputSet::size_of(std::size_t input) const {
  return Reader(std::span(state_->files).subspan(input, 1), format().layout.record_size).size();
}

std::unique_ptr<Source> InputSet::open_all() {
  return std::make_unique<Reader>(state_->files, format().layout.record_size);
}

std::unique_ptr<Source> InputSet::open_one(std::size_t input, std::uint64_t /*first_position*/) {
  return std::make_unique<Reader>(std::span(state_->files).subspan(input, 1), format().layout.record_size);
}

std::unique_ptr<Source> InputSet::open_range(std::uint64_t first_record, std::uint64_t records) {
  auto reader = std::make_unique<Reader>(state_->files, format().layout.record_size);
  reader->narrow(first_record, records);
  return reader;
}

}  // namespace vastsort
