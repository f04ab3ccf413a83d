# Each list of arguments ends where a folder's path is to be added.
_policies: "{{ nova_admission_other_policies | map('regex_replace', '^', '--policies=') + ['--policies'] }}"
# An outage of the cloud must not stop a roll-out, so `status` leaves the replicas' set-up to the alerts.
_status: >-
  {{ [nova_admission_command, 'status', nova_admission_url, '--ignore-setup',
      '--wait=' ~ nova_admission_wait_seconds]
     + (['--ca-file', nova_admission_ca_file] if nova_admission_ca_file else []) + _policies }}
