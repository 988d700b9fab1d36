#pragma once

#include "engine/base.h"

namespace weir::io {

inline constexpr Index kMaxLineBytes = 256 << 10;
inline constexpr Index kMaxColumns = 4096;
inline constexpr Index kMaxTitleLines = 100;
inline constexpr Index kMaxClasses = 1024;
inline constexpr Index kMaxCategoryValues = 1 << 17;  ///< twice the number of ports

/// Gzip data may unpack to the first of these, plus the second times its own size.
inline constexpr Index kFreeUnpackedBytes = 64 << 20;
inline constexpr Index kMaxUnpackRatio = 200;

}  // namespace weir::io
