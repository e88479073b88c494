#include "io/unfinished.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>

#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// A set of pointers that a signal handler can read: it takes no lock, and frees no memory.
template <class Item>
class SignalSafeSet {
 public:
  void add(const Item* item) {
    if (swap(nullptr, item)) return;
    auto page = std::make_unique<Page>();
    page->items[0] = item;
    page->next = pages_;
    while (!pages_.compare_exchange_weak(page->next, page.get())) {
    }
    static_cast<void>(page.release());
  }

  void remove(const Item* item) { swap(item, nullptr); }

  template <class Use>
  void for_each(const Use& use) const {
    for (const Page* page = pages_; page != nullptr; page = page->next) {
      for (const auto& slot : page->items) {
        if (const Item* item = slot) use(item);
      }
    }
  }

 private:
  struct Page {
    std::array<std::atomic<const Item*>, 64> items{};
    Page* next = nullptr;
  };

  bool swap(const Item* from, const Item* to) {
    for (Page* page = pages_; page != nullptr; page = page->next) {
      for (auto& slot : page->items) {
        const Item* expected = from;
        if (slot == from && slot.compare_exchange_strong(expected, to)) return true;
      }
    }
    return false;
  }

  std::atomic<Page*> pages_ = nullptr;
};

SignalSafeSet<char> unfinished_names;
SignalSafeSet<UnfinishedTail> unfinished_tails;

std::atomic<bool> process_is_ending = false;
std::atomic<int> changes_under_way = 0;
[[gnu::tls_model("initial-exec")]] thread_local std::atomic<bool> is_changing_a_file = false;

void end_own_change() {
  if (is_changing_a_file.exchange(false)) --changes_under_way;
}

void stop_file_changes() {
  // The interrupted thread may hold a lock that another needs to finish its change.
  constexpr int most_milliseconds = 2000;
  process_is_ending = true;
  end_own_change();
  for (int waited = 0; changes_under_way > 0 && waited < most_milliseconds; ++waited) ::poll(nullptr, 0, 1);
}

}  // namespace

void remove_unfinished_outputs() noexcept {
  unfinished_tails.for_each([](const UnfinishedTail* tail) {
    stop_file_changes();
    tail->cut_off();
  });
  unfinished_names.for_each(::unlink);
}

void note_unfinished_name(const char* path) {
  unfinished_names.add(path);
}

void forget_unfinished_name(const char* path) noexcept {
  unfinished_names.remove(path);
}

FileChange::FileChange() {
  ++changes_under_way;
  is_changing_a_file = true;
  if (!process_is_ending) return;
  end_own_change();
  while (true) ::pause();
}

FileChange::~FileChange() {
  end_own_change();
}

UnfinishedTail::UnfinishedTail(const File& file, std::uint64_t start)
    : file_(file), start_(static_cast<off_t>(start)), reserved_(start_) {
  unfinished_tails.add(this);
}

UnfinishedTail::~UnfinishedTail() {
  const FileChange change;
  cut_off();
  unfinished_tails.remove(this);
}

void UnfinishedTail::fail_on_other_writer() const {
  fail("another process wrote to {} at the same time; give each its own file, or share it with >>",
       file_.name());
}

void UnfinishedTail::reserve(std::uint64_t end) {
  const off_t from = reserved_;
  const auto to = static_cast<off_t>(end);
  if (to <= from) return;
  const FileChange change;
  reserved_ = to;  // First, as this thread's own signal handler may look at any time.
  const off_t offset = ::lseek(file_.descriptor(), to - from, SEEK_CUR);  // Atomic, as a write is.
  if (offset < 0) file_.fail_to("write");
  if (offset != to) fail_on_other_writer();
}

bool UnfinishedTail::end_file_at(off_t end) const noexcept {
  return TEMP_FAILURE_RETRY(::ftruncate(file_.descriptor(), end)) == 0 &&
         ::lseek(file_.descriptor(), end, SEEK_SET) >= 0;
}

void UnfinishedTail::keep(std::uint64_t end) {
  const FileChange change;
  const off_t offset = ::lseek(file_.descriptor(), 0, SEEK_CUR);
  if (offset < 0 || (offset == reserved_ && !end_file_at(static_cast<off_t>(end)))) file_.fail_to("write");
  if (offset != reserved_ && static_cast<off_t>(end) != reserved_) fail_on_other_writer();
  is_kept_ = true;
}

void UnfinishedTail::cut_off() const noexcept {
  if (!is_kept_ && ::lseek(file_.descriptor(), 0, SEEK_CUR) <= reserved_) end_file_at(start_);
}

}  // namespace vastsort
