# shellcheck shell=bash disable=SC2154
# lock_output CORPUS OUT: create OUT, and keep other runs out of it while this shell or any process
# that it starts lives. CORPUS may be empty. Reads the script's $root.
lock_output() {
  "$root/steps/engine/lock.py" create "$2/.diar-lock" "$1"
  exec 9<>"$2/.diar-lock"
  DIAR_RUN=$(uname -n):$$
  export DIAR_RUN
  "$root/steps/engine/lock.py" take "$2/.diar-lock" <&9
}
