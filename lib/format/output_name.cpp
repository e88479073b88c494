#include "format/output_name.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "compress/codec.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

enum class Promise { compressed, foreign, npy, json, table, text };

struct NameEnding {
  Promise promise;
  std::string_view description;
  std::array<std::string_view, 12> suffixes;

  bool ends(std::string_view lower_name) const {
    return std::ranges::any_of(
        suffixes, [&](std::string_view suffix) { return !suffix.empty() && lower_name.ends_with(suffix); });
  }
};

constexpr auto name_endings = std::to_array<NameEnding>({
    {Promise::compressed,
     "compressed data",
     {".gz", ".bgz", ".zst", ".zstd", ".xz", ".lzma", ".bz2", ".lz4", ".lz", ".lzo", ".br"}},
    {Promise::foreign, "an archive", {".zip", ".npz", ".tar", ".tgz", ".tbz2", ".txz", ".7z", ".rar"}},
    {Promise::foreign, "Parquet", {".parquet"}},
    {Promise::foreign, "Arrow", {".arrow", ".arrows", ".feather"}},
    {Promise::foreign, "HDF5", {".h5", ".hdf5"}},
    {Promise::json, "JSON", {".json", ".jsonl", ".ndjson"}},
    {Promise::foreign, "a spreadsheet", {".xlsx", ".xls", ".ods"}},
    {Promise::npy, "a NumPy array", {".npy"}},
    {Promise::table, "a table of text", {".csv", ".tsv"}},
    {Promise::text, "text", {".txt"}},
});

bool is_kept(Promise promise, Written written) {
  const auto is_one_of = [&](auto... kinds) { return ((written == kinds) || ...); };
  using enum Written;
  switch (promise) {
    case Promise::npy:
      return written == npy;
    case Promise::json:
      return is_one_of(lines, jsonl);
    case Promise::table:
      return is_one_of(lines, csv, dump, report);
    case Promise::text:
      return !is_one_of(numbers, npy);
    default:
      return false;
  }
}

struct WrittenNames {
  std::string_view description;
  std::string_view word;  // For --to.
};

/// In the order of Written.
constexpr auto written_names = std::to_array<WrittenNames>({{"raw records", "raw"},
                                                            {"raw records", "raw"},
                                                            {"npy", "npy"},
                                                            {"text", "lines"},
                                                            {"CSV", "csv"},
                                                            {"JSON Lines", "jsonl"},
                                                            {"text", "text"},
                                                            {"text", ""}});

}  // namespace

void check_output_name(const std::string& path, Written written, bool is_meant) {
  const std::string lower = lower_case(written == Written::report ? path : without_codec_suffix(path));
  for (const NameEnding& ending : name_endings) {
    const auto& [promise, description, suffixes] = ending;
    if (!ending.ends(lower) || is_kept(promise, written)) continue;
    if (promise == Promise::compressed) {
      fail("{} is named as {}, {}; pipe the output to a compressor, or choose another name", quote(path),
           description,
           written == Written::report ? "but a report is plain text"
                                      : "but only .gz, .bgz, .zst and .xz are written");
    }
    if (is_meant) return;
    const WrittenNames& names = written_names.at(static_cast<std::size_t>(written));
    const std::string insist = fmt::format(", or give --to {} to write that under this name", names.word);
    const bool is_binary =
        written == Written::numbers || written == Written::bytes || written == Written::npy;
    fail("{} is named as {}, but the output is {}; {}choose another name{}", quote(path), description,
         names.description,
         is_binary && is_kept(promise, Written::dump) ? "give --to text for tab-separated values, " : "",
         names.word.empty() ? "" : insist);
  }
}

bool is_named_as_table(const std::string& path) {
  const NameEnding& table = *std::ranges::find(name_endings, Promise::table, &NameEnding::promise);
  return table.ends(lower_case(without_codec_suffix(path)));
}

}  // namespace vastsort
