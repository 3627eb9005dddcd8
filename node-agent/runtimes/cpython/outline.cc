#include "node-agent/runtimes/cpython/outline.h"

#include <algorithm>
#include <climits>
#include <utility>

namespace podprof::agent::cpython {
namespace {

constexpr size_t kMaxScopes = 20'000;
constexpr size_t kMaxNameBytes = 256;

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

size_t end_of_string(std::string_view text, size_t start) {
  const bool is_triple = text.substr(start, 3) == std::string(3, text[start]);
  const std::string_view quote = text.substr(start, is_triple ? 3 : 1);
  size_t at = start + quote.size();
  while (at < text.size() && !text.substr(at).starts_with(quote)) at += text[at] == '\\' ? 2 : 1;
  return at + quote.size();
}

// Takes a line, together with those that continue it in brackets, in strings or after a backslash.
std::string_view take_statement(std::string_view& text) {
  int depth = 0;
  size_t at = 0;
  while (at < text.size() && (text[at] != '\n' || depth > 0)) {
    const char letter = text[at];
    if (letter == '(' || letter == '[' || letter == '{') ++depth;
    if (letter == ')' || letter == ']' || letter == '}') --depth;
    if (letter == '"' || letter == '\'') {
      at = end_of_string(text, at);
    } else if (letter == '#') {
      at = text.find('\n', at);
    } else {
      at += letter != '\\' ? 1 : text.substr(at).starts_with("\\\r\n") ? 3 : 2;
    }
  }
  const std::string_view statement = text.substr(0, std::min(at, text.size()) + 1);
  text.remove_prefix(statement.size());
  return statement;
}

}  // namespace

Outline::Outline(std::string_view source) : scopes_{{.last_line = INT_MAX}} {
  size_t open = 0;
  int decorated_from = 0;
  for (int next_line = 1; !source.empty() && scopes_.size() < kMaxScopes;) {
    std::string_view statement = take_statement(source);
    const int line = next_line;
    next_line += static_cast<int>(std::ranges::count(statement, '\n'));
    const size_t indent = statement.find_first_not_of(" \t\f\r\n");
    if (indent == std::string_view::npos || statement[indent] == '#') continue;
    statement.remove_prefix(indent);
    for (; open != 0 && scopes_[open].indent >= indent; open = scopes_[open].parent)
      scopes_[open].last_line = line - 1;
    if (decorated_from == 0) decorated_from = line;
    if (statement.starts_with('@')) continue;

    const int first_line = std::exchange(decorated_from, 0);
    const bool is_class = take_prefix(statement, "class ");
    if (!is_class && !take_prefix(statement, "def ") && !take_prefix(statement, "async def ")) continue;
    statement = statement.substr(0, kMaxNameBytes);
    const std::string name(statement.substr(0, statement.find_first_of(" (:")));
    scopes_.push_back({first_line, next_line, INT_MAX, indent, open, name, is_class});
    bytes_ += sizeof(Scope) + name.size();
    open = scopes_.size() - 1;
  }
}

std::string Outline::prefix_within(size_t scope) const {
  std::string prefix;
  for (; scope != 0 && prefix.size() < 4 * kMaxNameBytes; scope = scopes_[scope].parent)
    prefix.insert(0, scopes_[scope].name + (scopes_[scope].is_class ? "." : ".<locals>."));
  return prefix;
}

std::string Outline::qualify(std::string_view name, int first_line) const {
  if (name == "<module>" || first_line < 1) return std::string(name);
  size_t scope = std::ranges::upper_bound(scopes_, first_line, {}, &Scope::first_line) - scopes_.begin() - 1;
  if (!name.starts_with('<')) {
    const bool matches = scopes_[scope].first_line == first_line && scopes_[scope].name == name;
    return prefix_within(matches ? scopes_[scope].parent : 0).append(name);
  }
  // A lambda or a comprehension. One among the defaults of a function's header belongs to the scope around
  // it.
  while (first_line > scopes_[scope].last_line || first_line < scopes_[scope].body_line)
    scope = scopes_[scope].parent;
  return prefix_within(scope).append(name);
}

}  // namespace podprof::agent::cpython
