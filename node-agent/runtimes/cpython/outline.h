#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace podprof::agent::cpython {

// The classes and functions of a source file. Before 3.11 a code object does not know those around it.
class Outline {
 public:
  explicit Outline(std::string_view source);

  // As __qualname__ has it. `name` alone if the file has no such function on that line.
  [[nodiscard]] std::string qualify(std::string_view name, int first_line) const;
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  struct Scope {
    int first_line = 0;  // of its decorators, if it has any
    int body_line = 0;   // the first after its header
    int last_line = 0;
    size_t indent = 0;
    size_t parent = 0;
    std::string name;
    bool is_class = false;
  };

  [[nodiscard]] std::string prefix_within(size_t scope) const;

  std::vector<Scope> scopes_;  // the module, then the rest in the file's order
  size_t bytes_ = sizeof(Scope);
};

}  // namespace podprof::agent::cpython
