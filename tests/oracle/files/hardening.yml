- copy:
    dest: "{{ dir }}/login"
    content: |
      # A service
      auth    [success=1 default=ignore]  pam_unix.so nullok retry=1
      auth    requisite  pam_deny.so
      @include common-account
      session optional pam_motd.so motd=/run/motd
      session optional pam_motd.so noupdate
- pamd: "{{ {'path': dir, 'name': 'login'} | combine(item) }}"
  vars:
    unix: {type: auth, control: "[success=1 default=ignore]", module_path: pam_unix.so}
    deny: {type: auth, control: requisite, module_path: pam_deny.so}
    new: {new_type: auth, new_control: required, new_module_path: pam_faillock.so}
  loop:
    - "{{ dict(unix, state='args_present', module_arguments=['retry=3', 'audit']) }}"
    - "{{ dict(unix, state='args_present', module_arguments=['audit']) }}"
    - "{{ dict(unix, state='args_absent', module_arguments='nullok') }}"
    - "{{ dict(unix, state='before', module_arguments='preauth', **new) }}"
    - "{{ dict(unix, state='before', module_arguments='preauth', **new) }}"
    - "{{ dict(deny, state='after', **new) }}"
    - "{{ dict(deny, module_arguments='debug') }}"
    - "{{ dict(deny, new_control='required') }}"
    - {type: session, control: optional, module_path: pam_motd.so, state: absent}
- shell: grep -v '^#' login | tr -s ' '; rm login
  args: {chdir: "{{ dir }}"}

- kernel_blacklist: {name: "{{ item.0 }}", state: "{{ item.1 }}", blacklist_file: "{{ dir }}/list.conf"}
  loop: [[nouveau, present], [dccp, present], [dccp, present], [nouveau, absent]]

- community.crypto.openssh_keypair: "{{ {'path': dir ~ '/key', 'type': 'ed25519'} | combine(item) }}"
  loop: [{}, {}, {comment: a b}, {type: ecdsa, mode: "0400"}]
- shell: stat -c %a key key.pub; cut -d' ' -f1,3- key.pub; rm key key.pub
  args: {chdir: "{{ dir }}"}
