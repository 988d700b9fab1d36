// What the tests of the flow reader share.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "io/files.h"
#include "io/read_flows.h"
#include "io/synth.h"
#include "io/text.h"
#include "tests/harness/support.h"

namespace weir::io {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Row = std::vector<std::string>;
using Counts = std::map<std::string, Index>;

inline std::string simulated(Index flows, std::uint64_t seed = 1) {
  std::ostringstream out;
  write_simulated_flows(out, {.flows = flows, .seed = seed});
  return out.str();
}

/// Flows as cells to edit. Row 0 is the header.
struct Sheet {
  std::vector<Row> rows;

  explicit Sheet(Index flows = 40) : Sheet(simulated(flows)) {}
  explicit Sheet(const std::string& text) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      std::istringstream cells(line);
      rows.emplace_back();
      for (std::string cell; std::getline(cells, cell, ',');) rows.back().push_back(cell);
    }
  }

  Index column(std::string_view name) const { return std::ranges::find(rows[0], name) - rows[0].begin(); }
  std::string& at(Index row, std::string_view name) { return rows.at(row).at(column(name)); }

  Sheet without(std::initializer_list<std::string_view> names) const {
    Sheet rest = *this;
    for (const std::string_view name : names) {
      const Index gone = rest.column(name);
      for (Row& row : rest.rows) row.erase(row.begin() + gone);
    }
    return rest;
  }

  std::string text(std::string_view between = ",", std::string_view around = "",
                   std::string_view end = "\n") const {
    std::string all;
    for (const Row& row : rows) {
      for (const std::string& cell : row)
        all += join(around, cell, around, &cell == &row.back() ? end : between);
    }
    return all;
  }
};

/// A made-up NSL-KDD flow of 2 seconds, 100 bytes out and 20 back.
inline std::string kdd(std::string_view categories, std::string_view tail) {
  std::string line = join("2,", categories, ",100,20");
  for (int cell = 0; cell < 35; ++cell) line += ",0.50";
  return join(line, tail, "\n");
}

inline Counts class_counts(const FlowTable& table) {
  Counts counts;
  for (const std::int32_t code : table.labels.codes) ++counts[table.labels.values.at(code)];
  return counts;
}

template <class Column>
const Column& named(const std::vector<Column>& columns, const char* name) {
  return columns.at(std::ranges::find(columns, std::string_view(name), &Column::name) - columns.begin());
}

/// Everything that a model sees.
inline void expect_same_inputs(const FlowTable& a, const FlowTable& b) {
  ASSERT_EQ(a.layout, b.layout);
  ASSERT_EQ(a.rows, b.rows);
  ASSERT_EQ(a.numbers.size(), b.numbers.size());
  ASSERT_EQ(a.categories.size(), b.categories.size());
  for (std::size_t column = 0; column < a.numbers.size(); ++column) {
    EXPECT_EQ(a.numbers[column].values, b.numbers[column].values) << a.numbers[column].name;
  }
  for (std::size_t column = 0; column < a.categories.size(); ++column) {
    EXPECT_EQ(a.categories[column].codes, b.categories[column].codes);
    EXPECT_EQ(a.categories[column].values, b.categories[column].values);
  }
  EXPECT_EQ(a.times, b.times);
  EXPECT_TRUE(a.sources == b.sources && a.destinations == b.destinations);
  EXPECT_TRUE(a.bytes == b.bytes && a.durations == b.durations && a.protocols == b.protocols);
}

inline void expect_same(const FlowTable& a, const FlowTable& b) {
  expect_same_inputs(a, b);
  EXPECT_EQ(a.labels.codes, b.labels.codes);
  EXPECT_EQ(a.labels.values, b.labels.values);
}

class ReadFlows : public FolderTest {
 protected:
  FlowTable read(std::string_view text, const ReadOptions& options = {}) const {
    return read_flows(Row{save("flows.csv", text)}, options);
  }
  std::string refused(std::string_view text, const ReadOptions& options = {}) const {
    return refusal([&] { read(text, options); });
  }
  std::string gzipped(std::string_view text) const {
    gzFile file = gzopen(path("packed").c_str(), "wb");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
    return read_file(path("packed"));
  }
};

/// As a table keeps a number.
inline float kept(double value) { return static_cast<float>(std::log1p(value)); }

}  // namespace weir::io
