#include "merge/slice_cutter.hpp"

#include <map>

#include "slices/drawn_records.hpp"

using namespace vastsort;

TEST_CASE("slices fit their capacity, and sorted one by one they make the stable order") {
  for_each_kind_of_records(true, [](DrawnRecords& drawn) {
    const Strings expected = DrawnRecords::records_of(drawn.sorted(drawn.items()));
    std::map<std::string_view, std::string_view> keys;
    for (const auto& [key, record] : drawn.items()) keys[record] = key;

    for (const std::size_t most_pieces : {1, 2, 40}) {
      const std::size_t capacity = drawn.order().least_weight() * (1 + drawn.below(drawn.items().size()));
      CAPTURE(most_pieces, capacity);
      SliceCutter cutter(drawn.order(), drawn.cut(most_pieces, true), capacity);
      Strings found;
      for (Pieces slice = cutter.next(); !slice.empty(); slice = cutter.next()) {
        REQUIRE((weight_of(slice) <= capacity || count_of(slice) == 1));
        REQUIRE(std::ranges::none_of(slice, &Records::empty));
        Strings records;
        for (const Records& piece : slice) append_strings(piece, records);
        DrawnRecords::Items items;
        for (const std::string& record : records) items.push_back({std::string(keys.at(record)), record});
        for (DrawnRecords::Item& item : drawn.sorted(items)) found.push_back(std::move(item.record));
      }
      REQUIRE((found == expected));
    }
  });
}

TEST_CASE("pieces are chained only where joining them is a stable sort") {
  std::size_t chains = 0;
  for_each_kind_of_records(false, [&](DrawnRecords& drawn) {
    Pieces pieces = drawn.cut(4, true);
    const bool has_several = pieces.size() > 1;
    const bool is_chain = chain(drawn.order(), pieces);
    const Strings expected = DrawnRecords::records_of(drawn.sorted(drawn.items()));
    REQUIRE((is_chain || expected != DrawnRecords::records_of(drawn.items())));
    if (!is_chain) return;
    Strings joined;
    for (const Records& piece : pieces) append_strings(piece, joined);
    REQUIRE((joined == expected));
    chains += has_several ? 1 : 0;
  });
  CHECK(chains > 20);
}
