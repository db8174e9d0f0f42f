import pytest


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "net").mkdir()
    (tmp_path / "net/retry.py").write_text("def retry_delay(attempt):\n    return 2 ** attempt\n")
    (tmp_path / "colour.py").write_text("def paint(wall):\n    wall.colour = retry_delay\n")
    return tmp_path
