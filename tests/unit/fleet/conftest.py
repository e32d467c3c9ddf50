import pytest

from runner.model.secrets import Secrets
from runner.project.options import ProjectOptions
from runner.project.project import load_project


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files into a folder, and loads the play.yml among them."""

    def load(files, folder="site", **options):
        for name, text in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        monkeypatch.chdir(tmp_path / folder)
        return load_project(ProjectOptions(**{"playbooks": ("play.yml",)} | options), Secrets())

    return load
