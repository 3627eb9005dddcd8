#pragma once

#include <string>
#include <vector>

namespace podprof::formats {

// Columns of text for a terminal. Every cell is made printable.
class Table {
 public:
  // A heading that begins with '>' has its column aligned right.
  explicit Table(std::vector<std::string> headings);

  void add(std::vector<std::string> cells);
  [[nodiscard]] std::string render() const;

 private:
  std::vector<bool> right_aligned_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace podprof::formats
