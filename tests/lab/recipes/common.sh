# Loaded before each recipe.
set -euo pipefail
unset BASH_ENV
export DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8

# download_for ROOT FOLDER PACKAGE...: the packages, and what ROOT lacks of their dependencies.
download_for() {
    mkdir -p "$2/partial"
    apt-get install -yqq --download-only --reinstall --no-install-recommends -o APT::Sandbox::User=root \
        -o Debug::NoLocking=1 -o Dir::State::status="$1/var/lib/dpkg/status" \
        -o Dir::Cache::archives="$(realpath "$2")" "${@:3}"
    rmdir "$2/partial"
}

# download FOLDER PACKAGE...: the packages alone.
download() {
    mkdir -p "$1"
    (cd "$1" && apt-get download -qq -o APT::Sandbox::User=root "${@:2}")
}

# unpack FOLDER DEB...: their files, with no script run and no record kept.
unpack() {
    mkdir -p "$1"
    for deb in "${@:2}"; do
        dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$1" --keep-directory-symlink --exclude=./usr/share/doc
    done
}

# inside ROOT COMMAND...
inside() {
    unshare --mount --pid --fork --net sh -ec '
        mount -t proc proc "$0/proc"
        exec env -i PATH=/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive \
            "$(command -v chroot)" "$0" "$@"' "$@"
}
