#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/flows/line_source.h"

namespace weir::io {

enum class DateOrder : std::uint8_t { kUnknown, kDayFirst, kMonthFirst };

/// What is known about how a file writes times.
struct TimeStyle {
  DateOrder order = DateOrder::kUnknown;
  bool daytime = false;  ///< whether the hours 1 to 7 are the afternoon's, unless they say otherwise
};

/// A time, and what its spelling leaves open.
struct Moment {
  double seconds = 0;                      ///< Unix time; of the day-first reading if there are two
  std::int16_t month_first_days = 0;       ///< how much later the month-first reading is
  DateOrder proves = DateOrder::kUnknown;  ///< as 31/01/2024 does
  int bare_hour = -1;                      ///< as written, if nothing says that it is of a 24-hour clock
  bool year_last = false;
};

/// Reads Unix time, whose unit follows from its size, or a date with an optional time of day and zone.
/// Without a zone it is UTC.
std::optional<Moment> parse_time(std::string_view cell, char decimal_mark = '.', TimeStyle style = {});

/// What the times so far say about the order of day and month, and about the clock.
struct TimeEvidence {
  bool day_first = false;
  bool month_first = false;
  Tally two_readings;

  std::uint32_t bare_hours = 0;  ///< a bit for each
  Tally bare_times;
  bool year_last = false;

  /// `where` is called only for a first example.
  void add(const Moment& moment, const auto& where) {
    day_first |= moment.proves == DateOrder::kDayFirst;
    month_first |= moment.proves == DateOrder::kMonthFirst;
    if (moment.month_first_days != 0 && two_readings.count++ == 0) two_readings.first = where();
    if (moment.bare_hour < 0) return;
    bare_hours |= 1U << moment.bare_hour;
    year_last |= moment.year_last;
    if (bare_times.count++ == 0) bare_times.first = where();
  }
  void add(const TimeEvidence& later);

  /// Why the times cannot be trusted, and the flag that settles it; empty if they can.
  std::string doubt(bool clock_given, bool drops_am_pm) const;
};

}  // namespace weir::io
