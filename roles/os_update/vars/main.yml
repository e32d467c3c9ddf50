---
os_update_is_owed_reboot: "{{ os_update_earlier.stdout | default('') | trim != '' }}"
