#include "io/flows/times.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <span>

#include "io/flows/cells.h"

namespace weir::io {
namespace {

constexpr std::string_view kMonths[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
constexpr std::string_view kWeekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                          "friday", "saturday", "sunday"};
constexpr int kAbsent = -1;

/// Takes the parts of a date off the front of a text.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  std::size_t left() const { return rest_.size(); }

  bool take(char letter) {
    const bool found = rest_.starts_with(letter);
    rest_.remove_prefix(found);
    return found;
  }

  void skip(std::string_view letters) {
    while (!rest_.empty() && std::ranges::count(letters, rest_.front()) > 0) rest_.remove_prefix(1);
  }

  /// In any letter case.
  bool take_word(std::string_view word) {
    const bool found = !rest_.empty() && (rest_.front() | 0x20) == word.front() &&
                       lower_case(rest_.substr(0, word.size())) == word;
    if (found) rest_.remove_prefix(word.size());
    return found;
  }

  /// Which of `names` comes next, whole or as three letters, counted from 1.
  int name(std::span<const std::string_view> names) {
    if (rest_.empty() || is_digit(rest_.front())) return kAbsent;
    const auto found = std::ranges::find_if(
        names, [&](auto each) { return take_word(each) || take_word(each.substr(0, 3)); });
    return found == names.end() ? kAbsent : static_cast<int>(found - names.begin()) + 1;
  }

  int number(int most_digits) {
    int value = kAbsent;
    for (; most_digits > 0 && !rest_.empty() && is_digit(rest_.front()); --most_digits) {
      value = std::max(value, 0) * 10 + (rest_.front() - '0');
      rest_.remove_prefix(1);
    }
    return value;
  }

  double fraction() {
    const std::size_t before = left();
    const int digits = std::max(number(9), 0);
    double scale = 1;
    for (std::size_t place = left(); place < before; ++place) scale *= 10;
    skip("0123456789");
    return digits / scale;
  }

 private:
  std::string_view rest_;
};

std::optional<int> days_since_1970(int year, int month, int day) {
  if (month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

/// Returns the days since 1970, and tells `moment` what the spelling leaves open.
std::optional<int> scan_date(Scanner& in, DateOrder order, Moment& moment) {
  constexpr std::string_view kBetween = "-/., ";
  if (in.name(kWeekdays) != kAbsent) in.skip(kBetween);
  const int month_in_front = in.name(kMonths);
  const int first = month_in_front != kAbsent ? month_in_front : in.number(4);
  const bool dotted = in.take('.');  // as only those write who put the day first
  in.skip(kBetween);
  const int month_between = in.name(kMonths);
  const int second = month_between != kAbsent ? month_between : in.number(2);
  const std::size_t before_gap = in.left();
  in.skip(kBetween);
  const std::size_t before_third = in.left();
  const int third = in.number(4);
  if (third == kAbsent || before_gap == before_third) return std::nullopt;
  if (first > 999) return days_since_1970(first, second, third);

  const std::size_t year_digits = before_third - in.left();
  if (year_digits != 2 && year_digits != 4) return std::nullopt;
  const int year = year_digits == 4 ? third : 1970 + (third + 30) % 100;
  moment.year_last = true;
  const std::optional<int> day_first = days_since_1970(year, second, first);
  const std::optional<int> month_first = days_since_1970(year, first, second);
  if (month_in_front != kAbsent) return month_first;
  if (month_between != kAbsent) return day_first;
  if (order == DateOrder::kMonthFirst) return month_first;
  if (order == DateOrder::kDayFirst || dotted) return day_first;
  if (day_first && month_first) {
    moment.month_first_days = static_cast<std::int16_t>(*month_first - *day_first);
  } else {
    moment.proves = day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  }
  return day_first ? day_first : month_first;
}

/// Returns the seconds since midnight in UTC.
std::optional<double> scan_clock(Scanner& in, bool daytime, Moment& moment) {
  const bool standard = in.take_word("t");
  in.skip(", ");
  int hour = in.number(2);
  const int minute = in.take(':') ? in.number(2) : kAbsent;
  const int second = in.take(':') ? in.number(2) : 0;
  const double fraction = in.take('.') || in.take(',') ? in.fraction() : 0;
  if (std::min({hour, minute, second}) < 0 || hour > 23 || minute > 59 || second > 60) return std::nullopt;

  in.skip(" ");
  if (const bool afternoon = in.take_word("pm"); afternoon || in.take_word("am")) {
    if (hour > 12) return std::nullopt;
    hour = hour % 12 + (afternoon ? 12 : 0);
  } else if (!standard) {
    moment.bare_hour = hour;
    if (daytime && 1 <= hour && hour <= 7) hour += 12;
  }

  in.skip(" ");
  if (!in.take_word("z") && !in.take_word("utc")) in.take_word("gmt");
  int zone_minutes = 0;
  if (const bool west = in.take('-'); west || in.take('+')) {
    const int zone_hours = in.number(2);
    if (zone_hours == kAbsent) return std::nullopt;
    in.take(':');
    zone_minutes = (west ? -1 : 1) * (zone_hours * 60 + std::max(in.number(2), 0));
  }
  return (hour * 60 + minute - zone_minutes) * 60 + second + fraction;
}

/// 1e11 seconds are the year 5138, and as many milliseconds are 1973, so the units cannot be confused.
std::optional<Moment> from_unix_time(double count) {
  for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
    if (std::abs(count) < 1e11 * per_second) return Moment{.seconds = count / per_second};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Moment> parse_time(std::string_view cell, char decimal_mark, TimeStyle style) {
  if (cell.find(':') == std::string_view::npos) {
    if (const std::optional<double> count = parse_number(cell, decimal_mark)) return from_unix_time(*count);
  }
  Scanner in(cell);
  Moment moment;
  const std::optional<int> days = scan_date(in, style.order, moment);
  const std::optional<double> clock = in.left() == 0 ? 0 : scan_clock(in, style.daytime, moment);
  if (!days || !clock || in.left() > 0) return std::nullopt;
  moment.seconds = *days * 86400.0 + *clock;
  return moment;
}

void TimeEvidence::add(const TimeEvidence& later) {
  day_first |= later.day_first;
  month_first |= later.month_first;
  two_readings.add(later.two_readings);
  bare_hours |= later.bare_hours;
  bare_times.add(later.bare_times);
  year_last |= later.year_last;
}

std::string TimeEvidence::doubt(bool clock_given, bool drops_am_pm) const {
  if (two_readings.count > 0 && day_first == month_first) {
    return two_readings.first +
           " may have the day or the month first; pass --dates day-first or --dates month-first";
  }
  constexpr std::uint32_t kOneToTwelve = 0x1FFE;
  constexpr std::uint32_t kOneAndTwelve = 0x1002;
  const bool suspect = (drops_am_pm && year_last) || (bare_hours & kOneAndTwelve) == kOneAndTwelve;
  if (clock_given || !suspect || (bare_hours & ~kOneToTwelve) != 0) return {};
  return bare_times.first +
         " may be a 12-hour time without AM or PM; pass --clock 24-hour, or --clock daytime if 1 to 7 mean "
         "the afternoon";
}

}  // namespace weir::io
