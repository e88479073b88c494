#include "record/record_buffer.hpp"

#include "record/record_copy.hpp"

namespace vastsort {

Records RecordBuffer::records() const {
  if (stride_ != 0) return {bytes_of(bytes_.text()), stride_};
  if (count_ == 0) return {};
  return {reinterpret_cast<const std::byte*>(bytes_.data()),
          reinterpret_cast<const std::uint32_t*>(offsets_.data()), count_};
}

void RecordBuffer::clear() {
  bytes_.clear();
  offsets_.clear();
  stride_ = count_ = 0;
}

void RecordBuffer::release() {
  bytes_.release();
  clear();
}

void RecordBuffer::move_to(Bytes home) {
  bytes_.move_to(home);
  clear();
}

Bytes RecordBuffer::append_unset(std::size_t count, std::size_t stride) {
  assert(stride != 0 && (count_ == 0 || stride == stride_));
  char* start = bytes_.exact_room(count * stride);
  bytes_.keep_until(start + count * stride);
  stride_ = stride;
  count_ += count;
  return {reinterpret_cast<std::byte*>(start), count * stride};
}

std::span<std::uint32_t> RecordBuffer::append_ends(std::size_t count, std::uint32_t start) {
  assert(stride_ == 0);
  if (count_ == 0) {
    offsets_.clear();
    offsets_.append({reinterpret_cast<const char*>(&start), sizeof start});
  }
  char* ends = offsets_.room(count * sizeof start);
  offsets_.keep_until(ends + count * sizeof start);
  count_ += count;
  return {reinterpret_cast<std::uint32_t*>(ends), count};
}

void RecordBuffer::append(const Records& records) {
  if (records.empty()) return;
  if (records.stride() != 0) {
    return copy_bytes(records.bytes(), append_unset(records.count(), records.stride()).data());
  }
  assert(bytes_.size() + records.bytes().size() <= UINT32_MAX);
  const std::uint32_t* from = records.offsets();
  const auto shift = static_cast<std::uint32_t>(bytes_.size() - from[0]);
  const std::span<std::uint32_t> ends = append_ends(records.count());
  for (std::size_t i = 0; i < ends.size(); ++i) ends[i] = from[i + 1] + shift;
  bytes_.append(text_of(records.bytes()));
}

void RecordBuffer::append_picked(const Records& from, std::span<const std::uint32_t> numbers,
                                 std::size_t extra) {
  if (numbers.empty()) return;
  if (from.stride() != 0) {
    const std::size_t stride = from.stride() + extra;
    std::byte* to = append_unset(numbers.size(), stride).data();
    return with_record_copy(from.stride(), [=, first = from.data()](auto copy) {
      for (std::size_t i = 0; i < numbers.size(); ++i) copy(to + i * stride, first + numbers[i] * copy.size);
    });
  }
  bytes_.room(from.bytes().size() + numbers.size() * extra);
  const std::uint32_t* offsets = from.offsets();
  const std::byte* base = from.base();
  std::uint32_t* ends = append_ends(numbers.size()).data();
  char* to = bytes_.data();
  std::size_t end = bytes_.size();
  // A record's offset must have arrived before its bytes can be asked for.
  constexpr std::size_t picks_ahead = 16;
  const std::size_t last = numbers.size() - 1;
  for (std::size_t i = 0; i <= last; ++i) {
    __builtin_prefetch(offsets + numbers[std::min(i + 2 * picks_ahead, last)]);
    const std::byte* coming = base + offsets[numbers[std::min(i + picks_ahead, last)]];
    __builtin_prefetch(coming);
    __builtin_prefetch(coming + cache_line / 2);
    __builtin_prefetch(to + end + picks_ahead * cache_line, 1);
    const std::uint32_t number = numbers[i];
    const std::size_t size = offsets[number + 1] - offsets[number];
    copy_with_slack(to + end, base + offsets[number], size);
    end += size + extra;
    *ends++ = static_cast<std::uint32_t>(end);
  }
  bytes_.keep_until(to + end);
}

}  // namespace vastsort
