# shellcheck shell=bash
# Debian's kernels of other releases, fetched by an apt with a state of its own.
# shellcheck source=scripts/lib/tools.sh
source "$(dirname "${BASH_SOURCE[0]}")/tools.sh"

declare -A kernel_suites=([5.10]=bullseye [6.1]=bookworm [6.12]=trixie)

debian_mirror() {
  # shellcheck disable=SC2016 # apt expands this.
  local format='$(REPO_URI)'
  [[ -n $(apt-get indextargets 'Label: Debian') ]] || as_root apt-get update -qq >&2
  apt-get indextargets --format "$format" 'Label: Debian' | sed -n 1p
}

# fetch_kernel SUITE FOLDER: leaves FOLDER/vmlinuz and FOLDER/lib/modules. apt checks the archive's signatures.
fetch_kernel() {
  local suite=$1 folder=$2 state=$2/apt mirror package
  mirror=${PODPROF_DEBIAN_MIRROR:-$(debian_mirror)}
  [[ -n $mirror ]] || die "apt's sources name no Debian mirror: set PODPROF_DEBIAN_MIRROR"
  say "fetching the kernel of Debian $suite"
  mkdir -p "$state"/{lists/partial,sources.list.d}
  touch "$state/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$state/sources.list"
  # The machine's configuration is read for its proxies, but its hooks act on the machine's own state.
  cat >"$state/apt.conf" <<END
Dir::State::Lists "$state/lists";
Dir::State::Status "$state/status";
Dir::Cache "$state";
Dir::Etc::SourceList "$state/sources.list";
Dir::Etc::SourceParts "$state/sources.list.d";
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
#clear APT::Update;
END
  apt-get -qq -c "$state/apt.conf" update --error-on=any &&
    package=$(apt-cache -c "$state/apt.conf" depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ {print $2}') &&
    env --chdir="$state" apt-get -qq -c apt.conf download "$package" &&
    dpkg-deb --extract "$state"/*.deb "$state/files" &&
    mv "$state"/files/boot/vmlinuz-* "$folder/vmlinuz" &&
    mkdir "$folder/lib" &&
    find "$state/files" -path '*/lib/modules' -prune -exec mv {} "$folder/lib" ';' &&
    rm -r "$state"
}

# Prints the folder that holds a kernel such as 5.10.
kernel_folder() {
  local suite=${kernel_suites[$1]-}
  [[ -n $suite ]] || die "there is no kernel $1; choose from: ${!kernel_suites[*]}"
  install_once "$cache/kernels/$1" fetch_kernel "$suite" ||
    die "could not fetch Linux $1; if the mirror has dropped $suite, set PODPROF_DEBIAN_MIRROR to Debian's archive"
  echo "$cache/kernels/$1"
}
