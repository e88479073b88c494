// Binary keys can spell any short magic number, so each signature checks what else its format fixes.
#include "format/content_kind.hpp"

#define ZLIB_CONST
#include <xxhash.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <new>
#include <span>

#include "record/value.hpp"

namespace vastsort {
namespace {

using namespace std::string_view_literals;

/// Fewer bytes than this are printable by chance too often.
constexpr std::size_t least_text_size = 16;

/// The first bytes. Notes when a signature asks for more of them than there are.
class Sample {
 public:
  explicit Sample(std::string_view bytes) : bytes_(bytes) {}

  bool is_starved() const { return starved_; }
  std::string_view bytes() const { return bytes_; }

  bool reaches(std::size_t end) {
    starved_ |= end > bytes_.size();
    return end <= bytes_.size();
  }

  /// A mismatch in the bytes at hand needs no more of them.
  bool has(std::size_t at, std::string_view magic) {
    const std::string_view present = bytes_.substr(std::min(at, bytes_.size()), magic.size());
    return magic.starts_with(present) && reaches(at + magic.size());
  }

  /// Little-endian, and zero beyond the end.
  std::uint32_t number(std::size_t at, std::uint32_t size = 1) {
    if (!reaches(at + size)) return 0;
    return load_bits({Kind::unsigned_integer, size}, reinterpret_cast<const std::byte*>(&bytes_[at]));
  }

 private:
  std::string_view bytes_;
  bool starved_ = false;
};

/// RFC 1952. Sorted keys can pass for its header, so the first bytes must also inflate.
bool is_gzip(Sample& sample) {
  constexpr unsigned last_system = 19;  // zlib's number for macOS.
  if (!sample.has(0, "\x1F\x8B\x08") || (sample.number(3) & 0xE0) != 0 || !sample.reaches(10)) return false;
  const unsigned effort = sample.number(8);
  const unsigned system = sample.number(9);
  if ((effort != 0 && effort != 2 && effort != 4) || (system > last_system && system != 255)) return false;

  std::array<Bytef, 256> inflated{};  // Other bytes seldom get this far without an error.
  z_stream stream{};
  if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<const Bytef*>(sample.bytes().data());
  stream.avail_in = sample.bytes().size();
  stream.next_out = inflated.data();
  stream.avail_out = inflated.size();
  const int status = inflate(&stream, Z_SYNC_FLUSH);
  inflateEnd(&stream);
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status == Z_STREAM_END || stream.avail_out == 0) return true;
  if (status == Z_DATA_ERROR) return false;
  sample.reaches(sample.bytes().size() + 1);
  return stream.total_out > 0;
}

/// RFC 8878: the frame's header and its first block's, after a skippable frame such as pzstd writes.
bool is_zstd(Sample& sample) {
  constexpr std::uint32_t largest_block = 128 << 10;
  const bool skips = (sample.number(0) & 0xF0) == 0x50 && sample.has(1, "\x2A\x4D\x18");
  const std::size_t frame = skips ? std::size_t{8} + sample.number(4, 4) : 0;
  if (!sample.has(frame, "\x28\xB5\x2F\xFD")) return false;
  const unsigned flags = sample.number(frame + 4);
  const bool one_segment = (flags & 0x20) != 0;
  const std::size_t dictionary_bytes = (1U << (flags & 3)) / 2;
  const std::size_t size_bytes = flags >> 6 != 0 ? 1U << (flags >> 6) : one_segment ? 1 : 0;
  const std::uint32_t block =
      sample.number(frame + 5 + (one_segment ? 0 : 1) + dictionary_bytes + size_bytes, 3);
  const bool is_empty_stream = block == 1;
  return (flags & 0x18) == 0 && (block & 6) != 6 && block >> 3 <= largest_block &&
         (block >> 3 > 0 || is_empty_stream);
}

bool is_xz(Sample& sample) {
  return sample.has(0, "\xFD\x37zXZ\0\0"sv) && sample.reaches(12) &&
         sample.number(8, 4) == crc32(0, reinterpret_cast<const Bytef*>(&sample.bytes()[6]), 2);
}

/// The block size is followed by the mark of a block, or of the end.
bool is_bzip2(Sample& sample) {
  return sample.has(0, "BZh") && sample.number(3) >= '1' && sample.number(3) <= '9' &&
         (sample.has(4, "1AY&SY") || sample.has(4, "\x17\x72\x45\x38\x50\x90"));
}

/// The frame's descriptor ends in a byte of its hash.
bool is_lz4(Sample& sample) {
  if (!sample.has(0, "\x04\x22\x4D\x18")) return false;
  const unsigned flags = sample.number(4);
  const std::size_t size = 2 + (flags & 8) + 4 * (flags & 1);
  return (flags & 0xC2) == 0x40 && (sample.number(5) & 0xCF) == 0x40 && sample.reaches(5 + size) &&
         sample.number(4 + size) == (XXH32(&sample.bytes()[4], size, 0) >> 8 & 0xFF);
}

/// The first member's header and the start of its name, or the whole of an empty archive.
bool is_zip(Sample& sample) {
  constexpr unsigned last_version = 63;
  constexpr unsigned last_method = 99;
  if (sample.has(0, "PK\5\6\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv)) return true;
  return sample.has(0, "PK\3\4") && sample.number(4) <= last_version && sample.number(8, 2) <= last_method &&
         sample.number(26, 2) > 0 && sample.number(30) >= ' ';
}

bool is_tar(Sample& sample) {
  constexpr std::size_t name_size = 100;
  constexpr std::size_t magic_offset = 257;
  // The padded name rules out most keys long before the magic.
  const std::string_view field = sample.bytes().substr(0, name_size);
  const std::string_view name = field.substr(0, field.find_last_not_of('\0') + 1);
  if (sample.number(0) == 0 || std::ranges::any_of(name, [](unsigned char byte) { return byte < ' '; })) {
    return false;
  }
  return sample.has(magic_offset, "ustar\00000"sv) || sample.has(magic_offset, "ustar  \0"sv);
}

/// A page's header or the footer follows. In Thrift, both start with a small i32 as field 1.
bool is_parquet(Sample& sample) {
  return sample.has(0, "PAR1\x15") && sample.reaches(6) && (sample.number(5) & ~6U) == 0;
}

/// A file, or a stream: a marker, a length, and a FlatBuffers message of version 4 or 5 that holds a schema.
bool is_arrow(Sample& sample) {
  constexpr std::uint32_t farthest_table = 64;
  if (sample.has(0, "ARROW1\0\0"sv)) return true;
  if (!sample.has(0, "\xFF\xFF\xFF\xFF") || sample.number(4, 4) % 8 != 0) return false;
  if (sample.number(8, 4) > farthest_table) return false;
  const std::size_t table = 8 + sample.number(8, 4);
  if (sample.number(table, 4) > table - 8) return false;
  const std::size_t offsets = table - sample.number(table, 4);
  const unsigned version = sample.number(table + sample.number(offsets + 4, 2), 2);
  return (version == 3 || version == 4) && sample.number(table + sample.number(offsets + 6, 2)) == 1;
}

/// MATLAB puts 512 bytes of its own in front.
bool is_hdf5(Sample& sample) {
  return sample.has(sample.has(0, "MATLAB 7.3") ? 512 : 0, "\x89HDF\r\n\x1A\n");
}

bool is_control(unsigned code) {
  return (code < ' ' && (code < '\t' || code > '\r')) || code == 0x7F;
}

/// Lines after a byte order mark. Without one, UTF-16 is no different from small u16 keys.
bool is_utf16(Sample& sample) {
  const bool big_endian = sample.has(0, "\xFE\xFF");
  if (!big_endian && !sample.has(0, "\xFF\xFE")) return false;
  bool has_line = false;
  for (std::size_t at = 2; sample.reaches(at + 2); at += 2) {
    const unsigned unit = big_endian ? sample.number(at) << 8 | sample.number(at + 1) : sample.number(at, 2);
    if (is_control(unit)) return false;
    has_line |= unit == '\n';
  }
  return has_line && sample.bytes().size() >= least_text_size;
}

/// Lines without control characters. Few bytes may be outside UTF-8: enough for Latin-1's accents, but not
/// for an array of one f32 such as 0.01, which holds a line feed.
bool is_text(Sample& sample) {
  const std::string_view bytes = sample.bytes();
  const auto continues = [](unsigned char byte) { return (byte & 0xC0) == 0x80; };
  std::size_t strays = 0;
  for (std::size_t at = 0; sample.reaches(at + 1); ++at) {
    const auto byte = static_cast<unsigned char>(bytes[at]);
    if (is_control(byte)) return false;
    if (byte < 0x80) continue;
    const std::size_t length = std::countl_one(byte);
    const std::string_view rest = bytes.substr(at + 1, length - 1);
    const bool is_character = length >= 2 && length <= 4 && std::ranges::all_of(rest, continues);
    at += is_character ? rest.size() : 0;
    strays += is_character ? 0 : 1;
  }
  return bytes.size() >= least_text_size * (strays + 1) && bytes.find('\n') != std::string_view::npos;
}

struct Signature {
  ContentKind kind;
  bool (*matches)(Sample&);
};

constexpr auto signatures = std::to_array<Signature>({
    {ContentKind::gzip, is_gzip},
    {ContentKind::zstd, is_zstd},
    {ContentKind::xz, is_xz},
    {ContentKind::bzip2, is_bzip2},
    {ContentKind::lz4, is_lz4},
    {ContentKind::zip, is_zip},
    {ContentKind::parquet, is_parquet},
    {ContentKind::arrow, is_arrow},
    {ContentKind::hdf5, is_hdf5},
    {ContentKind::tar, is_tar},
    {ContentKind::utf16, is_utf16},
    {ContentKind::text, is_text},
});

/// The first of the signatures are those of these, in this order.
constexpr std::array read_codecs{Codec::gzip, Codec::zstd, Codec::xz};

std::optional<ContentKind> first_match(std::span<const Signature> candidates, std::string_view start,
                                       bool is_final) {
  const bool may_grow = !is_final && start.size() < content_sample_size;
  for (const auto [kind, matches] : candidates) {
    Sample sample(start.substr(0, content_sample_size));
    const bool matched = matches(sample);
    if (may_grow && sample.is_starved()) return std::nullopt;
    if (matched) return kind;
  }
  return ContentKind::unknown;
}

}  // namespace

std::optional<ContentKind> content_kind(std::string_view start, bool is_final) {
  return first_match(signatures, start, is_final);
}

std::optional<Codec> codec_of(std::string_view start, bool is_final) {
  const auto candidates = std::span(signatures).first(read_codecs.size());
  const std::optional<ContentKind> kind = first_match(candidates, start, is_final);
  if (!kind) return std::nullopt;
  const auto found = std::ranges::find(candidates, *kind, &Signature::kind);
  return found == candidates.end() ? Codec::none : read_codecs.at(found - candidates.begin());
}

}  // namespace vastsort
