- name: Require a password that needs no quoting in SQL or in a URL
  ansible.builtin.assert:
    that: nova_admission_database_password | string is match('[A-Za-z0-9_.~-]+\Z')
    fail_msg: >-
      nova_admission_database_password may hold only letters, digits and _ . ~ -
      Make one with: openssl rand -hex 24
    quiet: true

# Both passwords go by stdin. Ansible would put a task's `environment` on a command line.
- name: Make the database and its user
  ansible.builtin.command:
    argv: "{{ nova_admission_database_exec + ['sh', '-c', with_password, 'sh'] + nova_admission_database_client }}"
    stdin: |
      {{ nova_admission_database_admin_password }}
      CREATE DATABASE IF NOT EXISTS nova_admission;
      CREATE USER IF NOT EXISTS {{ user }};
      ALTER USER {{ user }};
      GRANT ALL ON nova_admission.* TO 'nova_admission'@'%';
    expand_argument_vars: false
  vars:
    with_password: IFS= read -r MYSQL_PWD && export MYSQL_PWD && exec "$@"
    user: "'nova_admission'@'%' IDENTIFIED BY '{{ nova_admission_database_password }}'"
  run_once: true
  delegate_to: "{{ nova_admission_database_admin_host }}"
  no_log: true
  register: _made
  changed_when: false
  failed_when: false

- name: Show MariaDB's error, without the statement that it may quote
  ansible.builtin.fail:
    msg: "{{ _made.stderr | default(_made.msg, true) | replace(nova_admission_database_password | string, '***') }}"
  when: _made.rc != 0

- name: Write the URL where only root can read it
  ansible.builtin.copy:
    content: >
      mysql+pymysql://nova_admission:{{ nova_admission_database_password }}@{{
      nova_admission_database_host }}/nova_admission{{
      '?' if nova_admission_database_options else '' }}{{ nova_admission_database_options }}
    dest: "{{ nova_admission_database_file }}"
    mode: "0600"
  no_log: true
  register: _url

- name: Restart the replicas, one host at a time
  ansible.builtin.command:
    # The pause lets a replica become ready before the next one stops.
    argv: "{{ ['sh', '-c', '\"$@\" && sleep \"$0\"', nova_admission_restart_seconds | string] + nova_admission_restart }}"
    expand_argument_vars: false
  throttle: 1
  when: _url is changed
