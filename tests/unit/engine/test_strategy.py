"""How hosts move through a play. What Ansible also does is compared with it in tests/oracle."""

import pytest

from runner.engine.plays import batch_sizes
from runner.model.errors import KplayError
from runner.model.events import ExitCode, Progress, Status, TaskFinished, TaskSettled, TaskStarted
from runner.plan.job_per import JobPer
from runner.plan.selection import TagSelection

ROLES = """
- hosts: all
  pre_tasks: [{name: before, ping: }]
  roles: [one, two]
  tasks: [{name: after, ping: , changed_when: true, notify: handler}]
  handlers: [{name: handler, ping: }]
"""


def order(ran):
    return [f"{event.host} {event.task.name}" for event in ran.events if isinstance(event, TaskFinished)]


def test_hosts_diverge_at_an_include_and_rejoin(rig):
    rig.write("a.yml", "[{name: a1, debug: }, {name: a2, debug: }]")
    rig.write("b.yml", "[{name: b1, debug: }]")
    ran = rig.tasks(
        """
        - {name: fact, set_fact: {file: "{{ inventory_hostname }}.yml"}}
        - {name: include, include_tasks: "{{ file }}"}
        - {name: joined, debug: }
        """,
        nodes="ab",
    )
    assert order(ran)[4:] == ["a a1", "a a2", "b b1", "a joined", "b joined"]
    assert len({event.task.id for host in "ab" for event in ran.results(host)[-1:]}) == 1


def test_under_free_a_host_does_not_wait_for_a_slow_one(rig):
    ran = rig.tasks(
        """
        - name: first
          shell: "{{ 'true' if inventory_hostname == 'b' else 'until [ -e go ]; do sleep 0.02; done' }}"
          args: {chdir: "{{ dir }}"}
          timeout: 30
        - {name: second, file: {path: "{{ dir }}/go", state: touch}}
        """,
        "strategy: free",
        nodes="ab",
    )
    assert ran.end.exit_code is ExitCode.OK
    assert [event.task.name for event in ran.events if isinstance(event, TaskSettled)] == ["first", "second"]


def test_run_once_is_once_under_free_too(rig):
    ran = rig.tasks(
        """
        - {shell: "echo x >> {{ dir }}/log; echo said", run_once: true, register: once}
        - {name: read, debug: {var: once.stdout}}
        """,
        "strategy: free",
        nodes="abc",
    )
    assert (rig.dir / "log").read_text() == "x\n"
    assert [ran.of("read", host).values["once.stdout"] for host in "abc"] == ["said"] * 3


@pytest.mark.parametrize(("keyword", "options"), [("throttle: 1", {}), ("", {"forks": 1})])
def test_throttle_and_forks_keep_hosts_apart(rig, keyword, options):
    task = f'\n- {{shell: "mkdir {{{{ dir }}}}/busy && sleep 0.1 && rmdir {{{{ dir }}}}/busy", {keyword}}}'
    ran = rig.tasks(task, nodes="abc", **options)
    kinds = [type(event) for event in ran.events if isinstance(event, TaskStarted | TaskFinished)]
    assert kinds == [TaskStarted, TaskFinished] * 3
    assert ran.end.exit_code is ExitCode.OK


def test_a_delegate_outside_the_limit_gets_a_job_but_no_recap_line(rig):
    ran = rig.tasks("\n- {ping: , delegate_to: c}", nodes="abc", limit="ab")
    assert ran.jobs == [("c", "tasks")]
    assert list(ran.end.hosts) == ["a", "b"]


@pytest.mark.parametrize(
    ("job_per", "segments"),
    [
        (JobPer.RUN, ["all"]),
        (JobPer.PLAY, ["all"]),
        (JobPer.ROLE, ["all", "one", "two", "all"]),
        (JobPer.TASK, ["before", "one : ping", "one : ping", "two : ping", "after"]),
    ],
)
def test_facts_and_handlers_ride_in_their_neighbours_jobs(rig, job_per, segments):
    rig.write("roles/one/tasks/main.yml", "[ping: , ping: ]")
    rig.write("roles/two/tasks/main.yml", "[ping: ]")
    assert [segment for _, segment in rig.run(ROLES, load={"job_per": job_per}).jobs] == segments


@pytest.mark.parametrize(
    ("load", "jobs"),
    [
        ({}, [("a", "all plays"), ("b", "all plays")]),
        ({"job_per": JobPer.PLAY}, [("a", "first"), ("a", "second"), ("b", "second")]),
    ],
)
def test_by_default_one_job_serves_all_of_a_nodes_plays(rig, load, jobs):
    plays = """
        - {name: first, hosts: a, gather_facts: false, tasks: [ping: ]}
        - {name: second, hosts: all, gather_facts: false, tasks: [ping: ]}
    """
    assert sorted(rig.run(plays, nodes="ab", load=load).jobs) == jobs


def test_a_segment_with_nothing_to_do_on_a_node_gets_no_job(rig):
    assert rig.tasks("\n- {ping: , when: inventory_hostname == 'b'}\n- debug:", nodes="ab").jobs == [
        ("b", "all")
    ]


def test_an_unreachable_host_passes_by_rescue_and_leaves_the_others_running(rig):
    ran = rig.tasks(
        """
        - block: [{name: try, ping: , ignore_errors: true}]
          rescue: [{name: rescue, debug: }]
          always: [{name: always, debug: }]
        - {name: last, fail: , when: inventory_hostname == 'c'}
        """,
        nodes="abc",
        dead="a",
    )
    assert ran.steps("a") == ["try: unreachable"]
    assert ran.steps("b") == ["try: ok", "always: ok", "last: skipped"]
    assert (ran.end.hosts["a"].reason, ran.end.hosts["a"].remedy) == (
        "try: the node is NotReady",
        "Look at its kubelet.",
    )
    assert ran.end.exit_code is ExitCode.UNREACHABLE


def test_hosts_that_a_halted_rollout_never_reached_are_in_the_recap_with_the_reason(rig):
    ran = rig.tasks(
        "\n- {fail: , when: inventory_hostname == 'a'}\n- debug:",
        "serial: 2\nmax_fail_percentage: 0",
        nodes="abcd",
    )
    assert "max_fail_percentage" in ran.end.halted
    assert [ran.end.hosts[name].status for name in "cd"] == [None, None]
    assert all("max_fail_percentage" in ran.end.hosts[name].reason for name in "bcd")
    assert ran.end.exit_code is ExitCode.FAILED


@pytest.mark.parametrize(
    ("serial", "sizes"),
    [
        ((), [7]),
        (("3",), [3, 3, 1]),
        (("1", "50%"), [1, 3, 3]),
        (("1%",), [1] * 7),
        (("0",), [7]),
        (("9",), [7]),
    ],
)
def test_batch_sizes(serial, sizes):
    assert list(batch_sizes(serial, 7)) == sizes


def test_tags_that_skip_a_producer_get_a_warning(rig):
    ran = rig.tasks(
        """
        - {name: look, ping: , register: seen}
        - {name: use, debug: {msg: "{{ indirect }}"}, tags: use}
        """,
        'vars: {indirect: "{{ seen.ping }}"}',
        tags=TagSelection(frozenset({"use"})),
    )
    assert ran.warnings == ["the tags skip `look`, which sets `seen` for `use`"]


def test_an_endless_include_is_refused(rig):
    rig.write("again.yml", "- include_tasks: again.yml")
    ran = rig.tasks("\n- include_tasks: again.yml")
    assert "at most 100 deep" in ran.end.hosts["a"].reason


def test_a_start_that_names_no_task_is_an_error(rig):
    with pytest.raises(KplayError, match="no task `nothing` to start at"):
        rig.tasks("\n- debug:", start_at="nothing")


def test_a_lacking_module_fails_only_the_host_that_reaches_it(rig):
    ran = rig.tasks("\n- {name: t, zfs: {rule: allow}, when: inventory_hostname == 'a'}", nodes="ab")
    assert ran.warnings == ["no module `zfs`"]
    assert (ran.of("t", "a").status, ran.of("t", "b").status) == (Status.FAILED, Status.SKIPPED)


def test_async_is_polled_or_left_running(rig):
    ran = rig.tasks(
        """
        - {name: polled, command: echo done, async: 30, poll: 1}
        - {name: left, command: echo later, async: 30, poll: 0, register: job}
        - name: collected
          async_status: {jid: "{{ job.ansible_job_id }}"}
          register: status
          until: status is finished
          retries: 100
          delay: 0.1
        - async_status: {jid: "{{ job.ansible_job_id }}", mode: cleanup}
        """
    )
    assert [ran.of(task).values["stdout"] for task in ("polled", "collected")] == ["done", "later"]


def test_a_timeout_ends_a_module_or_an_action(rig):
    ran = rig.tasks(
        """
        - {name: module, command: sleep 60, timeout: 1, ignore_errors: true}
        - {name: action, pause: {seconds: 60}, timeout: 1}
        """
    )
    assert ran.steps() == ["module: failed", "action: failed"]
    assert "Timed out after 1 second" in ran.of("module").message
    assert "did not finish in 1 second" in ran.of("action").message


def test_max_fail_percentage_counts_a_host_that_still_has_an_always_to_run(rig):
    ran = rig.tasks(
        """
        - block: [{name: try, fail: , when: inventory_hostname == 'a'}, {name: more, debug: }]
          always: [{name: tidy, debug: }]
        """,
        "max_fail_percentage: 0",
        nodes="ab",
    )
    assert (ran.steps("a"), ran.steps("b")) == (["try: failed", "tidy: ok"], ["try: skipped"])


def test_a_start_is_kept_where_tasks_could_be_sent_ahead(rig):
    ran = rig.run("- {hosts: all, tasks: [{name: a, ping: }, {name: b, ping: }]}", start_at="b")
    assert ran.steps() == ["Gathering Facts: ok", "b: ok"]


def test_hosts_that_delegate_to_this_machine_work_side_by_side(rig):
    ran = rig.tasks(
        """
        - shell: touch {{ inventory_hostname }}; until [ -e a -a -e b ]; do sleep 0.02; done
          args: {chdir: "{{ dir }}"}
          delegate_to: localhost
          timeout: 30
        """,
        nodes="ab",
    )
    assert ran.end.exit_code is ExitCode.OK


def test_a_task_that_is_interrupted_between_its_tries_is_reported(rig):
    def interrupt(event, interruption):
        if isinstance(event, Progress):
            interruption.request()

    ran = rig.tasks("\n- {name: t, ping: , until: false, delay: 60}\n- ping:", watch=interrupt)
    assert ran.steps() == ["t: failed"]
    assert ran.end.exit_code is ExitCode.INTERRUPTED


def test_an_error_in_an_action_fails_only_its_host(rig):
    rig.write("vars/a.yml", "a: 1")
    task = "\n- {include_vars: {dir: vars, files_matching: '('}, when: inventory_hostname == 'a'}\n- debug:"
    ran = rig.tasks(task, nodes="ab")
    assert [host.status for host in ran.end.hosts.values()] == [Status.FAILED, Status.OK]
    assert "not a valid regular expression" in ran.end.hosts["a"].reason
