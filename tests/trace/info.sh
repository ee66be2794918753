#!/bin/sh
# davit-info's text, options and exit statuses.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
info=${top_builddir:?}/src/tools/davit-info

# run STATUS COMMAND...
run() {
    wanted=$1 status=0
    shift
    "$@" >"$work/out" 2>"$work/err" || status=$?
    [ "$status" -eq "$wanted" ] && return
    cat "$work/out" "$work/err"
    echo "$*: exit status $status, not $wanted"
    exit 1
}

# shows out|err PATTERN
shows() {
    grep -q -e "$2" "$work/$1" && return
    cat "$work/$1"
    echo "no line matches: $2"
    exit 1
}

run 0 env DAVIT_TIMELINE="$work/job" DAVIT_LOG_FILE="$work/job" DAVIT_TRACE=yes "$info"
cat "$work/out"
shows out "^  $DAVIT_BACKEND  *in use, [1-9]"
shows out '^    memory  *[0-9.]* GiB$'
shows out '^  DAVIT_TRACE=on$'
[ "$(ls "$work")" = "$(printf 'err\nout')" ] || { echo "it wrote the job's files"; exit 1; }

run 0 env DAVIT_BACKEND=check DAVIT_CHECK_DEVICES=3 DAVIT_CHECK_PEERS=pairs "$info"
shows out '^   1 yes   -  no$'

run 1 env CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1 DAVIT_BACKEND=gpu "$info"
shows err '^davit-info: DAVIT_BACKEND is gpu, but there is none'
shows out '^  cuda   not available: .*cuda'
shows out '^  hip    not available: .*hip'
shows out '^  host   available, 1 device$'

# HIP reads CUDA's variable only in want of its own. The empty file stands for a plugin.
mkdir "$work/plugins" && : >"$work/plugins/davit-hip.so"
hidden() { run 1 env -u ROCR_VISIBLE_DEVICES DAVIT_PLUGIN_PATH="$work/plugins" DAVIT_BACKEND=hip \
    CUDA_VISIBLE_DEVICES=-1 "$@" "$info"; }
hidden env -u HIP_VISIBLE_DEVICES
shows err 'CUDA_VISIBLE_DEVICES hides'
hidden HIP_VISIBLE_DEVICES=0
shows err 'no device node /dev/kfd opens\|the hip plugin does not load'

run 1 env DAVIT_SCHEDULE=fast "$info"
shows err 'DAVIT_SCHEDULE.*spin'
shows out '^  DAVIT_SCHEDULE is not valid$'

run 0 "$info" --version
shows out '^davit-info (Davit) [0-9]'
run 0 "$info" --help
shows out '--json'
run 2 "$info" --jsn
shows err "no option '--jsn'"
# shellcheck disable=SC2016 # the inner shell expands it
run 1 sh -c '"$0" >/dev/full' "$info"
shows err 'cannot write'
