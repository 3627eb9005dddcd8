#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace podprof::profile {

enum class ProfileType : uint8_t { kCpu, kOffCpu, kAlloc };

struct ProfileTypeInfo {
  ProfileType type;
  std::string_view name;         // as in a session's `types`
  std::string_view sample_type;  // the pprof sample type that stands for it
};

inline constexpr std::array kProfileTypes{
    ProfileTypeInfo{ProfileType::kCpu, "cpu", "cpu"},
    ProfileTypeInfo{ProfileType::kOffCpu, "off-cpu", "off_cpu"},
    ProfileTypeInfo{ProfileType::kAlloc, "alloc", "alloc_space"},
};

constexpr const ProfileTypeInfo& info(ProfileType type) {
  return kProfileTypes.at(static_cast<size_t>(type));
}

constexpr std::optional<ProfileType> parse_profile_type(std::string_view name) {
  for (const ProfileTypeInfo& known : kProfileTypes) {
    if (known.name == name) return known.type;
  }
  return std::nullopt;
}

}  // namespace podprof::profile
