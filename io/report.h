#pragma once

#include <string>
#include <variant>
#include <vector>

namespace weir::io {

/// A page of results as plain data. All its text is shown as it is, never as markup.
struct Report {
  /// Starts a section.
  struct Heading {
    std::string text;
  };

  struct Paragraph {
    std::string text;
    bool warning = false;  ///< set apart, so that nobody misses it
  };

  struct Figure {
    std::string label;
    std::string value;  ///< such as "99.87%"
    std::string note;
  };

  /// Headline figures, side by side.
  struct Figures {
    std::vector<Figure> items;
  };

  /// Columns of numbers are set flush right.
  struct Table {
    std::string title;
    std::vector<std::string> columns;
    std::vector<std::vector<std::string>> rows;
  };

  /// Points that are not finite leave a gap in the line.
  struct Series {
    std::string name;
    std::vector<double> x;
    std::vector<double> y;
  };

  /// Charts that follow each other share a row on a wide screen.
  struct Chart {
    std::string title;
    std::string x_label;
    std::string y_label;
    std::vector<Series> series;
  };

  /// Counts, each shaded by its share of its row, as a confusion matrix wants.
  struct HeatMap {
    std::string title;
    std::string row_label;     ///< such as "True class"
    std::string column_label;  ///< such as "Verdict"
    std::vector<std::string> rows;
    std::vector<std::string> columns;
    std::vector<double> values;  ///< [rows, columns]
  };

  using Block = std::variant<Heading, Paragraph, Figures, Table, Chart, HeatMap>;

  std::string title;
  std::string subtitle;
  std::vector<Block> blocks;
};

/// One page with no scripts, which loads nothing from anywhere.
std::string to_html(const Report& report);

}  // namespace weir::io
