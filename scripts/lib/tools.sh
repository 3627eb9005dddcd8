# shellcheck shell=bash
# Programs that Debian lacks. They come from PATH, else from conda-forge, else from their makers.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

kubernetes_version=1.34.3
helm_version=4.2.0
etcd_release=3.5.21
node_release=22.20.0
kubernetes_programs=(kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy kubectl)

on_path() {
  local program
  for program in "$@"; do command -v "$program" >/dev/null || return 1; done
}

# install_once FOLDER COMMAND...: has `COMMAND... FOLDER` fill the folder, unless an earlier run finished that.
install_once() {
  local folder=$1
  shift
  [[ ! -e $folder/.complete ]] || return 0
  mkdir -p "$(dirname "$folder")"
  (
    flock 8
    [[ ! -e $folder/.complete ]] || exit 0
    rm -rf "$folder"
    "$@" "$folder" >&2 && touch "$folder/.complete"
  ) 8>"$folder.lock"
}

create_conda_environment() {
  say "installing ${*:1:$#-1} from conda-forge"
  micromamba create --yes --quiet --root-prefix "$cache/conda/root" --override-channels --channel conda-forge \
    --prefix "${*: -1}" "${@:1:$#-1}"
}

# conda_folder SPEC...: prints the bin folder of those conda-forge packages, or fails if they cannot be had.
conda_folder() {
  local folder=$cache/conda/${1//[^a-zA-Z0-9.]/-}
  [[ -e $folder/.complete ]] || on_path micromamba || return 1
  install_once "$folder" create_conda_environment "$@" || return 1
  echo "$folder/bin"
}

# need_conda SPEC...: puts the programs of those conda-forge packages first on PATH.
need_conda() {
  local folder
  folder=$(conda_folder "$@") || die "could not install $* from conda-forge: this needs micromamba and a network"
  PATH=$folder:$PATH
}

# download URL CHECKSUMS_URL FILE: the checksums are one bare SHA-256, or a list as sha256sum writes it.
download() {
  local url=$1 checksums=$2 file=$3 expected
  say "downloading $url"
  expected=$(curl -fsSL --retry 3 "$checksums" | awk -v name="${url##*/}" 'NF == 1 || $2 == name {print $1}') &&
    curl -fsSL --retry 3 --create-dirs -o "$file" "$url" || return 1
  [[ $(sha256sum <"$file") == "$expected  -" ]] && return 0
  rm -f "$file"
  echo "$url does not match its published checksum" >&2
  return 1
}

# download_archive URL CHECKSUMS_URL PROGRAM FOLDER: takes one program out of a .tar.gz.
download_archive() {
  download "$1" "$2" "$4/archive" &&
    tar -xzf "$4/archive" -C "$4" --no-same-owner --strip-components=1 --wildcards "*/$3" && rm "$4/archive"
}

go_architecture() { uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/'; }

download_kubernetes() {
  local program base
  base=${PODPROF_KUBERNETES_RELEASES:-https://dl.k8s.io/release}/v$kubernetes_version/bin/linux/$(go_architecture)
  for program in "${kubernetes_programs[@]}"; do
    download "$base/$program" "$base/$program.sha256" "$1/$program" && chmod +x "$1/$program" || return 1
  done
}

download_etcd() {
  local base=${PODPROF_ETCD_RELEASES:-https://github.com/etcd-io/etcd/releases/download}/v$etcd_release
  download_archive "$base/etcd-v$etcd_release-linux-$(go_architecture).tar.gz" "$base/SHA256SUMS" etcd "$1"
}

download_helm() {
  local url
  url=${PODPROF_HELM_RELEASES:-https://get.helm.sh}/helm-v$helm_version-linux-$(go_architecture).tar.gz
  download_archive "$url" "$url.sha256sum" helm "$1"
}

download_node() {
  local base=${PODPROF_NODE_RELEASES:-https://nodejs.org/dist}/v$node_release architecture
  architecture=$(go_architecture | sed s/amd64/x64/)
  download "$base/node-v$node_release-linux-$architecture.tar.gz" "$base/SHASUMS256.txt" "$1/archive" &&
    tar -xzf "$1/archive" -C "$1" --no-same-owner --strip-components=1 && rm "$1/archive" &&
    ln -s bin/node bin/npm bin/npx "$1"
}

# need_release NAME VERSION CONDA_SPEC...: puts NAME first on PATH, from conda-forge or else through download_NAME.
need_release() {
  local name=$1 folder=$cache/releases/$1-$2 conda
  shift 2
  if [[ ! -e $folder/.complete ]] && conda=$(conda_folder "$@"); then
    folder=$conda
  else
    on_path curl || need_packages curl ca-certificates
    install_once "$folder" "download_$name" || die "could not get $name: put it on PATH, or install micromamba"
  fi
  PATH=$folder:$PATH
}

# All or nothing, so that a stray kubectl of another version is not paired with these servers.
need_kubernetes() {
  on_path "${kubernetes_programs[@]}" || need_release kubernetes "$kubernetes_version" \
    {kubernetes-server,kubernetes-node,kubernetes-client}"=$kubernetes_version"
}

need_etcd() { on_path etcd || need_release etcd "$etcd_release" etcd; }

need_helm() { on_path helm || need_release helm "$helm_version" "kubernetes-helm=$helm_version"; }

# Debian 12 has Node.js 18, and Vite needs 20.19 or 22.13.
node_is_new_enough() {
  local major minor
  on_path node npm && IFS=v. read -r _ major minor _ < <(node --version) &&
    ((major > 22 || (major == 22 && minor >= 13) || (major == 20 && minor >= 19)))
}

need_node() { node_is_new_enough || need_release node "$node_release" nodejs=22; }
