#include "node-agent/elf/elf_file.h"

#include <absl/strings/escaping.h>

#include <algorithm>

namespace podprof::agent {
namespace {

constexpr size_t kMaxSegments = 256;
constexpr size_t kMaxBuildIdBytes = 64;

Bytes find_note(Bytes notes, std::string_view owner, uint32_t type) {
  const auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
  ByteReader reader(notes);
  while (!reader.at_end()) {
    const auto header = reader.read<Elf64_Nhdr>();
    const Bytes name = reader.take(padded(header.n_namesz));
    const Bytes content = reader.take(padded(header.n_descsz));
    if (header.n_type == type && string_at(name, 0) == owner) return content.substr(0, header.n_descsz);
  }
  return {};
}

}  // namespace

ElfFile::ElfFile(Bytes image) : image_(image) {
  const auto header = read_at<Elf64_Ehdr>(image, 0);
  if (!image.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_ident[EI_DATA] != ELFDATA2LSB)
    return;
  entry_point_ = header.e_entry;
  ByteReader reader(image, header.e_phoff);
  for (size_t i = 0; i < header.e_phnum && i < kMaxSegments; ++i) {
    const auto segment = reader.read<Elf64_Phdr>();
    segments_.push_back({.type = segment.p_type,
                         .flags = segment.p_flags,
                         .offset = segment.p_offset,
                         .address = segment.p_vaddr,
                         .size = segment.p_filesz,
                         .bytes = from(image, segment.p_offset).substr(0, segment.p_filesz),
                         .memory_size = segment.p_memsz,
                         .alignment = segment.p_align});
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
      code_.push_back({segment.p_offset, segment.p_filesz, segment.p_vaddr});
  }
  read_sections(header);
}

void ElfFile::read_sections(const Elf64_Ehdr& header) {
  const Bytes table = slice(image_, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  const auto contents = [&](const Elf64_Shdr& section) {
    return section.sh_type == SHT_NOBITS ? Bytes() : slice(image_, section.sh_offset, section.sh_size);
  };
  constexpr size_t kMaxNameBytes = 256;
  const Bytes names = contents(read_at<Elf64_Shdr>(table, header.e_shstrndx * sizeof(Elf64_Shdr)));
  for (ByteReader reader(table); !reader.at_end();) {
    const auto section = reader.read<Elf64_Shdr>();
    sections_.push_back({.name = string_at(from(names, section.sh_name).substr(0, kMaxNameBytes), 0),
                         .type = section.sh_type,
                         .link = section.sh_link,
                         .flags = section.sh_flags,
                         .address = section.sh_addr,
                         .bytes = contents(section)});
  }
}

const Segment* ElfFile::find_segment(uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &Segment::type);
  return found == segments_.end() ? nullptr : &*found;
}

const Section* ElfFile::find_section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() || found->bytes.empty() ? nullptr : &*found;
}

Bytes ElfFile::bytes_at(uint64_t address) const {
  for (const Segment& segment : segments_) {
    if (segment.type == PT_LOAD && address - segment.address < segment.bytes.size())
      return segment.bytes.substr(address - segment.address);
  }
  return {};
}

std::optional<uint64_t> ElfFile::code_address_of(uint64_t file_offset) const {
  for (const CodeRange& code : code_) {
    if (file_offset - code.offset < code.size) return file_offset - code.offset + code.address;
  }
  return std::nullopt;
}

std::optional<uint64_t> ElfFile::file_offset_of(uint64_t address) const {
  const Bytes bytes = bytes_at(address);
  if (bytes.empty()) return std::nullopt;
  return bytes.data() - image_.data();
}

uint64_t ElfFile::end_of_code() const {
  uint64_t end = 0;
  for (const Segment& segment : segments_) {
    if (segment.type == PT_LOAD && (segment.flags & PF_X) != 0)
      end = std::max(end, segment.address + segment.size);
  }
  return end;
}

uint64_t ElfFile::dynamic(int64_t tag) const {
  const Segment* segment = find_segment(PT_DYNAMIC);
  for (ByteReader reader(segment != nullptr ? segment->bytes : Bytes()); !reader.at_end();) {
    const auto entry = reader.read<Elf64_Dyn>();
    if (entry.d_tag == tag) return entry.d_un.d_val;
    if (entry.d_tag == DT_NULL) break;
  }
  return 0;
}

Bytes ElfFile::note(std::string_view owner, uint32_t type) const {
  for (const Section& section : sections_) {
    const Bytes found = section.type == SHT_NOTE ? find_note(section.bytes, owner, type) : Bytes();
    if (!found.empty()) return found;
  }
  for (const Segment& segment : segments_) {
    const Bytes found = segment.type == PT_NOTE ? find_note(segment.bytes, owner, type) : Bytes();
    if (!found.empty()) return found;
  }
  return {};
}

std::string ElfFile::build_id() const {
  const Bytes id = note("GNU", NT_GNU_BUILD_ID).substr(0, kMaxBuildIdBytes);
  return absl::BytesToHexString({id.data(), id.size()});
}

}  // namespace podprof::agent
