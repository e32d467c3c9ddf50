import subprocess

from runner.fleet.digest import PlaybookFiles


def test_folders_deeper_than_pythons_stack_are_read(rig):
    rig.write("roles/r/tasks/main.yml", "- include_tasks: '{{ any }}'")
    deep = "/d" * 1100
    try:
        for part in ("files", "tasks", "templates", "library"):
            subprocess.run(["mkdir", "-p", f"{rig.folder}/roles/r/{part}{deep}"], check=True)
        template = rig.write(f"roles/r/templates{deep}/a.j2", "{{ a | no_such }}")
        project = rig.load("- {hosts: all, roles: [r]}", thorough=True)
        assert ["no_such" in warning.message for warning in project.warnings] == [True]
        assert template in PlaybookFiles(project, project.paths[0]).files
    finally:
        subprocess.run(["rm", "-rf", rig.folder / "roles"], check=True)  # Too deep for pytest's own cleaning.
