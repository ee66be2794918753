# shellcheck shell=sh
# Part of tests/run: turns the manifest into jobs. Expects `set -f`, $manifest, $kinds, $selection.

entries() { sed -n "s/^$1 //p" "${manifest:?}"; }
words() { printf '%s\n' "$1" | tr ',' ' '; }
has_word() { case " $1 " in *" $2 "*) true ;; *) false ;; esac }

# Prints "KIND NAME" for each test that the command line selects.
selected_tests() {
    while read -r kind name; do
        has_word "${kinds:?}" "$kind" || continue
        for pattern in ${selection:-*}; do
            # shellcheck disable=SC2254 # it is a pattern
            case $name in $pattern | ${pattern%/}/*) echo "$kind $name" && break ;; esac
        done
    done <"$manifest"
}

# Prints why tests of kind $1 cannot be built; nothing if they can.
why_not_built() {
    case $1 in
    c) echo "$CMOCKA_MISSING" ;;
    c_mpi) echo "${MPI_MISSING:+no MPI: }${MPI_MISSING:-$CMOCKA_MISSING}" ;;
    plain_mpi) echo "${MPI_MISSING:+no MPI: }$MPI_MISSING" ;;
    fortran) echo "${FORTRAN_MISSING:+no Fortran: }$FORTRAN_MISSING" ;;
    fortran_mpi) echo "${MPI_FORTRAN_MISSING:+no Fortran with MPI: }$MPI_FORTRAN_MISSING" ;;
    cxx) [ -n "$CXX" ] || echo "no C++ compiler was found" ;;
    esac
}

# Sets test_backends, test_ranks, test_timeout and test_variants for the test named $1.
read_options() {
    test_backends='host check cuda hip' test_ranks='' test_timeout=600 test_variants=-
    for option in $(entries option); do
        # shellcheck disable=SC2254 # it is a pattern
        case $1 in ${option%%:*}) ;; *) continue ;; esac
        key=${option#*:} && key=${key%%=*}
        values=$(words "${option#*=}")
        case $key in
        backends) test_backends=$(echo "$values" | sed 's/gpu/cuda hip/') ;;
        ranks) test_ranks=$values ;;
        timeout) test_timeout=$values ;;
        [A-Z]*) test_variants=$(for value in $values; do echo "$key=$value"; done) ;;
        *) echo "tests/run: unknown test option $option" >&2 && exit 2 ;;
        esac
    done
}

# Narrows the rank counts $1 of a test to those that the user asked for, if any are among them.
rank_counts() {
    asked=$(words "${DAVIT_TEST_RANKS-}") common=
    for count in $1; do
        if has_word "$asked" "$count"; then common="$common $count"; fi
    done
    echo "${common:-${1:-${asked:-1 2 3 8}}}"
}

# plan_test KIND NAME WANTED USABLE: prints the arguments of each job, or records a skip.
plan_test() {
    read_options "$2"
    wanted_here='' usable_here=''
    for backend in $test_backends; do
        if has_word "$3" "$backend"; then wanted_here="$wanted_here $backend"; fi
        if has_word "$4" "$backend"; then usable_here="$usable_here $backend"; fi
    done
    [ -n "$wanted_here" ] || return 0

    why=$(why_not_built "$1") counts=-
    case $1 in *_mpi)
        counts=$(rank_counts "$test_ranks")
        [ -n "$MPIEXEC" ] || why=${why:-no MPI launcher was found; set MPIEXEC}
        ;;
    esac
    [ -n "$usable_here" ] || why=${why:-it needs one of:$wanted_here}
    [ -z "$why" ] || { record SKIP "$2: $why" && return; }

    for backend in $usable_here; do
        for count in $counts; do
            for variant in $test_variants; do
                echo "$1 $2 $backend $count $variant ${DAVIT_TEST_TIMEOUT:-$test_timeout}"
            done
        done
    done
}
