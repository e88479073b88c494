#include "format/tables/cell_survey.hpp"

#include <array>
#include <set>

#include "format/tables/cell_codes.hpp"
#include "format/tables/cell_numbers.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

constexpr std::array guessed_date_formats{
    "%d/%m/%Y",    "%m/%d/%Y",  "%Y/%m/%d", "%d.%m.%Y", "%m.%d.%Y",     "%Y.%m.%d",      "%d-%m-%Y",
    "%m-%d-%Y",    "%Y-%m-%d",  "%d/%m/%y", "%m/%d/%y", "%y/%m/%d",     "%d.%m.%y",      "%d-%m-%y",
    "%m-%d-%y",    "%y-%m-%d",  "%d %b %Y", "%d-%b-%Y", "%d/%b/%Y",     "%d. %b %Y",     "%d %b %y",
    "%d-%b-%y",    "%b %d, %Y", "%b %d %Y", "%Y-%b-%d", "%a, %d %b %Y", "%a, %b %d, %Y", "%a %d %b %Y",
    "%a %b %d %Y", "%b %Y",     "%m/%Y"};

// As "9ms" does, and "9.txt" and "9@example.org" do not.
bool ends_with_unit(std::string_view cell, const WrittenNumber& number) {
  const std::string_view unit = number.after;
  return number.before.empty() && !unit.empty() && unit.size() <= longest_likely_unit &&
         std::ranges::all_of(unit, is_cell_letter) && is_digit(cell[cell.size() - unit.size() - 1]);
}

// East Asian input methods type these. In UTF-8 they are EF BC and one of 90 to 99.
bool starts_with_fullwidth_digit(std::string_view cell) {
  take_start(cell, "-");
  return take_start(cell, "\xEF\xBC") && cell >= "\x90" && cell < "\x9A";
}

// Saves trying every format on ids and prose.
bool may_be_date(std::string_view cell) {
  constexpr std::size_t shortest = std::string_view("1/2/24").size();
  constexpr std::size_t longest = 60;
  return cell.size() >= shortest && cell.size() <= longest &&
         cell.find_first_of("/.- ") != std::string_view::npos;
}

class Survey {
 public:
  Survey(std::span<const PaddedText> cells, std::string_view key_name, std::string_view input_name)
      : key_name_(key_name), input_name_(input_name) {
    for (const PaddedText& cell : cells) {
      if (stands_for_no_value(cell.text())) continue;
      ++values_;
      if (has_digit(cell.text())) cells_.push_back(cell.text());
      if (starts_with_fullwidth_digit(cell.text())) fullwidth_.push_back(cell.text());
    }
  }

  CellReading choose() {
    const std::size_t plain = std::ranges::count_if(cells_, is_plain_number);
    if (!fullwidth_.empty() && is_most(fullwidth_.size() + plain))
      refuse(fullwidth_[0], "in fullwidth digits, which are not read as numbers", "text");
    if (!is_most(cells_.size())) return {};
    if (plain == cells_.size()) return {.type = plain == values_ ? CellType::plain_numbers : CellType::plain};
    if (std::optional<CellReading> reading = choose_for_dates()) return *reading;
    return choose_for_numbers(plain);
  }

 private:
  static bool is_plain_number(std::string_view cell) { return read_plain_number(cell).has_value(); }

  bool is_most(std::size_t count) const { return count > 0 && 2 * count >= values_; }

  std::optional<CellReading> choose_for_dates() const {
    std::vector<std::string_view> others;
    std::set<char> time_marks;
    bool has_offset = false;
    constexpr std::size_t day_size = std::string_view("2024-01-31").size();
    bool has_loose_time = false;
    for (const std::string_view cell : cells_) {
      const std::optional<Moment> moment = is_plain_number(cell) ? std::nullopt : read_iso_date(cell);
      if (!moment) {
        others.push_back(cell);
      } else if (cell.size() > day_size) {
        has_offset |= moment->has_offset;
        time_marks.insert(cell[day_size]);
        has_loose_time |= cell.find(':') == day_size + 2 || (cell.back() | 0x20) == 'm';
      }
    }
    const std::size_t iso_dates = cells_.size() - others.size();
    if (std::optional<CellReading> reading = choose_date_format(others, iso_dates)) return reading;
    if (!is_most(iso_dates)) return std::nullopt;
    // Even one offset counts, since later rows may lie on the other side of a change to summer time.
    if (!has_offset && !has_loose_time && time_marks.size() <= 1) return CellReading{CellType::plain_dates};
    if (!others.empty()) refuse(others.front(), "among dates, but is not one", "text");
    return CellReading{CellType::date};
  }

  std::optional<CellReading> choose_date_format(std::span<const std::string_view> cells,
                                                std::size_t iso_dates) const {
    const std::vector<std::string> formats(guessed_date_formats.begin(), guessed_date_formats.end());
    std::vector<std::string> fitting = formats;
    std::vector<std::string_view> dates;
    std::string_view misfit;
    std::size_t possible_dates = cells.size() + iso_dates;
    for (const std::string_view cell : cells) {
      const auto fits = [&](const std::string& format) {
        return may_be_date(cell) && read_guessed_date(cell, format);
      };
      const bool had_choices = !fitting.empty();
      std::erase_if(fitting, std::not_fn(fits));
      if (had_choices && fitting.empty()) misfit = cell;
      if (!fitting.empty() || (may_be_date(cell) && std::ranges::any_of(formats, fits))) {
        dates.push_back(cell);
      } else if (!is_most(--possible_dates)) {
        return std::nullopt;
      }
    }
    if (dates.empty()) return std::nullopt;
    if (fitting.empty()) refuse(misfit, "among dates in another spelling", "date=FORMAT", "text");
    if (fitting.size() > 1)
      refuse(dates.front(), "and other dates that can be read in two ways", "date=" + fitting[0],
             "date=" + fitting[1]);
    return CellReading{.type = CellType::date, .date_format = fitting.front()};
  }

  // What the cells are under one decimal point.
  struct NumberFit {
    std::optional<std::string_view> misfit{};
    std::set<std::string> units{};
    bool all_end_with_unit = true;
  };

  NumberFit fit_numbers(char point) {
    NumberFit fit;
    for (const std::string_view cell : cells_) {
      const std::optional<WrittenNumber> number = read_written_number(cell, point, scratch_);
      if (number && !number->unit().empty()) fit.units.insert(number->unit());
      if (!number || fit.units.size() > 1) return {.misfit = cell, .all_end_with_unit = false};
      fit.all_end_with_unit &= ends_with_unit(cell, *number);
    }
    return fit;
  }

  CellReading choose_for_numbers(std::size_t plain) {
    const auto is_misread = [&](std::string_view cell) {
      return !is_plain_number(cell) && looks_like_number(cell, scratch_);
    };
    const std::size_t misread = std::ranges::count_if(cells_, is_misread);
    const NumberFit point = fit_numbers('.');
    const NumberFit comma = fit_numbers(',');
    const bool share_unit = cells_.size() == values_ && (point.all_end_with_unit || comma.all_end_with_unit);
    if (!share_unit && (misread == 0 || !is_most(plain + misread))) return {};

    if (point.misfit && comma.misfit) {
      const std::string_view later = point.misfit->data() == cells_[0].data() ? *comma.misfit : *point.misfit;
      refuse(later, "among numbers in another spelling or unit", "num", "num-comma", "text");
    }
    const auto has_mark = [](std::string_view cell) { return cell.find_first_of(".,") != cell.npos; };
    if (const auto marked = std::ranges::find_if(cells_, has_mark);
        !point.misfit && !comma.misfit && marked != cells_.end())
      refuse(*marked, "whose mark may be a decimal point or a thousands separator", "num", "num-comma");
    const NumberFit& fit = point.misfit ? comma : point;
    return {.type = point.misfit ? CellType::comma_number : CellType::point_number,
            .unit = fit.units.empty() ? "" : *fit.units.begin()};
  }

  template <class... Types>
  [[noreturn]] void refuse(std::string_view cell, std::string_view problem, const Types&... types) const {
    const std::array keys{"-k " + quote(fmt::format("{}:{}", key_name_, types))...};
    fail("{} of {} holds {} {}; choose its order with {}", quote(key_name_), input_name_, quote_cell(cell),
         problem, fmt::join(keys, " or "));
  }

  std::string_view key_name_;
  std::string_view input_name_;
  std::size_t values_ = 0;
  std::vector<std::string_view> cells_;  // Those with a digit.
  std::vector<std::string_view> fullwidth_;
  ByteBuilder scratch_;
};

}  // namespace

CellReading survey_cells(std::span<const PaddedText> cells, std::string_view key_name,
                         std::string_view input_name) {
  return Survey(cells, key_name, input_name).choose();
}

}  // namespace vastsort
