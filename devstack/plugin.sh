# shellcheck shell=bash
# Runs nova-admission as a proxy in front of Nova, and of Cinder and Neutron if asked, and points the
# catalog at it. The paste filter would starve here: an API may have only two workers, and lookups
# need a free one.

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
    local name=$1 service=$2 upstream=$3 proxy=$4
    local program=$NOVA_ADMISSION_DATA/venv/bin/nova-admission
    local policies=" --policies ${NOVA_ADMISSION_POLICIES//:/ --policies }"
    local tls="" trust=()
    if [[ $proxy == https:* ]]; then
        tls="--tls-cert $DEVSTACK_CERT --tls-key $DEVSTACK_CERT"
        trust=(--ca-file "$SSL_BUNDLE_FILE")
    fi

    # Each proxy has a log of its own, but all share one store of reservations.
    # Tempest refuses keys that it does not know, hence opt-in.
    run_process "$name" "$program serve $policies --os-cloud devstack-admin \
        --upstream $upstream --upstream-service $service --local-disks-key opt-in \
        --log $NOVA_ADMISSION_DATA/log${name#nova-admission} \
        --database sqlite:///$NOVA_ADMISSION_DATA/reservations.sqlite \
        --host $(ipv6_unquote "$SERVICE_LISTEN_ADDRESS") --port ${proxy##*:} $tls \
        --secret-file $NOVA_ADMISSION_DATA/secret $NOVA_ADMISSION_FLAGS"
    "$program" status "$proxy" "${trust[@]}" --wait "$SERVICE_TIMEOUT" ||
        die $LINENO "$name did not start, or cannot use the cloud. See: journalctl -u devstack@$name"
}

function point_catalog_at_nova_admission {
    local upstream=$1 proxy=$2 id url
    openstack --os-cloud devstack-system-admin endpoint list -f value -c ID -c URL |
        while read -r id url; do
            if [[ $url/ == "$upstream"/* ]]; then
                openstack --os-cloud devstack-system-admin endpoint set "$id" \
                    --url "$proxy${url#"$upstream"}"
            fi
        done
}

function prove_nova_admission {
    local service=$1
    if [[ " $NOVA_ADMISSION_FLAGS " == *" --dry-run "* ]]; then
        echo "nova-admission is in a dry run, so it enforces nothing."
        return
    fi
    "$NOVA_ADMISSION_DATA/venv/bin/nova-admission" doctor \
        --os-cloud devstack-admin --prove "$service" ||
        die $LINENO "nova-admission does not guard every endpoint of $service. See the lines above."
}

function guard_with_nova_admission {
    local name=$1 service=$2 upstream=$3 port=$4
    local proxy="${upstream%%:*}://$SERVICE_HOST:$port"
    start_nova_admission "$name" "$service" "$upstream" "$proxy"
    point_catalog_at_nova_admission "$upstream" "$proxy"
    prove_nova_admission "$service"
}

function put_nova_admission_in_front {
    (umask 077 && openssl rand -hex 32 >"$NOVA_ADMISSION_DATA/secret")
    guard_with_nova_admission nova-admission nova \
        "$NOVA_SERVICE_PROTOCOL://$NOVA_SERVICE_HOST/compute" "$NOVA_ADMISSION_PORT"
    if is_service_enabled nova-admission-cinder; then
        guard_with_nova_admission nova-admission-cinder cinder \
            "$CINDER_SERVICE_PROTOCOL://$CINDER_SERVICE_HOST/volume" "$NOVA_ADMISSION_CINDER_PORT"
    fi
    if is_service_enabled nova-admission-neutron; then
        guard_with_nova_admission nova-admission-neutron neutron \
            "$Q_PROTOCOL://$Q_HOST/$NEUTRON_ENDPOINT_SERVICE_NAME" "$NOVA_ADMISSION_NEUTRON_PORT"
    fi
}

function stop_nova_admission {
    local name
    for name in nova-admission nova-admission-cinder nova-admission-neutron; do
        stop_process "$name"
    done
}

if is_service_enabled nova-admission; then
    case "$1 ${2:-}" in
        "stack pre-install") check_python_for_nova_admission ;;
        "stack install") install_nova_admission ;;
        "stack extra") put_nova_admission_in_front ;;
        "unstack "*) stop_nova_admission ;;
        "clean "*) rm -rf "$NOVA_ADMISSION_DATA" ;;
    esac
fi
