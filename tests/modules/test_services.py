from runner.model.events import Status
from tests.modules.harness import Case, cases

UNITS = "/usr/lib/systemd/system"
SLEEPS = "[Service]\\nExecStart=/bin/sleep infinity\\nExecReload=/bin/touch /run/probe.reloaded\\n"
WANTED = "[Install]\\nWantedBy=multi-user.target\\nAlias=probe-alias.service\\n"
INIT_SCRIPT = """
cat > /etc/init.d/probe <<'END'
#!/bin/sh
### BEGIN INIT INFO
# Provides: probe
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
END
chmod +x /etc/init.d/probe; systemctl daemon-reload
"""
CLEANUP = f"""
    systemctl stop 'probe*'; systemctl reset-failed 'probe*' || true
    find /etc/systemd {UNITS} /etc/init.d /etc/rc?.d /run/probe* \\
        -name '*probe*' ! -name '*modprobe*' -delete || true
    systemctl daemon-reload
"""


def unit(text=SLEEPS + WANTED, name="probe"):
    return f"printf '{text}' > {UNITS}/{name}.service; systemctl daemon-reload;"


RUNNING = f"{unit()} systemctl enable --now probe;"
LINKED = """
    echo $(systemctl is-active probe) $(systemctl is-enabled probe) \\
        $(find /etc/systemd/system -lname '*/probe.service' | wc -l)
"""


def systemd(args, given, prints=None, module="systemd", name="probe", **expected):
    expected.setdefault("then", f"echo $(systemctl is-active {name}) $(systemctl is-enabled {name})")
    return Case(
        module, {"name": name} | args, given, prints=prints and f"{prints}\n", cleanup=CLEANUP, **expected
    )


CASES = {
    "starts and enables": systemd(
        {"state": "started", "enabled": True},
        unit(),
        "active enabled",
        diff="+enabled\n+started",
        returns={"state": "started", "enabled": True, "status": {"ActiveState": "inactive"}},
    ),
    "stops and disables": systemd(
        {"state": "stopped", "enabled": False}, RUNNING, "inactive disabled", "service"
    ),
    "restarts": systemd(
        {"state": "restarted"},
        f"{RUNNING} systemctl show -p MainPID probe > pid",
        "active\n0",
        then="systemctl is-active probe; systemctl show -p MainPID probe | grep -cxf pid || true",
        changes_again=True,
    ),
    "reloads": systemd({"state": "reloaded"}, RUNNING, then="ls /run/probe.reloaded", changes_again=True),
    "reloaded starts": systemd({"state": "reloaded"}, unit(), "active disabled", changes_again=True),
    "masks": systemd({"masked": True, "state": "stopped"}, RUNNING, "inactive masked", "systemd_service"),
    "unmasks first": systemd(
        {"masked": False, "enabled": True, "state": "started"},
        f"{unit()} systemctl mask probe",
        "active enabled",
    ),
    "stops, disables and masks": systemd(
        {"state": "stopped", "enabled": False, "masked": True}, RUNNING, "inactive masked 0", then=LINKED
    ),
    "disables what was masked while enabled": systemd(
        {"enabled": False}, f"{RUNNING} systemctl mask --now probe", "inactive masked 0", then=LINKED
    ),
    "unmasks and disables": systemd(
        {"enabled": False, "masked": False}, f"{RUNNING} systemctl mask --now probe", "inactive disabled"
    ),
    "lifts a mask that lasts until boot": systemd(
        {"masked": False, "enabled": True, "state": "started"},
        f"{unit()} systemctl mask --runtime probe",
        "active enabled",
    ),
    "a masked unit": systemd({"state": "started"}, f"{unit()} systemctl mask probe", fails="is masked"),
    "a static unit is enabled": systemd({"enabled": True}, unit(SLEEPS), "inactive static", changed=False),
    "an instance": systemd(
        {"enabled": True, "state": "started"},
        unit(name="probe@").replace("Alias", "#"),
        "active enabled",
        name="probe@a",
    ),
    "an alias": systemd({"state": "started"}, RUNNING, "active alias", name="probe-alias", changed=False),
    "an init script": systemd(
        {"state": "started", "enabled": True}, INIT_SCRIPT, "active enabled", "service"
    ),
    "service passes daemon_reload on": systemd(
        {"daemon_reload": True, "state": "started"},
        f"{unit()} systemctl status probe || true; echo '[Unit]\nDescription=new' >> {UNITS}/probe.service",
        "new",
        "service",
        then="systemctl is-active -q probe && systemctl show -P Description probe",
    ),
    "a failure shows the log": systemd(
        {"state": "started"},
        unit('[Service]\\nType=oneshot\\nExecStart=/bin/sh -c "echo bad config; sleep 0.2; exit 3"'),
        fails="(?s)Unable to start service probe.*bad config",
        then="",
    ),
    "no such unit": Case("service", "name=probe state=stopped", fails="Could not find the requested service"),
    "a name is no option": Case("systemd", "name=--help state=started", fails="Could not find"),
    "a name is no pattern": Case("systemd", "name=probe* state=stopped", fails="not the name of one unit"),
}


@cases(CASES)
def test_systemd(case, on_node):
    case.run(on_node("debian"))


def test_systemd_needs_no_dbus(on_node):
    node = on_node("suse")
    case = CASES["starts and enables"]
    node.begin({})
    node.sh("systemctl mask --runtime --now dbus.socket dbus.service")
    try:
        case.run(node)
    finally:
        node.sh(
            "systemctl unmask --runtime dbus.socket dbus.service; systemctl start dbus.socket dbus.service"
        )


def test_check_mode_predicts_that_a_masked_unit_cannot_start(on_node):
    node = on_node("debian")
    node.begin({})
    node.sh(f"{unit()} systemctl mask probe")
    start, unmask = (
        {"systemd": {"name": "probe", **args}} for args in ({"state": "started"}, {"masked": False})
    )
    try:
        assert "is masked" in node.task(start, check=True).message
        assert node.tasks([unmask, start], check=True)[-1].status is Status.CHANGED
    finally:
        node.sh(CLEANUP)


def test_service_facts(on_node):
    node = on_node("redhat")
    node.begin({})
    node.sh(RUNNING + unit(SLEEPS, "probe-idle"))
    try:
        outcome = node.task({"service_facts": {}}, check=True)
    finally:
        node.sh(CLEANUP)
    services = outcome.values["ansible_facts"]["services"]
    assert outcome.status is Status.OK
    assert services["probe.service"] == {
        "name": "probe.service",
        "state": "running",
        "status": "enabled",
        "source": "systemd",
    }
    assert (services["probe-idle.service"]["state"], services["probe-idle.service"]["status"]) == (
        "inactive",
        "static",
    )
