#include "input/input.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <utility>

#include "input/binary_source.hpp"
#include "input/text_inputs.hpp"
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

/// Zero unless the inputs are merged.
std::size_t merged_at_once(const Options& options, std::size_t inputs) {
  if (!options.merge) return 0;
  return std::clamp<std::uint64_t>(inputs, 1, options.batch_size != 0 ? options.batch_size : UINT64_MAX);
}

std::vector<InputPart> whole_parts(std::span<InputFile> files) {
  std::vector<InputPart> parts;
  for (InputFile& file : files) parts.push_back({&file});
  return parts;
}

/// For a compressed file, its own size must stand in for that of its records.
std::uint64_t bytes_to_share(const InputFile& file) {
  return file.size().value_or(file.stored_size());
}

/// The parts of the files that lie in `span`, when their bytes are laid end to end.
std::vector<InputPart> parts_within(std::span<InputFile> files, ByteSpan span) {
  std::vector<InputPart> parts;
  std::uint64_t start = 0;
  for (InputFile& file : files) {
    const std::uint64_t size = bytes_to_share(file);
    const ByteSpan part{left_after(span.first, start), std::min(left_after(span.end, start), size)};
    if (part.first < part.end) parts.push_back({&file, part});
    start += size;
  }
  return parts;
}

}  // namespace

struct InputSet::State {
  InputContext context;
  std::vector<InputFile> files{};
  std::optional<TextInputs> text{};
  std::string output_path{};
  const InputFile* replaced = nullptr;  // By the output.

  void prepare_pipes();
  void examine_files();
  void reserve_for_reading();

  std::uint64_t total_bytes() const {
    std::uint64_t total = 0;
    for (const InputFile& file : files) total += bytes_to_share(file);
    return total;
  }

  SourceSize size_of(std::span<const InputPart> parts) const {
    return text ? text->size_of(parts) : binary_size(parts, context.headers.format().layout.record_size);
  }

  std::unique_ptr<Source> open(std::vector<InputPart> parts, std::uint64_t first_position) {
    return text ? text->open(std::move(parts), first_position, true) : open_binary(std::move(parts), context);
  }
};

void InputSet::State::prepare_pipes() {
  bool has_standard_input = false;
  std::set<std::pair<dev_t, ino_t>> fifos;
  for (InputFile& file : files) {
    if (file.path() == "-" && std::exchange(has_standard_input, true)) {
      file.treat_as_empty();
    } else if (file.is_fifo()) {
      if (!fifos.insert(file.identity()).second)
        fail("{} is a pipe, so it cannot be read twice", file.name());
      if (context.merges && file.path() != "-" && fifos.size() <= most_opened_early()) file.open_early();
    }
  }
  if (context.merges && !fifos.empty()) context.pipes_at_once = fifos.size();
}

void InputSet::State::examine_files() {
  for (InputFile& file : files) file.probe_file();
  // An empty file has no header that others could agree with.
  const auto has_bytes = [](const InputFile& file) { return file.is_pipe() || file.stored_size() > 0; };
  const auto found = std::ranges::find_if(files, has_bytes);
  InputFile& leader = found != files.end() ? *found : files[0];
  leader.probe_pipe();

  std::vector<CompressedInput> compressed;
  std::size_t unseen = 0;
  for (const InputFile& file : files) {
    if (file.compression()) compressed.push_back(*file.compression());
    if (file.is_pipe() && &file != &leader && context.headers.decompresses()) ++unseen;
  }
  context.memory.reserve_for_decoders(compressed, unseen);

  leader.examine();
  if (files.size() == 1) leader.settle_if_empty();
  for (InputFile& file : files) {
    if (!file.is_pipe()) file.examine();
  }
}

void InputSet::State::reserve_for_reading() {
  InputMemory& memory = context.memory;
  std::uint64_t plain_bytes = 0;
  std::size_t plain_files = 0;
  bool has_fortran_order = false;
  for (const InputFile& file : files) {
    plain_bytes += file.size().value_or(0);
    plain_files += file.size() ? 1 : 0;
    has_fortran_order = has_fortran_order || (file.is_examined() && file.contents().fortran_order);
  }
  const std::optional<std::uint64_t> bytes = size_of(whole_parts(files)).input_bytes;
  if (text) memory.reserve_for_text(bytes);
  if (has_fortran_order) return memory.reserve_for_bands(bytes, context.headers.format().layout.record_size);
  if (!memory.is_worth_direct_reads(plain_bytes)) return;
  std::uint64_t cached = 0;
  for (const InputFile& file : files) cached += file.cached_bytes();
  if (cached <= plain_bytes / 2) memory.reserve_for_direct_reads(plain_files, plain_bytes);
}

InputSet::InputSet(const std::vector<std::string>& paths, const Options& options, InputResources resources,
                   const InputUse& use)
    : state_(new State{{HeaderReader(options, use), resources,
                        InputMemory(resources, merged_at_once(options, paths.size())), options.merge,
                        options.merge || use.is_impatient}}) {
  if (options.trailer && paths.size() > 1)
    fail("--trailer needs a single input, but {} are named", paths.size());
  std::vector<InputFile>& files = state_->files;
  files.reserve(paths.size());
  for (const std::string& path : paths) files.emplace_back(path, state_->context);
  if (files.empty()) files.emplace_back("-", state_->context);
  state_->prepare_pipes();
  state_->examine_files();
  if (state_->context.headers.text() != nullptr) state_->text.emplace(state_->context, files);
  state_->reserve_for_reading();
}

InputSet::~InputSet() = default;

const InputFormat& InputSet::format() const {
  return state_->context.headers.format();
}

std::string_view InputSet::first_rows() const {
  return state_->context.headers.first_rows();
}

std::size_t InputSet::size() const {
  return state_->files.size();
}

std::string InputSet::name(std::size_t input) const {
  return input_name(state_->files[input].path());
}

std::uint64_t InputSet::header_lines(std::size_t input) const {
  return state_->files[input].contents().header_lines;
}

bool InputSet::can_reopen() const {
  return std::ranges::none_of(state_->files, &InputFile::is_pipe);
}

bool InputSet::is_rereadable() const {
  return state_->context.headers.parser() == nullptr &&
         std::ranges::all_of(state_->files, [](const InputFile& file) { return file.size().has_value(); });
}

std::size_t InputSet::most_side_by_side() const {
  return state_->context.merges ? state_->context.memory.decoders() : SIZE_MAX;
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
  return state_->size_of(whole_parts(state_->files));
}

SourceSize InputSet::size_of(std::size_t input) const {
  return state_->size_of(whole_parts({&state_->files[input], 1}));
}

std::unique_ptr<Source> InputSet::open_all() {
  return state_->open(whole_parts(state_->files), 0);
}

std::unique_ptr<Source> InputSet::open_one(std::size_t input, std::uint64_t first_position) {
  return state_->open(whole_parts({&state_->files[input], 1}), first_position);
}

std::unique_ptr<Source> InputSet::open_range(std::uint64_t first_record, std::uint64_t records) {
  const std::optional<std::uint64_t> total = total_size().records;
  if (!total || first_record > *total || records > *total - first_record)
    fail("the input has no such range of records");
  const std::size_t size = format().layout.record_size;
  const ByteSpan span{first_record * size, (first_record + records) * size};
  return open_binary(parts_within(state_->files, span), state_->context);
}

std::optional<std::uint64_t> InputSet::shared_bytes_of(std::size_t input) const {
  const InputFile& file = state_->files[input];
  return file.is_pipe() ? std::nullopt : std::optional(bytes_to_share(file));
}

std::unique_ptr<Source> InputSet::open_share(std::size_t rank, std::size_t ranks,
                                             std::uint64_t first_position) {
  assert(can_reopen() && rank < ranks);
  std::optional<TextInputs>& text = state_->text;
  const auto record_start = [&](const InputFile& file, std::uint64_t offset, std::uint64_t known_start) {
    if (text) return text->row_start(file, offset, known_start);
    return offset - offset % format().layout.record_size;
  };
  if (ranks == 1) return state_->open(whole_parts(state_->files), first_position);
  const std::uint64_t total = state_->total_bytes();
  const auto cut = [&](std::size_t before) {
    return total / ranks * before + total % ranks * before / ranks;
  };
  std::vector<InputPart> parts;
  for (const auto& [file, span] : parts_within(state_->files, {cut(rank), cut(rank + 1)})) {
    if (file->size()) {
      const std::uint64_t first = record_start(*file, span.first, 0);
      parts.push_back({file, {first, record_start(*file, span.end, first)}});
    } else if (span.first == 0) {
      parts.push_back({file});
    }
  }
  return text ? text->open(std::move(parts), first_position, false) : state_->open(std::move(parts), 0);
}

void InputSet::append_trailer(Sink& to) const {
  constexpr std::uint64_t piece_size = 256 * kib;
  const InputFile& file = state_->files[0];
  const Spool* const spool = state_->context.trailer.get();
  const std::uint64_t size = spool != nullptr ? spool->size() : file.size() ? file.trailer_size() : 0;
  std::vector<std::byte> buffer(std::min(size, piece_size));
  for (std::uint64_t offset = 0; offset < size; offset += piece_size) {
    const Bytes piece = std::span(buffer).first(std::min(size - offset, piece_size));
    if (spool != nullptr) {
      spool->read_at(piece, offset);
    } else {
      file.read_at(piece, file.size().value_or(0) + offset);
    }
    to.append(piece)();
  }
}

}  // namespace vastsort
