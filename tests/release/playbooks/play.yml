# Makes a node store one of everything, and waits. The pinned records hold this file's digest: never edit it.
- name: Store one of everything
  hosts: all
  gather_facts: false
  tasks:
    - cordon:
    - copy: {dest: /srv/sample/edited, content: "new\n", mode: "600"}
      notify: [Restart, Reload]
    - copy: {dest: /srv/sample/added, content: "new\n"}
    - file: {path: /srv/sample/removed, state: absent}
    - file: {path: /srv/sample/folder, mode: "700"}
    - file: {path: /srv/sample/link, src: added, state: link}
    - shell: touch /run/waiting; while test -e /run/waiting; do sleep 0.1; done
      timeout: 120
  handlers:
    - {name: Restart, debug: }
    - {name: Reload, debug: }
    - {name: Never notified, debug: }
