// The part of the budget that a job's inputs take, and how they divide it.
#pragma once

#include <span>

#include "compress/decompress.hpp"
#include "input/input.hpp"
#include "input/input_bytes.hpp"

namespace vastsort {

/// An input that is compressed, as its first bytes describe it.
struct CompressedInput {
  std::string name;
  Codec codec;
  DecoderNeeds needs;
  bool is_small;  // It is decoded sooner than a thread starts.
};

class InputMemory {
 public:
  /// `merged` is the most inputs that a merge reads side by side, or zero if they are read in turn.
  InputMemory(const InputResources& resources, std::size_t merged) : resources_(resources), merged_(merged) {}

  // Each of these is called once at most, before any source is opened.

  /// `unseen` pipes have not been opened yet, and may be compressed too. Fails if a window is too large.
  void reserve_for_decoders(std::span<const CompressedInput> inputs, std::size_t unseen);
  void reserve_for_direct_reads(std::size_t files, std::uint64_t bytes);
  void reserve_for_bands(std::optional<std::uint64_t> bytes, std::size_t row_size);
  void reserve_for_text(std::optional<std::uint64_t> bytes);

  /// How many decoders may be open at once.
  std::size_t decoders() const { return decoders_; }

  /// With `is_brief`, for a look at the start or for a small file, it starts no threads.
  std::unique_ptr<ByteStream> decoder(Codec codec, std::unique_ptr<ByteStream> compressed, std::string name,
                                      std::function<bool()> has_arrived, bool is_brief) const;

  /// Whether inputs of so many bytes in all would push each other out of the page cache.
  bool is_worth_direct_reads(std::uint64_t bytes) const;

  /// Reads round the page cache for as long as there is memory for that, and through `read_at` otherwise.
  std::unique_ptr<InputBytes> range_reader(ReadAt read_at, std::function<File()> open, std::uint64_t offset,
                                           std::uint64_t end);

  /// For the rows of an array in Fortran order that are read together.
  std::size_t band_bytes() const { return band_bytes_; }

 private:
  std::uint64_t spare_allowance() const;
  void reserve(std::uint64_t bytes);

  InputResources resources_;
  std::size_t merged_;
  std::vector<Reservation> reservations_;
  std::uint64_t reserved_ = 0;

  std::size_t decoders_ = SIZE_MAX;
  std::size_t most_decoders_ = 1;  // With any budget.
  std::uint64_t decoder_bytes_ = 0;
  std::size_t decode_ahead_ = usual_decode_ahead;
  unsigned decoder_threads_ = 0;

  std::uint64_t direct_reader_bytes_ = 0;
  std::atomic<int> direct_readers_left_ = 0;
  std::size_t band_bytes_ = 0;
};

}  // namespace vastsort
