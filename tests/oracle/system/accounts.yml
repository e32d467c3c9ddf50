- group: {name: one, gid: 3001}
- group: {name: one}
- group: {name: two, system: true}
- user:
    name: ann
    uid: 3000
    groups: [one]
    password: $6$salt$hash
    expires: 1900000000
    password_expire_max: 9
- user: {name: ann, groups: two, append: true, password: $6$salt$hash, expires: 1900000000}
- user: {name: ann, groups: [two, one]}
- {user: {name: ann, comment: Ann}, check_mode: true}
- user: {name: ann, groups: "", password_lock: true, expires: -1, shell: /bin/bash}
- user: {name: one, system: true, create_home: false}
- user: {name: one}
- user: {name: bob, group: three}
- authorized_key: {user: ann, key: "ssh-ed25519 AAAA a\n# note\nssh-rsa BBBB", key_options: 'no-pty,from="a,b"'}
- authorized_key: {user: ann, key: ssh-ed25519 AAAA a, key_options: 'from="a,b",no-pty'}
- authorized_key: {user: ann, key: ssh-ed25519 AAAA, comment: b}
- authorized_key: {user: one, key: ssh-rsa CCCC c, exclusive: true}
- cron: {name: a, job: echo a, minute: 5, user: ann}
- cron: {name: A, env: true, job: x y, user: ann}
- cron: {name: b, job: echo b, special_time: daily, disabled: true, user: ann}
- cron: {name: a, state: absent, user: ann}
- cron: {name: c, job: echo c, cron_file: twin, user: ann}
- shell: |
    grep -E '^(ann|one|two):' /etc/passwd /etc/shadow /etc/group
    find /home/ann /home/one /etc/cron.d/twin -printf '%p %m %u %g\n' | sort
    cat /home/*/.ssh/authorized_keys /etc/cron.d/twin; crontab -u ann -l
- user: {name: ann, state: absent}
- group: {name: two, state: absent}
