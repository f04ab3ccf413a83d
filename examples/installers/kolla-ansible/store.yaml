# Give the proxies one store in kolla-ansible's MariaDB. First add a line to passwords.yml,
# `nova_admission_database_password:`, and have `kolla-genpwd` fill it in. Then run:
#
#   ansible-playbook -i INVENTORY store.yaml -e @/etc/kolla/globals.yml -e @/etc/kolla/passwords.yml
- name: Tell ProxySQL of the user, since it refuses users that it does not know
  hosts: loadbalancer
  gather_facts: false
  become: true
  serial: 1
  tasks:
    - name: Write the user beside those of the OpenStack services
      ansible.builtin.copy:
        content: "{{ {'mysql_users': [user]} | to_nice_yaml }}"
        dest: "{{ node_config_directory | default('/etc/kolla') }}/proxysql/users/nova-admission.yaml"
        mode: "0660"
      vars:
        user:
          username: nova_admission
          password: "{{ nova_admission_database_password }}"
          default_hostgroup: "{{ mariadb_default_database_shard_id | default(0) | int * 10 }}"
          transaction_persistent: 1
          active: 1
      no_log: true
      register: _user

    - name: Restart ProxySQL, which briefly interrupts the database connections that it carries
      ansible.builtin.command:
        argv: ["{{ kolla_container_engine | default('docker') }}", restart, proxysql]
      when: _user is changed

- name: Set up the store
  hosts: control
  gather_facts: false
  become: true
  roles:
    - role: ../../ansible/roles/nova_admission_store
      nova_admission_database_host: "{{ kolla_internal_vip_address }}"
      nova_admission_database_admin_host: "{{ groups['mariadb'] | first }}"
      nova_admission_database_admin_password: "{{ database_password }}"
      nova_admission_database_exec: ["{{ kolla_container_engine | default('docker') }}", exec, -i, mariadb]
