#!/usr/bin/env bash
# Install what the cloud tests and Tempest need. Run again, it leaves alone what is there.
#
#   ~/.cache/real-nova       Nova and Placement
#   ~/.cache/real-keystone   Keystone and the `openstack` client
#   ~/.cache/real-storage    Glance, Cinder and Neutron
#   ~/.cache/real-ansible    Ansible and kolla-ansible
#   ~/.cache/real-tempest    Tempest
#   ~/.cache/real-gateways   Traefik and Caddy, from conda-forge
#   ~/.cache/real-prometheus promtool, node_exporter and the Pushgateway, unpacked from Debian
#   the system               nginx, HAProxy and MariaDB, from Debian
#
# $XDG_CACHE_HOME replaces ~/.cache. $PYTHON (default: python3) builds the virtual
# environments, and if it is set, builds anew those of another Python. The pins were made on 3.11.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}
conda_pins="traefik=3.7.1 caddy=2.11.2"
debian_packages=(nginx haproxy mariadb-server)
PATH=$PATH:/usr/sbin

fail() {
    echo "setup.sh: $*" >&2
    exit 1
}

is_of_chosen_python() {
    local base='import sys; print(sys.base_prefix, sys.version)'
    [[ -z ${PYTHON:-} || $("$PYTHON" -c "$base") == "$("$1/bin/python" -c "$base")" ]]
}

# In each folder a copy of the pins marks a finished install, so an interrupted or outdated
# one is redone.
install_python() {
    local venv=$cache/real-$1 pins=$2
    cmp -s "$pins" "$venv/installed-pins.txt" && is_of_chosen_python "$venv" && return
    echo "Installing $1 in $venv"
    "${PYTHON:-python3}" -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --no-compile --no-deps --requirement "$pins"
    cp "$pins" "$venv/installed-pins.txt"
}

install_conda() {
    local prefix=$cache/real-gateways
    [[ -f $prefix/installed-pins.txt && $(<"$prefix/installed-pins.txt") == "$conda_pins" ]] && return
    command -v micromamba >/dev/null ||
        fail "Traefik and Caddy come from conda-forge. Install micromamba and run this again."
    echo "Installing Traefik and Caddy in $prefix"
    rm -rf "$prefix"
    # shellcheck disable=SC2086  # one argument for each pin
    micromamba create --quiet --yes --prefix "$prefix" --override-channels \
        --channel conda-forge $conda_pins >/dev/null
    echo "$conda_pins" >"$prefix/installed-pins.txt"
}

install_debian() {
    command -v nginx >/dev/null && command -v haproxy >/dev/null &&
        command -v mariadbd >/dev/null && return
    [[ $EUID -eq 0 ]] && command -v apt-get >/dev/null ||
        fail "nginx, HAProxy or MariaDB is missing. On Debian: sudo apt-get install ${debian_packages[*]}"
    echo "Installing ${debian_packages[*]}"
    apt-get update --quiet=2
    DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --no-install-recommends \
        "${debian_packages[@]}" >/dev/null
}

# Unpacked and not installed, since the packages would start three services.
unpack_prometheus() {
    local prefix=$cache/real-prometheus package
    [[ -f $prefix/unpacked ]] && return
    command -v apt-get >/dev/null || fail "promtool comes from Debian, so this needs apt-get."
    echo "Unpacking Prometheus in $prefix"
    mkdir -p "$prefix"
    cd "$prefix"
    apt-cache show prometheus >/dev/null 2>&1 || apt-get update --quiet=2
    apt-get download --quiet=2 prometheus prometheus-node-exporter prometheus-pushgateway
    for package in *.deb; do dpkg --extract "$package" .; done
    rm -- *.deb
    touch unpacked
}

from_debian() {
    install_debian
    unpack_prometheus
}

installs=()
in_background() {
    "$@" &
    installs+=($!)
}

in_background from_debian
in_background install_conda
for name in nova keystone storage ansible; do
    in_background install_python "$name" "$here/rig/$name.requirements.txt"
done
in_background install_python tempest "$here/../tempest/requirements.txt"

status=0
for install in "${installs[@]}"; do
    wait "$install" || status=1
done
exit $status
