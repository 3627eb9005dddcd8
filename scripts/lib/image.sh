# shellcheck shell=bash
# Container images without a daemon or a registry: a root filesystem, and an archive of it.

# shellcheck source=scripts/lib/debian.sh
source "$(dirname "${BASH_SOURCE[0]}")/debian.sh"

# use_architecture NAME: sets where libraries and busybox come from, and the preset and folder of the programs.
# shellcheck disable=SC2034 # The callers read them.
use_architecture() {
  architecture=$1 sysroot='' preset=release programs_folder=${PODPROF_PROGRAMS:-$root/build/bin}
  [[ $architecture != "$(dpkg --print-architecture)" ]] || return 0
  [[ $architecture == arm64 ]] || die "this machine cannot build for $architecture, only for its own architecture and arm64"
  need_package_list arm64
  sysroot=$(arm64_root) preset=arm64 programs_folder=$root/build-arm64/bin
}
use_architecture "$(dpkg --print-architecture)"

# ldd runs the loader, which another architecture's programs do not allow.
list_foreign_libraries() {
  local name path
  for name in $(readelf --program-headers --dynamic "$@" 2>/dev/null |
    sed -n 's/.*\(interpreter: \|(NEEDED).*\[\)\(.*\)\]$/\2/p' | sort -u); do
    [[ $name != ld-linux* ]] || continue # It is the interpreter too, which goes by its whole path.
    for path in {,{,/usr}/lib/aarch64-linux-gnu/}"$name" ''; do [[ $path != /* || ! -e $sysroot$path ]] || break; done
    [[ -n $path || $name != *.so ]] || continue
    [[ -n $path ]] || die "a library is missing: $name"
    [[ -z ${listed[$path]-} ]] || continue
    listed[$path]=yes
    echo "$path"
    list_foreign_libraries "$sysroot$path"
  done
}

# list_libraries FILE...: prints the loader and the shared libraries that those ELF files need.
# One that is not found and has no version, such as libjvm.so, is taken for a program's own.
list_libraries() {
  local file needed
  local -A listed
  if [[ -n $sysroot ]]; then
    list_foreign_libraries "$@"
    return
  fi
  # ldd fails on a static program or a script, which needs nothing.
  needed=$(for file in "$@"; do ldd "$file" 2>/dev/null || true; done | sed '/\.so => not found/d')
  [[ $needed != *"not found"* ]] || die "a library is missing: $(grep -m1 "not found" <<<"$needed")"
  awk '$2 == "=>" {print $3} $1 ~ /^\// && $2 != "=>" {print $1}' <<<"$needed" | sort -u
}

# add_libraries ROOTFS FILE...
add_libraries() {
  local libraries library
  libraries=$(list_libraries "${@:2}")
  for library in $libraries; do install -D "$sysroot$library" "$1$library"; done
}

# add_licences FOLDER LIBRARY...: copies the terms of the Debian packages that those libraries come from.
add_licences() {
  local folder=$1 package
  shift
  set -- "${@##*/}"
  # This machine has the same packages, but not another architecture's loader, which is part of the C library.
  set -- "${@/#ld-linux*/libc.so.6}"
  for package in $(dpkg-query --search "${@/#/*-linux-gnu/}" | cut -d: -f1 | sort -u); do
    install -D -m 644 "/usr/share/doc/$package/copyright" "$folder/$package"
  done
}

# add_programs ROOTFS FOLDER PROGRAM...: copies programs into FOLDER of the root filesystem, with their libraries.
add_programs() {
  local rootfs=$1 folder=$2
  shift 2
  install -D -t "$rootfs$folder" "$@"
  add_libraries "$rootfs" "$@"
}

# Prints the path of a library that a program opens with dlopen, which ldd cannot see.
find_library() {
  if [[ -n $sysroot ]]; then
    echo "/usr/lib/aarch64-linux-gnu/$1"
    return
  fi
  /sbin/ldconfig -p | awk -v name="$1" '$1 == name && !found {print $NF; found = 1} END {exit !found}' ||
    die "$1 is not installed"
}

add_busybox() {
  add_programs "$1" /bin "$sysroot/bin/busybox"
  # One process, where ln would take hundreds.
  # shellcheck disable=SC2016 # Perl expands these.
  /bin/busybox --list | env --chdir="$1/bin" perl -nle '-e or symlink "busybox", $_ or die "$_: $!"'
}

add_accounts_and_tmp() {
  install -d -m 1777 "$1/tmp"
  install -d "$1/etc"
  printf '%s\n' root:x:0:0::/:/sbin/nologin nonroot:x:65532:65532::/tmp:/sbin/nologin >"$1/etc/passwd"
  printf '%s\n' root:x:0: nonroot:x:65532: >"$1/etc/group"
}

# write_image ROOTFS NAME CONFIG ARCHIVE: one layer in the format of `docker save`. CONFIG is the JSON of the
# image's defaults. The same files give the same bytes, so a runtime that has the image unpacks nothing.
write_image() {
  local rootfs=$1 name=$2 config=$3 archive=$4 parts digest
  local tar=(tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner)
  parts=$(mktemp -d "$rootfs.XXXXXX")
  "${tar[@]}" --mode=a+rX -f "$parts/layer.tar" -C "$rootfs" .
  digest=$(openssl dgst -sha256 -r "$parts/layer.tar")
  cat >"$parts/config.json" <<END
{"architecture": "$architecture", "os": "linux", "config": $config,
 "rootfs": {"type": "layers", "diff_ids": ["sha256:${digest%% *}"]}}
END
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$name\"], \"Layers\": [\"layer.tar\"]}]" >"$parts/manifest.json"
  "${tar[@]}" -f "$parts/image.tar" -C "$parts" manifest.json config.json layer.tar
  mv "$parts/image.tar" "$archive"
  rm -r "$parts"
}
