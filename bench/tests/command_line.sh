#!/bin/sh
# Bad arguments and bad launchers end in an error that says what is wrong.
set -eu
bench=${top_builddir:?}/bench/davit-bench

# expect STATUS TEXT ARGUMENT...
expect() {
    wanted=$1 text=$2 status=0
    shift 2
    output=$("$bench" "$@" 2>&1) || status=$?
    case $status:$output in
    "$wanted":*"$text"*) ;;
    *) echo "$output" && echo "'$*' gave $status, and should give $wanted and '$text'" && exit 1 ;;
    esac
}

expect 0 'Usage: davit-bench' --help
expect 0 'MPI subarray datatypes' --list
expect 2 "no case is named 'halo'" halo
expect 2 '--help' --quickly
expect 2 '--help' --size
expect 2 "not '12x'" --size 12x
expect 2 'even' --size 9
expect 2 'from 8 to 512' --size 4096
expect 2 "not 'nan'" --seconds nan
expect 2 '--mpiexec takes a command' --mpiexec ' '

if [ -n "$MPI_MISSING" ]; then
    expect 0 'built without MPI' halo-host
    exit
fi

# Stand-ins for a launcher; each gets "-n 2 PROGRAM ARGUMENT...".
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
cd "$directory"
echo 'exec sleep 60' >hangs
echo 'exit 3' >fails
echo 'exit 0' >does-nothing
# It answers for both sides, whose tasks come last, and has them arrive at 1 and at $SECOND.
cat >answers <<'END'
for tasks; do :; done
echo "davit-bench-result ${tasks%,*} 1 1e-6 1 2"
echo "davit-bench-result ${tasks#*,} 1 3e-6 $SECOND 2"
END
export MPIEXEC_FLAGS=''

expect 1 "cannot start './missing'" --mpiexec ./missing halo-host
expect 1 'stopped at the time limit' --mpiexec 'sh hangs' --time-limit 0.2 halo-host
expect 1 'exited with status 3' --mpiexec 'sh fails' halo-host
expect 1 'ended without a result' --mpiexec 'sh does-nothing' halo-host
expect 1 "\"cannot start './a\"\",b'" --csv --mpiexec './a",b' halo-host

export SECOND=1.0000001
expect 0 '3.000,verified' --csv --mpiexec 'sh answers' halo-host
SECOND=1.001
expect 1 'Davit arrives at 1 and the baseline at 1.001' --mpiexec 'sh answers' halo-host
