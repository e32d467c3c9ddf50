"""No object that kplay writes, and nothing that it leaves on a node, holds a secret."""

import json

from tests.support import generated_secrets
from tests.support.gates import delete_jobs_on, objects_on


def test_no_object_log_or_record_holds_a_secret(lab, kplay, new_node):
    node = new_node()
    (play,) = json.loads(generated_secrets.play("all", "/run"))
    play["tasks"] += [
        {"name": "Look", "command": "'true'", "changed_when": False},
        {"package": {"name": "{{ secrets[0] }},{{ secrets[1] }}"}},
        {"fail": {"msg": "{{ secrets }}"}, "ignore_errors": False},  # Leaves the handler pending.
    ]
    opening = generated_secrets.write_vault(kplay, range(100, 104))
    ran = kplay.play(json.dumps([play]), "-l", node.name, "-Dv", "--keep-jobs", *opening)
    try:
        assert ran.code == 2, ran
        kept = objects_on(lab, node)
        logs = [lab.logs("kplay", pod["metadata"]["name"]) for pod in objects_on(lab, node, "pods")]
        events = lab.get("events", "--all-namespaces")
    finally:
        delete_jobs_on(lab, node)
    journal = node.sh("journalctl --sync; journalctl -t kplay -o cat")
    state = node.sh("find /var/lib/kplay /run/kplay -type f -exec cat {} +", check=False)
    objects = json.dumps([kept, events, lab.get("node", node.name)], indent=1)
    assert "Rotate {{ plain }}" in objects
    assert "Tell {{ plain }}" in state
    assert 'task="lineinfile" outcome=changed' in journal
    assert 'task="Look" outcome=changed' not in journal
    assert not generated_secrets.shown_in("\n".join([ran.text, objects, *logs, journal, state]))
