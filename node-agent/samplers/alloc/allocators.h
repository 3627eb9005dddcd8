#pragma once

#include <map>
#include <memory>
#include <span>

#include "node-agent/processes/process_table.h"
#include "node-agent/samplers/alloc/allocator_sites.h"

namespace podprof::agent {

// One allocator in one process.
struct Allocator {
  std::shared_ptr<Binary> binary;
  uint64_t bias = 0;  // from addresses in the file to those in the process
  std::shared_ptr<const std::vector<AllocatorSite>> sites;

  bool operator==(const Allocator&) const = default;
};

// Finds processes' allocators, and remembers what each binary holds. For one thread at a time.
class AllocatorFinder {
 public:
  struct Found {
    std::vector<Allocator> allocators;
    std::vector<Error> unprobed;  // what the process allocates through besides
  };

  Found find(const Process& process);

 private:
  struct Known {
    std::shared_ptr<const std::vector<AllocatorSite>> sites;
    std::optional<Error> unprobed;
  };

  std::map<std::weak_ptr<Binary>, Known, std::owner_less<>> known_;
};

// The probe at that address, if there is one.
const AllocatorSite* site_at(std::span<const Allocator> allocators, uint64_t address);
// Whether a thread at that address is at a probe, or has just passed one.
bool is_at_probe(std::span<const Allocator> allocators, uint64_t address);
// Whether one of these frames is an allocation function.
bool holds_allocator(std::span<const Allocator> allocators, std::span<const TracedFrame> frames);

}  // namespace podprof::agent
