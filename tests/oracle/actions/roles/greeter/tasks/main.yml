- name: A role's plugin, twice
  greeting: {dest: "{{ home }}/greeting", mode: "0640"}
  loop: [1, 2]
