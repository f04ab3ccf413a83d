# Have the replicas on all controllers share their reservations in MariaDB. One host needs none of
# this. Keep nova_admission_database_password in a vault, and give:
#
#   ansible-playbook -i INVENTORY store.yaml -e nova_admission_database_host=db.example.com \
#       -e @vault.yaml --ask-vault-pass
- name: Set up the store of reservations
  hosts: control
  gather_facts: false
  become: true
  roles: [nova_admission_store]
