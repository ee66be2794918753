#!/bin/sh
# Random nests give the compiler's own results. DAVIT_TEST_NESTS sets their number, and
# DAVIT_TEST_SEED the seed of the first. Each needs a kernel of its own, so several programs run at
# once: DAVIT_TEST_JOBS, or one for each core.
# shellcheck source=tests/loops/common.sh
. "${top_srcdir:?}/tests/loops/common.sh"

batch=50 first=${DAVIT_TEST_SEED:-1} jobs=${DAVIT_TEST_JOBS:-$(nproc)}
last=$((first + ${DAVIT_TEST_NESTS:-200} - 1))
export DAVIT_CC_FLAGS="${DAVIT_CC_FLAGS:--O1}" DAVIT_CACHE=off # which compiles soonest

run_share() {
    for seed in $(seq $((first + $1 * batch)) $((jobs * batch)) "$last"); do
        mkdir "$work/$seed" && cd "$work/$seed"
        "$PYTHON" "$here/nests.py" "$seed" $((last - seed < batch ? last - seed + 1 : batch)) >nests.f90
        build nests -w -ffree-line-length-none nests.f90
        ./nests
    done
}

shares=
for share in $(seq 0 $((jobs - 1))); do
    run_share "$share" &
    shares="$shares $!"
done
status=0
for share in $shares; do wait "$share" || status=1; done
exit $status
