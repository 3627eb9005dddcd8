#include "cli/completion.h"

namespace podprof::cli {
namespace {

// The last line of __complete's output is for kubectl. With no candidates, each shell offers files.
constexpr std::string_view kBash = R"script(_podprof() {
  mapfile -t COMPREPLY < <(podprof __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | sed '$d')
}
complete -o default -F _podprof podprof
)script";

constexpr std::string_view kZsh = R"script(#compdef podprof
_podprof() {
  local -a found=(${(f)"$(podprof __complete "${(@)words[2,CURRENT]}" 2>/dev/null | sed '$d')"})
  if (($#found)); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _podprof ]]; then _podprof; else compdef _podprof podprof; fi
)script";

constexpr std::string_view kFish = R"script(function __podprof_complete
  set -l words (commandline -opc)
  set -l current (commandline -ct)
  set -l found (podprof __complete $words[2..-1] "$current" 2>/dev/null | sed '$d')
  if set -q found[1]; printf '%s\n' $found; else; __fish_complete_path "$current"; end
end
complete -c podprof -f -a '(__podprof_complete)'
)script";

}  // namespace

std::string_view completion_script(std::string_view shell) {
  if (shell == "bash") return kBash;
  return shell == "zsh" ? kZsh : kFish;
}

}  // namespace podprof::cli
