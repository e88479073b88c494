// Checks an output on all cores without sorting anything: by its order, and by a hash of its multiset.
#include <array>
#include <bit>
#include <cinttypes>
#include <cmath>
#include <cstring>
#include <span>
#include <sstream>
#include <vector>

#include "support.hpp"

namespace {
using namespace bench;
using Word = std::uint64_t;

constexpr const char* usage =
    "usage: check_output digest FILE|-\n"
    "       check_output lines|line-checksum <FILE\n"
    "       check_output checksum RECORD_SIZE FILE\n"
    "       check_output sort|shuffle RECORD_SIZE KEY,... OUTPUT INPUT...\n"
    "       check_output index|unstable-index RECORD_SIZE KEY,... OUTPUT INPUT\n"
    "       check_output unique|count|sum RECORD_SIZE KEY,... OUTPUT SORTED_INPUT\n"
    "       check_output min-count RECORD_SIZE KEY,... OUTPUT SORTED_INPUT...\n"
    "       check_output except RECORD_SIZE KEY,... OUTPUT SORTED_INPUT... SORTED_UNWANTED";

template <class T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class Term>
Word parallel_sum(std::size_t count, Term term) {
  Word sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

Word mix(Word word) {
  const auto product = __extension__ static_cast<unsigned __int128>(word) * 0x9fb21c651e98df25;
  return static_cast<Word>(product) ^ static_cast<Word>(product >> 64);
}

/// The words are mixed independently of each other, so that hashing keeps up with a pipe.
Word hash(const char* bytes, std::size_t size, Word salt = 0) {
  constexpr Word step = 0x9e3779b97f4a7c15;
  Word sum = size;
  Word tail = 0;
  for (; size >= 8; size -= 8, bytes += 8) sum += mix(load<Word>(bytes) ^ (salt += step));
  for (; size > 0; --size) tail = tail << 8 | static_cast<unsigned char>(*bytes++);
  return mix(sum + mix(tail ^ (salt + step)));
}

/// A hash of the bytes in their order, the same for a file and a pipe.
Word digest(const char* path) {
  static thread_local std::array<char, 128 << 10> block;
  if (path == std::string("-")) {
    Word sum = 0;
    for (Word i = 0;; ++i) {
      const std::size_t size = std::fread(block.data(), 1, block.size(), stdin);
      if (size == 0) return sum;
      sum += hash(block.data(), size, mix(i));
    }
  }
  const int file = open_file(path);
  const std::size_t total = std::filesystem::file_size(path);
  return parallel_sum((total + block.size() - 1) / block.size(), [&](std::size_t i) {
    const std::size_t size = std::min(block.size(), total - i * block.size());
    read_at(file, block.data(), size, i * block.size());
    return hash(block.data(), size, mix(i));
  });
}

struct Tally {
  Word sum = 0;
  Word count = 0;
};

/// Adds up a term for each line on standard input, with its end.
template <class Term>
Tally tally_lines(Term term) {
  Tally tally;
  char* line = nullptr;
  std::size_t capacity = 0;
  for (ssize_t size = 0; (size = ::getline(&line, &capacity, stdin)) > 0; ++tally.count)
    tally.sum += term(line, size);
  std::free(line);
  return tally;
}

struct Records {
  Bytes bytes;
  std::size_t size;
  std::size_t count;

  Records(const char* path, std::size_t size) : bytes(map_file(path)), size(size), count(bytes.size / size) {
    if (bytes.size % size != 0) fail(std::string(path) + " ends in a partial record");
  }
  const char* operator[](std::size_t i) const { return bytes.data + i * size; }
  Word multiset() const {
    return parallel_sum(count, [&](std::size_t i) { return hash((*this)[i], size); });
  }
};

constexpr auto crc_table = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit) table[byte] = table[byte] >> 1 ^ (table[byte] & 1) * 0xedb88320;
  }
  return table;
}();

std::uint32_t crc32(const char* bytes, std::size_t size) {
  std::uint32_t crc = ~0U;
  for (std::size_t at = 0; at < size; ++at) crc = crc_table[(crc ^ bytes[at]) & 0xff] ^ crc >> 8;
  return ~crc;
}

/// The sum of the records' CRC-32s fits in 64 bits up to 2^32 records.
Tally checksum(const Records& records) {
  return {parallel_sum(records.count, [&](std::size_t i) { return crc32(records[i], records.size); }),
          records.count};
}

void print_checksum(const Tally& tally) {
  std::printf("%" PRIu64 " %" PRIu64 "\n", tally.sum, tally.count);
}

template <class T>
int compare_as(const char* a, const char* b, std::size_t /*size*/) {
  const T x = load<T>(a);
  const T y = load<T>(b);
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(x) || std::isnan(y)) return std::isnan(x) - std::isnan(y);
  }
  return (x > y) - (x < y);
}

int compare_big_endian(const char* a, const char* b, std::size_t size) {
  return std::memcmp(a, b, size);
}

int compare_little_endian(const char* a, const char* b, std::size_t size) {
  while (size > 1 && a[size - 1] == b[size - 1]) --size;
  return static_cast<unsigned char>(a[size - 1]) - static_cast<unsigned char>(b[size - 1]);
}

/// OFFSET:TYPE[:desc], for the types that the benchmark uses.
struct Key {
  std::size_t offset;
  std::size_t size;
  bool descending;
  int (*compare)(const char*, const char*, std::size_t);

  explicit Key(const std::string& text) : offset(std::stoull(text)), descending(text.ends_with(":desc")) {
    const std::size_t start = text.find(':') + 1;
    const std::string type = text.substr(start, text.find(':', start) - start);
    size = std::stoull(type.substr(type.find_first_of("123456789"))) / (type[0] == 'b' ? 1 : 8);
    compare = type == "u32"   ? compare_as<std::uint32_t>
              : type == "u64" ? compare_as<std::uint64_t>
              : type == "i32" ? compare_as<std::int32_t>
              : type == "i64" ? compare_as<std::int64_t>
              : type == "f32" ? compare_as<float>
              : type == "f64" ? compare_as<double>
              : type.starts_with("bytes") || (type[0] == 'u' && type.ends_with("be")) ? compare_big_endian
              : type[0] == 'u'                                                        ? compare_little_endian
                                                                                      : nullptr;
    if (compare == nullptr) fail("unknown key type " + type);
  }
};

int compare(const std::vector<Key>& keys, const char* a, const char* b) {
  for (const Key& key : keys) {
    const int order = key.compare(a + key.offset, b + key.offset, key.size);
    if (order != 0) return key.descending ? -order : order;
  }
  return 0;
}

template <class InOrder>
void expect_order(std::size_t count, InOrder in_order) {
  const Word faults = parallel_sum(count, [&](std::size_t i) { return i > 0 && !in_order(i - 1, i); });
  if (faults != 0) fail(std::to_string(faults) + " records are out of order");
}

void expect_contents(const Records& output, Word multiset) {
  if (output.multiset() != multiset) fail("records were lost, added or changed");
}

void check_index(const std::vector<Key>& keys, const Records& index, const Records& input, bool stable) {
  expect_contents(index,
                  parallel_sum(input.count, [](Word i) { return hash(reinterpret_cast<char*>(&i), 8); }));
  expect_order(index.count, [&](std::size_t i, std::size_t j) {
    const auto first = load<Word>(index[i]);
    const auto second = load<Word>(index[j]);
    const int order = compare(keys, input[first], input[second]);
    return order < 0 || (order == 0 && (!stable || first < second));
  });
}

/// The multiset of each group's first record. `count` appends a u64; `sum` adds up the record's last u64.
Word group_multiset(const std::vector<Key>& keys, const Records& sorted, const std::string& mode) {
  const bool counts = mode == "count";
  const bool sums = mode == "sum";
  return parallel_sum(sorted.count, [&](std::size_t first) -> Word {
    if (first > 0 && compare(keys, sorted[first - 1], sorted[first]) == 0) return 0;
    if (!counts && !sums) return hash(sorted[first], sorted.size);
    const std::size_t kept = sums ? sorted.size - 8 : sorted.size;
    Word total = 0;
    for (std::size_t i = first; i < sorted.count && compare(keys, sorted[first], sorted[i]) == 0; ++i) {
      total += sums ? load<Word>(sorted[i] + kept) : 1;
    }
    const std::string record = std::string(sorted[first], kept).append(reinterpret_cast<char*>(&total), 8);
    return hash(record.data(), record.size());
  });
}

/// Counts the records with a key, for keys that never fall.
class KeyCounter {
 public:
  KeyCounter(const std::vector<Key>& keys, const Records& sorted, const char* first)
      : keys_(keys), sorted_(sorted) {
    for (std::size_t step = std::bit_floor(sorted.count); step > 0; step /= 2) {
      if (next_ + step <= sorted.count && compare(keys, sorted[next_ + step - 1], first) < 0) next_ += step;
    }
  }

  std::size_t count(const char* record) {
    while (next_ < sorted_.count && compare(keys_, sorted_[next_], record) < 0) ++next_;
    std::size_t end = next_;
    while (end < sorted_.count && compare(keys_, sorted_[end], record) == 0) ++end;
    return end - next_;
  }

 private:
  const std::vector<Key>& keys_;
  const Records& sorted_;
  std::size_t next_ = 0;
};

/// The multiset of the records that `keeps` wants, by how often `others` have their key. All are sorted.
template <class Test>
Word kept_multiset(const std::vector<Key>& keys, const Records& input, std::span<const Records> others,
                   Test keeps) {
  constexpr std::size_t records_per_search = 1 << 16;
  return parallel_sum((input.count + records_per_search - 1) / records_per_search, [&](std::size_t block) {
    const std::size_t first = block * records_per_search;
    std::vector<KeyCounter> counters;
    for (const Records& other : others) counters.emplace_back(keys, other, input[first]);
    Word sum = 0;
    for (std::size_t i = first; i < std::min(first + records_per_search, input.count); ++i) {
      std::size_t count = 0;
      for (KeyCounter& counter : counters) count += counter.count(input[i]);
      if (keeps(count)) sum += hash(input[i], input.size);
    }
    return sum;
  });
}

/// `min-count` keeps the keys that occur twice or more, and `except` those that the last input lacks.
Word filtered_multiset(const std::vector<Key>& keys, std::span<const Records> inputs,
                       const std::string& mode) {
  Word sum = 0;
  for (const Records& input : inputs) {
    sum += mode == "except"
               ? kept_multiset(keys, input, inputs.last(1), [](std::size_t count) { return count == 0; })
               : kept_multiset(keys, input, inputs, [](std::size_t count) { return count >= 2; });
  }
  return sum;
}

/// In a random order of distinct keys, about every other one is less than the one before.
void expect_disorder(const std::vector<Key>& keys, const Records& output) {
  const Word falls = parallel_sum(
      output.count, [&](std::size_t i) { return i > 0 && compare(keys, output[i - 1], output[i]) > 0; });
  if (falls * 100 < output.count * 45 || falls * 100 > output.count * 55) fail("the order is not random");
}

void check(const std::string& mode, std::size_t size, const std::vector<Key>& keys, const char* path,
           const std::vector<const char*>& inputs) {
  if (mode == "index" || mode == "unstable-index") {
    return check_index(keys, Records(path, 8), Records(inputs[0], size), mode == "index");
  }
  Word multiset = 0;
  if (mode == "sort" || mode == "shuffle") {
    for (const char* input : inputs) multiset += Records(input, size).multiset();
  } else if (mode == "min-count" || mode == "except") {
    std::vector<Records> sorted;
    sorted.reserve(inputs.size());
    for (const char* input : inputs) sorted.emplace_back(input, size);
    multiset = filtered_multiset(keys, sorted, mode);
  } else if (mode == "unique" || mode == "count" || mode == "sum") {
    multiset = group_multiset(keys, Records(inputs[0], size), mode);
  } else {
    fail(usage);
  }
  const Records output(path, mode == "count" ? size + 8 : size);
  expect_contents(output, multiset);
  if (mode == "shuffle") return expect_disorder(keys, output);
  expect_order(output.count,
               [&](std::size_t i, std::size_t j) { return compare(keys, output[i], output[j]) <= 0; });
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "digest" && argc == 3) {
    std::printf("%" PRIx64 "\n", digest(argv[2]));
  } else if (mode == "lines" && argc == 2) {
    const Tally lines = tally_lines([](const char* line, std::size_t size) { return hash(line, size); });
    std::printf("%" PRIu64 " %" PRIx64 "\n", lines.count, lines.sum);
  } else if (mode == "line-checksum" && argc == 2) {
    print_checksum(tally_lines(crc32));
  } else if (mode == "checksum" && argc == 4) {
    print_checksum(checksum(Records(argv[3], std::stoull(argv[2]))));
  } else if (argc >= 6) {
    std::vector<Key> keys;
    std::istringstream list(argv[3]);
    for (std::string key; std::getline(list, key, ',');) keys.emplace_back(key);
    check(mode, std::stoull(argv[2]), keys, argv[4], {argv + 5, argv + argc});
  } else {
    fail(usage);
  }
}
