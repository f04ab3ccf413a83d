apiVersion: nova-admission/v2
kind: Policy
name: project-zones
description: A project's servers run only in the zones that its Keystone tags name.
params:
  prefix: "zone:"   # openstack project set --tag zone:az1 PROJECT
variables:
  zones: >-
    project.tags.filter(tag, tag.startsWith(params.prefix))
    .map(tag, tag.substring(size(params.prefix)))
rules:
  # A project with no such tag may use no zone. A boot that names no zone is judged with the zone
  # "", so users must name one.
  - id: tagged-zone
    resource: server
    require: server.availability_zone != '' && server.availability_zone in variables.zones
    status: 403
    message: >-
      Project ${project.name} may use
      ${size(variables.zones) > 0 ? 'only ' + variables.zones.join(', ') : 'no zone'}, and the
      server ${server.availability_zone == '' ? 'could land in any zone'
      : 'could be in ' + server.availability_zone}.
    hint: Name one of its zones with --availability-zone, or ask the operators for another.
---
apiVersion: nova-admission/v2
kind: Test
name: project-zones
policies: [project-zones]
caller: {project_id: &lab 1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41, roles: [member]}
facts:
  servers:
    - &shelved
      id: shelved
      tenant_id: *lab
      status: SHELVED_OFFLOADED
      flavor: {id: "2"}
      OS-EXT-AZ:availability_zone: az2
      pinned_availability_zone: az2
    - &active {<<: *shelved, id: unpinned, status: ACTIVE, pinned_availability_zone: null}
    - {<<: *active, id: old, OS-EXT-AZ:availability_zone: az1, pinned_availability_zone: az1}
cases:
  - name: the project's zone
    request:
      server: &boot
        name: web
        flavorRef: "2"
        imageRef: &image aaaaaaaa-0000-4000-8000-000000000002
        availability_zone: az2
    expect: {allowed: true}
  - name: another zone
    request: {server: {<<: *boot, availability_zone: az1}}
    expect: {status: 403, rules: [project-zones/tagged-zone], message: lab may use only az2}
  - name: no zone
    request: {server: {name: web, flavorRef: "2", imageRef: *image}}
    expect: {rules: [project-zones/tagged-zone], message: could land in any zone}
  - name: an unshelve into another zone
    server: shelved
    request: {unshelve: {availability_zone: az1}}
    expect: {rules: [project-zones/tagged-zone]}
  - name: a migration by an admin whose own project may use the zone
    token: demo-admin
    server: unpinned
    request: {migrate: {host: compute-1}}
    expect: {rules: [project-zones/tagged-zone]}
  - name: an old server in another zone may be resized there
    server: old
    request: {resize: {flavorRef: "3"}}
    expect: {allowed: true}
  - name: when Keystone is down, the boot waits
    outage: [projects]
    request: {server: *boot}
    expect: {status: 503}
