#include "sort/sources.hpp"

#include <algorithm>
#include <utility>

#include "record/record_copy.hpp"
#include "record/word_loops.hpp"
#include "runtime/message.hpp"
#include "stages/groups.hpp"

namespace vastsort {
namespace {

class Decorator : public Source {
 public:
  explicit Decorator(std::unique_ptr<Source> inner) : inner_(std::move(inner)) {}
  std::optional<std::uint64_t> records() const override { return inner_->records(); }
  bool at_end() override { return inner_->at_end(); }
  bool is_ready() override { return inner_->is_ready(); }

 protected:
  std::unique_ptr<Source> inner_;
};

class ConvertedSource : public Decorator {
 public:
  ConvertedSource(std::unique_ptr<Source> inner, std::size_t record_size, Conversion convert)
      : Decorator(std::move(inner)), record_size_(record_size), convert_(std::move(convert)) {}

  std::size_t record_size() const override { return record_size_; }

  Claim claim(Bytes buffer) override {
    // Staging takes no more than the buffer does, so records that shrink come in short claims.
    const std::size_t inner_size = inner_->record_size();
    const std::size_t count = std::max<std::size_t>(buffer.size() / std::max(record_size_, inner_size), 1);
    const std::shared_ptr<std::byte[]> staging(new std::byte[count * inner_size]);
    Claim inner = inner_->claim({staging.get(), count * inner_size});
    const std::uint64_t first = std::exchange(position_, position_ + inner.records);
    return {inner.records, [=, this] {
              inner.fill();
              convert_(staging.get(), inner.records, first, buffer.data());
            }};
  }

 private:
  std::size_t record_size_;
  Conversion convert_;
  std::uint64_t position_ = 0;
};

class EnteredSource : public Decorator {
 public:
  EnteredSource(std::unique_ptr<Source> inner, Ledger& ledger)
      : Decorator(std::move(inner)), ledger_(ledger) {}

  std::size_t record_size() const override { return inner_->record_size(); }

  Claim claim(Bytes buffer) override {
    Claim inner = inner_->claim(buffer);
    return {inner.records, [=, this] {
              inner.fill();
              ledger_.enter(buffer.first(inner.records * record_size()), record_size());
            }};
  }

 private:
  Ledger& ledger_;
};

}  // namespace

void Ledger::enter(ConstBytes records, std::size_t record_size) {
  record_balance += records.size() / record_size;
  hash_balance += hash_records(records.data(), record_size, records.size() / record_size);
}

void Ledger::leave(ConstBytes records, std::size_t record_size) {
  record_balance -= records.size() / record_size;
  hash_balance -= hash_records(records.data(), record_size, records.size() / record_size);
}

void Ledger::require_balance() const {
  if (record_balance != 0) fail("--verify failed: the sort lost or added records");
  if (hash_balance != 0) fail("--verify failed: the sort changed a record");
}

std::unique_ptr<Source> converted(std::unique_ptr<Source> records, std::size_t new_size, Conversion convert) {
  return std::make_unique<ConvertedSource>(std::move(records), new_size, std::move(convert));
}

std::unique_ptr<Source> as_chunk_records(std::unique_ptr<Source> input, const Shape& shape,
                                         std::uint64_t first_position) {
  if (!shape.indexed_keys) return input;
  const auto convert = [keys = *shape.indexed_keys, input_size = shape.input_size, first_position](
                           const std::byte* from, std::size_t count, std::uint64_t first, std::byte* to) {
    with_record_copy(keys.size, [=](auto copy) {
      const std::size_t size = copy.size + sizeof(std::uint64_t);
      for (std::size_t i = 0; i < count; ++i) {
        copy(to + i * size, from + i * input_size + keys.offset);
        store_u64(to + i * size + copy.size, first_position + first + i);
      }
    });
  };
  return converted(std::move(input), shape.chunk_size(), convert);
}

std::unique_ptr<Source> as_groups(std::unique_ptr<Source> records, const Shape& shape) {
  const std::size_t size = records->record_size();
  if (size == shape.group_size()) return records;
  return converted(std::move(records), shape.group_size(),
                   [&shape, size](const std::byte* from, std::size_t count, std::uint64_t, std::byte* to) {
                     for (std::size_t i = 0; i < count; ++i) {
                       start_group(shape, {from + i * size, size}, to + i * shape.group_size());
                     }
                   });
}

std::unique_ptr<Source> entered_in(Ledger& ledger, std::unique_ptr<Source> records, const Shape& shape) {
  return shape.verified ? std::make_unique<EnteredSource>(std::move(records), ledger) : std::move(records);
}

}  // namespace vastsort
