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
  fail("{} {}; {} (--from raw is only for records that look so by chance)", input_name(path), what, way_out);
}

}  // namespace

void refuse_if_packed(const std::string& path, ContentKind kind) {
  const auto refuse = [&](std::string_view evidence, const Packing& packing) {
    fail_as(path, fmt::format("{} {}", evidence, packing.description),
            packing.unpack.empty() ? "save its records as a .npy file first"
                                   : fmt::format("use {} | vastsort ...", packing.unpack));
  };
  for (const Packing& packing : packings) {
    if (kind != ContentKind::unknown && kind == packing.kind) refuse("seems to be", packing);
  }
  const std::string lower = lower_case(path);
  const auto ends_name = [&](std::string_view suffix) { return !suffix.empty() && lower.ends_with(suffix); };
  for (const Packing& packing : packings) {
    if (std::ranges::any_of(packing.suffixes, ends_name)) refuse("is named as", packing);
  }
}

void refuse_if_text(const std::string& path, ContentKind kind) {
  if (kind == ContentKind::text) fail_as(path, "seems to be text, not binary numbers", "use sort(1)");
  if (kind == ContentKind::utf16) {
    fail_as(path, "seems to be UTF-16 text", "use iconv -f UTF-16 -t UTF-8 FILE | sort");
  }
}

}  // namespace vastsort
