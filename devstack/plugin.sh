# shellcheck shell=bash
# Runs nova-admission as a proxy in front of Nova, and points the catalog at it. The paste filter
# would starve here: DevStack's Nova may have only two workers, and lookups need a free one.

function check_python_for_nova_admission {
    local python=${NOVA_ADMISSION_PYTHON:-$PYTHON}
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        die $LINENO "nova-admission needs Python 3.11 or later, which $python is not." \
            "Install one, and name it in local.conf: NOVA_ADMISSION_PYTHON=/usr/bin/python3.12"
}

function install_nova_admission {
    # An environment of its own keeps it clear of OpenStack's upper constraints.
    local source=${GITDIR[nova-admission]}
    "${NOVA_ADMISSION_PYTHON:-$PYTHON}" -m venv --clear "$NOVA_ADMISSION_DATA/venv"
    "$NOVA_ADMISSION_DATA/venv/bin/pip" install --constraint "$source/constraints.txt" \
        --editable "${source}[openstack]"
}

function start_nova_admission {
    local nova=$1 proxy=$2
    local program=$NOVA_ADMISSION_DATA/venv/bin/nova-admission
    local policies=" --policies ${NOVA_ADMISSION_POLICIES//:/ --policies }"
    local tls="" trust=()
    if [[ $proxy == https:* ]]; then
        tls="--tls-cert $DEVSTACK_CERT --tls-key $DEVSTACK_CERT"
        trust=(--ca-file "$SSL_BUNDLE_FILE")
    fi

    (umask 077 && openssl rand -hex 32 >"$NOVA_ADMISSION_DATA/secret")
    # Tempest refuses keys that it does not know, hence opt-in.
    run_process nova-admission "$program serve $policies --os-cloud devstack-admin \
        --upstream $nova --local-disks-key opt-in --log $NOVA_ADMISSION_DATA/log \
        --host $(ipv6_unquote "$SERVICE_LISTEN_ADDRESS") --port $NOVA_ADMISSION_PORT $tls \
        --secret-file $NOVA_ADMISSION_DATA/secret $NOVA_ADMISSION_FLAGS"
    "$program" status "$proxy" "${trust[@]}" --wait "$SERVICE_TIMEOUT" ||
        die $LINENO "nova-admission did not start. See: journalctl -u devstack@nova-admission"
}

function point_catalog_at_nova_admission {
    local nova=$1 proxy=$2 id url
    openstack --os-cloud devstack-system-admin endpoint list -f value -c ID -c URL |
        while read -r id url; do
            if [[ $url == "$nova"/* ]]; then
                openstack --os-cloud devstack-system-admin endpoint set "$id" \
                    --url "$proxy${url#"$nova"}"
            fi
        done
}

function prove_nova_admission {
    if [[ " $NOVA_ADMISSION_FLAGS " == *" --dry-run "* ]]; then
        echo "nova-admission is in a dry run, so it enforces nothing."
        return
    fi
    "$NOVA_ADMISSION_DATA/venv/bin/python" \
        "${GITDIR[nova-admission]}/examples/deploy/prove_enforcement.py" --os-cloud devstack-admin ||
        die $LINENO "nova-admission does not guard every compute endpoint. See the lines above."
}

function put_nova_admission_in_front {
    local nova="$NOVA_SERVICE_PROTOCOL://$NOVA_SERVICE_HOST/compute"
    local proxy="$NOVA_SERVICE_PROTOCOL://$SERVICE_HOST:$NOVA_ADMISSION_PORT"
    start_nova_admission "$nova" "$proxy"
    point_catalog_at_nova_admission "$nova" "$proxy"
    prove_nova_admission
}

if is_service_enabled nova-admission; then
    case "$1 ${2:-}" in
        "stack pre-install") check_python_for_nova_admission ;;
        "stack install") install_nova_admission ;;
        "stack extra") put_nova_admission_in_front ;;
        "unstack "*) stop_process nova-admission ;;
        "clean "*) rm -rf "$NOVA_ADMISSION_DATA" ;;
    esac
fi
