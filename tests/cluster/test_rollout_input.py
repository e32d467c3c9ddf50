"""What the rollout actions refuse before they ask the cluster anything."""

from tests.support.node_pools import play

REFUSALS = [
    ("node_label", {"key": "a b"}, "'a b' is not a valid label key"),
    ("node_label", {"key": "tier=db"}, "Give `key`, `value` each on its own"),
    ("node_label", {"key": "tier-"}, "use `state: absent`"),
    ("node_label", {"key": "tier", "value": "x" * 64}, "is not a valid value for the label `tier`"),
    ("node_label", {"labels": {"version": 1.10}}, "must be text, not 1.1"),
    ("node_label", {"key": "tier"}, "`node_label` works on a node of the cluster"),
    ("node_annotation", {"key": "a", "value": {"b": 1}}, "to_json"),
    ("node_annotation", {"key": "kplay.io/cordon", "value": "x"}, "kplay's own records"),
    ("node_taint", {"key": "dedicated=db:NoSchedule"}, "Give `key`, `value` and `effect` each on its own"),
    ("node_taint", {"key": "dedicated"}, "a taint needs an `effect`"),
    ("node_taint", {"key": "a", "effect": "{{ 'NoShedule' }}"}, "must be one of NoSchedule"),
    ("drain", {"max_unavailable": "{{ 0 }}"}, "must be a number from 1, or from 1% to 100%, not '0'"),
    ("drain", {"timeout": "{{ -1 }}"}, "`timeout` cannot be negative"),
    ("wait_for_workloads", {"workloads": [{"name": "web"}]}, "is not a workload"),
]


def test_bad_input_names_its_cause(offline):
    tasks = [{action: args, "ignore_errors": True} for action, args, _ in REFUSALS]
    ran = offline.play(play(*tasks, hosts="localhost"))
    assert ran.recap["localhost"]["ignored"] == len(REFUSALS), ran
    assert [words for _, _, words in REFUSALS if words not in ran.out] == []


def test_localhost_is_never_rebooted(offline):
    ran = offline.play(
        play({"reboot": {"reboot_command": "true", "reboot_timeout": 1}}, hosts="localhost"), "--check"
    )
    assert ran.code == 2 and "will not reboot the machine that it runs on" in ran.out, ran
