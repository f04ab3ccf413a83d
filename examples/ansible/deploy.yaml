# Put a folder of policies on every controller, or on none:
#
#   ansible-playbook -i INVENTORY deploy.yaml -e nova_admission_source=$PWD/policies
- name: Deploy admission policies
  hosts: control
  gather_facts: false
  become: true
  roles: [nova_admission_policies]
