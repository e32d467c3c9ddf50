- shell: |
    cd /tmp
    printf '# note\n\nnet.ipv4.tcp_fin_timeout = 5\n ; x\nnet.core.somaxconn = 500\nnet.core.somaxconn=500\n' > sysctl
    printf '# note\nnone  /mnt/x  tmpfs  defaults\n/a none swap sw 0 0\n' > fstab
    printf 'a  soft nofile 5\n' > limits
- sysctl: {name: net.ipv4.tcp_fin_timeout, value: 30, sysctl_file: /tmp/sysctl}
- sysctl: {name: net.ipv4.tcp_fin_timeout, value: "30", sysctl_file: /tmp/sysctl}
- sysctl: {name: net.ipv4.tcp_sack, value: "no", sysctl_file: /tmp/sysctl, sysctl_set: true, reload: false}
- sysctl: {name: net.ipv4.tcp_fin_timeout, state: absent, sysctl_file: /tmp/sysctl}
- mount: {path: /mnt/x, src: none, fstype: tmpfs, state: present, fstab: /tmp/fstab}
- mount: {path: /mnt/y z, src: none, fstype: tmpfs, opts: size=1m, boot: false, state: mounted, fstab: /tmp/fstab}
- mount: {path: /mnt/y z, src: none, fstype: tmpfs, opts: size=2m, state: mounted, fstab: /tmp/fstab}
- mount: {path: none, src: /b, fstype: swap, state: present, fstab: /tmp/fstab}
- pam_limits: {dest: /tmp/limits, domain: a, limit_type: soft, limit_item: nofile, value: 7}
- pam_limits: {dest: /tmp/limits, domain: a, limit_type: soft, limit_item: nofile, value: 6, use_max: true}
- pam_limits: {dest: /tmp/limits, domain: b, limit_type: "-", limit_item: nice, value: -5, comment: why}
- alternatives: {name: twin, link: /usr/bin/twin, path: /bin/true}
- alternatives:
    name: twin
    path: /bin/false
    state: present
    priority: 70
    subcommands: [{name: twin-ls, link: /usr/bin/twin-ls, path: /bin/ls}]
- alternatives: {name: twin, path: /bin/false, state: auto}
- locale_gen: {name: [en_GB, C.UTF-8]}
- locale_gen: {name: en_GB}
- hostname: {name: twin}
- shell: |
    cd /proc/sys/net; cat ipv4/tcp_fin_timeout ipv4/tcp_sack core/somaxconn
    cd /tmp; cat sysctl fstab limits /etc/hostname; uname -n; findmnt -no SIZE '/mnt/y z'
    update-alternatives --display twin; cksum /etc/locale.gen; locale -a
- mount: {path: /mnt/y z, state: absent, fstab: /tmp/fstab}
- mount: {path: none, fstype: swap, state: absent, fstab: /tmp/fstab}
- shell: cat /tmp/fstab; ls /mnt
