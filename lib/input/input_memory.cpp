#include "input/input_memory.hpp"

#include <algorithm>

#include "runtime/message.hpp"
#include "runtime/resources.hpp"

namespace vastsort {
namespace {

/// The inputs take an eighth of the budget, as a rule. Text that waits for its keys has one of these parts,
/// and decoders, direct reads and bands have the others.
constexpr std::uint64_t parts_of_budget = 32;
constexpr std::uint64_t parts_for_bytes = 3;

/// A window that a stream's first header asks for may take this part of the budget.
constexpr std::uint64_t budget_per_window_byte = 2;

/// A decoder that is started before its turn gains nothing unless it has this much room for its output.
constexpr std::uint64_t least_early_output = 4 * mib;

/// However many decoders run, the one that is waited for may use so many threads on independent frames.
constexpr unsigned least_threads_for_frames = 4;

/// With more inputs than this, a merge gives none of their decoders a thread.
constexpr std::size_t most_threaded_decoders = 64;

/// Each thread has two claims in flight, of 32 MiB at most.
constexpr std::uint64_t most_text_per_thread = 64 * mib;

/// A smaller budget has too little to spare for reading ahead.
constexpr std::uint64_t least_budget_for_direct_reads = 32 * mib;

/// Reading and spilling take turns, and this much keeps the disk busy in between.
constexpr std::uint64_t most_read_ahead = 256 * mib;

/// Smaller requests, or a shorter range, would be slower than the kernel's read-ahead.
constexpr std::uint64_t least_read_ahead = mib;
constexpr std::uint64_t least_direct_range = 8 * mib;

/// Each has a descriptor and threads.
constexpr std::size_t most_direct_readers = 16;

/// One band is being used up while the next is read.
constexpr std::uint64_t bands_at_once = 2;
constexpr std::uint64_t most_band_bytes = 64 * mib;

/// A band takes a system call for each column, which outweighs all else with fewer rows than this. So bands
/// of wide rows take up to three quarters of the free budget, if the sort still has room for many rows.
constexpr std::uint64_t least_band_rows = 512;
constexpr std::uint64_t least_rows_per_part = 8;

[[noreturn]] void fail_for_window(std::string_view name, std::uint64_t needed, std::uint64_t budget) {
  fail("decompressing {} takes {} of memory; give -S {}M or more", name, format_size(needed),
       divide_up(budget, mib));
}

/// Names the budget that gives a decoder what it turns out to need.
class BudgetedDecoder final : public ByteStream {
 public:
  BudgetedDecoder(std::unique_ptr<ByteStream> decoder, std::string name, std::size_t sharers)
      : decoder_(std::move(decoder)), name_(std::move(name)), sharers_(sharers) {}

  ByteClaim claim(Bytes buffer, std::size_t least) override {
    try {
      return decoder_->claim(buffer, least);
    } catch (const WindowTooLarge& error) {
      const std::uint64_t part = divide_up(error.needed() * sharers_, parts_for_bytes);
      fail_for_window(name_, error.needed(), part * parts_of_budget);
    }
  }

 private:
  std::unique_ptr<ByteStream> decoder_;
  std::string name_;
  std::size_t sharers_;
};

class DirectRangeBytes final : public RangeBytes {
 public:
  DirectRangeBytes(RangeBytes cached, std::function<File()> open, std::uint64_t memory,
                   std::atomic<int>& readers_left)
      : RangeBytes(std::move(cached)), open_(std::move(open)), memory_(memory), readers_left_(readers_left) {}
  DirectRangeBytes(const DirectRangeBytes&) = delete;
  DirectRangeBytes& operator=(const DirectRangeBytes&) = delete;
  ~DirectRangeBytes() override { readers_left_ += direct_ ? 1 : 0; }

  ByteClaim claim(Bytes buffer, std::size_t least) override {
    if (!goes_direct()) return RangeBytes::claim(buffer, least);
    ByteClaim claim = direct_->claim(buffer, least);
    offset_ += claim.size;
    return claim;
  }

  std::optional<ByteLoan> try_lend(std::size_t bytes) override {
    if (!goes_direct() || direct_->lendable() < bytes) return std::nullopt;
    offset_ += bytes;
    return direct_->lend(bytes);
  }

 private:
  /// An earlier file may still hold the memory, so each claim asks again.
  bool goes_direct() {
    if (direct_ || !open_ || end_ - offset_ < least_direct_range) return direct_ != nullptr;
    if (readers_left_-- > 0) {
      direct_ = DirectReader::open(std::exchange(open_, {})(), offset_, end_ - offset_, memory_);
    }
    readers_left_ += direct_ ? 0 : 1;
    return direct_ != nullptr;
  }

  std::function<File()> open_;  // Unset once it has been tried.
  std::uint64_t memory_;
  std::atomic<int>& readers_left_;
  std::unique_ptr<DirectReader> direct_;
};

}  // namespace

std::uint64_t InputMemory::spare_allowance() const {
  return left_after(resources_.budget.total() / parts_of_budget * parts_for_bytes, reserved_);
}

void InputMemory::reserve(std::uint64_t bytes) {
  reservations_.push_back(resources_.budget.reserve(bytes));
  reserved_ += bytes;
}

void InputMemory::reserve_for_decoders(std::span<const CompressedInput> inputs, std::size_t unseen) {
  const std::size_t count = inputs.size() + unseen;
  if (merged_ == 0) decoders_ = 1;
  if (count == 0) return;
  const unsigned threads = resources_.threads;
  const auto window_of = [](const CompressedInput& input) { return input.needs.least_memory; };
  const auto widest = std::ranges::max_element(inputs, {}, window_of);
  const std::uint64_t window = inputs.empty() ? 0 : window_of(*widest);
  const std::uint64_t for_windows = resources_.budget.total() / budget_per_window_byte;
  const std::size_t fewest = merged_ != 0 && inputs.size() > 1 ? 2 : 1;
  if (window * fewest > for_windows)
    fail_for_window(widest->name, window, window * fewest * budget_per_window_byte);

  std::uint64_t allowance = spare_allowance();
  std::size_t at_once = 0;
  if (merged_ != 0) {
    most_decoders_ = at_once = std::min(count, merged_);
    if (window * std::min(inputs.size(), merged_) > for_windows) decoders_ = at_once = for_windows / window;
    decoder_threads_ = at_once > most_threaded_decoders ? 0 : std::max<unsigned>(threads / at_once, 1);
  } else {
    most_decoders_ = std::clamp<std::size_t>(inputs.size(), 1, threads);
    decoders_ = at_once =
        std::clamp<std::size_t>(allowance / (window + least_early_output), 1, most_decoders_);
    decoder_threads_ = std::max<unsigned>(threads / at_once, std::min(threads, least_threads_for_frames));
    // Files are taken in turn, so the others get ahead only by as much as they can hold.
    if (at_once > 1) decode_ahead_ = allowance / at_once;
  }
  if (threads == 1) decoder_threads_ = 0;

  // A later frame of zstd or xz may have a larger window than the first, but gzip has only one size.
  if (count == 1 && unseen == 0 && widest->codec == Codec::gzip)
    allowance = std::min(allowance, widest->is_small ? window : widest->needs.useful_memory);
  decoder_bytes_ = std::max(allowance / at_once, window);
  reserve(std::max(allowance, window * std::min(at_once, inputs.size())));
}

std::unique_ptr<ByteStream> InputMemory::decoder(Codec codec, std::unique_ptr<ByteStream> compressed,
                                                 std::string name, std::function<bool()> has_arrived,
                                                 bool is_brief) const {
  DecoderLimits limits{name, decoder_bytes_, is_brief ? 0 : decoder_threads_, std::move(has_arrived),
                       decode_ahead_};
  return std::make_unique<BudgetedDecoder>(decompress(codec, std::move(compressed), std::move(limits)),
                                           std::move(name), most_decoders_);
}

bool InputMemory::is_worth_direct_reads(std::uint64_t bytes) const {
  return outgrows_page_cache(resources_.machine_memory, bytes) &&
         resources_.budget.total() >= least_budget_for_direct_reads;
}

void InputMemory::reserve_for_direct_reads(std::size_t files, std::uint64_t bytes) {
  // Read in turn, one file starts while the last claims of another are in flight.
  const std::size_t readers = std::min(files, merged_ != 0 ? merged_ : 2);
  const std::uint64_t each = std::min({spare_allowance(), most_read_ahead, bytes}) / readers;
  if (readers > most_direct_readers || each < least_read_ahead) return;
  direct_reader_bytes_ = each;
  direct_readers_left_ = static_cast<int>(readers);
  reserve(each * readers);
}

std::unique_ptr<InputBytes> InputMemory::range_reader(ReadAt read_at, std::function<File()> open,
                                                      std::uint64_t offset, std::uint64_t end) {
  RangeBytes cached(std::move(read_at), offset, end);
  if (direct_reader_bytes_ == 0) return std::make_unique<RangeBytes>(std::move(cached));
  return std::make_unique<DirectRangeBytes>(std::move(cached), std::move(open), direct_reader_bytes_,
                                            direct_readers_left_);
}

void InputMemory::reserve_for_bands(std::optional<std::uint64_t> bytes, std::size_t row_size) {
  const std::uint64_t bands = bands_at_once * std::max<std::size_t>(merged_, 1);
  const std::uint64_t budget =
      left_after(resources_.budget.available() + reserved_, resources_.kept_for_output);
  const bool leaves_enough_rows = budget / parts_of_budget >= row_size * least_rows_per_part;
  const std::uint64_t for_wide_rows =
      leaves_enough_rows ? std::min(budget / 4 * 3, bands * least_band_rows * row_size) : 0;
  band_bytes_ = std::min({std::max(spare_allowance(), left_after(for_wide_rows, reserved_)) / bands,
                          most_band_bytes, bytes.value_or(UINT64_MAX)});
  reserve(band_bytes_ * bands);
}

void InputMemory::reserve_for_text(std::optional<std::uint64_t> bytes) {
  const std::uint64_t part = resources_.budget.total() / parts_of_budget;
  reservations_.push_back(resources_.budget.reserve(
      std::min({part, resources_.threads * most_text_per_thread, bytes.value_or(UINT64_MAX)})));
}

}  // namespace vastsort
