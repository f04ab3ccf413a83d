- name: Name the revision
  ansible.builtin.set_fact:
    _revision: "{{ nova_admission_revision | string | trim }}"

- name: Look at the link
  ansible.builtin.stat:
    path: "{{ nova_admission_link }}"
  register: _previous

- name: Require a link
  ansible.builtin.assert:
    that: _previous.stat.islnk | default(false)
    fail_msg: >-
      {{ nova_admission_link }} must be a link to the folder that is served.
      Move that folder aside, and link to it.
    quiet: true

- name: Make the folder of releases
  ansible.builtin.file:
    path: "{{ nova_admission_releases }}"
    state: directory
    mode: "0755"

- name: Make an empty folder, so that no deleted file lives on
  ansible.builtin.tempfile:
    path: "{{ nova_admission_releases }}"
    prefix: release-
    state: directory
  register: _release
  changed_when: false

- name: Let the service read it
  ansible.builtin.file:
    path: "{{ _release.path }}"
    mode: "0755"
  changed_when: false

- name: Copy the policies
  ansible.builtin.copy:
    src: "{{ nova_admission_source }}/"
    dest: "{{ _release.path }}/"
    local_follow: true
    mode: "0644"
    directory_mode: "0755"
  changed_when: false

- name: Write the revision
  ansible.builtin.copy:
    content: "{{ _revision }}\n"
    dest: "{{ _release.path }}/REVISION"
    mode: "0644"
  changed_when: false

- name: Check and test them, with the version that will serve them
  ansible.builtin.command:
    argv: "{{ [nova_admission_command, item] + nova_admission_other_policies + [_release.path] }}"
  loop: "{{ nova_admission_checks }}"
  changed_when: false

- name: Compare them with what is served
  ansible.builtin.command:
    argv: [diff, --recursive, --brief, "{{ nova_admission_link }}/", "{{ _release.path }}"]
  register: _difference
  changed_when: false
  failed_when: false
