# shellcheck shell=bash
# Runs nova-admission as a proxy in front of Nova, and points the catalog at it. The paste filter
# would starve here: DevStack's Nova may have only two workers, and lookups need a free one.

function install_nova_admission {
    # An environment of its own keeps it clear of OpenStack's upper constraints.
    local source=${GITDIR[nova-admission]}
    "$PYTHON" -m venv "$NOVA_ADMISSION_DATA/venv"
    "$NOVA_ADMISSION_DATA/venv/bin/pip" install --constraint "$source/constraints.txt" \
        --editable "${source}[openstack]"
}

function start_nova_admission {
    local nova="$NOVA_SERVICE_PROTOCOL://$NOVA_SERVICE_HOST/compute"
    local proxy="http://$SERVICE_HOST:$NOVA_ADMISSION_PORT"
    local program=$NOVA_ADMISSION_DATA/venv/bin/nova-admission
    local policies=" --policies ${NOVA_ADMISSION_POLICIES//:/ --policies }"

    (umask 077 && openssl rand -hex 32 >"$NOVA_ADMISSION_DATA/secret")
    # Tempest refuses keys that it does not know, hence opt-in.
    run_process nova-admission "$program serve $policies --os-cloud devstack-admin \
        --upstream $nova --local-disks-key opt-in --log $NOVA_ADMISSION_DATA/log \
        --host $(ipv6_unquote "$SERVICE_LISTEN_ADDRESS") --port $NOVA_ADMISSION_PORT \
        --secret-file $NOVA_ADMISSION_DATA/secret $NOVA_ADMISSION_FLAGS"
    "$program" status "$proxy" --wait "$SERVICE_TIMEOUT" ||
        die $LINENO "nova-admission did not start. See: journalctl -u devstack@nova-admission"

    local id url
    openstack --os-cloud devstack-system-admin endpoint list -f value -c ID -c URL |
        while read -r id url; do
            if [[ $url == "$nova"/* ]]; then
                openstack --os-cloud devstack-system-admin endpoint set "$id" \
                    --url "$proxy${url#"$nova"}"
            fi
        done
}

if is_service_enabled nova-admission; then
    case "$1 ${2:-}" in
        "stack install") install_nova_admission ;;
        "stack extra") start_nova_admission ;;
        "unstack "*) stop_process nova-admission ;;
        "clean "*) rm -rf "$NOVA_ADMISSION_DATA" ;;
    esac
fi
