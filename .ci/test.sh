# shellcheck shell=bash disable=SC2154 # .ci/run sets the variables
# The stages of .ci/run that run the suite.

stage_check() {
    ./quickstart check
    # Without cmocka the suite would pass by skipping.
    grep -q "CMOCKA_MISSING=''" "$main/tests/config.sh"
}

stage_demo() { timeout 900 ./quickstart demo; }

stage_copies() {
    build_main
    DAVIT_TEST_CASES=100000 DAVIT_TEST_TIMEOUT=1200 make_in "$main" check TESTS=tests/copy/property
}

# The dialect's list under two compilers that the main build does not use: Clang for the CPU, and a
# later hipRTC than Debian's.
# shellcheck disable=SC2016,SC2046 # make expands these, to several words
stage_dialect() {
    local hip=$work/hip
    build_main
    DAVIT_CC=clang DAVIT_TEST_BACKENDS=host make_in "$main" check TESTS=tests/module/dialect
    if [[ ! -e $hip/lib/libhiprtc.so ]] && ! { have micromamba &&
        timeout 300 micromamba create -y -q -p "$hip" -c conda-forge hip-runtime-amd >/dev/null; }
    then
        echo "SKIP: hipRTC: it takes micromamba and conda-forge's hip-runtime-amd"
        echo "0 passed, 0 failed, 1 skipped"
        return
    fi
    make_in "$main" tests/libsupport.la
    cd "$main" || return
    ./libtool --silent --tag=CC --mode=link cc -std=c11 -isystem "$hip/include" \
        $(make_value '$(DEFS) $(davit_hip_so_CPPFLAGS)') "$top/tests/module/rtc.c" \
        "$top/src/backend/gpu/compile.c" $(make_value '$(unit_test_ldadd)') \
        "-Wl,$hip/lib/libhiprtc.so,$hip/lib/libamdhip64.so,-rpath,$hip/lib" -o "$work/hiprtc"
    top_srcdir=$top "$work/hiprtc"
}

# Sanitizers of this age misread the size of a kernel's thread-local data, now and then.
sanitizer_options=allocator_may_return_null=1:intercept_tls_get_addr=0

# Nor can they place their shadow memory under wide address randomization.
check_sanitized() {
    local fixed=()
    if setarch -R true 2>/dev/null; then fixed=(setarch -R); fi
    "${fixed[@]}" make -s --no-print-directory -j"$jobs" V=1 LIBTOOLFLAGS=--silent \
        -C "$work/$1" check "${@:2}"
}

# This is also the build with MPICH, which spins while it waits, and so gets two ranks where a test
# allows. -Og compiles the tests in half the time of -O1.
stage_address() {
    local flags='-g1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all'
    configure_in address "${no_gpu[@]}" "${mpi_fortran[@]}" MPICC=mpicc.mpich CFLAGS="-Og $flags" \
        FCFLAGS="-O0 $flags" LDFLAGS="$flags"
    grep -q "MPIEXEC='.*mpich'" "$work/address/tests/config.sh"
    cc -O2 -D_GNU_SOURCE -shared -fPIC .ci/idle.c -o "$work/idle.so"
    export ASAN_OPTIONS=$sanitizer_options UBSAN_OPTIONS=print_stacktrace=1
    export LDFLAGS=$flags DAVIT_CHECK_SEED=1
    # MPI leaks, so under it only the tests' own balance of allocations looks for leaks.
    export MPIEXEC_FLAGS="-genv LD_PRELOAD $work/idle.so
        -genv ASAN_OPTIONS $ASAN_OPTIONS:detect_leaks=0:verify_asan_link_order=0"
    # These spend their time in compilers and in starting ranks, and are left to `check`.
    make_in "$work/address" tests/manifest
    sed -i -E '\,^script (bench|tests/(fortran/(heat|water)|docs|compilers|loops/[rt])),d' \
        "$work/address/tests/manifest"
    sed -i '\,^c_mpi tests/mpi/halo$,d' "$work/address/tests/manifest"
    printf 'option %s\n' tests/{check/sweep,module/cache}:backends=check \
        {tests/mpi/halo_grid,tests/collective/totals}:ranks=3 examples/poisson/fftw:ranks=4 \
        >>"$work/address/tests/manifest"
    check_sanitized address TESTS=--no-mpi
    DAVIT_TEST_BACKENDS=check DAVIT_TEST_RANKS=2 check_sanitized address TESTS=--mpi
}

# This is also the static build.
stage_thread() {
    configure_in thread --enable-static --disable-shared "${no_gpu[@]}" --with-mpi \
        --disable-fortran CFLAGS='-O1 -g1 -fsanitize=thread'
    export TSAN_OPTIONS="halt_on_error=1 $sanitizer_options" DAVIT_CHECK_SEED=2
    check_sanitized thread TESTS='--no-mpi tests/*/*threads*'
    TSAN_OPTIONS+=" suppressions=$top/.ci/thread.supp"
    DAVIT_TEST_BACKENDS=check DAVIT_TEST_RANKS=2 \
        check_sanitized thread TESTS='tests/mpi/queued tests/mpi/progress tests/message/threads'
}

# The kernels for every architecture of configure's defaults.
stage_architectures() {
    configure_in architectures --with-cuda --with-hip --without-mpi --disable-fortran
    make_in "$work/architectures" check TESTS='tests/module/code tests/device/no_device'
}

stage_compilers() { MAKEFLAGS=-j$jobs tests/compilers/run "$work/compilers"; }
