#include "common/base/path.h"

#include <unistd.h>

#include <cerrno>

namespace podprof {

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) { return !path.empty() && exists(path + "/"); }

Result<> check_writable(const std::string& path) {
  if (is_folder(path))
    return bad_input("cannot write " + path + ": it is a folder", "give -o a file's name, such as cpu.pb.gz");
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  if (::access(path.c_str(), W_OK) == 0 || ::access(folder.c_str(), W_OK) == 0) return {};
  return bad_input(system_error("cannot write " + path, errno).message, "choose another file with -o");
}

}  // namespace podprof
