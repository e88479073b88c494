#include "input/wrong_kind.hpp"

#include <algorithm>
#include <array>

#include "io/file.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

struct Packing {
  ContentKind kind;  // Unknown if only the name tells.
  std::string_view description;
  std::string_view unpack{};  // A command that writes the contents to standard output.
  std::array<std::string_view, 8> suffixes{};
};

// An archive's members are asked for by name, since together they would be sorted as one file.
constexpr auto packings = std::to_array<Packing>({
    {ContentKind::tar,
     "a tar archive",
     "tar -xOf FILE MEMBER",
     {".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst", ".tgz", ".tbz2", ".txz"}},
    {ContentKind::zip, "a zip or npz archive", "unzip -p FILE MEMBER", {".zip", ".npz"}},
    {ContentKind::gzip, "gzip data", "gzip -dc FILE", {".gz", ".bgz"}},
    {ContentKind::zstd, "zstd data", "zstd -dc FILE", {".zst", ".zstd"}},
    {ContentKind::xz, "xz data", "xz -dc FILE", {".xz", ".lzma"}},
    {ContentKind::bzip2, "bzip2 data", "bzip2 -dc FILE", {".bz2"}},
    {ContentKind::lz4, "lz4 data", "lz4 -dc FILE", {".lz4"}},
    {ContentKind::parquet, "a Parquet file"},
    {ContentKind::arrow, "Arrow data"},
    {ContentKind::hdf5, "an HDF5 file"},
    {ContentKind::unknown, "lzip data", "lzip -dc FILE", {".lz"}},
    {ContentKind::unknown, "lzop data", "lzop -dc FILE", {".lzo"}},
    {ContentKind::unknown, "Brotli data", "brotli -dc FILE", {".br"}},
    {ContentKind::unknown, "a 7z archive", "7z e -so FILE MEMBER", {".7z"}},
    {ContentKind::unknown, "a RAR archive", "unrar p -inul FILE MEMBER", {".rar"}},
});

[[noreturn]] void fail_as(const std::string& path, std::string_view what, std::string_view way_out) {
  fail("{} {}; {} (--from raw or lines is only for data that looks so by chance)", input_name(path), what,
       way_out);
}

[[noreturn]] void fail_as_utf16(const std::string& path) {
  fail_as(path, "seems to be UTF-16 text", "use iconv -f UTF-16 -t UTF-8 FILE | vastsort ...");
}

}  // namespace

void refuse_if_packed(const std::string& path, bool was_compressed, ContentKind kind) {
  const auto refuse = [&](std::string_view evidence, const Packing& packing) {
    fail_as(path, fmt::format("{} {}", evidence, packing.description),
            packing.unpack.empty() ? "save its records as a .npy file first"
                                   : fmt::format("use {} | vastsort ...", packing.unpack));
  };
  for (const Packing& packing : packings) {
    if (kind != ContentKind::unknown && kind == packing.kind) refuse("seems to be", packing);
  }
  if (was_compressed || kind == ContentKind::text) return;
  const std::string lower = lower_case(path);
  const auto ends_name = [&](std::string_view suffix) { return !suffix.empty() && lower.ends_with(suffix); };
  for (const Packing& packing : packings) {
    if (std::ranges::none_of(packing.suffixes, ends_name)) continue;
    if (compression_for_name(lower).codec == Codec::none) refuse("is named as", packing);
    fail_as(path, "is named as compressed, but does not start so", "it may be damaged or misnamed");
  }
}

void refuse_if_text(const std::string& path, ContentKind kind) {
  if (kind == ContentKind::text)
    fail_as(path, "seems to be text, not binary numbers",
            "leave the layout out, and give -n to sort by number");
  if (kind == ContentKind::utf16) fail_as_utf16(path);
}

void refuse_if_utf16(const std::string& path, ContentKind kind, std::string_view start) {
  // A file too short to be told by its kind has little else to go by than its mark and its line ends.
  using namespace std::string_view_literals;
  const bool has_lines = (start.starts_with("\xFF\xFE") && start.find("\n\0"sv) != std::string_view::npos) ||
                         (start.starts_with("\xFE\xFF") && start.find("\0\n"sv) != std::string_view::npos);
  if (kind == ContentKind::utf16 || has_lines) fail_as_utf16(path);
}

void fail_as_binary(const std::string& path) {
  fail(
      "{} has a NUL byte, so it seems to be binary and needs a layout: give --type (as in -t u64), "
      "--record-size or --fields; if it is text, give -z or --from lines",
      input_name(path));
}

}  // namespace vastsort
