# `repository` is cloned into the folder that the command is given, and `path` is the role within it.
# `installed` and `files` have what both nodes get first.
# `differ` has patterns for the files that may differ, and docs/public-roles.md says why.
git:
  repository: geerlingguy/ansible-role-git
  vars: {git_packages: [git, tree]}
security:
  repository: geerlingguy/ansible-role-security
  vars:
    security_ssh_port: 2200
    security_ssh_allowed_users: [root, daemon]
    security_sudoers_passwordless: [daemon]
    security_sudoers_passworded: [bin]
    security_autoupdate_blacklist: [containerd, kubelet]
cron:
  repository: robertdebock/ansible-role-cron
  vars:
    cron_jobs:
      - {name: often, job: /bin/true, minute: "*/5"}
      - {name: nightly, job: "ls / > /dev/null", hour: "3", minute: "17", user: daemon}
      - {name: weekly, job: /bin/true, weekday: "1"}
  differ: [/var/spool/cron/crontabs/*]
users:
  repository: robertdebock/ansible-role-users
  vars:
    users_groups: [{name: operators, gid: 1500}, {name: robots, system: true}]
    users:
      - name: alice
        uid: 1501
        group: operators
        groups: [users]
        sudo_options: "ALL=(ALL) NOPASSWD: ALL"
        authorized_keys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"]
        expires: -1
        password_validity_days: 90
      - {name: robot, system: true}
      - {name: gone, state: absent}
  differ: [/home/*/.ansible*]
locales:
  repository: Oefenweb/ansible-locales
  vars:
    locales_present: [en_US.UTF-8, de_DE.UTF-8, nl_NL.UTF-8]
    locales_default: {lang: de_DE.UTF-8}
prereq:
  repository: k3s-io/k3s-ansible
  path: roles/prereq
  node: vm
  vars:
    k3s_server_location: /srv/k3s
    registries_config_yaml: "mirrors: {}"
nginx:
  repository: geerlingguy/ansible-role-nginx
  vars:
    nginx_listen_ipv6: false
    nginx_remove_default_vhost: true
    nginx_upstreams: [{name: app, servers: ["127.0.0.1:9000"]}]
    nginx_vhosts:
      - {listen: "8081", server_name: one.example, root: /var/www/html}
      - {listen: "8082", server_name: two.example, return: "204"}
logrotate:
  repository: robertdebock/ansible-role-logrotate
  vars:
    logrotate_frequency: hourly
    logrotate_entries:
      - {name: one, path: /var/log/one/*.log}
      - {name: two, path: /var/log/two/*.log, keep: 14, compress: true}
      - {name: three, path: /var/log/three/*.log, postrotate: "true"}
rsyslog:
  repository: robertdebock/ansible-role-rsyslog
  vars:
    rsyslog_remotes: []
    rsyslog_mods: [imuxsock]
    rsyslog_rsyslog_d_files:
      10-local: {content: "local3.* /var/log/local3.log\n", validate: true}
sshd:
  repository: willshersystems/ansible-sshd
ssh_hardening:
  repository: dev-sec/ansible-collection-hardening
  path: roles/ssh_hardening
  vars: {ssh_allow_users: root daemon, ssh_server_ports: ["22", "2200"], ssh_host_rsa_key_size: 2048}
  differ: [/etc/ssh/ssh_host_rsa_key*, /etc/pam.d/sshd*]
os_hardening:
  repository: dev-sec/ansible-collection-hardening
  path: roles/os_hardening
  vars:  # Container nodes share the machine's kernel.
    os_sysctl_enabled: false
    os_auditd_enabled: false
    os_mnt_dev_enabled: false
    os_mnt_dev_shm_enabled: false
    os_mnt_run_enabled: false
apache:
  repository: geerlingguy/ansible-role-apache
  vars:
    apache_vhosts: [{servername: one.example, documentroot: /var/www/html}]
    apache_mods_enabled: [rewrite, headers]
    apache_mods_disabled: [status]
haproxy:
  repository: geerlingguy/ansible-role-haproxy
  vars:
    haproxy_frontend_port: 8083
    haproxy_backend_servers: [{name: app, address: "127.0.0.1:9000"}]
php:
  repository: geerlingguy/ansible-role-php
  vars:
    php_packages: [php8.2-common, php8.2-cli, php8.2-fpm, php8.2-opcache]
    php_enable_php_fpm: true
    php_enable_webserver: false
    php_memory_limit: 192M
redis:
  repository: geerlingguy/ansible-role-redis
  vars: {redis_requirepass: example, redis_disabled_commands: [FLUSHALL]}
bootstrap:
  repository: robertdebock/ansible-role-bootstrap
openssh:
  repository: robertdebock/ansible-role-openssh
  vars: {openssh_port: 2200, openssh_allow_users: [root]}
ansible-users:
  repository: singleplatform-eng/ansible-users
  vars:
    groups_to_create: [{name: operators, gid: 1500}]
    users:
      - username: alice
        name: An example
        uid: 1501
        groups: [operators]
        password: $6$example$nohash
        ssh_key: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"]
apt:
  repository: weareinteractive/ansible-apt
  vars:
    apt_packages: [tree, {name: jq, hold: true}]
    apt_preferences: [{file: jq, package: jq, pin: "version 1.6*", priority: 1001}]
unattended_upgrades:
  repository: hifis-net/ansible-collection-toolkit
  path: roles/unattended_upgrades
  vars: {unattended_package_blacklist: [containerd], unattended_systemd_timer_override: true}
hosts:
  repository: bertvv/ansible-role-hosts
  vars:
    hosts_add_default_ipv4: false
    hosts_entries: [{name: registry.example, ip: 192.0.2.10, aliases: [registry, mirror]}]
journald:
  repository: linux-system-roles/journald
  vars: {journald_persistent: true, journald_max_disk_size: 128}
DEBIAN12-CIS:
  repository: ansible-lockdown/DEBIAN12-CIS
  node: vm
  check: true
  # A dry run reads the files of these, and does not install them.
  installed: [auditd, cron, rsyslog, ufw, libpam-pwquality, systemd-journal-remote, systemd-timesyncd]
  files:  # The lab's node has no boot loader, and AIDE is slow to install there.
    /etc/default/grub: "GRUB_CMDLINE_LINUX=\"quiet\"\n"
    /boot/grub/grub.cfg: ""
    /etc/aide/aide.conf: ""
  vars: {deb12cis_rule_5_4_2_4: false}  # It asserts on a command that a dry run skips.
