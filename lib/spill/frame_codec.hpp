// Turns a frame's records into the bytes that are stored, and back. The bytes never leave the process.
#pragma once

#include <zstd.h>

#include "plan/record_forms.hpp"
#include "record/record_buffer.hpp"

namespace vastsort {

enum class Packing : std::uint8_t {
  none,
  rising,   // Records of one word, as their differences.
  falling,  // The same, for their complements.
  rows,     // The rows of text alone, and their counts if any. Ends and keys are found again.
  sized     // Records of varying size, whole, and then their ends.
};

struct FrameForm {
  Packing packing = Packing::none;
  bool compressed = false;  // With zstd, after the packing.
};

struct StoredFrame {
  FrameForm form;
  ConstBytes bytes;
};

/// For one thread at a time. Bytes that it returns last until its next call.
class FrameCodec {
 public:
  /// For the groups of these forms, which must outlive it.
  explicit FrameCodec(const RecordForms& forms) : forms_(forms), stride_(forms.group_order->stride()) {}

  /// Whether pack() can make groups of one size any smaller.
  static bool may_shrink(const RecordForms& forms);

  /// The packings cost little, so each is used wherever it saves something.
  StoredFrame pack(const Records& records);

  /// Returns `packed` if compression gains nothing.
  StoredFrame compress(const StoredFrame& packed);

  /// Where stored bytes are best read to, for decode() to make records of them in `to`.
  Bytes room_for(FrameForm form, std::size_t bytes, RecordBuffer& to);

  /// The records lie in `to`, which must be clear, or else in the stored bytes. Those must be intact.
  Records decode(StoredFrame stored, std::size_t count, RecordBuffer& to);

  /// Gives back memory that a frame heavier than `usual_bytes` has made it take.
  void release(std::size_t usual_bytes);

 private:
  template <class Unsigned>
  StoredFrame pack_words(const Records& records);
  template <class Unsigned>
  Records unpack_words(const StoredFrame& stored, std::size_t count, RecordBuffer& to);

  StoredFrame pack_rows(const Records& groups);
  Records unpack_rows(ConstBytes packed, std::size_t count, RecordBuffer& to);
  Records frame_rows(ConstBytes text, std::size_t count, RecordBuffer& to) const;
  StoredFrame pack_sized(const Records& groups);
  ConstBytes decompress(const StoredFrame& stored);
  bool is_stored_by_column(Packing packing) const;

  const RecordForms& forms_;
  const std::size_t stride_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor_{nullptr, ZSTD_freeCCtx};
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompressor_{nullptr, ZSTD_freeDCtx};
  ByteBuilder packed_;
  ByteBuilder stored_;
  ByteBuilder spare_;
  RecordBuffer rows_;
  RecordBuffer keyed_;
};

}  // namespace vastsort
