- name: Put the link back
  ansible.builtin.file:
    path: "{{ nova_admission_link }}"
    src: "{{ _previous.stat.lnk_target }}"
    state: link
    follow: false
  when: _swap is changed

- name: Wait for the old hash
  ansible.builtin.command:
    argv: "{{ _status + [nova_admission_link] }}"
  register: _return
  changed_when: false
  failed_when: false

- name: Report
  ansible.builtin.fail:
    msg: >-
      {% if _behind %}{{ _revision }} did not arrive on {{ _behind | join(', ') }}, so it was rolled back.
      {% else %}The rules of {{ _revision }} need one store of reservations, but each host has its own,
      so it was rolled back. Run store.yaml first.{% endif %}
      This host said: {{ _arrival.stdout }} {{ _arrival.stderr }}
      It now says: {{ _return.stdout }} {{ _return.stderr }}
