#include <fmt/core.h>

#include <algorithm>

#include "explorer/formats/table.h"
#include "explorer/formats/text.h"
#include "explorer/formats/views.h"

namespace podprof::formats {
namespace {

using query::Change;
using query::FunctionChange;
using Escape = std::string (*)(std::string_view);

constexpr size_t kMostNamed = 5;

std::string label(const FunctionChange& function) {
  return function.group.empty() ? function.name : function.name + "  [" + function.group + "]";
}

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string summary(const query::Comparison& comparison, Escape escape) {
  return fmt::format("{}: base {} in {} samples, new {} in {} samples\n", escape(comparison.type),
                     format_value(comparison.base.value, comparison.unit), comparison.base.count,
                     format_value(comparison.next.value, comparison.unit), comparison.next.count);
}

std::string growth(const FunctionChange& function, double threshold, Escape escape) {
  const bool by_self =
      function.self.points() > threshold && (function.self.significant || !function.regressed_by(threshold));
  const Change& change = by_self ? function.self : function.total;
  return fmt::format("- {}: {} share {} to {} ({:+.1f} points)\n", escape(label(function)),
                     by_self ? "self" : "total", percent(change.base_share), percent(change.next_share),
                     change.points());
}

std::string verdict(const DiffView& view, Escape escape) {
  if (!view.threshold) return "";
  std::vector<const FunctionChange*> named = view.regressions();
  std::string text = fmt::format("FAIL: grew by more than {} points\n", *view.threshold);
  if (named.empty()) {
    for (const FunctionChange& function : view.comparison.functions) {
      if (function.grew_by(*view.threshold)) named.push_back(&function);
    }
    text = named.empty() ? fmt::format("PASS: no function grew by more than {} points\n", *view.threshold)
                         : "PASS: sampling noise could explain this growth; a longer capture would tell\n";
  }
  for (size_t i = 0; i < std::min(named.size(), kMostNamed); ++i)
    text += growth(*named[i], *view.threshold, escape);
  if (named.size() > kMostNamed) text += fmt::format("- and {} more\n", named.size() - kMostNamed);
  return text;
}

// Self and total, each as base, new and change.
std::vector<std::string> cells_of(const FunctionChange& function, std::string_view mark,
                                  std::string_view no_mark) {
  std::vector<std::string> cells;
  for (const Change& change : {function.self, function.total}) {
    cells.insert(cells.end(),
                 {percent(change.base_share), percent(change.next_share),
                  fmt::format("{:+.1f}{}", change.points(), change.significant ? mark : no_mark)});
  }
  return cells;
}

std::vector<const FunctionChange*> changed(const DiffView& view) {
  std::vector<const FunctionChange*> functions;
  for (const FunctionChange& function : view.comparison.functions) {
    if (functions.size() == view.limit) break;
    if (function.self.points() != 0 || function.total.points() != 0) functions.push_back(&function);
  }
  return functions;
}

}  // namespace

std::vector<const FunctionChange*> DiffView::regressions() const {
  std::vector<const FunctionChange*> functions;
  for (const FunctionChange& function : comparison.functions) {
    if (threshold && function.regressed_by(*threshold)) functions.push_back(&function);
  }
  return functions;
}

std::string to_text(const DiffView& view) {
  const std::vector<const FunctionChange*> functions = changed(view);
  Table table({">BASE SELF", ">NEW SELF", ">CHANGE", ">BASE TOTAL", ">NEW TOTAL", ">CHANGE", "FUNCTION"});
  for (const FunctionChange* function : functions) {
    std::vector<std::string> cells = cells_of(*function, "*", " ");
    cells.push_back(label(*function));
    table.add(std::move(cells));
  }
  return summary(view.comparison, printable) +
         (functions.empty()
              ? "No function's share changed.\n"
              : table.render() + "Changes are in points of share; * is beyond sampling noise.\n") +
         (view.threshold ? "\n" : "") + verdict(view, printable);
}

std::string to_markdown(const DiffView& view) {
  std::string text = "### Profile comparison\n\n";
  if (view.threshold) text += verdict(view, markdown_code) + "\n";
  text += summary(view.comparison, markdown_code) + "\n";
  const std::vector<const FunctionChange*> functions = changed(view);
  if (functions.empty()) return text + "No function's share changed.\n";
  text += "| Function | Base self | New self | Change | Base total | New total | Change |\n";
  text += "|---|--:|--:|--:|--:|--:|--:|\n";
  for (const FunctionChange* function : functions) {
    text += "| " + markdown_code(label(*function));
    for (const std::string& cell : cells_of(*function, " \\*", "")) text += " | " + cell;
    text += " |\n";
  }
  return text + "\nChanges are in points of share; \\* is beyond sampling noise.\n";
}

}  // namespace podprof::formats
