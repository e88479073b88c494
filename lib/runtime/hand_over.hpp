// ThreadSanitizer cannot see into TBB's library, so it is told the orderings that a pipeline guarantees.
#pragma once

// Defined only in a build with ThreadSanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] void __tsan_acquire(void*);
extern "C" [[gnu::weak]] void __tsan_release(void*);
// NOLINTEND(bugprone-reserved-identifier)

namespace vastsort {

/// Whatever a thread did before it passed a baton happens before whatever one does after taking it.
struct Baton {
  void take() {
    if (__tsan_acquire != nullptr) __tsan_acquire(this);
  }
  void pass() {
    if (__tsan_release != nullptr) __tsan_release(this);
  }
};

/// Calls `action` when the scope ends, by an exception too.
template <class Action>
struct AtExit {
  Action action;
  ~AtExit() { action(); }
};
template <class Action>
AtExit(Action) -> AtExit<Action>;

}  // namespace vastsort
