"""Cinder's writes that change nothing that a `resource` rule reads."""

from webhook.model.request import OTHER
from webhook.services.cinder.on_volume import action
from webhook.services.operation import ANY_ACTION, ANY_WRITE, Endpoint, Operation

# The operations that are actions on a volume.
_ACTIONS = {
    # A server's disks are those that Nova lists, whatever Cinder has noted.
    "volume-attachment": (
        "os-attach", "os-detach", "os-force_detach", "os-reserve", "os-unreserve",
        "os-begin_detaching", "os-roll_detaching", "os-initialize_connection",
        "os-terminate_connection",
    ),
    "volume-revert": ("revert",),  # Cinder reverts only the data, and only at the same size
    "volume-flags": ("os-set_bootable", "os-update_readonly_flag"),
    "volume-upload": ("os-volume_upload_image",),
    "volume-migrate": ("os-migrate_volume",),  # the scheduler keeps the volume in its zone
    "volume-reset-state": ("os-reset_status",),
    # With these, Nova ends an extend, a retype or a migration that was judged when it began.
    "volume-callback": ("os-extend_volume_completion", "os-migrate_volume_completion"),
    "volume-image-metadata-show": ("os-show_image_metadata",),
    OTHER: (ANY_ACTION,),
}  # fmt: skip

# The operations that are every write at or below some paths, but for those declared one by one.
_PATHS = {
    "volume-attachment": ("attachments",),
    "volume-snapshot-manage": (
        "snapshots", "os-snapshot-manage", "manageable_snapshots", "group_snapshots", "cgsnapshots",
    ),
    "volume-backup-manage": ("backups",),
    "volume-transfer-manage": ("os-volume-transfer", "volume-transfers"),
    # Cinder refuses to delete a type, or to change its encryption, while a volume has the type.
    "volume-type-manage": ("types", "default-types"),
    "volume-group-manage": ("groups", "consistencygroups"),
    "volume-group-type-manage": ("group_types",),
    "volume-qos-manage": ("qos-specs",),
    "volume-quota-update": ("os-quota-sets", "os-quota-class-sets"),
    "volume-service-manage": ("os-services", "os-hosts", "clusters", "workers"),
    "volume-message-delete": ("messages",),
}  # fmt: skip


def _endpoints(name: str) -> tuple[Endpoint, ...]:
    below = (Endpoint(ANY_WRITE, f"{path}/**") for path in _PATHS.get(name, ()))
    return (*map(action, _ACTIONS.get(name, ())), *below)


OPERATIONS = (
    Operation("volume-snapshot-create", (Endpoint("POST", "snapshots"),)),
    Operation("volume-snapshot-delete", (Endpoint("DELETE", "snapshots/*"),)),
    Operation("volume-backup-create", (Endpoint("POST", "backups"),)),
    Operation("volume-backup-delete", (Endpoint("DELETE", "backups/*"),)),
    *(Operation(name, _endpoints(name)) for name in _ACTIONS | _PATHS),
)
