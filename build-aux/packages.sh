# shellcheck shell=sh
# Finds and installs missing Debian packages, for quickstart and CI. It looks for the tools and not
# for the packages, so that a cluster's own compilers and MPI are used where they are loaded.

missing_packages=

have() { command -v "${1%% *}" >/dev/null 2>&1; }

# Open MPI's wrapper adds its flags only when it is given a file.
have_header() { ${2:-${CC:-cc}} -E -include "$1" -x c /dev/null >/dev/null 2>&1; }

# need PACKAGES TEST...: notes PACKAGES as missing unless TEST succeeds.
need() {
    packages=$1
    shift
    "$@" 2>/dev/null || missing_packages="$missing_packages $packages"
}

need_hip() {
    have "${HIPCC:-hipcc}" || [ -x /opt/rocm/bin/hipcc ] ||
        need 'libamdhip64-dev hipcc rocm-device-libs' false
}

have_cmocka() { [ -n "${CMOCKA_LIBS-}" ] || "${PKG_CONFIG:-pkg-config}" --exists cmocka; }
have_nvcc() { have "${NVCC:-nvcc}" || [ -x "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" ]; }

have_python() { "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info < (3, 10))'; }
have_pip() { "${PYTHON:-python3}" -m pip --version >/dev/null; }
have_fparser() {
    "${PYTHON:-python3}" "${source:-.}/loops/bundle.py" "${FPARSER_PATH-}" >/dev/null 2>&1
}

# fetch_fparser DIRECTORY: Debian's package is too old, and the system's Python is left alone.
fetch_fparser() {
    "${PYTHON:-python3}" -m pip install -q --upgrade --no-deps --target "$1" fparser==0.2.5 &&
        export FPARSER_PATH="$1"
}

# Sets $as_root to the command that gives the right to install; fails if there is none.
may_install() {
    have apt-get || return 1
    as_root='env'
    [ "$(id -u)" -ne 0 ] || return 0
    as_root='sudo env'
    have sudo && { sudo -n true 2>/dev/null || { [ -t 0 ] && sudo -v; }; }
}

apt_get() { $as_root DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"; }

# Installs what `need` has noted, or lists it and fails.
install_missing() {
    [ -n "$missing_packages" ] || return 0
    echo "Missing packages:$missing_packages"
    if may_install; then
        echo "Installing them with apt-get."
        # One unreachable source fails the update, and the others may still be enough.
        apt_get update || :
        # shellcheck disable=SC2086 # a list
        apt_get install -y --no-install-recommends $missing_packages >/dev/null &&
            missing_packages= && return 0
    fi
    cat >&2 <<MESSAGE
They could not be installed. On Debian or Ubuntu, run as root:

  apt-get install$missing_packages

Elsewhere, install their equivalents or load their modules. Then run this again.
MESSAGE
    return 1
}
