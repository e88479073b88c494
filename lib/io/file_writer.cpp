#include "io/file_writer.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "io/nameless_file.hpp"
#include "io/unfinished.hpp"

namespace vastsort {
namespace {

constexpr std::uint64_t huge_page = FileMapping::page_bytes;

// Space is taken a segment at a time, so that a merge can reuse what its runs give back.
constexpr std::uint64_t segment_bytes = 128 << 20;

// For each page that is prepared ahead, one is being written and one is about to be complete.
constexpr std::uint64_t mapped_pages_per_lead = 3;

// A mapping's page tables last as long as it does.
constexpr std::uint64_t mapping_bytes = std::uint64_t{2} << 30;

}  // namespace

void FileWriter::allow_mapping(std::uint64_t memory) {
  struct statfs system {};
  rlimit address_space{};
  if (::fstatfs(file_.descriptor(), &system) != 0 || ::getrlimit(RLIMIT_AS, &address_space) != 0) return;
  // Copy-on-write and network file systems can fail a page fault even in allocated space.
  const bool safe =
      address_space.rlim_cur == RLIM_INFINITY &&
      (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC || system.f_type == TMPFS_MAGIC);
  lead_ = safe ? std::max(memory / mapped_pages_per_lead / huge_page, std::uint64_t{1}) * huge_page : 0;
}

bool FileWriter::allocate(std::uint64_t end) {
  if (end <= allocated_) return true;
  const FileChange change;
  // A failure is not an error yet: the size may be a guess, and write() will report a real shortage.
  if (::fallocate(file_.descriptor(), 0, allocated_, end + overhang_ - allocated_) != 0) return false;
  allocated_ = end;
  return true;
}

void FileWriter::stop_warming() {
  for (std::jthread& warmer : warmers_) warmer.request_stop();
  warmers_.clear();
}

void FileWriter::warm_up(unsigned threads, Warmth warmth) {
  stop_warming();
  const std::uint64_t size = expected_.value_or(0);
  if (threads == 0 || lead_ == 0 || direct_memory_ || size < start_ + segment_bytes) return;
  // Warming takes all of the output's space at once, and runs may need as much on the same disk.
  if (free_space(file_.own_path()).value_or(0) <= 3 * (size - start_) || !allocate(size)) return;
  const std::uint64_t first = start_ / huge_page * huge_page;
  const auto whole = std::make_shared<const FileMapping>(file_, first, size - first);
  const auto next = std::make_shared<std::atomic<std::uint64_t>>(first);
  for (unsigned i = 0; i < threads; ++i) {
    warmers_.emplace_back([=](const std::stop_token& stop) {
      for (std::uint64_t at = 0; !stop.stop_requested() && (at = next->fetch_add(huge_page)) < size;) {
        const std::uint64_t bytes = std::min(huge_page, size - at);
        warmth == Warmth::dirty ? whole->prepare(at, bytes) : whole->load(at, bytes);
        whole->drop(at, bytes);
      }
    });
  }
}

Deferred FileWriter::through_mapping(ConstBytes bytes, std::uint64_t offset) {
  const std::uint64_t end = offset + bytes.size();
  if (!mapping_ || end > mapping_->end()) {
    const std::uint64_t start = offset / huge_page * huge_page;
    mapping_ = std::make_shared<FileMapping>(file_, start, std::max(mapping_bytes, end - start));
    prepared_ = start;
  }
  // Each write prepares about its own size for later ones, and a page more until the lead is reached.
  const std::uint64_t from = prepared_;
  const std::uint64_t wanted =
      std::min(end + lead_, from + bytes.size() + 2 * huge_page) / huge_page * huge_page;
  prepared_ = std::max(from, std::min({wanted, allocated_, mapping_->end()}));
  return [this, bytes, offset, mapping = mapping_, from, size = prepared_ - from] {
    if (size > 0) mapping->prepare(from, size);
    const FileChange change;
    if (!mapping->write(bytes, offset)) file_.write_at(bytes, offset);
  };
}

bool FileWriter::start_direct_writer(std::uint64_t offset) {
  if (!direct_memory_) return false;
  File own = file_.reopen(O_WRONLY);
  if (own.descriptor() < 0) {
    direct_memory_.reset();
    write_behind();
    return false;
  }
  direct_ = std::make_unique<DirectWriter>(std::move(own), file_, offset, *direct_memory_);
  return true;
}

Deferred FileWriter::append(ConstBytes bytes) {
  if (bytes.empty()) return {};
  const std::uint64_t end = position_ + bytes.size();
  const std::uint64_t offset = std::exchange(position_, end);
  const bool is_large = end > huge_page;
  if (is_large && end + lead_ > next_allocation_) {
    next_allocation_ = (end + lead_ + std::min(end, segment_bytes)) / huge_page * huge_page;
    allocate(std::max(end, std::min(next_allocation_, expected_.value_or(next_allocation_))));
  }
  if (direct_ || start_direct_writer(offset)) return direct_->append(bytes);
  Deferred write = is_large && lead_ > 0 && end <= allocated_ ? through_mapping(bytes, offset)
                                                              : Deferred([this, bytes, offset] {
                                                                  const FileChange change;
                                                                  file_.write_at(bytes, offset);
                                                                });

  // A segment back, the writes in flight are over.
  if (!write_behind_ || end <= sent_to_disk_ + 2 * segment_bytes) return write;
  return
      [this, write = std::move(write), from = std::exchange(sent_to_disk_, sent_to_disk_ + segment_bytes)] {
        write();
        ::sync_file_range(file_.descriptor(), from, segment_bytes, SYNC_FILE_RANGE_WRITE);
      };
}

void FileWriter::restart() {
  position_ = sent_to_disk_ = start_;
  next_allocation_ = 0;
  mapping_.reset();
  direct_.reset();
}

void FileWriter::finish() {
  if (direct_) direct_->finish();
  direct_.reset();
}

void FileWriter::trim() {
  finish();
  stop_warming();
  mapping_.reset();
  if (TEMP_FAILURE_RETRY(::ftruncate(file_.descriptor(), position_)) != 0) file_.fail_to("write");
}

}  // namespace vastsort
