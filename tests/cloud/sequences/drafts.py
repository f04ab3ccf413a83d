"""Random calls of each kind. The services accept most of them, and a good share break a rule."""

from tests.cloud.sequences import cinder_drafts, neutron_drafts, nova_drafts, steps
from tests.cloud.sequences.drafting import Draft

BY_SERVICE = {
    "nova": nova_drafts.KINDS,
    "cinder": cinder_drafts.KINDS,
    "neutron": neutron_drafts.KINDS,
}
KINDS = {name: kind for kinds in BY_SERVICE.values() for name, kind in kinds.items()}


def draw(random, world, name, target):
    kind = KINDS[name]
    is_admin = kind.admin or (target and target.get("locked")) or random.random() < 0.3
    who = "admin" if is_admin else "member"
    (service,) = (each for each, kinds in BY_SERVICE.items() if name in kinds)
    if service != "nova":
        method, path, body = kind.draft(Draft(random, world, target, who, steps.V2))
        spelling = steps.SPELLERS[service](random, method, path)
        return steps.Step(name, who, "", method, path, steps.V2, *spelling, body, service)
    version = random.choice([each for each in nova_drafts.VERSIONS if each >= kind.since])
    method, path, body = kind.draft(nova_drafts.NovaDraft(random, world, target, who, version))
    server_id = target["id"] if target and path.startswith("/servers/") else ""
    spelling = steps.spelt(random, version, method, path)
    return steps.Step(name, who, server_id, method, path, version, *spelling, body)
