#include "input/record_stream.hpp"

#include "input/fortran_order.hpp"

namespace vastsort {
namespace {

std::unique_ptr<Spool> spool_all(InputBytes& bytes, TempSpace& temp, std::size_t unit) {
  constexpr std::size_t piece_size = 256 * kib;
  auto spool = std::make_unique<Spool>(temp);
  std::vector<std::byte> buffer(round_up(piece_size, unit));
  while (!bytes.at_end()) {
    const ByteClaim claim = bytes.claim(buffer, buffer.size());
    claim.fill();
    spool->append({buffer.data(), claim.size});
  }
  return spool;
}

class RecordStream final : public InputBytes {
 public:
  RecordStream(std::unique_ptr<Lookahead> stream, const InputFile& file, InputContext& context)
      : stream_(std::move(stream)),
        path_(file.path()),
        declared_(file.contents().records),
        context_(context),
        record_size_(context.headers.format().layout.record_size) {}

  ByteClaim claim(Bytes buffer, std::size_t least) override {
    if (at_end()) return {};
    const std::size_t size =
        std::min<std::uint64_t>(buffer.size() / record_size_, records_left()) * record_size_;
    const bool takes_what_arrived = least < buffer.size();
    least = std::min(least, size);
    ByteClaim claim = stream_->claim(buffer.first(size), least);
    // The checks at the end run before the last records are handed out, unless that would hold up a merge.
    if (claim.size < least) context_.headers.size_of_records(path_, declared_, bytes_read_ + claim.size);
    if (const std::size_t part = claim.size % record_size_; part != 0) {
      std::exchange(claim.fill, {})();
      claim.size -= part;
      stream_->put_back(buffer.subspan(claim.size, part));
    }
    bytes_read_ += claim.size;
    if (records_left() == 0 && !takes_what_arrived) at_end();
    return claim;
  }

  bool at_end() override {
    if (stream_->at_end()) {
      context_.headers.size_of_records(path_, declared_, bytes_read_);
      return true;
    }
    if (records_left() > 0) return false;
    context_.headers.require_trailer_option(path_, *declared_);
    context_.trailer = spool_all(*stream_, context_.resources.temp, 1);
    return true;
  }

  bool has_arrived(std::size_t bytes) override { return stream_->has_arrived(bytes); }

 private:
  std::uint64_t records_left() const { return declared_.value_or(UINT64_MAX) - bytes_read_ / record_size_; }

  std::unique_ptr<Lookahead> stream_;
  std::string path_;
  std::optional<std::uint64_t> declared_;
  InputContext& context_;
  std::size_t record_size_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace

std::unique_ptr<InputBytes> open_record_stream(std::unique_ptr<Lookahead> stream, const InputFile& file,
                                               InputContext& context) {
  auto records = std::make_unique<RecordStream>(std::move(stream), file, context);
  if (!file.contents().fortran_order) return records;
  const Dtype& row = *context.headers.format().npy;
  const std::shared_ptr<const Spool> spool = spool_all(*records, context.resources.temp, row.size());
  const std::uint64_t rows = spool->size() / row.size();
  return open_fortran_rows({std::bind_front(&Spool::read_at, spool), 0, row, rows}, 0, rows,
                           context.memory.band_bytes());
}

}  // namespace vastsort
