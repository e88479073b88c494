#include "io/draft_output.hpp"

#include <sys/resource.h>

#include <cerrno>
#include <utility>

#include "runtime/message.hpp"

namespace vastsort {

DraftOutput::DraftOutput(std::shared_ptr<Draft> draft) : draft_(std::move(draft)), writer_(draft_->file()) {
  if (draft_->will_be_flushed()) writer_.write_behind();
}

void DraftOutput::expect(std::uint64_t bytes) {
  const File& file = draft_->file();
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) {
    throw FileError(fmt::format("cannot write {} bytes to {}", bytes, file.name()), EFBIG);
  }
  const std::uint64_t taken = file.status().st_blocks * std::uint64_t{512};
  if (const auto room = free_space(draft_->directory()); room && *room + taken < bytes) {
    fail("not enough space in {} for {}: {} bytes needed, {} free; give -o, and -T, a disk with more room",
         quote(draft_->directory().native()), file.name(), bytes, *room);
  }
  writer_.expect(bytes);
}

/// Adds to a failed write's message what the user can do.
template <class Write>
auto DraftOutput::advising(std::uint64_t needed, const Write& write) const {
  try {
    return write();
  } catch (const FileError& error) {
    if (error.error_number == EFBIG) throw;
    fail("{}; at least {} bytes are needed in {}; give -o, and -T, another disk", error.what(), needed,
         quote(draft_->directory().native()));
  }
}

Deferred DraftOutput::append(ConstBytes bytes) {
  const std::uint64_t needed = std::max(writer_.needed(), writer_.position() + bytes.size());
  Deferred write = advising(needed, [&] { return writer_.append(bytes); });
  return [this, write = std::move(write), needed] { advising(needed, write); };
}

void DraftOutput::overwrite_start(ConstBytes bytes) {
  advising(writer_.needed(), [&] { writer_.finish(); });
  draft_->file().write_at(bytes, 0);
}

std::filesystem::path DraftOutput::share() {
  shared_ = true;
  return draft_->share();
}

void DraftOutput::prepare() {
  if (prepared_ || shared_) return;
  advising(writer_.needed(), [&] { writer_.finish(); });
  writer_.trim();
  prepared_ = true;
}

}  // namespace vastsort
