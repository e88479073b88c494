#include "spill/frame_codec.hpp"

#include <algorithm>
#include <array>
#include <random>

#include "format/keyed_rows.hpp"
#include "format/lines/lines.hpp"
#include "format/tables/tables.hpp"
#include "support/catch.hpp"
#include "support/peek_at.hpp"
#include "support/record_strings.hpp"

using namespace vastsort;

namespace {

/// Decodes with another codec, from the memory that it asks for and from other memory. Returns the size
/// before compression.
std::size_t check_frame(const RecordForms& forms, const Strings& groups, std::optional<Packing> packing) {
  const HeldRecords held(groups, forms.group_order->stride());
  FrameCodec writer(forms);
  FrameCodec reader(forms);
  StoredFrame stored = writer.pack(held.records());
  const std::size_t packed_size = stored.bytes.size();
  if (packing) CHECK(stored.form.packing == *packing);
  for (const bool compresses : {false, true}) {
    CAPTURE(compresses, groups.size());
    if (compresses) stored = writer.compress(stored);
    REQUIRE(stored.form.compressed == (stored.bytes.size() < packed_size));
    const std::vector<std::byte> elsewhere(stored.bytes.begin(), stored.bytes.end());
    RecordBuffer to;
    REQUIRE((strings_of(reader.decode({stored.form, elsewhere}, groups.size(), to)) == groups));
    to.clear();
    const Bytes room = reader.room_for(stored.form, elsewhere.size(), to);
    copy_bytes(elsewhere, room.data());
    REQUIRE((strings_of(reader.decode({stored.form, room}, groups.size(), to)) == groups));
    reader.release(0);
  }
  return packed_size;
}

Strings records_from(const std::vector<std::uint64_t>& numbers, std::size_t stride) {
  Strings records;
  for (const std::uint64_t& number : numbers) {
    records.emplace_back(reinterpret_cast<const char*>(&number), sizeof number).resize(stride, 'p');
  }
  return records;
}

/// Counts of every length are among them.
Strings groups_from(const RecordForms& forms, const Strings& rows) {
  Strings groups = rows;
  if (forms.rows->layout().has_key) {
    RecordBuffer keyed;
    forms.rows->append_records(HeldRecords(rows, 0).records(), 1000, keyed);
    groups = strings_of(keyed.records());
  }
  for (std::size_t i = 0; forms.counted && i < groups.size(); ++i) {
    const std::uint64_t count = (std::uint64_t{1} << (i % 63 + 1)) - i % 2;
    groups[i].append(reinterpret_cast<const char*>(&count), sizeof count);
  }
  return groups;
}

RecordForms forms_of_text(const std::shared_ptr<const TextFormat>& format, const Options& options) {
  return {InputFormat{.rows = std::make_shared<KeyedRows>(format, options.index)}, options};
}

}  // namespace

TEST_CASE("frames of records with a stride come back as they were") {
  std::mt19937_64 random(1);
  for (const std::size_t stride : {1, 3, 4, 8, 12, 32, 33, 100}) {
    const RecordForms forms(Layout{.record_size = stride}, Options{});
    for (const std::size_t count : {1, 2, 17, 3000}) {
      CAPTURE(stride);
      std::vector<std::uint64_t> numbers(count);
      for (std::uint64_t& number : numbers) number = random();
      check_frame(forms, records_from(numbers, stride), std::nullopt);

      const bool packs = (stride == 4 || stride == 8) && count == 3000;
      for (std::uint64_t& number : numbers) number %= 5000;
      std::ranges::sort(numbers);
      const std::size_t size = check_frame(forms, records_from(numbers, stride),
                                           packs ? std::optional(Packing::rising) : std::nullopt);
      CHECK(size <= count * stride / (packs ? 4 : 1));
      std::ranges::reverse(numbers);
      check_frame(forms, records_from(numbers, stride),
                  packs ? std::optional(Packing::falling) : std::nullopt);
    }
  }
}

TEST_CASE("frames of lines come back with their keys, counts and positions") {
  const std::array all_options{Options{},
                               Options{.count = true},
                               Options{.keys = {"2,2n", "1,1r"}},
                               Options{.keys = {"2"}, .reverse = true, .count = true},
                               Options{.index = true},
                               Options{.keys = {"2,2"}, .count = true, .index = true}};
  std::mt19937_64 random(2);
  for (const Options& options : all_options) {
    const RecordForms forms = forms_of_text(open_lines(options, peek_at(""), "the text"), options);
    for (const std::size_t count : {1, 2, 500}) {
      CAPTURE(options.keys, options.count, options.index);
      Strings rows(count);
      std::size_t row_bytes = 0;
      for (std::string& row : rows) {
        if (random() % 2 == 0) row = "a shared prefix ";
        for (std::size_t left = random() % 8; left > 0; --left) row += "\0 \r1a\xFF"[random() % 6];
        if (count > 1 && &row == &rows[1]) row += std::string(300'000, 'h');
        row += '\n';
        row_bytes += row.size();
      }
      const std::size_t size =
          check_frame(forms, groups_from(forms, rows), options.index ? Packing::sized : Packing::rows);
      if (!options.index && !options.count) CHECK(size == row_bytes);
    }
  }
}

TEST_CASE("rows of CSV stay apart in a frame") {
  const Options options{.keys = {"b"}};
  const RecordForms forms = forms_of_text(open_csv(options, peek_at("a,b\r\n"), "the table", {}), options);
  check_frame(forms, groups_from(forms, {"\"two\nlines\",1\r\n", "\n", "x\"y,\"\"\"\"\n", "\r\n"}),
              Packing::rows);
  check_frame(forms, groups_from(forms, {"1,2\r", "\n"}), Packing::sized);
}
