// The inputs that one source reads, one after another.
#pragma once

#include <vector>

#include "input/input_file.hpp"

namespace vastsort {

/// An input, or a span of one that has a size.
struct InputPart {
  InputFile* file;
  ByteSpan span{};

  std::optional<std::uint64_t> size() const {
    const std::optional<std::uint64_t> whole = file->seen_size();
    return whole ? std::optional(std::min(*whole, span.end) - span.first) : std::nullopt;
  }
};

/// Opens each input when its turn comes, and compressed files earlier, so that they are decoded side by side.
class InputQueue {
 public:
  InputQueue(std::vector<InputPart> parts, const InputContext& context)
      : parts_(std::move(parts)), opened_(parts_.size()), context_(context) {}

  bool empty() const { return next_ == parts_.size(); }
  const InputPart& part() const { return parts_[next_]; }

  /// Those of part(). Work that a claim leaves for later must hold them too.
  const std::shared_ptr<InputBytes>& bytes();

  void pop() { opened_[next_++].reset(); }

  /// Whether part() gives only what has arrived, since its writer may pause, or wait at another pipe.
  bool is_impatient() const { return context_.is_impatient && part().file->is_pipe(); }

  /// False only if part() is impatient, and neither so many bytes nor the end have arrived.
  bool has_arrived(std::size_t size) {
    return empty() || !is_impatient() || (part().file->is_examined() && bytes()->has_arrived(size));
  }

 private:
  std::vector<InputPart> parts_;
  std::vector<std::shared_ptr<InputBytes>> opened_;
  const InputContext& context_;
  std::size_t next_ = 0;
  std::size_t looked_ahead_ = 0;  // The parts before this one have opened those that follow them.
};

}  // namespace vastsort
