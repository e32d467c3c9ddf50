from_file: common
lazy: "{{ inventory_hostname }}"
