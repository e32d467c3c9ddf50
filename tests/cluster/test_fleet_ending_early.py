from tests.support.fleet import TAINT, Watching, record, taints

PLAY = """
    - hosts: all
      gather_subset: [min]
      tasks:
        - {meta: end_host, when: inventory_hostname == idle}
        - ping:
        - meta: end_play
        - fail:
"""


def test_only_a_node_that_ran_a_task_loses_its_taint(lab, kplay, new_nodes):
    idle, early = new_nodes("debian", "debian", taints=[f"{TAINT}:NoSchedule"])
    kplay.write("play.yml", PLAY)
    limit = f"{idle.name},{early.name}"
    watch = Watching(kplay, "play.yml", "-l", limit, "--startup-taint", TAINT, "-e", f"idle={idle.name}")
    watch.says("not converged, since no task ran")
    assert (taints(lab, idle), taints(lab, early)) == ({TAINT}, set())
    assert record(lab, idle, "play") is None and record(lab, early, "play")["ended_early"] is True
    rows = {row.split()[0]: row for row in kplay("status", "play.yml", "-l", limit).out.splitlines()}
    assert "never ran" in rows[idle.name]
    assert "ok, ended early" in rows[early.name] and "current" in rows[early.name]
    ran = watch.stop()
    assert (ran.code, ran.text.count("converging"), ran.text.count("next try")) == (0, 1, 0), ran
