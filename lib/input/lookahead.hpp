// A stream whose next bytes can be looked at before they are taken.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "format/content_kind.hpp"
#include "input/input_bytes.hpp"

namespace vastsort {

class Lookahead final : public InputBytes {
 public:
  /// `is_readable` tells whether `inner` has a byte or its end at hand. Unless it is `patient`, the content
  /// is judged by whatever arrives first.
  Lookahead(std::unique_ptr<ByteStream> inner, std::function<bool()> is_readable, bool patient)
      : inner_(std::move(inner)), is_readable_(std::move(is_readable)), patient_(patient) {}

  // These read only until their verdict is certain.
  Codec codec();
  ContentKind kind();
  bool starts_with(std::string_view magic);

  /// The next `size` bytes, or fewer at the end. They are followed by slack, and last until the next call.
  std::string_view peek(std::size_t size);

  /// The bytes by which the content is judged.
  std::string_view sample();

  /// What has been read but not taken, and whether that is all that is left.
  std::string_view at_hand() const { return {memory_.data() + start_, end_ - start_}; }
  bool has_all() const { return ended_; }

  /// The next `size` bytes, or fewer at the end.
  std::string take(std::size_t size);
  std::uint64_t bytes_taken() const { return taken_; }

  /// Makes bytes that were claimed last come again.
  void put_back(ConstBytes bytes);

  ByteClaim claim(Bytes buffer, std::size_t least) override;
  bool at_end() override { return peek(1).empty(); }
  bool has_arrived(std::size_t bytes) override;

 private:
  void read_some(std::size_t most_at_hand);
  void drop(std::size_t size);

  std::unique_ptr<ByteStream> inner_;
  std::function<bool()> is_readable_;
  bool patient_;
  std::string memory_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::uint64_t taken_ = 0;
  bool ended_ = false;
};

}  // namespace vastsort
