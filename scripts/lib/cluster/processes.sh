# shellcheck shell=bash
# A cluster's processes. Each part has NAME.pid and NAME.log in the cluster's folder. The part named "sandbox" is
# the init of a PID namespace that holds all the others, so nothing outlives it.
: "${dir:?}"

# Prints a live process's id and start time, which together cannot come to mean another process.
identity() {
  local stat fields
  { read -r stat <"/proc/${1:-none}/stat"; } 2>/dev/null || return 1
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != Z ]] && echo "$1 ${fields[19]}"
}

is_alive() { [[ $(identity "${1%% *}") == "$1" ]]; }

is_running() { [[ -e $dir/$1.pid ]] && is_alive "$(<"$dir/$1.pid")"; }

# Prints the id of a part's own process. What was spawned is unshare or nsenter, which waits outside for it.
process_of() { is_running "$1" && pgrep -P "$(cut -d' ' -f1 "$dir/$1.pid")"; }

# spawn NAME COMMAND...: runs it apart from the terminal, so that Ctrl-C reaches only the caller.
spawn() {
  local name=$1
  shift
  setsid env --default-signal --chdir="$dir" "$@" >>"$dir/$name.log" 2>&1 </dev/null &
  identity $! >"$dir/$name.pid" || die "$name did not start: $(tail -n 3 "$dir/$name.log")"
  disown
}

spawn_inside() { spawn "$1" nsenter -t "$(process_of sandbox)" --mount --net --pid --wdns="$dir" "${@:2}"; }

inside() { nsenter -t "$(process_of sandbox)" --mount --net "$@"; }

# Kills a part as a crash would.
kill_part() {
  local process
  while is_running "$1"; do
    if process=$(process_of "$1"); then kill -KILL "$process" 2>/dev/null || true; fi
    sleep 0.1
  done
  rm -f "$dir/$1.pid"
}

fail_with_log() {
  tail -n 15 "$dir/$1.log" >&2
  die "$2"
}

# await PART COMMAND...: repeats the command until it succeeds, for as long as that part lives.
await() {
  local part=$1 limit=${PODPROF_CLUSTER_TIMEOUT:-300} start=$SECONDS
  shift
  until "$@" >/dev/null 2>&1; do
    is_running "$part" || fail_with_log "$part" "$part ended; the end of its log is above"
    ((SECONDS - start < limit)) ||
      fail_with_log "$part" "$part was not ready in $limit s; on a slow machine raise PODPROF_CLUSTER_TIMEOUT"
    sleep 0.5
  done
}
