#include "node-agent/targets/cgroups.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <sstream>

#include "common/base/file.h"
#include "common/base/path.h"
#include "node-agent/targets/proc.h"

namespace podprof::agent {
namespace {

constexpr size_t kContainerIdLength = 64;

// Visits a directory and, where `visit` returns true, those below it.
template <typename Visit>
void walk(const std::string& root, Visit visit) {
  for (std::vector<std::string> paths{root}; !paths.empty();) {
    const std::string path = std::move(paths.back());
    paths.pop_back();
    if (!visit(path)) continue;
    for (const std::string& name : subdirectories(path)) paths.push_back(path + "/" + name);
  }
}

}  // namespace

Result<Cgroup> identify_cgroup(const std::string& path) {
  struct stat status{};
  struct statfs file_system{};
  if (stat(path.c_str(), &status) != 0 || statfs(path.c_str(), &file_system) != 0)
    return bad_input(system_error(path, errno).message);
  if (S_ISDIR(status.st_mode) && file_system.f_type == CGROUP2_SUPER_MAGIC)
    return Cgroup{status.st_ino, HIERARCHY_V2};
  for (const auto& [file, hierarchy] :
       {std::pair("cpuacct.usage", HIERARCHY_CPUACCT), std::pair("cpu.shares", HIERARCHY_CPU),
        std::pair("memory.usage_in_bytes", HIERARCHY_MEMORY), std::pair("pids.max", HIERARCHY_PIDS),
        std::pair("freezer.state", HIERARCHY_FREEZER)}) {
    if (file_system.f_type == CGROUP_SUPER_MAGIC && exists(path + "/" + file))
      return Cgroup{status.st_ino, hierarchy};
  }
  return bad_input(
      path + " is not a cgroup that can be profiled",
      "name a directory of cgroup v2, or of the v1 controller cpuacct, cpu, memory, pids or freezer");
}

std::vector<pid_t> processes_in_cgroup(const std::string& path) {
  std::vector<pid_t> pids;
  walk(path, [&](const std::string& directory) {
    std::istringstream lines(read_file(directory + "/cgroup.procs").value_or(""));
    for (pid_t pid = 0; lines >> pid;) {
      if (pid != 0) pids.push_back(pid);
    }
    return true;
  });
  return pids;
}

std::string_view bare_container_id(std::string_view id) { return id.substr(id.rfind('/') + 1); }

std::string_view container_in(std::string_view directory_name) {
  constexpr std::string_view kSystemdSuffix = ".scope";
  // CRI-O's monitor process has a cgroup with its container's id.
  if (directory_name.find("conmon") != std::string_view::npos) return {};
  if (directory_name.ends_with(kSystemdSuffix)) directory_name.remove_suffix(kSystemdSuffix.size());
  const std::string_view id = directory_name.substr(directory_name.find_last_of("-:") + 1);
  return id.size() == kContainerIdLength ? id : std::string_view();
}

std::string cpu_hierarchy(const std::string& cgroup_root) {
  for (const char* v1 : {"/cpuacct", "/cpu,cpuacct"}) {
    if (exists(cgroup_root + v1 + "/cpuacct.usage")) return cgroup_root + v1;
  }
  return cgroup_root;
}

std::map<std::string, std::string> find_containers(const std::string& cgroup_root,
                                                   const std::set<std::string>& ids) {
  std::map<std::string, std::string> found;
  walk(cpu_hierarchy(cgroup_root), [&](const std::string& path) {
    const std::string id(container_in(std::string_view(path).substr(path.rfind('/') + 1)));
    if (ids.contains(id)) found.emplace(id, path);
    return !ids.contains(id) && found.size() < ids.size();
  });
  return found;
}

}  // namespace podprof::agent
