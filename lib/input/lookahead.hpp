// The start of an input, which can be looked at before it is taken.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "format/content_kind.hpp"
#include "io/sink.hpp"

namespace vastsort {

class Lookahead {
 public:
  /// Waits for one byte at least, and returns how many it has read: zero at the end.
  using ReadSome = std::function<std::size_t(Bytes)>;

  /// Unless it is `patient`, the kind is told from whatever arrives first.
  Lookahead(ReadSome read_some, bool patient) : read_some_(std::move(read_some)), patient_(patient) {}

  /// Of the bytes that have not been taken. Reads only until the verdict is certain.
  ContentKind kind() {
    while (true) {
      const bool is_final = ended_ || (!patient_ && !bytes_.empty());
      if (const std::optional<ContentKind> found = content_kind(bytes_, is_final)) return *found;
      read_up_to(bytes_.empty() ? first_look : content_sample_size);
    }
  }

  bool starts_with(std::string_view magic) {
    while (!ended_ && bytes_.size() < magic.size() && magic.starts_with(bytes_)) read_up_to(first_look);
    return bytes_.starts_with(magic);
  }

  /// The next `size` bytes, or fewer at the end.
  std::string take(std::size_t size) {
    while (!ended_ && bytes_.size() < size) read_up_to(size);
    std::string taken = bytes_.substr(0, size);
    bytes_.erase(0, size);
    return taken;
  }

  /// What has been read but not taken.
  std::string rest() && { return std::move(bytes_); }

 private:
  static constexpr std::size_t first_look = 512;  // It settles nearly all binary files.

  void read_up_to(std::size_t size) {
    const std::size_t had = bytes_.size();
    bytes_.resize(size);
    bytes_.resize(had + read_some_(std::as_writable_bytes(std::span(bytes_)).subspan(had)));
    ended_ = bytes_.size() == had;
  }

  ReadSome read_some_;
  bool patient_;
  std::string bytes_;
  bool ended_ = false;
};

}  // namespace vastsort
