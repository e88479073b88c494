#include "cpu/partitioner.hpp"

#include "slices/drawn_records.hpp"

using namespace vastsort;

namespace {

std::unique_ptr<Partitioner> partitioner_for(DrawnRecords& drawn, std::size_t sampled, std::size_t buckets) {
  DrawnRecords::Items items;
  while (items.size() < sampled) items.push_back(drawn.items()[drawn.below(drawn.items().size())]);
  const HeldRecords held(DrawnRecords::records_of(items), drawn.order().stride());
  std::vector<ConstBytes> sample;
  for (std::size_t i = 0; i < sampled; ++i) sample.push_back(held.records()[i]);
  return make_partitioner(drawn.order(), sample, buckets);
}

/// The items of each bucket in input order, as the partitioner places each one by itself.
std::vector<DrawnRecords::Items> placed_one_by_one(DrawnRecords& drawn, const Partitioner& partitioner) {
  const Records records = drawn.hold(drawn.items());
  std::vector<DrawnRecords::Items> buckets(partitioner.buckets());
  for (std::size_t i = 0; i < records.count(); ++i) {
    const std::vector<std::uint32_t> starts = partitioner.starts_around(records.between(i, i + 1));
    buckets.at(std::ranges::count(starts, 0U) - 1).push_back(drawn.items()[i]);
  }
  return buckets;
}

}  // namespace

TEST_CASE("buckets are ordered and stable, whatever the sample") {
  for_each_kind_of_records(true, [](DrawnRecords& drawn) {
    for (const std::size_t sampled : {1, 10, 800}) {
      CAPTURE(sampled);
      const auto partitioner = partitioner_for(drawn, sampled, 1 + drawn.below(100));
      Strings expected;
      std::vector<std::uint32_t> expected_starts{0};
      DrawnRecords::Items before;
      for (const DrawnRecords::Items& bucket : placed_one_by_one(drawn, *partitioner)) {
        const bool holds_one_key = partitioner->holds_one_key(expected_starts.size() - 1);
        for (const DrawnRecords::Item& item : bucket) expected.push_back(item.record);
        expected_starts.push_back(expected.size());
        if (bucket.empty()) continue;
        const DrawnRecords::Items sorted = drawn.sorted(bucket);
        REQUIRE((before.empty() || drawn.precedes(before.back(), sorted.front())));
        REQUIRE((!holds_one_key || sorted.front().key == sorted.back().key));
        before = sorted;
      }

      const Records records = drawn.hold(drawn.items());
      Scratch scratch = drawn.scratch_for(records.weight());
      RecordBuffer parted;
      REQUIRE((partitioner->partition(records, parted, scratch) == expected_starts));
      REQUIRE((strings_of(parted.records()) == expected));
    }
  });
}

TEST_CASE("a good sample leaves no large bucket of several keys") {
  constexpr std::size_t buckets = 32;
  for_each_kind_of_records(false, [](DrawnRecords& drawn) {
    // Each nested prefix takes a level, and a partitioner gives up on them after a few.
    if (drawn.items().size() < 1000 || drawn.has_nested_prefixes()) return;
    const auto partitioner = partitioner_for(drawn, 32 * buckets, buckets);
    for (const DrawnRecords::Items& bucket : placed_one_by_one(drawn, *partitioner)) {
      if (bucket.size() <= drawn.items().size() / 4) continue;
      const DrawnRecords::Items sorted = drawn.sorted(bucket);
      CAPTURE(bucket.size(), drawn.items().size());
      CHECK((sorted.front().key == sorted.back().key));
    }
  });
}
