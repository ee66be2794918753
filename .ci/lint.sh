# shellcheck shell=bash
# The stages of .ci/run that read the code. Each runs all of its tools before it fails.

# The tour stands for a user's program and is never edited.
tracked() { git ls-files -- "$@" ':!tests/install/tour.c'; }

scripts() { git grep -I -l -E '^(#!.*[/ ](ba)?sh|# shellcheck shell=.*)$' -- ':!*.md'; }

stage_lint() {
    local status=0
    tracked '*.c' '*.h' '*.cu' '*.cuh' | xargs clang-format --dry-run --Werror || status=1
    tracked '*.f90' '*.F90' | xargs fortitude check --output-format concise || status=1
    tracked '*.py' bench/render | xargs ruff check --quiet || status=1
    tracked '*.py' bench/render | xargs ruff format --quiet --check || status=1
    mypy --no-error-summary loops bench/render || status=1
    scripts | xargs shellcheck -x || status=1
    return $status
}

# Prints make's value of the expression $1 in the main build.
make_value() { make -s -C "${main:?}" --eval "value: ; \$(info $1)" value | head -n 1; }

# tidy FLAGS < FILES. Several files to a process, since clang-tidy is slow to start.
tidy() {
    (cd "$main" && sed "s|^|${top:?}/|" |
        xargs -d '\n' -P "${jobs:?}" -n 8 sh -c "clang-tidy --quiet \"\$@\" -- -std=c11 $1" sh 2>&1 |
        sed '/^[0-9]* warnings* generated\.$/d')
}

# shellcheck disable=SC2016 # make expands these
stage_tidy() {
    local status=0 common cuda
    configure_main
    common=$(make_value '-Ifortran/include $(mpi_cppflags)')
    cuda=$(make_value '$(CUDA_CPPFLAGS)')
    tracked '*.c' ':!tests/device/rocm.c' | tidy "$common -DDAVIT_PLUGIN_CUDA $cuda" || status=1
    tracked 'src/backend/gpu/*.c' tests/device/rocm.c |
        tidy "$(make_value '$(davit_hip_so_CPPFLAGS)')" || status=1
    return $status
}
