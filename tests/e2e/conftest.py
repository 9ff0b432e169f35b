"""Each test has a folder and programs of its own, and fails unless they all stop cleanly."""

import resource
from contextlib import closing

import pytest

pytest.register_assert_rewrite("kedge", "postgres", "programs", "sandbox")

from kedge import Kedge
from postgres import postgres, postgres_template, teams_api  # fixtures
from sandbox import Sandbox

# Some tests hold more connections than the 1,024 files that a login shell allows.
MOST_FILES = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (MOST_FILES, MOST_FILES))


@pytest.fixture
def folder(tmp_path_factory):
    # tmp_path holds the test's name, and a socket's path must be short.
    return tmp_path_factory.mktemp("t")


@pytest.fixture
def sandbox_flags():
    return []


@pytest.fixture
def sandbox(folder, sandbox_flags):
    with closing(Sandbox(folder, *sandbox_flags)) as running:
        yield running


@pytest.fixture
def kedge(folder, sandbox):
    user = Kedge(folder, sandbox.url)
    with user.daemons:
        yield user


@pytest.fixture
def daemon(kedge):
    return kedge.serve()
