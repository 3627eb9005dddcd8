# shellcheck shell=bash
# Each node gets a cgroup of its own, and sees it as the root of the host's kind of cgroup tree.
: "${dir:?}"

needed_controllers=(cpu memory pids)

has_cgroup_v2_only() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

hands_down_controllers() {
  local controller
  for controller in "${needed_controllers[@]}"; do
    grep -qw "$controller" "$1/cgroup.subtree_control" || return 1
  done
}

# On v2 a cgroup that holds processes cannot hand controllers down, so this takes the nearest ancestor that does.
v2_parent() {
  local parent controller
  parent=/sys/fs/cgroup$(sed -n 's|/$||; s/^0:://p' /proc/self/cgroup)
  until [[ $parent == /sys/fs/cgroup ]] || hands_down_controllers "$parent"; do parent=${parent%/*}; done
  for controller in "${needed_controllers[@]}"; do
    grep -qw "$controller" "$parent/cgroup.subtree_control" && continue
    echo "+$controller" >"$parent/cgroup.subtree_control" ||
      die "cannot enable the $controller controller in $parent; in a container, move its processes to a child cgroup"
    echo "$controller" >>"$dir/enabled-controllers"
  done
  echo "$parent"
}

# Prints where nodes' cgroups go, one line for each hierarchy. On v1 that is the caller's cgroup, whose limits then apply.
parent_cgroups() {
  local controller path
  if has_cgroup_v2_only; then
    v2_parent
    return
  fi
  while IFS=: read -r _ controller path; do
    controller=${controller#name=}
    controller=/sys/fs/cgroup/${controller:-unified}
    [[ ! -e $controller/cgroup.procs ]] || echo "$controller${path%/}"
  done </proc/self/cgroup
}

create_cgroups() {
  local node=$1 parent cgroup setting
  parent_cgroups >"$dir/parent-cgroups"
  while read -r parent; do
    cgroup=$parent/podprof-$(<"$dir/id")-$node
    echo "$cgroup" >>"$dir/$node.cgroups"
    mkdir "$cgroup"
    if ! has_cgroup_v2_only && [[ -e $parent/cpuset.cpus ]]; then
      for setting in cpuset.cpus cpuset.mems; do cat "$parent/$setting" >"$cgroup/$setting"; done
    fi
  done <"$dir/parent-cgroups"
}

join_cgroups() {
  local cgroup
  while read -r cgroup; do echo $$ >"$cgroup/cgroup.procs"; done <"$dir/$1.cgroups"
}

remove_cgroups() {
  local list=$dir/$1.cgroups cgroup deadline=$((SECONDS + 60))
  [[ -e $list ]] || return 0
  while read -r cgroup; do
    # A cgroup stays busy for a moment after its last process was killed.
    until [[ ! -e $cgroup ]] || find "$cgroup" -depth -type d -delete 2>/dev/null; do
      ((SECONDS < deadline)) || die "$cgroup still holds processes"
      sleep 0.1
    done
  done <"$list"
  rm "$list"
}

restore_controllers() {
  local controller
  [[ -e $dir/enabled-controllers ]] || return 0
  while read -r controller; do
    # The kernel refuses while another cluster uses the controller.
    echo "-$controller" 2>/dev/null >/sys/fs/cgroup/cgroup.subtree_control || true
  done <"$dir/enabled-controllers"
}

# Runs as a node's init, in its new mount and cgroup namespaces.
mount_node_cgroups() {
  local controller
  if has_cgroup_v2_only; then
    umount --lazy /sys/fs/cgroup
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir /sys/fs/cgroup/init
    echo $$ >/sys/fs/cgroup/init/cgroup.procs
    sed 's/\</+/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
    return
  fi
  umount --lazy /sys/fs/cgroup
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controller _; do
    case $controller in
    '') mount --mkdir -t cgroup2 cgroup2 /sys/fs/cgroup/unified ;;
    name=*) mount --mkdir -t cgroup -o "none,$controller" cgroup "/sys/fs/cgroup/${controller#name=}" ;;
    *) mount --mkdir -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller" ;;
    esac
  done </proc/self/cgroup
}
