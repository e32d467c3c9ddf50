"""systemd's pretty name, which `hostname` sets along with the static one."""

from tests.modules.harness import Case, cases


def renaming(args, prints, **expected):
    return Case(
        "hostname",
        {"name": "new.example"} | args,
        "uname -n > old; printf 'PRETTY_HOSTNAME=\"Old one\"\\nLOCATION=rack\\n' > /etc/machine-info",
        then="cat /etc/machine-info",
        prints=prints,
        cleanup="cat old > /etc/hostname; hostname -F old; rm /etc/machine-info",
        **expected,
    )


KEPT = 'PRETTY_HOSTNAME="Old one"\nLOCATION=rack\n'
CASES = {
    "follows a new name": renaming({}, "LOCATION=rack\nPRETTY_HOSTNAME=new.example\n"),
    "is left by other kinds of system": renaming({"use": "alpine"}, KEPT),
    "is left when the name stays": renaming({"name": "{{ inventory_hostname }}"}, KEPT, changed=False),
}


@cases(CASES)
def test_the_pretty_name(case, on_node):
    case.run(on_node("debian"))
