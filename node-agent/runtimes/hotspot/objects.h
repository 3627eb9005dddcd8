#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>

#include "node-agent/runtimes/hotspot/layout.h"

namespace podprof::agent::hotspot {

// Java's objects and classes. Each function gives 0 or nothing for what cannot be read.
class Objects {
 public:
  Objects(const Layout& layout, Memory& memory) : layout_(layout), memory_(memory) {}

  uint64_t word(uint64_t address) { return memory_.read_word(address).value_or(0); }
  uint32_t number(uint64_t address) { return memory_.read<uint32_t>(address).value_or(0); }
  // While the heap is compacted, references point to places that still hold other objects.
  bool is_collecting() { return memory_.read<uint8_t>(layout_.objects.is_collecting) != 0; }

  // In a field of the JVM's own, which is never compressed.
  uint64_t wide_reference_at(uint64_t address) { return without_colour(word(address)); }
  uint64_t reference_at(uint64_t address);
  uint64_t class_of(uint64_t object);
  std::string name_of(uint64_t klass);
  // Of a field that the class has or inherits. `field` is a constant.
  uint64_t offset_of(uint64_t klass, std::string_view field);
  uint64_t reference_in(uint64_t object, std::string_view field);
  // The address of a static field.
  uint64_t static_field(uint64_t klass, std::string_view field);

  uint32_t length_of(uint64_t array) { return number(array + header_bytes()); }
  [[nodiscard]] uint64_t first_element(uint64_t array, uint64_t element_bytes) const;
  // Those that are not null, of so many from `first` on.
  std::vector<uint64_t> references_in(uint64_t array, uint64_t first, uint64_t count);

  // Among the classes that the JVM itself uses.
  uint64_t find_well_known(std::string_view name);
  // Is shown the classes of the JDK's own that were loaded since the last call.
  void visit_new_classes(const std::function<void(std::string_view name, uint64_t klass)>& visit);

  struct Expansion {
    uint64_t base = 0;
    uint32_t shift = 0;
  };
  Expansion reference_expansion() { return expansion(layout_.objects.references, references_); }

 private:
  [[nodiscard]] uint64_t header_bytes() const;
  [[nodiscard]] uint64_t without_colour(uint64_t reference) const;
  Expansion expansion(const Layout::Compression& compression, std::optional<Expansion>& known);
  uint64_t expand(uint32_t narrow);
  uint64_t own_offset_of(uint64_t klass, std::string_view field);

  const Layout& layout_;
  Memory& memory_;
  std::optional<Expansion> references_;
  std::optional<Expansion> classes_;
  absl::flat_hash_map<std::pair<uint64_t, std::string_view>, uint64_t> offsets_;
  uint64_t newest_class_ = 0;  // that was visited
};

}  // namespace podprof::agent::hotspot
