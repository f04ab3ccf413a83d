# local-disks and flavor-manage at their default params, for the calls of workload.py.
#
# It is written to be quick: the inventory is indexed by id, and it does none of the work that
# the workload does not need, such as other path spellings, legacy mappings or redaction.
package nova

gib := 1073741824

caller := data.tokens[input.headers["X-Auth-Token"]]

path := split(trim_prefix(input.path, "/v2.1/"), "/")

default operation := "other"

operation := "boot" if {
	input.method == "POST"
	input.path == "/v2.1/servers"
}

operation := "flavor-create" if {
	input.method == "POST"
	input.path == "/v2.1/flavors"
}

operation := "resize" if {
	input.method == "POST"
	input.body.resize
	path[2] == "action"
}

operation := "flavor-delete" if {
	input.method == "DELETE"
	path[0] == "flavors"
}

verdict := {"allowed": false, "status": 403, "operation": operation, "violations": [forbidden]} if {
	forbidden
} else := {"allowed": false, "status": min({v.status | some v in violations}), "operation": operation, "violations": violations} if {
	count(violations) > 0
} else := {"allowed": true, "status": 200, "operation": operation, "violations": []}

violation(rule, status, field, message, hint) := {
	"rule": rule, "status": status, "field": field, "message": message, "hint": hint,
}

diskless(f) if lower(f.extra_specs["admission:local_disks"]) == "false"

# flavor-manage

forbidden := violation("flavor-manage/role-required", 403, "", message, hint) if {
	verb := {"flavor-create": "create", "flavor-delete": "delete"}[operation]
	not "admin" in caller.roles
	message := sprintf(
		"Managing flavors (compute_extension:flavormanage, which Nova now calls os_compute_api:os-flavor-manage:%s) needs one of these roles: admin.",
		[verb],
	)
	hint := "Ask an administrator to make the change, or to give you such a role in this project."
}

violations contains violation("flavor-manage/name-is-free", 409, "flavor.name", message, "Choose another name.") if {
	operation == "flavor-create"
	data.flavor_names[input.body.flavor.name]
	message := sprintf("There is already a flavor named %s.", [input.body.flavor.name])
}

violations contains violation("flavor-manage/id-is-free", 409, "flavor.id", message, "Choose another id.") if {
	operation == "flavor-create"
	data.flavors[input.body.flavor.id]
	message := sprintf("There is already a flavor with the id %s.", [input.body.flavor.id])
}

# local-disks: boot

server := input.body.server

flavor := data.flavors[server.flavorRef]

mappings := object.get(server, "block_device_mapping_v2", [])

root_hint := "Put the root disk on a volume, with `openstack server create --image IMAGE --boot-from-volume SIZE_GB` or `--volume VOLUME`, or choose a flavor with local disks."

volume_hint := "For more space, add a volume with `openstack server create --block-device source_type=blank,destination_type=volume,volume_size=SIZE_GB`."

is_root(mapping) if to_number(mapping.boot_index) == 0

volume_backed if {
	some mapping in mappings
	is_root(mapping)
	mapping.destination_type == "volume"
}

role(mapping) := "root" if {
	is_root(mapping)
} else := "swap" if {
	mapping.guest_format == "swap"
} else := "ephemeral" if {
	mapping.destination_type == "local"
} else := "data"

local_disks contains {"origin": "request", "role": role(mapping), "field": field} if {
	some index, mapping in mappings
	mapping.destination_type != "volume"
	not is_root(mapping)
	field := sprintf("server.block_device_mapping_v2[%d]", [index])
}

flavor_disks contains {"origin": "flavor", "role": name, "field": "server.flavorRef"} if {
	some name, key in {"swap": "swap", "ephemeral": "OS-FLV-EXT-DATA:ephemeral"}
	flavor[key] > 0
	not name in {disk.role | some disk in local_disks}
}

violations contains violation("local-disks/mapping-required", 400, "server.block_device_mapping_v2", message, root_hint) if {
	operation == "boot"
	diskless(flavor)
	count(mappings) == 0
	message := sprintf("Flavor %s has no local disks, and the request has no block device mapping.", [flavor.name])
}

violations contains violation("local-disks/root-is-volume", 400, "server.block_device_mapping_v2", message, root_hint) if {
	operation == "boot"
	diskless(flavor)
	count(mappings) > 0
	not volume_backed
	message := sprintf("Flavor %s has no local disks, and the root disk is not a volume.", [flavor.name])
}

violations contains violation("local-disks/no-local-disk", 400, disk.field, message, volume_hint) if {
	operation == "boot"
	diskless(flavor)
	some disk in (local_disks | flavor_disks)
	message := sprintf("Flavor %s has no local disks, but the %s adds a local %s disk.", [flavor.name, disk.origin, disk.role])
}

violations contains violation("local-disks/image-fits-volume", 400, field, message, "Ask for a volume of at least that size.") if {
	operation == "boot"
	diskless(flavor)
	some index, mapping in mappings
	mapping.source_type == "image"
	mapping.destination_type == "volume"
	image := data.images[mapping.uuid]
	needed := max([image.min_disk, ceil(image.size / gib), ceil(image.virtual_size / gib)])
	size := to_number(mapping.volume_size)
	size < needed
	field := sprintf("server.block_device_mapping_v2[%d]", [index])
	message := sprintf(
		"Image %s needs %d GiB, but the %s volume that it would be written to has %d GiB.",
		[image.name, needed, role(mapping), size],
	)
}

# local-disks: resize

violations contains violation("local-disks/resize-keeps-local-disks", 400, "resize.flavorRef", message, "Resize to a flavor with local disks.") if {
	operation == "resize"
	new := data.flavors[input.body.resize.flavorRef]
	diskless(new)
	old := data.servers[path[1]].flavor
	not diskless(old)
	message := sprintf(
		"The server's flavor %s has local disks and flavor %s has none, so the server cannot be resized to it.",
		[old.original_name, new.name],
	)
}

# local-disks: flavor create

violations contains violation("local-disks/flag-is-boolean", 400, "flavor.local_disks", "local_disks must be a boolean.", "Send true or false.") if {
	operation == "flavor-create"
	flag := input.body.flavor.local_disks
	not is_boolean(flag)
}

violations contains violation("local-disks/disk-required", 400, "flavor.disk", "disk is required for a flavor with local disks.", "Give the root disk's size.") if {
	operation == "flavor-create"
	object.get(input.body.flavor, "local_disks", true) != false
	not input.body.flavor.disk
}

violations contains violation("local-disks/no-local-size", 400, sprintf("flavor.%s", [key]), message, "Leave it out.") if {
	operation == "flavor-create"
	input.body.flavor.local_disks == false
	some key in ["disk", "OS-FLV-EXT-DATA:ephemeral", "swap"]
	size := to_number(input.body.flavor[key])
	size > 0
	message := sprintf("%s is %d, but it must be 0 or absent for a flavor without local disks.", [key, size])
}
