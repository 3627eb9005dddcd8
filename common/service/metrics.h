#pragma once

#include <map>
#include <string>

// The process's Prometheus metrics, from any thread.
namespace podprof::service {

struct Counter {
  const char* name;
  const char* help;
};

struct Gauge {
  const char* name;
  const char* help;
};

using MetricLabels = std::map<std::string, std::string>;

void add(const Counter& counter, double amount = 1, const MetricLabels& labels = {});
void set(const Gauge& gauge, double value, const MetricLabels& labels = {});

// In the text format.
std::string render_metrics();

}  // namespace podprof::service
