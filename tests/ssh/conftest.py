import zipfile

import pytest
from server import serve


def with_package(server):
    """Puts a wheel in the server's home, so that pip needs no index."""
    files = {
        "greeting.py": "WORD = 'hello'\n",
        "greeting-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
        "greeting-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "greeting-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(server.home / "greeting-1.0-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return server


@pytest.fixture
def guarded(tmp_path):
    with serve(tmp_path / "guarded", guarded=True) as server:
        yield with_package(server)


@pytest.fixture
def unguarded(tmp_path):
    with serve(tmp_path / "unguarded", guarded=False) as server:
        yield with_package(server)


@pytest.fixture
def venv_plan():
    return [
        "python3 -m venv env",
        "source env/bin/activate",
        "pip install ./greeting-1.0-py3-none-any.whl",
        "python3 -c 'import greeting; print(greeting.__file__)'",
    ]
