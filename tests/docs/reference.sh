#!/bin/sh
# The reference has every public call with Fortran's arguments, and the manual names no other.
# shellcheck source=tests/docs/common.sh
. "${top_srcdir:?}/tests/docs/common.sh"
export LC_ALL=C

c_names() {
    cat src/include/davit/*.h | tr '\n' ' ' | sed -E 's,/\*([^*]|\*+[^*/])*\*+/,,g' |
        grep -oE '(davit_status |char \*)davit_[a-z_]+\(' | sed 's/.*[ *]//; s/($//'
}

# Prints NAME(ARGUMENT,...) for each declaration.
fortran_calls() {
    cat fortran/*.[fF]90 fortran/*.inc fortran/mpi/*.[fF]90 fortran/mpi/*.inc |
        sed 's/!.*//; s/subroutine specific_/subroutine davit_/; s/HALO_CALL/davit_halo_exchange/' | tr '\n&' '  ' |
        grep -oE '(subroutine|function) davit_[a-z_]+\([^)]*\)' | cut -d ' ' -f 2- | tr -d ' ' |
        sed -E 's/,?stat,errmsg\)/)/; s/(,[af]1,)([af][0-9]+,)+([af][0-9]+,)/\1\3/'
}

c_names >"$work/headers"
grep -qx davit_copy "$work/headers" || fault "found no calls in the headers"
while read -r name; do
    grep -q "\`${name}[(\`]" docs/reference.md || fault "the reference lacks $name"
done <"$work/headers"

# Of a generic procedure without a specific_NAME, only the name is checked, below.
grep -oE 'davit_[a-z_]+\([^)]*\)' docs/reference.md | sed 's/…,//; s/[][ ]//g' >"$work/listed"
fortran_calls | grep -v '^davit_callback(' | sort -u >"$work/modules"
grep -qx 'davit_stream_sync(stream)' "$work/modules" || fault "found no calls in the modules"
while read -r call; do
    grep -qxF "$call" "$work/listed" || ! grep -q "^${call%%(*}(" "$work/listed" ||
        fault "the reference gives other arguments than Fortran's $call"
    grep -q "\`${call%%(*}[(\`]" docs/reference.md || fault "the reference lacks Fortran's $call"
done <"$work/modules"

# A name that ends in _ is a prefix, and is left out.
grep -rhoE '\<(davit|DAVIT)_[A-Za-z0-9_]+' bench build-aux fortran m4 src tests \
    configure.ac quickstart --exclude-dir=docs | sort -u >"$work/known"
sed -n 's/^DVT_SETTING(\([A-Z_]*\),.*/DAVIT_\1/p' src/*/settings.def src/*/*/settings.def \
    >>"$work/known"
grep -noE '\<(davit|DAVIT)_[A-Za-z0-9_]*[A-Za-z0-9]\>' README.md NEWS docs/*.md |
    awk -F : 'NR == FNR { known[$0]; next } !($3 in known)' "$work/known" - |
    while read -r place; do fault "$place is no name of Davit's"; done
verdict
