# shellcheck shell=bash disable=SC2154 # .ci/run sets the variables
# The stages of .ci/run that configure, install and distribute.

no_files_in() { if find "$1" ! -type d | grep .; then fail "make uninstall left these files"; fi; }
files_in() { (cd "$1" && find . ! -type d | sort); }

# The tool in the moved prefix $1 must load the plugins beside it, with or without a GPU.
check_moved_plugins() {
    local plugin
    LD_DEBUG=files "$1/bin/davit-info" >"$work/loaded" 2>&1
    for plugin in davit-cuda.so davit-hip.so; do
        grep -q "file=$1/.*/$plugin " "$work/loaded" || fail "the moved prefix lost $plugin"
    done
}

stage_install() {
    build_main
    rm -rf "$work/prefix" "$work/staged"
    make_in "$main" install DESTDIR="$work/staged"
    [[ ! -e $work/prefix ]] || fail "make install wrote outside DESTDIR"
    if grep -r -l -F "$work/staged" "$work/staged"; then fail "these files mention DESTDIR"; fi
    check_moved_plugins "$work/staged$work/prefix"

    make_in "$main" install
    diff <(files_in "$work/prefix") <(files_in "$work/staged$work/prefix")
    make_in "$main" installcheck
    make_in "$main" uninstall
    no_files_in "$work/prefix"
}

stage_abi() { build_main && make_in "$main" abi-check; }

stage_baseline() { build_main && make_in "$main" abi-baseline; }

# A part that is demanded and missing stops configure, which says why.
stage_options() {
    local demand output
    for demand in '--with-cuda=/nonexistent' '--with-hip=/nonexistent' '--with-mpi=/nonexistent' \
        '--enable-fortran FC=false' '--enable-fortran FCFLAGS=-std=f2018' --enable-loops; do
        # shellcheck disable=SC2086 # several options
        if output=$(configure_in options "${no_gpu[@]}" --without-mpi --disable-fortran $demand 2>&1)
        then
            fail "configure accepted $demand"
        fi
        grep 'was asked for, but' <<<"$output"
    done
}

# Enters an empty directory with a copy of the examples.
new_user() {
    rm -rf "${work:?}/$1"
    mkdir -p "$work/$1/user"
    cp -r --parents examples tests/install "$work/$1/user"
    cd "$work/$1" || return
}

load_module() {
    eval "$(MODULEPATH=$PWD/prefix/share/modulefiles modulecmd bash load davit)"
    [[ $(command -v davit-info) == "$PWD/prefix/bin/davit-info" ]] || fail "the module did not load"
}

# adopt tours|pkg-config|cmake|fpm DIRECTORY
adopt() { mkdir "$2" && (cd "$2" && sh ../user/tests/install/adopt "$1"); }

hide_autotools() {
    local tool
    mkdir hidden
    for tool in /usr/bin/{autoconf,autoheader,autom4te,autoreconf,automake*,aclocal*,libtoolize,m4}; do
        printf '#!/bin/sh\nexit 127\n' >"hidden/${tool##*/}"
    done
    chmod +x hidden/*
    PATH=$PWD/hidden:$PATH
}

# Every compiler's command in the log $1 has the user's flags, and none has -Werror.
check_user_flags() {
    grep -E '^libtool: compile:|^(gcc|gfortran) ' "$1" >commands
    if grep -v -E 'gcc .* -O0 -DUSERS_C |gfortran .* -O0 -fbacktrace ' commands; then
        fail "these commands lack the user's flags"
    fi
    if grep -e -Werror commands; then fail "-Werror is on by default"; fi
}

# Shared libraries from the tarball, built beside its sources, which must not change.
build_tarball() {
    build_main
    make_in "$main" dist
    if comm -23 <(git ls-files | grep -v '^\.' | sort) \
        <(tar -tzf "$main"/davit-*.tar.gz | cut -d/ -f2- | sort) | grep .; then
        fail "the tarball lacks these files"
    fi

    new_user tarball
    hide_autotools
    mkdir -p trees/build
    tar -xzf "$main"/davit-*.tar.gz -C trees
    touch unpacked
    (cd trees/build && sh ../davit-*/configure -q --prefix="$work/tarball/prefix" --disable-static \
        "${no_gpu[@]}" CFLAGS='-O0 -DUSERS_C' FCFLAGS='-O0 -fbacktrace' >/dev/null)
    make -C trees/build -j"$jobs" V=1 >make.log
    check_user_flags make.log
    touch built
}

# Installs that build and hides it. The prefix is used through its modulefile, and then moved.
stage_tarball() {
    build_tarball
    make_in trees/build install
    mv trees trees.hidden
    (
        load_module
        adopt pkg-config by-hand
        adopt fpm by-fpm
    )

    mv prefix moved
    export PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig PKG_CONFIG='pkg-config --define-prefix'
    CMAKE_PREFIX_PATH=$PWD/moved adopt cmake by-cmake
    # shellcheck disable=SC2046 # several flags
    cc user/tests/install/tour.c $($PKG_CONFIG --cflags --libs davit) -o after-move
    ./after-move
    moved/bin/davit-info --version
}

# Static libraries from a clone of the last commit, built in the source tree.
stage_clone() {
    new_user clone
    git clone -q "file://$top" davit
    (cd davit && autoreconf -i >/dev/null 2>&1 &&
        ./configure -q --prefix="$work/clone/prefix" --disable-shared "${no_gpu[@]}" \
            "${unoptimized[@]}" >/dev/null)
    make_in davit install
    rm -rf davit
    load_module
    adopt tours by-hand
    adopt cmake by-cmake
}

# What `make distcheck` would add to the stages above, done in the tarball's build to save another.
# The few tests are those that read files of the source tree.
stage_distcheck() {
    if [[ -f $work/tarball/built && -d $work/tarball/trees.hidden ]]; then
        cd "$work/tarball" || return
        mv trees.hidden trees
    else
        build_tarball
    fi
    DAVIT_TEST_BACKENDS=host DAVIT_TEST_RANKS=2 make_in trees/build check \
        TESTS='tests/module/code tests/trace/*.sh'
    make_in trees/build dist
    diff <(tar -tzf "$main"/davit-*.tar.gz | sort) <(tar -tzf trees/build/davit-*.tar.gz | sort)
    rm trees/build/davit-*.tar.gz
    make_in trees/build distclean >/dev/null
    if find trees/build ! -type d | grep .; then fail "make distclean left these files"; fi
    if find trees/davit-* -newer unpacked | grep .; then fail "the build wrote to these sources"; fi
}

# Each optional part is left out in turn.
stage_parts() {
    local without
    for without in --without-cuda --without-hip --without-mpi --disable-fortran; do
        echo "$without"
        rm -rf "$work/parts"
        configure_in parts --prefix="$work/parts/prefix" "${one_gpu_each[@]}" "$without" \
            "${unoptimized[@]}"
        make_in "$work/parts" install
        DAVIT_TEST_RANKS=2 make_in "$work/parts" installcheck
        DAVIT_TEST_RANKS=2 DAVIT_TEST_BACKENDS=host make_in "$work/parts" check \
            TESTS='*.sh tests/device/no_device'
    done
}
