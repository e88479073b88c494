#include "cluster/agreement.hpp"

#include "format/keyed_rows.hpp"
#include "format/lines/line_keyer.hpp"
#include "record/scan.hpp"
#include "runtime/message.hpp"

namespace vastsort::mpi {
namespace {

/// About as many rows as a table's types are guessed from.
constexpr std::size_t compared_weight = 256 * kib;

std::uint64_t hash_of_first_records(InputSet& inputs) {
  const Buffer memory(compared_weight);
  const auto room = [&](std::size_t /*slot*/, std::uint64_t weight_before) {
    return weight_before == 0 ? memory.bytes() : Bytes();
  };
  std::uint64_t hash = 0;
  scan(*inputs.open_all(), 1, {room, [&](const Batch& batch) { hash += hash_of(batch.records); }});
  return hash;
}

}  // namespace

Options with_common_seed(Cluster& cluster, Options options) {
  if (!options.random_seed) options.random_seed = cluster.all_gather(draw_random_seed(""))[0];
  return options;
}

void require_same_inputs(Cluster& cluster, const InputSet& inputs) {
  Message sizes;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const std::optional<std::uint64_t> bytes = inputs.shared_bytes_of(input);
    if (!bytes) fail("{} has no fixed size, so ranks cannot share it; copy it first", inputs.name(input));
    pack(sizes, *bytes);
  }
  const auto own = unpack<std::uint64_t>(sizes);
  const auto leaders = unpack<std::uint64_t>(cluster.from_leader(sizes));
  constexpr std::string_view way_out = "all ranks must see the same files";
  if (own.size() != leaders.size())
    fail("there are {} inputs here but {} on rank 0; {}", own.size(), leaders.size(), way_out);
  for (std::size_t input = 0; input < own.size(); ++input) {
    if (own[input] == leaders[input]) continue;
    fail("{} has {} bytes of records here but {} on rank 0; {}", inputs.name(input), own[input],
         leaders[input], way_out);
  }
}

void require_same_keys(Cluster& cluster, InputSet& inputs) {
  if (!inputs.format().rows || cluster.ranks() == 1) return;
  const std::uint64_t hash = hash_of_first_records(inputs);
  if (cluster.all_gather(hash)[0] == hash) return;
  fail(
      "the first rows sort differently here than on rank 0; all ranks must have the same files, options and "
      "locales");
}

void check_whole_input(Cluster& cluster, const InputFormat& format) {
  if (!format.rows) return;
  const TextFormat& text = format.rows->format();
  for (const KeySightings& seen : cluster.all_gather(text.sightings())) text.add_sightings(seen);
  text.check_whole_input();
}

}  // namespace vastsort::mpi
