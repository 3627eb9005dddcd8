# shellcheck shell=bash
# Finds the project's own files, for the linters and the formatter.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Moves to the root, and sets `sources` to the files under the paths, or to all files.
find_sources() {
  local paths=(.)
  if (($#)); then
    realpath -e "$@" >/dev/null || exit 2
    mapfile -t paths < <(realpath --relative-to="$root" "$@")
  fi
  cd "$root" || exit
  mapfile -t sources < <(find "${paths[@]}" -type d \( -path ./build -o -path './build-*' -o -name .git \
    -o -name node_modules -o -name '.*cache' -o -name __pycache__ \) -prune -o -type f -print | sed 's|^\./||' | sort)
}

# sources_matching PATTERN [EXCEPT]
sources_matching() { printf '%s\n' "${sources[@]}" | grep -E "$1" | grep -Ev "${2:-^$}" || true; }

c_and_cpp_sources() { sources_matching '\.(c|cc|h)$'; }

# Relative to explorer/web, where scripts/web runs their tools.
web_sources() { sources_matching '^explorer/web/.*\.(tsx?|js|css|html|json)$' package-lock | cut -d/ -f3-; }

shell_sources() { grep -IlE '^(#!/.*[/ ](ba)?sh$|# shellcheck shell=)' "${sources[@]}" </dev/null | grep -Ev '\.(py|cc|md)$' || true; }

python_sources() {
  sources_matching '\.py$'
  grep -IlE '^#!/.*python3$' "${sources[@]}" </dev/null | grep -v '\.' || true
}
