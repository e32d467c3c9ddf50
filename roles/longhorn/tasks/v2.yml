---
# Some of Ubuntu's kernels keep these modules in a package of their own; others have no such package.
- name: Install Ubuntu's extra modules, where there are any
  ansible.builtin.package:
    name: linux-modules-extra-{{ ansible_facts.kernel }}
    state: present
  register: longhorn_extra_modules
  failed_when:
    - longhorn_extra_modules is failed
    - "'No package matching' not in longhorn_extra_modules.msg"
  when: ansible_facts.distribution == 'Ubuntu'

- name: Look for ublk_drv, which only newer kernels have
  ansible.builtin.find:
    paths: /lib/modules/{{ ansible_facts.kernel }}
    patterns: modules.dep
    contains: \S*/ublk_drv\.ko
  register: longhorn_ublk

- name: Load the V2 engine's modules, now and at boot
  community.general.modprobe:
    name: "{{ item }}"
    persistent: present
  loop: "{{ longhorn_v2_modules + (['ublk_drv'] if longhorn_ublk.matched else []) }}"

- name: Count the huge pages
  ansible.builtin.slurp:
    src: /proc/sys/vm/nr_hugepages
  register: longhorn_pages_before

- name: Reserve the huge pages, now and at boot
  ansible.posix.sysctl:
    name: vm.nr_hugepages
    value: "{{ [longhorn_v2_pages | int, longhorn_pages_before.content | b64decode | int] | max | string }}"
    sysctl_file: /etc/sysctl.d/99-zz-longhorn.conf
    sysctl_set: true
    reload: false
  notify: Offer the huge pages

- name: Count the huge pages again
  ansible.builtin.slurp:
    src: /proc/sys/vm/nr_hugepages
  register: longhorn_pages_after

- name: Fail if memory is too fragmented
  ansible.builtin.fail:
    msg: >-
      The kernel found only {{ longhorn_pages_after.content | b64decode | int }} of {{ longhorn_v2_pages }} huge pages.
      Reboot the node, which reserves them while memory is free.
  when:
    - not ansible_check_mode
    - longhorn_pages_after.content | b64decode | int < longhorn_v2_pages | int
