"""Projects from real Git repositories: the command's flags, and how one commit follows another."""

import asyncio
from pathlib import Path, PurePosixPath

import pytest

from runner.fleet.git.options import GitOptions
from runner.fleet.git.source import GitDependencies, GitSource
from runner.model.errors import KplayError
from runner.model.secrets import Secrets
from runner.project.options import ProjectOptions, RunOptions
from runner.project.project import load_project
from tests.support.git import Repository, serving
from tests.support.waiting import until


def saying(message):
    return f"- {{hosts: localhost, gather_facts: false, tasks: [debug: {{msg: '{message}'}}]}}\n"


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "nodes")


def test_a_run_reads_the_project_in_the_repository_and_other_files_here(offline, repository):
    repository.commit(
        {
            "site/ansible.cfg": "[defaults]\nroles_path = ../shared\n",
            "site/play.yml": "- {hosts: localhost, gather_facts: false, roles: [greet]}\n",
            "site/words.yml": "word: committed\n",
            "shared/greet/tasks/main.yml": "- debug: {msg: '{{ word }} {{ token | length }}'}\n",
        }
    )
    offline.write("words.yml", "word: local")
    offline.write("secret/token", "hush-hush")
    offline.write("tmp/.keep", "")
    flags = ("--git=nodes", "--git-path=site", "-e@words.yml", "--secret-folder=secret", "--report=run.json")
    ran = offline("run", "play.yml", *flags, env={"TMPDIR": str(offline.folder / "tmp")})
    assert ran.code == 0 and "committed 9" in ran.out, ran
    assert (offline.folder / "run.json").exists()
    assert not list(offline.folder.glob("tmp/kplay-git-*"))


def test_a_run_loads_its_commit_once(offline, repository):
    loads = offline.folder / "loads"
    name = f"{{{{ lookup('pipe', 'echo once >> {loads}') }}}}"
    repository.commit({"play.yml": f'- {{hosts: "localhost{name}", gather_facts: false, tasks: [debug: ]}}'})
    offline("run", str(repository.path / "play.yml"))
    without_git = loads.read_text()
    loads.unlink()
    ran = offline("run", "play.yml", "--git=nodes")
    assert ran.code == 0 and loads.read_text() == without_git, ran


def test_http_credentials_serve_submodules_too_and_are_never_shown(offline, repository):
    roles = Repository(offline.folder / "roles")
    roles.commit({"play.yml": saying("from the submodule")})
    repository.git("submodule", "add", "../roles")
    repository.commit({})
    offline.write("login/username", "\ufeffada\r\n")
    offline.write("login/password", "$(s3same) 'x'\r\n")
    with serving(offline.folder, "ada:$(s3same) 'x'") as server:
        run = ("run", "roles/play.yml", f"--git={server}/nodes", "--git-credentials=login")
        ran = offline(*run)
        assert ran.code == 0 and "from the submodule" in ran.out, ran

        offline.write("login/password", "mistaken")
        ran = offline(*run)
        assert ran.code == 1 and "Authentication failed" in ran.err and "mistaken" not in ran.err, ran


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--git-ref=main"], "need --git"),
        (["--git=http://ada:hush@127.0.0.1/a"], "holds a password"),
        (["--git=nodes", "--git-ref=mian"], "no branch or tag `mian`; did you mean `main`"),
        (["--git=nodes", "--git-path=../a"], "not inside the repository"),
        (["--git=nodes", "--git-path=absent"], "has no folder absent"),
        (["--git=nodes", "--git-path=large"], "blob is kept in Git LFS"),
        (["--git=nodes", "--git-credentials=nodes"], "have no `ssh-privatekey`"),
        (["--git=absent", "--strict"], "belongs to --syntax-check"),
        (["--git=nodes", "-J"], "cannot ask for a password"),
    ],
)
def test_what_cannot_work_is_refused(offline, repository, flags, complaint):
    pointer = {".gitattributes": "blob filter=lfs\n", "large/blob": "version https://git-lfs.example/v1\n"}
    repository.commit({"play.yml": saying("ran")} | pointer)
    ran = offline("run", "play.yml", *flags)
    assert (ran.code, ran.out) == (1, "") and complaint in ran.err and "hush" not in ran.err, ran


def test_a_missing_git_program_is_named(offline, repository):
    ran = offline("run", "play.yml", "--git=nodes", env={"PATH": "/nowhere"})
    assert ran.code == 1 and "cannot run git" in ran.err, ran


class Following:
    """A GitSource that loads play.yml."""

    def __init__(self, repository, folder, **options):
        self.warnings = []
        folder.mkdir()
        options = GitOptions(str(repository.path), interval=0.05, **options)
        self.source = GitSource(
            options, folder, GitDependencies(self._load, None, Secrets(), self.warnings.append)
        )
        self.due = asyncio.Event()

    async def _load(self):
        return load_project(ProjectOptions(("play.yml",)), Secrets()), RunOptions()

    async def advance(self):
        self.due.clear()
        await asyncio.wait_for(self.due.wait(), 60)
        await self.source.advance()

    async def reach(self, commit):
        while commit not in (self.source.status.commit, self.source.status.refused):
            await self.advance()
        return self.source.loaded


@pytest.fixture
def follow(repository, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # To come back from the checkout.
    return lambda name="work", **options: Following(repository, tmp_path / name, **options)


def test_a_ref_is_a_branch_before_a_tag_or_else_a_commit(repository, follow):
    old = repository.commit({"play.yml": saying("old")})
    repository.git("tag", "--annotate", "--message=Release", "v1")
    repository.git("tag", "stable")
    stable = repository.commit({})
    repository.git("branch", "stable")
    newest = repository.commit({})
    for number, (ref, commit) in enumerate({"HEAD": newest, "stable": stable, "v1": old, old: old}.items()):
        assert asyncio.run(follow(f"work-{number}", ref=ref).source.start()).commit == commit


def test_the_last_good_commit_stays_through_a_bad_one_and_an_outage(repository, follow):
    async def scenario():
        following = follow()
        source = following.source
        good = repository.commit({"play.yml": saying("good")})
        await source.start()
        async with source.polling(following.due.set):
            bad = repository.commit({"play.yml": "- {hosts: all, taks: []}\n"})
            await following.reach(bad)
            await following.advance()
            assert (source.status.commit, source.status.refused) == (good, bad)
            assert source.status.error.startswith("play.yml:1:") and len(following.warnings) == 1
            assert Path("play.yml").read_text() == saying("good")

            away = repository.path.rename(repository.path.with_name("away"))
            await until(lambda: "cannot fetch" in source.status.error)
            assert source.loaded.commit == good
            away.rename(repository.path)

            repository.git("reset", "--hard", good)
            await until(lambda: not source.status.error)
            await following.reach(repository.commit({"play.yml": saying("better")}))
            assert Path("play.yml").read_text() == saying("better")

    asyncio.run(scenario())


def test_only_what_a_run_may_read_counts_as_a_change(repository, follow):
    async def scenario():
        following = follow(path=PurePosixPath("site"))
        play = "- {hosts: all, roles: [../shared/greet]}\n"
        repository.commit({"site/play.yml": play, "shared/greet/tasks/main.yml": "- ping:\n"})
        last, changes = await following.source.start(), {}
        async with following.source.polling(following.due.set):
            for name in ("README.md", "shared/greet/defaults/main.yml", "other/a.yml", "site/any/a.yml"):
                loaded = await following.reach(repository.commit({name: "a: 1\n"}))
                changes[name], last = loaded.inputs != last.inputs, loaded
        assert [name for name in changes if changes[name]] == [
            "shared/greet/defaults/main.yml",
            "site/any/a.yml",
        ]

    asyncio.run(scenario())


def test_a_standby_that_comes_to_lead_starts_from_the_newest_commit(repository, follow):
    repository.commit({"play.yml": "{"})
    source = follow().source
    with pytest.raises(KplayError, match="none to fall back on"):
        asyncio.run(source.start())
    for message in ("old", "new"):
        commit = repository.commit({"play.yml": saying(message)})
        assert asyncio.run(source.start()).commit == commit
