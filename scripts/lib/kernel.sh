# shellcheck shell=bash
# Debian's cloud kernels, for guests.
# shellcheck source=scripts/lib/debian.sh
source "$(dirname "${BASH_SOURCE[0]}")/debian.sh"

declare -A kernel_suites=([5.10]=bullseye [6.1]=bookworm [6.12]=trixie)

# fetch_kernel SUITE ARCHITECTURE FOLDER: leaves FOLDER/vmlinuz and FOLDER/lib/modules.
fetch_kernel() {
  local suite=$1 architecture=$2 folder=$3 state=$3/apt package
  say "fetching the $architecture kernel of Debian $suite"
  open_archive "$suite" "$architecture" "$state" &&
    package=$(apt-cache -c "$state/apt.conf" depends "linux-image-cloud-$architecture" |
      awk '/Depends: linux-image/ {print $2}') &&
    env --chdir="$state" apt-get -qq -c apt.conf download "$package" &&
    dpkg-deb --extract "$state"/*.deb "$state/files" &&
    mv "$state"/files/boot/vmlinuz-* "$folder/vmlinuz" &&
    mkdir "$folder/lib" &&
    find "$state/files" -path '*/lib/modules' -prune -exec mv {} "$folder/lib" ';' &&
    rm -r "$state"
}

# kernel_folder VERSION ARCHITECTURE: prints the folder that holds a kernel such as 5.10.
kernel_folder() {
  local suite=${kernel_suites[$1]-} folder=$cache/kernels/$1-$2
  [[ -n $suite ]] || die "there is no kernel $1; choose from: ${!kernel_suites[*]}"
  install_once "$folder" fetch_kernel "$suite" "$2" ||
    die "could not fetch Linux $1; if the mirror has dropped $suite, set PODPROF_DEBIAN_MIRROR to Debian's archive"
  echo "$folder"
}
