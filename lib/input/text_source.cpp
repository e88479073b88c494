// The source that reads rows of text, frames them, and makes their records.

#include <deque>

#include "format/binary/row_parser.hpp"
#include "format/keyed_rows.hpp"
#include "input/once.hpp"
#include "input/text_inputs.hpp"
#include "input/text_places.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

/// A claim reads for this part of its capacity, so that rows a little heavier than the last ones still fit.
constexpr double aimed_fill = 0.95;

std::span<std::uint32_t> room_for_ends(ByteBuilder& builder, std::size_t count) {
  return {reinterpret_cast<std::uint32_t*>(builder.room(count * sizeof(std::uint32_t))), count};
}

}  // namespace

/// A claim's steps are each done once, by whichever thread needs them first. So when the reader must know
/// what its claims have left over, or which of their errors is the earliest, it does their steps itself.
class TextInputs::Reader final : public Source {
 public:
  Reader(TextInputs& inputs, std::vector<InputPart> parts, std::uint64_t first_position, bool checks_whole)
      : inputs_(inputs),
        format_(inputs.format_),
        size_(inputs.size_of(parts)),
        checks_whole_(checks_whole),
        queue_(std::move(parts), inputs.context_),
        framer_(format_, inputs.longest_row_),
        next_position_(first_position),
        cost_(inputs.costs_.first()) {}

  SourceSize size() const override { return size_; }
  bool needs_framing() const override { return inputs_.parser_ == nullptr; }

  std::size_t unfinished_weight() const override {
    const std::lock_guard lock(mutex_);
    return static_cast<std::size_t>(cost_.of(static_cast<double>(long_row_bytes_), 0));
  }

  Claim claim(RecordBuffer& buffer) override {
    const std::shared_ptr<Block> block = with_earliest_error([&] { return next_block(buffer); });
    if (!block) return {};
    const auto finish = [this, block] {
      return with_earliest_error([&] { return finish_block(*block); }, block.get());
    };
    if (inputs_.parser_ != nullptr) return {finish, block->parsed_weight, block->input_bytes};
    return {finish, buffer.capacity(), block->input_bytes, [this, block] { read_block(*block); },
            [this, block] { frame_through(block.get()); }};
  }

  bool is_ready() override {
    if (queue_.empty() || !queue_.is_impatient()) return true;
    frame_through(nullptr);
    return framer_.may_have_rows() || queue_.has_arrived(1);
  }

  bool at_end() override {
    while (!queue_.empty() && part_is_used_up()) end_part();
    return queue_.empty();
  }

 private:
  struct Block {
    InputPart part;
    RecordBuffer& buffer;
    std::shared_ptr<Staging> staging{};
    std::shared_ptr<InputBytes> bytes{};
    Deferred fill{};
    std::size_t input_bytes = 0;
    std::size_t relieves = 0;  // It has read so much less, to make room for waiting rows.
    std::size_t parsed_weight = 0;
    TextBlock text{};

    Once reading{};
    Once framing{};
    bool is_framed = false;
    std::uint64_t first_position = 0;
    std::optional<RowError> framing_error{};

    Once finishing{};
    Records records{};
    std::optional<std::uint64_t> lines{};  // Set when it is finished.
  };

  // ---- Claiming, in order

  bool part_is_used_up() {
    if (queue_.is_impatient()) {
      frame_through(nullptr);
      if (framer_.waiting_bytes() > 0) return false;
    }
    if (!queue_.bytes()->at_end()) return false;
    frame_through(nullptr);
    return framer_.waiting_bytes() == 0;
  }

  void end_part() {
    const InputFile& file = *queue_.part().file;
    queue_.pop();
    if (checks_whole_) inputs_.note_end_of(file);
    const std::lock_guard lock(mutex_);
    rows_per_byte_.reset();
  }

  std::shared_ptr<Block> next_block(RecordBuffer& buffer) {
    std::shared_ptr<Block> block;
    do {
      if (has_failed_) finish_before(nullptr);
      if (at_end()) return nullptr;
      block = std::shared_ptr<Block>(new Block{queue_.part(), buffer});
      take_bytes(*block);
      enlist(block);
    } while (inputs_.parser_ != nullptr && !weigh_parsed(*block));
    return block;
  }

  void take_bytes(Block& block) {
    const bool has_rows_at_hand = queue_.is_impatient() && framer_.may_have_rows();
    TextBlock& text = block.text;
    text.ends_input = !has_rows_at_hand && queue_.bytes()->at_end();
    const std::size_t full = lay_out(block);
    if (has_rows_at_hand || text.ends_input || block.relieves == full) return;

    const Bytes room = text.area.last(full - block.relieves);
    block.bytes = queue_.bytes();
    ByteClaim claim = block.bytes->claim(room, queue_.is_impatient() ? 1 : room.size());
    block.fill = std::move(claim.fill);
    block.input_bytes = claim.size;
    text.first = text.area.size() - room.size();
    text.end = text.first + claim.size;
    text.is_urgent = !queue_.has_arrived(1);
  }

  /// Finds the block its memory. Returns how many bytes are likely to fill it.
  std::size_t lay_out(Block& block) {
    TextBlock& text = block.text;
    const std::lock_guard lock(mutex_);
    if (!rows_per_byte_) rows_per_byte_ = block.part.file->contents().rows_per_byte;
    text.cost = cost_;
    text.most_weight = block.buffer.capacity();
    std::size_t area = std::max(text.most_weight, 2 * slack_bytes) - slack_bytes;
    const double fitting = static_cast<double>(text.most_weight) / cost_.of(1, *rows_per_byte_);
    const std::size_t most_rows = std::max<std::size_t>(text.most_weight / weight_of_offset, 1);
    const double most_bytes =
        std::min({fitting, static_cast<double>(area), static_cast<double>(most_rows) / *rows_per_byte_});
    const std::size_t full = std::max<std::size_t>(static_cast<std::size_t>(most_bytes * aimed_fill), 1);
    block.relieves = std::min<std::size_t>(left_after(backlog_bytes_, promised_bytes_), full);
    promised_bytes_ += block.relieves;

    const std::size_t ends = most_rows + TextBlock::spare_ends + 1;
    if (inputs_.keyed_ == nullptr && inputs_.parser_ == nullptr) {
      text.area = block.buffer.bytes().room_as_bytes(area);
      text.ends = block.buffer.append_ends(ends);
    } else {
      // An area that is no larger than it need be is likelier to stay in the cache.
      area = std::min(area, full + full / 4 + slack_bytes);
      block.staging = inputs_.stagings_.borrow();
      text.area = block.staging->text.room_as_bytes(area);
      text.ends = room_for_ends(block.staging->ends, ends);
    }
    return full;
  }

  void enlist(const std::shared_ptr<Block>& block) {
    ++inputs_.work_left_;
    const std::lock_guard lock(mutex_);
    unfinished_.push_back(block);
  }

  /// Records with a stride must have an exact weight, so their rows are framed at once. False if it has none.
  bool weigh_parsed(Block& block) {
    frame_through(&block);
    block.parsed_weight = inputs_.parser_->count_records(block.text.rows) * inputs_.parser_->record_size();
    if (block.parsed_weight == 0) finish_block(block);
    return block.parsed_weight != 0;
  }

  // ---- Reading in parallel, and framing in order

  void read_block(Block& block) {
    block.reading.run([&] {
      std::exchange(block.fill, {})();
      block.bytes.reset();
      guess_rows(format_, block.text);
    });
  }

  /// The first unfinished block that is `wanted`, among those before `end`.
  template <class Test>
  std::shared_ptr<Block> first_block(const Block* end, Test wanted) const {
    const std::lock_guard lock(mutex_);
    if (end != nullptr && end->lines) return nullptr;
    for (const std::shared_ptr<Block>& block : unfinished_) {
      if (block.get() == end) break;
      if (wanted(*block)) return block;
    }
    return nullptr;
  }

  /// Frames all blocks up to `last`, or all if that is null.
  void frame_through(Block* last) {
    while (const auto block = first_block(last, [](const Block& one) { return !one.is_framed; })) {
      frame_block(*block);
    }
    if (last != nullptr) frame_block(*last);
  }

  void frame_block(Block& block) {
    read_block(block);
    block.framing.run([&] {
      try {
        if (!has_failed_) framer_.frame(block.text);
      } catch (const RowTooLong&) {
        block.framing_error = too_long();
      } catch (const RowError& error) {
        block.framing_error = error;
      }
      if (block.framing_error) has_failed_ = true;
      const Records& rows = block.text.rows;
      block.first_position = std::exchange(next_position_, next_position_ + rows.count());

      const std::lock_guard lock(mutex_);
      block.is_framed = true;
      promised_bytes_ -= block.relieves;
      const std::size_t waiting = framer_.waiting_bytes();
      backlog_bytes_ = framer_.may_have_rows() ? waiting : 0;
      long_row_bytes_ = !framer_.may_have_rows() && waiting > block.text.area.size() ? waiting : 0;
      if (!rows.empty())
        rows_per_byte_ = static_cast<double>(rows.count()) / static_cast<double>(rows.bytes().size());
    });
  }

  RowError too_long() const {
    const bool may_grow = inputs_.longest_row_ < longest_row_ever;
    return RowError(fmt::format("it is longer than {}, {}{}", format_size(inputs_.longest_row_),
                                may_grow ? "an eighth of the memory; give a larger -S" : "which is the limit",
                                rows_are_lines() ? "" : ", or look for a quote that never closes"));
  }

  bool rows_are_lines() const { return inputs_.context_.headers.rows_are_lines(); }

  // ---- Making records, in parallel

  Records finish_block(Block& block) {
    block.finishing.run([&] {
      frame_through(&block);
      const Records rows = block.text.rows;
      try {
        block.records = make_records(block);
      } catch (const BadRow& error) {
        const std::uint64_t line =
            lines_before(block) + lines_of(rows.first(error.row)) + error.lines_into_row;
        fail("{}, line {}: {}", block.part.file->name(), line + 1, error.what());
      }
      retire(block, lines_of(rows));
    });
    return block.records;
  }

  std::uint64_t lines_of(const Records& rows) const {
    return rows_are_lines() || rows.empty() ? rows.count() : format_.lines_in(text_of(rows.bytes()));
  }

  Records make_records(Block& block) const {
    if (block.framing_error) throw BadRow(*block.framing_error, 0);
    const Records& rows = block.text.rows;
    std::size_t fitting = rows.bytes().size() > inputs_.longest_row_ ? 0 : rows.count();
    while (fitting < rows.count() && rows[fitting].size() <= inputs_.longest_row_) ++fitting;
    if (block.staging && fitting > 0) {
      if (inputs_.parser_ != nullptr) inputs_.parser_->append_records(rows.first(fitting), block.buffer);
      if (inputs_.keyed_ != nullptr)
        inputs_.keyed_->append_records(rows.first(fitting), block.first_position, block.buffer);
    }
    if (fitting < rows.count()) throw BadRow(too_long(), fitting);
    return block.staging ? block.buffer.records() : rows;
  }

  void retire(Block& block, std::uint64_t lines) {
    const std::size_t rows = block.text.rows.count();
    const std::size_t text_bytes = block.text.rows.bytes().size();
    if (block.staging) {
      block.staging.reset();
      block.text.long_row = {};
    }
    {
      const std::lock_guard lock(mutex_);
      if (inputs_.keyed_ != nullptr && rows > 0)
        cost_ = inputs_.costs_.measured(text_bytes, rows, block.records.bytes().size());
      block.lines = lines;
      for (; !unfinished_.empty() && unfinished_.front()->lines; unfinished_.pop_front()) {
        const Block& done = *unfinished_.front();
        if (std::exchange(counted_file_, done.part.file) != done.part.file) counted_lines_ = 0;
        counted_lines_ += *done.lines;
      }
    }
    inputs_.note_work_done();
  }

  // ---- Errors

  /// Finishes the blocks before `end`, or all if that is null. The first one that fails gives the error.
  void finish_before(const Block* end) {
    while (const auto block = first_block(end, [](const Block& one) { return !one.lines; }))
      finish_block(*block);
  }

  template <class Work>
  std::invoke_result_t<Work> with_earliest_error(const Work& work, const Block* end = nullptr) {
    try {
      return work();
    } catch (const Error&) {
      finish_before(end);
      throw;
    }
  }

  std::uint64_t lines_before(const Block& block) {
    finish_before(&block);
    const InputFile& file = *block.part.file;
    const std::uint64_t lines = count_lines_before(format_, file, block.part.span.first);
    const std::lock_guard lock(mutex_);
    return lines + (counted_file_ == &file ? counted_lines_ : 0);
  }

  TextInputs& inputs_;
  const TextFormat& format_;
  const SourceSize size_;
  const bool checks_whole_;
  InputQueue queue_;  // Only the thread that claims uses it.

  // The thread that frames has these. The one that claims may look when all blocks are framed.
  RowFramer framer_;
  std::uint64_t next_position_;
  std::atomic<bool> has_failed_ = false;

  mutable std::mutex mutex_;                       // For the rest, and for each block's is_framed and lines.
  std::deque<std::shared_ptr<Block>> unfinished_;  // From the first one that is unfinished, in order.
  RowCost cost_;
  std::optional<double> rows_per_byte_;
  std::size_t backlog_bytes_ = 0;
  std::size_t promised_bytes_ = 0;  // Of the backlog, that blocks in flight have room for.
  std::size_t long_row_bytes_ = 0;
  const InputFile* counted_file_ = nullptr;
  std::uint64_t counted_lines_ = 0;  // Of that file's blocks that have left unfinished_.
};

std::unique_ptr<Source> TextInputs::open(std::vector<InputPart> parts, std::uint64_t first_position,
                                         bool checks_whole) {
  return std::make_unique<Reader>(*this, std::move(parts), first_position, checks_whole);
}

}  // namespace vastsort
