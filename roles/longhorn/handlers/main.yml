---
- name: Restart multipathd
  ansible.builtin.service:
    name: multipathd
    state: restarted
  when: longhorn_multipathd.stdout_lines | first | default('') == 'active'

# The kubelet counts huge pages only when it starts.
- name: Explain what is left to do
  ansible.builtin.debug:
    msg: Pods get the huge pages once the kubelet has restarted.
  when: not longhorn_v2_restart_kubelet | bool
  listen: Offer the huge pages

- name: Find the kubelet's unit
  ansible.builtin.service_facts:
  when: longhorn_v2_restart_kubelet | bool
  listen: Offer the huge pages

- name: Restart the kubelet
  ansible.builtin.service:
    name: "{{ item }}"
    state: restarted
  loop: "{{ longhorn_kubelet_units }}"
  when:
    - longhorn_v2_restart_kubelet | bool
    - ansible_facts.services[item ~ '.service'].state | default('') == 'running'
  throttle: 1
  listen: Offer the huge pages
