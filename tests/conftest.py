import os
import signal
from contextlib import suppress

import pytest

from gatui.errors import GatuiError
from gatui.session import all_sessions
from tests.support.faulty_server import FaultyServer
from tests.support.project import KEY, Project


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """Each test has its own sessions and ledgers, and leaves no worker behind."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("GATUI_SESSIONS", str(home / "sessions"))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.delenv("GATUI_KEY", raising=False)
    yield home
    monkeypatch.setenv("GATUI_SESSIONS", str(home / "sessions"))
    for session in all_sessions():
        with suppress(GatuiError, ProcessLookupError):
            if session.folder.has_worker() and (pid := session.status().pid) not in (
                None,
                os.getpid(),
            ):
                os.kill(pid, signal.SIGKILL)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A user's working folder, with the installed command."""
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path)
    yield project
    project.close()


@pytest.fixture
def server(monkeypatch):
    """A scoring server on loopback, with its key in the environment."""
    monkeypatch.setenv("GATUI_KEY", KEY)
    with FaultyServer() as server:
        yield server
