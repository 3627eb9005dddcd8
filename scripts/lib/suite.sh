# shellcheck shell=bash
# The stages of the test suite: what each runs, and which run together.
# shellcheck source=scripts/lib/stages.sh
source "$(dirname "${BASH_SOURCE[0]}")/stages.sh"
source "$root/scripts/lib/tools.sh"
source "$root/scripts/lib/kernel.sh"

unit_directory=$root/build
pytest_options=()
# These start first, so that no long stage is left to run alone at the end.
longest_stages=(capture runtimes web scripts kernels)

# Each folder of tests/ that holds pytest files is a stage.
all_stages() {
  printf '%s\n' lint unit web
  find "$root/tests" -mindepth 2 -name 'test_*.py' -printf '%P\n' | cut -d/ -f1 | sort -u
}

# sudo would drop these variables.
privileged() {
  local name settings=(PODPROF_CACHE="$cache" PYTHONDONTWRITEBYTECODE=1)
  for name in PATH TMPDIR "${!PODPROF_@}" {A,UB,T}SAN_OPTIONS; do [[ ! -v $name ]] || settings+=("$name=${!name}"); done
  as_root env "${settings[@]}" "$@"
}

run_pytest() { privileged /usr/bin/python3 -m pytest -q -p no:cacheprovider --durations=5 "${pytest_options[@]}" "$@"; }

# run_unit_tests PATTERN
run_unit_tests() { ctest --test-dir "$unit_directory" --parallel "$(nproc)" --output-on-failure --no-tests=error -R "$1"; }

# The browser tests record their own captures, which takes root.
run_web_tests() {
  local status=0
  scripts/web npm run --silent test || status=1
  privileged scripts/web npm run --silent test:browser && return $status
}

run_stage() {
  case $1 in
  lint) scripts/lint . ;;
  unit) run_unit_tests . ;;
  web) run_web_tests ;;
  # A file's tests share their fixtures, so they stay in one lane.
  cluster) run_pytest tests/cluster -m 'not alone' --numprocesses "${PODPROF_LANES:-4}" --dist loadfile --max-worker-restart 0 ;;
  *) run_pytest "tests/$1" -m 'not alone' ;;
  esac
}

# run_stages NAME...: the pods of the cluster's tests would starve other tests, so those come after, and share a few
# places. The linters would starve the pods, as `nice` does not count between cgroups or sessions, so they come last.
run_stages() {
  local name queued=() alone
  [[ " $* " != *" cluster "* ]] || start_stage cluster run_stage cluster
  await_stages
  for name in "${longest_stages[@]}" "$@"; do
    [[ " $* " != *" $name "* || " lint cluster ${queued[*]} " == *" $name "* ]] || queued+=("$name")
  done
  for name in "${queued[@]}"; do
    while (($(count_running "${queued[@]}") >= ${PODPROF_STAGES:-$(nproc)})); do await_a_stage; done
    start_stage "$name" run_stage "$name"
  done
  await_stages
  mapfile -t alone < <(grep -rls --include='test_*.py' 'mark\.alone' "${@/#/tests/}" | sort)
  ((${#alone[@]} == 0)) || start_stage alone run_pytest -m alone "${alone[@]}"
  await_stages
  [[ " $* " != *" lint "* ]] || start_stage lint run_stage lint
  await_stages
}

# Tests install what they need when they first need it. This does so earlier, while the compiler has the CPUs.
fetch_tools() {
  local specs
  need_package_list test lint cluster image workloads vm
  need_kubernetes
  need_etcd
  need_helm
  kernel_folder 5.10 amd64 >/dev/null
  kernel_folder 6.1 amd64 >/dev/null
  while read -ra specs; do
    need_conda "${specs[@]}" </dev/null
  done < <(grep -v '^#' "$root/scripts/packages/conda.txt")
}
