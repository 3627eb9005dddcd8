# shellcheck shell=bash
# Debian's packages of other releases and architectures, fetched by an apt with a state of its own and never installed.
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

debian_mirror() {
  # shellcheck disable=SC2016 # apt expands this.
  local format='$(REPO_URI)'
  [[ -n $(apt-get indextargets 'Label: Debian') ]] || as_root apt-get update -qq >&2
  apt-get indextargets --format "$format" 'Label: Debian' | sed -n 1p
}

# open_archive SUITE ARCHITECTURE STATE: for `apt-get -c STATE/apt.conf`, which checks the archive's signatures.
open_archive() {
  local suite=$1 architecture=$2 state=$3 mirror
  mirror=${PODPROF_DEBIAN_MIRROR:-$(debian_mirror)}
  [[ -n $mirror ]] || die "apt's sources name no Debian mirror: set PODPROF_DEBIAN_MIRROR"
  mkdir -p "$state"/{lists/partial,archives/partial,sources.list.d}
  touch "$state/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$state/sources.list"
  # The machine's configuration is read for its proxies, but its hooks act on the machine's own state.
  cat >"$state/apt.conf" <<END
Dir::State::Lists "$state/lists";
Dir::State::Status "$state/status";
Dir::State::extended_states "$state/extended_states";
Dir::Cache "$state";
Dir::Etc::SourceList "$state/sources.list";
Dir::Etc::SourceParts "$state/sources.list.d";
APT::Sandbox::User "$(id -un)";
APT::Architecture "$architecture";
#clear APT::Architectures;
APT::Architectures { "$architecture"; };
Acquire::Languages "none";
#clear APT::Update;
END
  apt-get -qq -c "$state/apt.conf" update --error-on=any
}

# fetch_arm64_root PACKAGE... FOLDER: unpacks those packages of Debian 12, and all that they depend on.
fetch_arm64_root() {
  local folder=${*: -1} state=${*: -1}/apt file
  say "fetching Debian's arm64 libraries"
  open_archive bookworm arm64 "$state" &&
    apt-get -qq -c "$state/apt.conf" install --download-only --no-install-recommends "${@:1:$#-1}" || return 1
  for file in "$state"/archives/*.deb; do dpkg-deb --extract "$file" "$folder" || return 1; done
  # An absolute link would lead to this machine's files.
  while read -r file; do
    ln -sfnr "$folder$(readlink "$file")" "$file" || return 1
  done < <(find "$folder"/{lib,usr/lib} -lname '/*')
  rm -r "$state"
  echo "${*:1:$#-1}" >"$folder/packages"
}

# Prints the folder that holds what podprof links on arm64, and what an arm64 guest runs.
arm64_root() {
  local packages folder=$cache/arm64/root
  mapfile -t packages < <(grep -he '^lib' -e '-dev$' "$root/scripts/packages/build.txt" &&
    cat "$root/scripts/packages/arm64-guest.txt")
  [[ -e $folder/packages && $(<"$folder/packages") == "${packages[*]}" ]] || rm -f "$folder/.complete"
  install_once "$folder" fetch_arm64_root "${packages[@]}" || die "could not fetch Debian's arm64 packages"
  echo "$folder"
}
