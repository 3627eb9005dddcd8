#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "explorer/query/filter.h"

namespace podprof::cli {

struct ClusterOptions {
  std::string kubeconfig;
  std::string context;
  std::string ns;
  bool all_namespaces = false;
};

// What every reading command takes.
struct QueryOptions {
  std::string type;
  query::FilterTexts filters;
  std::vector<std::string> presets;
  std::vector<std::string> group_by;
  std::string from;
  std::string to;
};

// What `run` puts in a session. An empty text leaves the field to the file, or to its default.
struct CaptureOptions {
  std::string target;
  std::string selector;
  std::string file;
  std::string name;
  std::vector<std::string> types;
  std::optional<int> frequency;
  std::string duration;
  std::string start_deadline;
  std::string ttl;
  std::string store;
  std::vector<std::string> containers;
  std::vector<std::string> processes;
  std::optional<int> max_pods;
  bool dry_run = false;
};

// The command line. Each command reads the fields that it has flags for.
struct Options {
  ClusterOptions cluster;
  QueryOptions query;
  CaptureOptions capture;
  std::vector<std::string> arguments;

  std::string output = "text";
  std::string output_file;
  std::optional<size_t> limit;
  std::string sort = "self";

  std::string function;
  bool bottom_up = false;
  std::optional<double> min_share;
  size_t depth = 0;
  std::string step;
  std::string format;

  std::vector<std::string> base_where;
  std::string base_from;
  std::string base_to;
  std::optional<double> fail_on_increase;

  bool processes = false;
  bool no_capture = false;

  [[nodiscard]] bool wants_json() const { return output == "json"; }
  // A person gets the first `for_text` rows and a program all, unless --limit says otherwise.
  [[nodiscard]] size_t row_limit(size_t for_text) const {
    const size_t rows = limit.value_or(wants_json() ? 0 : for_text);
    return rows == 0 ? SIZE_MAX : rows;
  }
};

}  // namespace podprof::cli
