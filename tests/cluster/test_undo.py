"""A play breaks the kubelet, and the node's rollback has links, attributes and a full disk to cope with."""

GIVEN = """
    cd /etc/kubernetes; mv kubelet.yaml kubelet-v1.yaml; ln -s kubelet-v1.yaml kubelet.yaml
    cd /srv; cp /bin/true setuid; chmod 4755 setuid; echo x > one; ln one two; ln -s nowhere dangling
    mkdir -p /var/lib/kplay; mount -t tmpfs -o size=8k none /var/lib/kplay
    cat /dev/zero > /var/lib/kplay/fill || true
"""
TREE = "find /srv /etc/kubernetes ! -type d -printf '%p %y %m %U %n %s %l\\n' | sort"
PLAY = """
    - hosts: all
      gather_facts: false
      tasks:
        - file: {path: /srv/setuid, owner: "5"}
        - file: {path: /srv/one, mode: "0600"}
        - copy: {dest: /srv/two, content: new}
        - copy: {dest: /srv/dangling, content: new}
          timeout: 60
        - copy: {dest: /etc/kubernetes/kubelet-v2.yaml, content: "not: [yaml\\n"}
        - file: {path: /etc/kubernetes/kubelet-v1.yaml, state: absent}
        - file: {path: /etc/kubernetes/kubelet.yaml, src: kubelet-v2.yaml, state: link}
        - service: {name: kubelet, state: restarted}
"""


def test_the_rollback_is_whole_with_no_room_in_the_state_folder(kplay, new_node):
    node = new_node()
    node.sh(GIVEN)
    before = node.sh(TREE)
    ran = kplay.play(PLAY, "-l", node.name)
    assert ran.recap[node.name]["failed"] == 1, ran
    assert "could not put back" not in ran.text
    assert node.sh(TREE) == before
    assert node.sh("systemctl is-active kubelet; ls /run/kplay/undo 2>/dev/null || true") == "active\n"
