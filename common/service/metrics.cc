#include "common/service/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace podprof::service {
namespace {

prometheus::Registry& registry() {
  static prometheus::Registry instance;  // registering a name again returns the first
  return instance;
}

}  // namespace

void add(const Counter& counter, double amount, const MetricLabels& labels) {
  prometheus::BuildCounter()
      .Name(counter.name)
      .Help(counter.help)
      .Register(registry())
      .Add(labels)
      .Increment(amount);
}

void set(const Gauge& gauge, double value, const MetricLabels& labels) {
  prometheus::BuildGauge().Name(gauge.name).Help(gauge.help).Register(registry()).Add(labels).Set(value);
}

std::string render_metrics() { return prometheus::TextSerializer().Serialize(registry().Collect()); }

}  // namespace podprof::service
