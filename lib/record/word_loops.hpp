// Loops over many words, compiled for each instruction set and picked at run time.
#pragma once

#include "record/key_order.hpp"

namespace vastsort {

/// The size of the vectors that these loops use on this machine.
std::size_t vector_bytes();

/// The lowest and the highest of one word or more.
std::pair<std::uint32_t, std::uint32_t> range_of(const std::uint32_t* words, std::size_t count);
std::pair<Word, Word> range_of(const Word* words, std::size_t count);

/// The bits in which any two of one word or more differ.
std::uint32_t differing_bits(const std::uint32_t* words, std::size_t count);
Word differing_bits(const Word* words, std::size_t count);

/// Replaces all but the low `number_bits` of each item with its word's distance from the lowest word.
/// Returns how many low bits of the distances had to be dropped.
unsigned pack_items(const Word* words, std::size_t count, unsigned number_bits, Word* items);

/// Divides the words into cells, in order. A linear grid's cells are 2^shift wide, from `origin` on; its
/// first and last also take all beyond them. A logarithmic grid's cells widen to both sides of `origin`: a
/// cell is the distance as a double, less `shift` bits of its fraction, counted from the middle cell.
struct Grid {
  Word origin = 0;
  unsigned shift = 0;
  bool logarithmic = false;
  std::uint32_t last_cell = 0;
};

void find_cells(const Grid& grid, const Word* words, std::size_t count, std::uint32_t* cells);

/// For bytes that will not be read again soon.
void copy_past_cache(const std::byte* from, std::size_t size, std::byte* to);

bool words_rise(const Word* words, std::size_t count, bool strictly);

}  // namespace vastsort
