from tests.system.tasks.conftest import desk, desk_layers  # noqa: F401
