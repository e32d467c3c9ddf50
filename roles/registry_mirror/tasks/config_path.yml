---
- name: Check that the configuration's version is plain
  ansible.builtin.assert:
    that: registry_mirror_version | int > 1 or registry_mirror_text is not search('(?m)^[^#]*plugins[.].io[.]containerd')
    fail_msg: >-
      {{ registry_mirror_config }} has the plugin names of version 2 or later, but does not give that version.
      Start it with `version = 2`, and check that containerd still runs.
    quiet: true

- name: Make the configuration's folder
  ansible.builtin.file:
    path: "{{ registry_mirror_config | dirname }}"
    state: directory
    mode: u+rwx

- name: Edit the configuration
  block:
    # In place and not as an import: containerd 1 lets an import replace the plugin's whole table.
    - name: Set config_path
      ansible.builtin.template:
        src: config.toml.j2
        dest: "{{ registry_mirror_config }}"
        mode: "{{ registry_mirror_stat.stat.mode | default('0644') }}"
        follow: true
        backup: true
        validate: >-
          sh -c '"$0" --config "$1" config dump | grep -q "config_path = .$2.$"'
          {{ registry_mirror_program }} %s {{ registry_mirror_folder }}
      notify: Restart containerd
  rescue:
    - name: Explain the failure
      ansible.builtin.fail:
        msg: >-
          {{ registry_mirror_config }} is unchanged: {{ ansible_failed_result.msg }}.
          If a file that it imports configures {{ registry_mirror_plugin }}, set
          registry.config_path = "{{ registry_mirror_folder }}" there, and restart containerd.
