# Required: nova_admission_source, the folder of policies and their tests on this machine.
nova_admission_revision: >-
  {{ lookup('pipe', 'git -C ' ~ nova_admission_source | quote ~ ' describe --always --dirty') }}

nova_admission_checks: [check, test]  # `test` fails if the folder has no tests

# These fit examples/deploy/nova-admission.service.
nova_admission_command: /opt/nova-admission/bin/nova-admission
nova_admission_link: /etc/nova-admission/policies
nova_admission_releases: /etc/nova-admission/releases  # the role deletes old folders in here
nova_admission_other_policies: [builtin]               # the rest of what `serve` is given
nova_admission_url: http://127.0.0.1:8080
nova_admission_ca_file: ""                             # for an https URL
nova_admission_wait_seconds: 30
