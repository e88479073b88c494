#include "stages/groups.hpp"

#include <algorithm>
#include <array>

#include "format/binary/text_lines.hpp"
#include "record/atom_loops.hpp"
#include "record/record_copy.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

constexpr std::size_t total_size = sizeof(std::uint64_t);

// A sum is its field's bits, unsigned, below a two's-complement high word: no input can overflow the two.

Uint128 load_low(const Field& field, const std::byte* record) {
  return load_bits({Kind::unsigned_integer, field.type.size, field.type.big_endian}, record + field.offset);
}

/// The high word of a sum that fits its field.
std::uint64_t sign_word(const Field& field, Uint128 low) {
  return is_signed(field.type) && low > largest_integer(field.type) ? ~std::uint64_t{0} : 0;
}

std::size_t high_word_offset(const Shape& shape, std::size_t sum) {
  return shape.totals_offset + (sum + (shape.counted ? 1 : 0)) * total_size;
}

/// Sets the group's size and sums to those of `count` records or groups.
void total(const Shape& shape, const std::byte* records, std::size_t size, std::size_t count,
           std::byte* group) {
  const bool are_groups = size == shape.group_size();
  if (shape.counted) {
    std::uint64_t members = are_groups ? 0 : count;
    for (std::size_t i = 0; are_groups && i < count; ++i)
      members += load_u64(records + i * size + shape.totals_offset);
    store_u64(group + shape.totals_offset, members);
  }
  for (std::size_t number = 0; number < shape.sums.size(); ++number) {
    const Field& field = shape.sums[number];
    const std::size_t high_offset = high_word_offset(shape, number);
    Uint128 low_sum = 0;
    std::uint64_t high_sum = 0;
    for (const std::byte* record = records; record != records + count * size; record += size) {
      const Uint128 low = load_low(field, record);
      low_sum += low;
      high_sum +=
          (are_groups ? load_u64(record + high_offset) : sign_word(field, low)) + (low_sum < low ? 1 : 0);
    }
    if (field.type.size < sizeof(Uint128))
      high_sum += static_cast<std::uint64_t>(low_sum >> 8 * field.type.size);
    store_bits(field.type, low_sum, group + field.offset);
    store_u64(group + high_offset, high_sum);
  }
}

/// Writes the number of each record whose key differs from the one before it. Returns how many there are.
std::size_t find_group_starts(const KeyOrder& order, const std::byte* records, std::size_t count,
                              std::uint32_t* starts) {
  const std::size_t size = order.record_size();
  std::array<Word, word_batch> words;
  std::size_t groups = 1;
  starts[0] = 0;
  for (std::size_t first = 0; first + 1 < count; first += word_batch - 1) {
    const std::size_t batch = std::min(word_batch, count - first);
    const std::byte* start = records + first * size;
    order.extract(0, start, batch, words.data());
    const auto mark = [&](auto differs) {
      for (std::size_t i = 1; i < batch; ++i) {
        starts[groups] = static_cast<std::uint32_t>(first + i);
        groups += differs(i) ? 1 : 0;
      }
    };
    if (order.words() > 1) {
      mark([&](std::size_t i) {
        return words[i - 1] != words[i] || order.compare(start + (i - 1) * size, start + i * size, 1) != 0;
      });
    } else if (words[0] != words[batch - 1]) {
      mark([&](std::size_t i) { return words[i - 1] != words[i]; });
    }
  }
  return groups;
}

}  // namespace

void start_group(const Shape& shape, ConstBytes record, std::byte* group) {
  std::memcpy(group, record.data(), record.size());
  total(shape, record.data(), record.size(), 1, group);
}

void add_group(const Shape& shape, const std::byte* from, std::byte* into) {
  std::vector<std::byte> both(into, into + shape.group_size());
  both.insert(both.end(), from, from + shape.group_size());
  total(shape, both.data(), shape.group_size(), 2, into);
}

ConstBytes collapse(const Shape& shape, const KeyOrder& order, ConstBytes sorted, std::byte* to,
                    std::uint32_t* scratch) {
  const std::size_t size = order.record_size();
  const std::size_t count = sorted.size() / size;
  const bool accumulates = shape.accumulates();
  if (count == 0 || (!accumulates && order.first_disorder(sorted.data(), count, true) == count))
    return sorted;

  const std::size_t groups = find_group_starts(order, sorted.data(), count, scratch);
  const std::size_t group_size = shape.group_size();
  with_record_copy(size, [=, from = sorted.data()](auto copy) {
    for (std::size_t i = 0; i < groups; ++i) copy(to + i * group_size, from + scratch[i] * copy.size);
  });
  for (std::size_t i = 0; accumulates && i < groups; ++i) {
    const std::size_t members = (i + 1 < groups ? scratch[i + 1] : count) - scratch[i];
    total(shape, sorted.data() + scratch[i] * size, size, members, to + i * group_size);
  }
  return {to, groups * group_size};
}

ConstBytes finish_groups(const Shape& shape, ConstBytes groups, std::byte* to) {
  const std::size_t size = shape.group_size();
  const std::size_t output_size = shape.output_size();
  if (size == output_size) return groups;
  const std::size_t count = groups.size() / size;
  for (std::size_t number = 0; number < shape.sums.size(); ++number) {
    const Field& field = shape.sums[number];
    for (const std::byte* group = groups.data(); group != groups.data() + groups.size(); group += size) {
      if (load_u64(group + high_word_offset(shape, number)) == sign_word(field, load_low(field, group)))
        continue;
      fail("--sum overflows the {}-bit field {} for the key {}", 8 * field.type.size,
           field.name.empty() ? fmt::format("at offset {}", field.offset) : quote(field.name),
           describe_key(shape.input_keys, group));
    }
  }
  // The kept bytes end where the group's size starts, so the output record is one stretch of the group.
  const std::byte* from = groups.data() + shape.kept.offset;
  if (output_size == total_size) {
    for (std::size_t i = 0; i < count; ++i) store_u64(to + i * total_size, load_u64(from + i * size));
  } else {
    for (std::size_t i = 0; i < count; ++i) std::memmove(to + i * output_size, from + i * size, output_size);
  }
  return {to, count * output_size};
}

}  // namespace vastsort
