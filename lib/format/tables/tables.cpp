#include "format/tables/tables.hpp"

#include "format/tables/cell_text.hpp"
#include "format/tables/table_keys.hpp"
#include "runtime/message.hpp"

namespace vastsort {

void check_table_options(const Options& options) {
  const auto refuse = [](bool given, std::string_view option, std::string_view advice) {
    if (given) fail("{} only applies to lines, not to CSV or JSON Lines; {}", option, advice);
  };
  constexpr std::string_view leave_out = "leave it out";
  constexpr std::string_view titles_stay = "the rows above a CSV header stay on top without it";
  refuse(!options.ordering.empty(), "-" + printable(options.ordering),
         fmt::format("write -k NAME:TYPE, with one of {}", table_type_names));
  refuse(options.zero_terminated, "-z", leave_out);
  refuse(!options.locale.empty(), "--locale", "-k NAME:nocase and -k NAME:num-comma may do");
  refuse(!options.random_source.empty(), "--random-source", leave_out);
  refuse(options.header_lines != 0, "--header-lines", titles_stay);
  refuse(!options.comment.empty(), "--comment", titles_stay);

  const char separator = options.field_separator.value_or(',');
  if (separator == '"' || separator == '\n' || separator == '\r')
    fail("-t: {} cannot separate the cells of CSV", quote({&separator, 1}));
  parse_table_keys(options);
}

bool starts_as_json(std::string_view start) {
  return without_blanks(start.substr(byte_order_mark_size(start))).starts_with('{');
}

}  // namespace vastsort
