- hosts: all
  gather_facts: false
  vars:
    signed: "{{ repository }}/signed"
  tasks:
    - {name: A version, apt: {name: [lab-hello=1.*, lab-daemon, lab-stale], cache_valid_time: 86400}}
    - {name: A hold, dpkg_selections: {name: lab-hello, selection: hold}}
    - {name: Past the hold, apt: {name: lab-hello>=2}, ignore_errors: true}
    - {name: No hold, dpkg_selections: {name: lab-hello, selection: install}}
    - {name: A key, apt_key: {url: "{{ signed }}/key.asc"}}
    - {name: A source, apt_repository: {repo: "deb  {{ signed }}/deb stable main"}}
    - {name: Latest, package: {name: [lab-hello, lab-extra], state: latest, use: apt}}
    - {name: Removed, apt: {name: "lab-hel*", state: absent}}
    - name: A deb822 source
      deb822_repository:
        name: The_Lab 2
        enabled: false
        uris: "{{ signed }}/deb"
        suites: [stable]
        components: main
        check_valid_until: true
        signed_by: "{{ signed }}/key.asc"
    - {name: An answer, debconf: {name: lab-hello, question: lab/tone, vtype: multiselect, value: [b, a]}}
    - {name: The same answer, debconf: {name: lab-hello, question: lab/tone, vtype: multiselect, value: [a, b]}}

    - {name: Started, systemd: {name: lab-daemon, state: reloaded, enabled: true}, register: unit}
    - {name: Its status, debug: {msg: "{{ unit.status.ActiveState }} {{ unit.status.FragmentPath }}"}}
    - {name: Still started, service: {name: lab-daemon.service, state: started, use: systemd}}
    - name: Odd units
      systemd: {name: "{{ item }}", enabled: true}
      loop: [oracle-static, oracle-indirect, oracle-template@a, oracle-script]
    - {name: A static unit, systemd: {name: oracle-static, enabled: false}}
    - {name: Masked, systemd: {name: oracle-indirect, masked: true, daemon_reload: true}}
    - {name: No such unit, systemd: {name: oracle-nothing, state: stopped}, ignore_errors: true}

    - {name: Services, service_facts: }
    - {name: Packages, package_facts: }
    - name: Some facts
      debug:
        msg:
          services: "{{ services | dict2items | selectattr('key', 'match', 'oracle-|lab-') | items2dict }}"
          packages: "{{ packages | dict2items | selectattr('key', 'match', 'lab-|dpkg') | items2dict }}"
    - name: What is left
      shell: |
        dpkg-query -W -f '${Package} ${Version} ${Status}\n' 'lab-*'
        tail -v /etc/apt/sources.list.d/*
        stat -c '%n %a' /etc/apt/sources.list.d/* /etc/apt/keyrings/* /etc/apt/trusted.gpg
        find /etc/systemd/system /etc/rc?.d -name '*oracle-*' -o -name 'lab-*' | sort
