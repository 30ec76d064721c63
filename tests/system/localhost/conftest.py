import pytest


@pytest.fixture
def localhost():
    return "private"
