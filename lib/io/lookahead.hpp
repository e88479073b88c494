// The start of an input, which can be looked at before it is taken.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "io/stream.hpp"

namespace vastsort {

class Lookahead {
 public:
  /// Waits for one byte at least, and returns how many it has read: zero at the end.
  using ReadSome = std::function<std::size_t(Bytes)>;

  /// No verdict waits for more than `most` bytes.
  Lookahead(ReadSome read_some, std::size_t most) : read_some_(std::move(read_some)), most_(most) {}

  /// Reads on until `verdict(bytes, is_final)` has a value, which it must when the bytes are final.
  template <class Verdict>
  auto judge(const Verdict& verdict) {
    constexpr std::size_t first_look = 512;  // It settles nearly all binary files.
    while (true) {
      if (const auto found = verdict(bytes_, ended_ || bytes_.size() >= most_)) return *found;
      read_up_to(bytes_.empty() ? first_look : most_);
    }
  }

  bool starts_with(std::string_view magic) {
    return judge([&](std::string_view bytes, bool is_final) -> std::optional<bool> {
      if (!is_final && bytes.size() < magic.size() && magic.starts_with(bytes)) return std::nullopt;
      return bytes.starts_with(magic);
    });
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
  void read_up_to(std::size_t size) {
    const std::size_t had = bytes_.size();
    bytes_.resize(size);
    bytes_.resize(had + read_some_(std::as_writable_bytes(std::span(bytes_)).subspan(had)));
    ended_ = bytes_.size() == had;
  }

  ReadSome read_some_;
  std::size_t most_;
  std::string bytes_;
  bool ended_ = false;
};

}  // namespace vastsort
