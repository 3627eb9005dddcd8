# shellcheck shell=bash
# Container images without a daemon or a registry: a root filesystem, and an archive of it.

# add_libraries ROOTFS FILE...: copies the loader and the shared libraries that those ELF files need.
add_libraries() {
  local rootfs=$1 file library needed
  shift
  # ldd fails on a static program or a script, which needs nothing.
  needed=$(for file in "$@"; do ldd "$file" 2>/dev/null || true; done)
  [[ $needed != *"not found"* ]] || die "a library is missing: $(grep -m1 "not found" <<<"$needed")"
  while read -r library; do
    install -D "$library" "$rootfs$library"
  done < <(awk '$2 == "=>" {print $3} $1 ~ /^\// && $2 != "=>" {print $1}' <<<"$needed" | sort -u)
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
  /sbin/ldconfig -p | awk -v name="$1" '$1 == name && !found {print $NF; found = 1} END {exit !found}' ||
    die "$1 is not installed"
}

add_busybox() {
  local applet
  add_programs "$1" /bin /bin/busybox
  for applet in $(/bin/busybox --list); do
    [[ -e $1/bin/$applet ]] || ln -s busybox "$1/bin/$applet"
  done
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
{"architecture": "$(dpkg --print-architecture)", "os": "linux", "config": $config,
 "rootfs": {"type": "layers", "diff_ids": ["sha256:${digest%% *}"]}}
END
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$name\"], \"Layers\": [\"layer.tar\"]}]" >"$parts/manifest.json"
  "${tar[@]}" -f "$parts/image.tar" -C "$parts" manifest.json config.json layer.tar
  mv "$parts/image.tar" "$archive"
  rm -r "$parts"
}
