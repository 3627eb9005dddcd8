#include "node-agent/samplers/alloc/allocators.h"

#include <algorithm>

namespace podprof::agent {
namespace {

// The first site for which `matches` holds, given the address as it is in the site's file.
template <typename Matches>
const AllocatorSite* find_site(std::span<const Allocator> allocators, uint64_t address, Matches matches) {
  for (const Allocator& allocator : allocators) {
    for (const AllocatorSite& site : *allocator.sites) {
      if (matches(site, address - allocator.bias)) return &site;
    }
  }
  return nullptr;
}

}  // namespace

AllocatorFinder::Found AllocatorFinder::find(const Process& process) {
  Found found;
  for (const CodeMapping& mapping : process.space.mappings()) {
    if (!mapping.binary || std::ranges::count(found.allocators, mapping.binary, &Allocator::binary) > 0)
      continue;
    const auto [entry, is_new] = known_.try_emplace(mapping.binary);
    Known& known = entry->second;
    if (is_new) {
      known.sites = std::make_shared<const std::vector<AllocatorSite>>(find_allocator_sites(*mapping.binary));
      known.unprobed = find_unprobed_allocator(*mapping.binary, *known.sites);
      std::erase_if(known_, [](const auto& other) { return other.first.expired(); });
    }
    if (known.unprobed) found.unprobed.push_back(*known.unprobed);
    if (known.sites->empty()) continue;
    const uint64_t address = known.sites->front().probe.address;
    const uint64_t offset = mapping.binary->elf().file_offset_of(address).value_or(UINT64_MAX);
    if (offset - mapping.offset < mapping.end - mapping.start)
      found.allocators.push_back(
          {mapping.binary, mapping.start + offset - mapping.offset - address, known.sites});
  }
  return found;
}

const AllocatorSite* site_at(std::span<const Allocator> allocators, uint64_t address) {
  return find_site(allocators, address,
                   [](const AllocatorSite& site, uint64_t at) { return at == site.probe.address; });
}

bool is_at_probe(std::span<const Allocator> allocators, uint64_t address) {
  return find_site(allocators, address, [](const AllocatorSite& site, uint64_t at) {
           return (at >= site.probe.address && at <= site.probe.next) || at == site.probe.branch_target;
         }) != nullptr;
}

bool holds_allocator(std::span<const Allocator> allocators, std::span<const TracedFrame> frames) {
  const auto holds = [](const AllocatorSite& site, uint64_t at) {
    return at - site.function_start < site.function_size;
  };
  return std::ranges::any_of(frames, [&](const TracedFrame& frame) {
    return !frame.is_managed && find_site(allocators, frame.address, holds) != nullptr;
  });
}

}  // namespace podprof::agent
