#include "format/output_name.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

enum class Promise { compressed, foreign, npy, table, text };

struct NameEnding {
  Promise promise;
  std::string_view description;
  std::array<std::string_view, 12> suffixes;
};

constexpr auto name_endings = std::to_array<NameEnding>({
    {Promise::compressed,
     "compressed data",
     {".gz", ".bgz", ".zst", ".zstd", ".xz", ".lzma", ".bz2", ".lz4", ".lz", ".lzo", ".br"}},
    {Promise::foreign, "an archive", {".zip", ".npz", ".tar", ".tgz", ".tbz2", ".txz", ".7z", ".rar"}},
    {Promise::foreign, "Parquet", {".parquet"}},
    {Promise::foreign, "Arrow", {".arrow", ".arrows", ".feather"}},
    {Promise::foreign, "HDF5", {".h5", ".hdf5"}},
    {Promise::foreign, "JSON", {".json", ".jsonl", ".ndjson"}},
    {Promise::foreign, "a spreadsheet", {".xlsx", ".xls", ".ods"}},
    {Promise::npy, "a NumPy array", {".npy"}},
    {Promise::table, "a table of text", {".csv", ".tsv"}},
    {Promise::text, "text", {".txt"}},
});

bool is_lines(Written written) {
  return written == Written::dump || written == Written::report;
}

bool is_kept(Promise promise, Written written) {
  if (promise == Promise::npy) return written == Written::npy;
  if (promise == Promise::text && written == Written::bytes) return true;
  return (promise == Promise::table || promise == Promise::text) && is_lines(written);
}

}  // namespace

void check_output_name(const std::string& path, Written written, bool is_meant) {
  const std::string lower = lower_case(path);
  const auto ends_name = [&](std::string_view suffix) { return !suffix.empty() && lower.ends_with(suffix); };
  for (const auto& [promise, description, suffixes] : name_endings) {
    if (std::ranges::none_of(suffixes, ends_name) || is_kept(promise, written)) continue;
    if (promise == Promise::compressed) {
      fail("{} is named as {}, which is not written; pipe the output to a compressor, or choose another name",
           quote(path), description);
    }
    if (is_meant) return;
    const std::string_view format = is_lines(written) ? "text" : written == Written::npy ? "npy" : "raw";
    const std::string insist = fmt::format(", or give --to {} to write that under this name", format);
    fail("{} is named as {}, but the output is {}; {}choose another name{}", quote(path), description,
         format == "raw" ? "raw records" : format,
         is_kept(promise, Written::dump) ? "give --to text for tab-separated values, " : "",
         written == Written::report ? "" : insist);
  }
}

}  // namespace vastsort
