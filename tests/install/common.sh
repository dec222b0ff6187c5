# shellcheck shell=bash
# Shared by the checks in this folder. Each works on a clone of HEAD in a scratch folder.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT
cd "$scratch"
unset IBMATRIX IBMATRIX_BUILD
git clone --quiet "file://$root" source
source/tests/rigs/fat-tree 3 2 2 >tree.net

# build [CMAKE_OPTION]...    into ./build, with the rigs, which then find it
# shellcheck disable=SC2120
build() {
    export IBMATRIX_BUILD=$scratch/build
    cmake -S source -B build -DIBMATRIX_RIGS=ON -DCMAKE_INSTALL_PREFIX:PATH=prefix "$@" >/dev/null
    cmake --build build --parallel "$(nproc)" >/dev/null
}

# expect_bad_cable FOLDER
expect_bad_cable() {
    jq -e '[.findings[] | select(.severity == "fault") | [.kind, .where[].name]]
           == [["slow-link", "leaf1", "spine0"]]' "$1/report.json" >/dev/null &&
        echo "ok: $1 names the bad cable"
}

# main_job FOLDER COMMAND...    runs COMMAND --out FOLDER on tree.net, with one bad cable
main_job() {
    "$root/tests/rigs/verbs-fabric" -f 'slow leaf1>spine0 25' tree.net -- "${@:2}" --out "$1" ||
        (($? == 1))
    expect_bad_cable "$1"
}

# new_debian_root FOLDER    a minimal one, with the clone in /source
new_debian_root() {
    local release mirror
    "$root/tests/install-packages" debootstrap
    # shellcheck disable=SC2016
    read -r release mirror < <(apt-get indextargets --format '$(CODENAME) $(REPO_URI)' 'Label: Debian')
    debootstrap --variant=minbase "$release" "$1" "$mirror" >/dev/null
    echo "127.0.0.1 localhost" >"$1/etc/hosts" # debootstrap leaves it to the installer
    cp -r source "$1/"
}

# inside ROOT SCRIPT    where apt starts no service
inside() {
    install -m 755 <(printf '#!/bin/sh\nexit 101\n') "$1/usr/sbin/policy-rc.d"
    # shellcheck disable=SC2016
    unshare --mount --pid --fork --kill-child sh -ec '
        mount --rbind /dev "$0/dev"; mount -t tmpfs none "$0/dev/shm"
        mount -t proc none "$0/proc"; mount --rbind /sys "$0/sys"
        PATH=/usr/sbin:/usr/bin HOME=/root exec chroot "$0" bash -ec "$1"' "$@"
}
