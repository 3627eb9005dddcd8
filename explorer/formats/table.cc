#include "explorer/formats/table.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "explorer/formats/text.h"

namespace podprof::formats {
namespace {

// fmt pads by the columns that text takes on a terminal, so the padding it adds tells that width.
size_t display_width(const std::string& text) {
  const size_t ample = 2 * text.size();
  return ample - (fmt::formatted_size("{:<{}}", text, ample) - text.size());
}

}  // namespace

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    right_aligned_.push_back(heading.starts_with('>'));
    if (right_aligned_.back()) heading.erase(0, 1);
  }
  add(std::move(headings));
}

void Table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = printable(cell);
  cells.resize(right_aligned_.size());
  rows_.push_back(std::move(cells));
}

std::string Table::render() const {
  std::vector<size_t> widths(right_aligned_.size());
  for (const std::vector<std::string>& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], display_width(row[i]));
  }
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - display_width(row[i]), ' ');
      line += (right_aligned_[i] ? padding + row[i] : row[i] + padding) + "  ";
    }
    absl::StripTrailingAsciiWhitespace(&line);
    text += line + '\n';
  }
  return text;
}

}  // namespace podprof::formats
