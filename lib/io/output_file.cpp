#include "io/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "io/draft_output.hpp"
#include "io/file_stamp.hpp"
#include "io/redirected_output.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

namespace fs = std::filesystem;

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

/// A regular file: written without a name, which it takes last.
class AtomicOutput : public DraftOutput {
 public:
  AtomicOutput(const fs::path& path, const std::string& name, bool replaces, bool sync)
      : DraftOutput(std::make_shared<Draft>(directory_of(path), name, replaces, sync)), path_(path) {}

  void prepare() override {
    DraftOutput::prepare();
    draft()->prepare(path_);
  }

  void commit() override {
    prepare();
    if (draft()->take_name(path_)) flush_directory(directory_of(path_));
  }

 private:
  fs::path path_;
};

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
    return std::make_unique<AtomicOutput>(target.path, name, would_replace(target.path, name), sync);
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
  if (can_write_in_place(file)) return std::make_unique<RedirectedOutput>(std::move(file), sync);
  return std::make_unique<StreamOutput>(std::move(file), sync);
}

}  // namespace vastsort
