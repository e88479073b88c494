#include "cpu/slice_sorter.hpp"

#include "slices/drawn_records.hpp"

using namespace vastsort;

TEST_CASE("a slice is sorted stably, from one piece or many") {
  for_each_kind_of_records(true, [](DrawnRecords& drawn) {
    const Strings expected = DrawnRecords::records_of(drawn.sorted(drawn.items()));
    for (const std::size_t most_pieces : {1, 3, 300}) {
      CAPTURE(most_pieces);
      const Pieces pieces = drawn.cut(most_pieces, false);
      Scratch scratch = drawn.scratch_for(weight_of(pieces));
      REQUIRE((strings_of(sort_slice(drawn.order(), pieces, scratch)) == expected));
    }
  });
}

TEST_CASE("sorted pieces are merged stably") {
  for_each_kind_of_records(true, [](DrawnRecords& drawn) {
    const Strings expected = DrawnRecords::records_of(drawn.sorted(drawn.items()));
    for (const std::size_t most_pieces : {1, 2, 7, 300}) {
      CAPTURE(most_pieces);
      const Pieces pieces = drawn.cut(most_pieces, true);
      Scratch scratch = drawn.scratch_for(weight_of(pieces));
      REQUIRE((strings_of(merge_slice(drawn.order(), pieces, scratch)) == expected));
    }
  });
}

TEST_CASE("joined pieces keep their order") {
  for_each_kind_of_records(true, [](DrawnRecords& drawn) {
    const Pieces pieces = drawn.cut(1 + drawn.below(20), false);
    Scratch scratch = drawn.scratch_for(weight_of(pieces));
    REQUIRE((strings_of(join_slice(pieces, scratch)) == DrawnRecords::records_of(drawn.items())));
  });
}

TEST_CASE("records with a stride are sorted by reversal if they never rise, and only then") {
  for_each_kind_of_records(false, [](DrawnRecords& drawn) {
    const DrawnRecords::Items& items = drawn.items();
    const auto rises = [&](const auto& left, const auto& right) { return drawn.precedes(left, right); };
    const bool reverses =
        drawn.order().stride() != 0 && std::ranges::adjacent_find(items, rises) == items.end();
    const Records records = drawn.hold(items);
    Scratch scratch = drawn.scratch_for(records.weight());
    const Strings expected = reverses ? DrawnRecords::records_of(drawn.sorted(items)) : Strings();
    REQUIRE((strings_of(reverse_slice(drawn.order(), records, scratch)) == expected));
  });
}
