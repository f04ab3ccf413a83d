- name: Prepare every host before any is changed
  any_errors_fatal: true
  ansible.builtin.import_tasks: prepare.yaml

- name: Swap the link  # in one step, so the service never reads half a folder
  ansible.builtin.file:
    path: "{{ nova_admission_link }}"
    src: "{{ _release.path }}"
    state: link
    follow: false
  when: _difference.rc != 0
  register: _swap
  ignore_errors: true  # the wait fails then, and all roll back

- name: Wait for the new hash and revision
  ansible.builtin.command:
    argv: "{{ _status + [_release.path, '--revision=' ~ _revision] }}"
  register: _arrival
  changed_when: false
  failed_when: false

- name: List the hosts that do not serve it, or no longer answer
  ansible.builtin.set_fact:
    _behind: >-
      {{ ansible_play_hosts_all | zip(ansible_play_hosts_all | map('extract', hostvars)
           | map(attribute='_arrival.rc', default=1)) | selectattr('1') | map('first') }}
    # `status` names a replica's store of reservations if its rules need one.
    _stores: >-
      {{ ansible_play_hosts_all | map('extract', hostvars) | map(attribute='_arrival.stdout', default='')
           | map('regex_search', '(?<=  store )[0-9a-f]{8}') | select | unique }}

- name: Roll back
  ansible.builtin.import_tasks: roll_back.yaml
  when: _behind | length > 0 or _stores | length > 1

- name: Find the folders of earlier runs
  ansible.builtin.find:
    paths: "{{ nova_admission_releases }}"
    patterns: release-*
    file_type: directory
  register: _releases

- name: Delete all but the current folder and the one before
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  vars:
    unused: >-
      {{ _releases.files | map(attribute='path') | reject('eq', _release.path)
           | reject('search', _previous.stat.lnk_target | default('/none') | basename ~ '$') }}
  loop: "{{ unused if _swap is changed else [_release.path] }}"
  changed_when: _swap is changed
