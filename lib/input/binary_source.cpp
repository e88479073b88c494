#include "input/binary_source.hpp"

namespace vastsort {
namespace {

class BinarySource final : public Source {
 public:
  BinarySource(std::vector<InputPart> parts, const InputContext& context)
      : record_size_(context.headers.format().layout.record_size),
        size_(binary_size(parts, record_size_)),
        queue_(std::move(parts), context) {}

  SourceSize size() const override { return size_; }

  Claim claim(RecordBuffer& buffer) override {
    assert(buffer.capacity() >= record_size_);
    if (at_end()) return {};
    const Bytes room = buffer.append_unset(buffer.capacity() / record_size_, record_size_);
    if (std::optional<ByteLoan> loan = queue_.bytes()->try_lend(room.size())) {
      const auto finish = [owner = queue_.bytes(), loan = std::move(*loan), stride = record_size_] {
        loan.wait();
        return Records(loan.bytes, stride);
      };
      return {finish, room.size(), room.size()};
    }

    std::vector<Piece> pieces;
    std::size_t size = 0;
    do {
      const Bytes rest = room.subspan(size);
      ByteClaim claim = queue_.bytes()->claim(rest, queue_.is_impatient() ? record_size_ : rest.size());
      size += claim.size;
      if (claim.size < rest.size() && !queue_.part().file->size()) {
        claim.fill();  // The next input may need its descriptor or its decoder's memory.
      } else {
        pieces.push_back({queue_.bytes(), std::move(claim.fill)});
      }
    } while (size < room.size() && is_ready() && !at_end());
    if (size == 0) return {};
    auto finish = [records = Records(room.first(size), record_size_), pieces = std::move(pieces)]() mutable {
      for (const Piece& piece : std::exchange(pieces, {})) piece.fill();
      return records;
    };
    return {std::move(finish), size, size};
  }

  bool is_ready() override { return queue_.has_arrived(record_size_); }

  bool at_end() override {
    while (!queue_.empty() && queue_.bytes()->at_end()) queue_.pop();
    return queue_.empty();
  }

 private:
  struct Piece {
    std::shared_ptr<InputBytes> owner;
    Deferred fill;
  };

  const std::size_t record_size_;
  const SourceSize size_;
  InputQueue queue_;
};

}  // namespace

SourceSize binary_size(std::span<const InputPart> parts, std::size_t record_size) {
  std::uint64_t bytes = 0;
  bool is_checked = true;
  for (const InputPart& part : parts) {
    const std::optional<std::uint64_t> size = part.size();
    if (!size) return {};
    bytes += *size;
    is_checked = is_checked && part.file->size();
  }
  if (!is_checked) return {.weight = bytes, .memory = bytes};
  return SourceSize::of(bytes / record_size, record_size, record_size);
}

std::unique_ptr<Source> open_binary(std::vector<InputPart> parts, const InputContext& context) {
  return std::make_unique<BinarySource>(std::move(parts), context);
}

}  // namespace vastsort
