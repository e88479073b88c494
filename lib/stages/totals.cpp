// A sum is its field's bits, unsigned, below a two's-complement high word. No input can overflow the two, so
// a partial sum may leave the field's range and come back.

#include "stages/totals.hpp"

#include <array>
#include <numeric>

#include "format/binary/text_lines.hpp"
#include "record/numbered_records.hpp"
#include "record/record_copy.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

Uint128 load_low(const Field& field, ConstBytes record) {
  return load_bits({Kind::unsigned_integer, field.type.size, field.type.big_endian}, &record[field.offset]);
}

/// The high word of a sum that fits its field.
std::uint64_t sign_word(const Field& field, Uint128 low) {
  return is_signed(field.type) && low > largest_integer(field.type) ? ~std::uint64_t{0} : 0;
}

std::size_t count_offset(const RecordForms& forms, ConstBytes group) {
  return group.size() - forms.totals_size;
}

std::size_t high_word_offset(const RecordForms& forms, ConstBytes group, std::size_t sum) {
  return group.size() - (forms.sums.size() - sum) * sizeof(std::uint64_t);
}

/// Sets the group's totals to those of the members, and if it `had_members`, of itself too.
void total(const RecordForms& forms, const Records& members, Members kind, Bytes group, bool had_members) {
  if (forms.counted) {
    std::uint64_t count = had_members ? count_in(forms, group) : 0;
    if (kind == Members::records) {
      count += members.count();
    } else {
      for (std::size_t i = 0; i < members.count(); ++i) count += count_in(forms, members[i]);
    }
    store_u64(&group[count_offset(forms, group)], count);
  }
  for (std::size_t sum = 0; sum < forms.sums.size(); ++sum) {
    const Field& field = forms.sums[sum];
    const std::size_t high_offset = high_word_offset(forms, group, sum);
    Uint128 low_sum = had_members ? load_low(field, group) : 0;
    std::uint64_t high_sum = had_members ? load_u64(&group[high_offset]) : 0;
    for (std::size_t i = 0; i < members.count(); ++i) {
      const Uint128 low = load_low(field, members[i]);
      low_sum += low;
      high_sum += kind == Members::groups ? load_u64(&members[i][high_offset]) : sign_word(field, low);
      high_sum += low_sum < low ? 1 : 0;
    }
    if (field.type.size < sizeof(Uint128)) {
      high_sum += static_cast<std::uint64_t>(low_sum >> 8 * field.type.size);
    }
    store_bits(field.type, low_sum, &group[field.offset]);
    store_u64(&group[high_offset], high_sum);
  }
  // See make_real_sums_stage().
  for (const Field& field : forms.real_sums) {
    copy_bytes(members.back().subspan(field.offset, field.type.size), &group[field.offset]);
  }
}

/// With many distinct keys this is most of the work of --count, so it is done in one pass.
void append_counted(const Records& records, std::span<const std::uint32_t> starts, std::size_t end,
                    RecordBuffer& to) {
  std::byte* const groups = to.append_unset(starts.size(), records.stride() + sizeof(std::uint64_t)).data();
  if (end - starts.front() == starts.size()) {
    const auto member = [from = records[starts.front()].data(), size = records.stride()](std::size_t i) {
      return from + i * size;
    };
    return write_numbered_records(
        starts.size(), records.stride(), member, [](std::size_t) { return 1; }, groups);
  }
  const auto first_member = [starts, from = records.data(), size = records.stride()](std::size_t i) {
    return from + starts[i] * size;
  };
  const auto members = [starts, end](std::size_t i) {
    return (i + 1 < starts.size() ? starts[i + 1] : end) - starts[i];
  };
  write_numbered_records(starts.size(), records.stride(), first_member, members, groups);
}

}  // namespace

void append_groups(const RecordForms& forms, const Records& members, Members kind,
                   std::span<const std::uint32_t> starts, std::size_t end, RecordBuffer& to) {
  if (starts.empty()) return;
  const bool only_counts = forms.sums.empty() && forms.real_sums.empty() && kind == Members::records;
  if (only_counts && members.stride() != 0) return append_counted(members, starts, end, to);
  const std::size_t before = to.records().count();
  to.append_picked(members.first(end), starts, kind == Members::records ? forms.totals_size : 0);
  const Records groups = to.records().after(before);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const std::size_t next = i + 1 < starts.size() ? starts[i + 1] : end;
    const Bytes group = RecordBuffer::editable(groups[i]);
    if (only_counts) {
      store_u64(group.last(sizeof(std::uint64_t)).data(), next - starts[i]);
    } else if (kind == Members::records || next - starts[i] > 1) {
      total(forms, members.between(starts[i], next), kind, group, false);
    }
  }
}

void append_lone_groups(const RecordForms& forms, const Records& records, RecordBuffer& to) {
  std::array<std::uint32_t, 1024> starts;
  std::iota(starts.begin(), starts.end(), 0);
  for (std::size_t first = 0; first < records.count(); first += starts.size()) {
    const std::size_t count = std::min(starts.size(), records.count() - first);
    append_groups(forms, records.after(first), Members::records, std::span(starts).first(count), count, to);
  }
}

void set_count(const RecordForms& forms, Bytes group, std::uint64_t count) {
  assert(forms.counted);
  store_u64(&group[count_offset(forms, group)], count);
}

void add_to_group(const RecordForms& forms, const Records& members, Members kind, Bytes group) {
  total(forms, members, kind, group, true);
}

std::uint64_t count_in(const RecordForms& forms, ConstBytes group) {
  assert(forms.counted);
  return load_u64(&group[count_offset(forms, group)]);
}

void require_sums_fit(const RecordForms& forms, const Records& groups) {
  for (std::size_t sum = 0; sum < forms.sums.size(); ++sum) {
    const Field& field = forms.sums[sum];
    for (std::size_t i = 0; i < groups.count(); ++i) {
      const ConstBytes group = groups[i];
      const std::uint64_t high_word = load_u64(&group[high_word_offset(forms, group, sum)]);
      if (high_word == sign_word(field, load_low(field, group))) continue;
      fail("--sum overflows the {}-bit field {} for the key {}", 8 * field.type.size,
           field.name.empty() ? fmt::format("at offset {}", field.offset) : quote(field.name),
           describe_key(forms.input_keys, group.data()));
    }
  }
}

}  // namespace vastsort
