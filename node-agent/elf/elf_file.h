#pragma once

#include <absl/container/inlined_vector.h>
#include <elf.h>

#include <optional>
#include <string>
#include <vector>

#include "node-agent/elf/byte_reader.h"

namespace podprof::agent {

struct Segment {
  uint32_t type = 0;
  uint32_t flags = 0;
  uint64_t offset = 0;
  uint64_t address = 0;
  uint64_t size = 0;  // in the file, as its header states
  Bytes bytes;        // as much of that as the file still has
  uint64_t memory_size = 0;
  uint64_t alignment = 0;
};

struct Section {
  std::string_view name;
  uint32_t type = 0;
  uint32_t link = 0;
  uint64_t flags = 0;
  uint64_t address = 0;
  Bytes bytes;
};

// The layout of a 64-bit ELF file. It never changes, so threads may share it, which a libelf handle does not
// allow. What is damaged or missing reads as absent. Addresses are the file's own, before it is placed in a
// process.
class ElfFile {
 public:
  // `image` must outlive it.
  explicit ElfFile(Bytes image);

  [[nodiscard]] Bytes image() const { return image_; }
  [[nodiscard]] uint64_t entry_point() const { return entry_point_; }
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] const Segment* find_segment(uint32_t type) const;
  [[nodiscard]] const Section* find_section(std::string_view name) const;

  // From `address` to the end of the segment that holds it.
  [[nodiscard]] Bytes bytes_at(uint64_t address) const;
  [[nodiscard]] std::optional<uint64_t> code_address_of(uint64_t file_offset) const;
  [[nodiscard]] std::optional<uint64_t> file_offset_of(uint64_t address) const;
  [[nodiscard]] uint64_t end_of_code() const;

  // An entry of the dynamic segment, or 0.
  [[nodiscard]] uint64_t dynamic(int64_t tag) const;
  [[nodiscard]] Bytes note(std::string_view owner, uint32_t type) const;
  // In hex.
  [[nodiscard]] std::string build_id() const;

 private:
  struct CodeRange {
    uint64_t offset;
    uint64_t size;
    uint64_t address;
  };

  void read_sections(const Elf64_Ehdr& header);

  Bytes image_;
  uint64_t entry_point_ = 0;
  // Apart from the segments, as it is read for each frame of a stack.
  absl::InlinedVector<CodeRange, 1> code_;
  std::vector<Segment> segments_;
  std::vector<Section> sections_;
};

}  // namespace podprof::agent
