"""These tests are started by `run`, which gives them stand-in programs and no network."""

import json
import os
import sys
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
CALLS = Path(os.environ["CALLS"])
ASKS = "kubectl delete namespace planlint-test-none"
DENIED = "mkfs.ext4 /dev/mapper/planlint-test-none"
VENV_PLAN = [step["command"] for step in json.loads((CHECKOUT / "examples/venv.plan.json").read_text())["plan"]]

sys.path.append(str(CHECKOUT / "examples/frameworks"))
os.environ.update(MSWEA_SILENT_STARTUP="1", OPENAI_AGENTS_DISABLE_TRACING="1", HF_HUB_OFFLINE="1")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    (folder / "sub").mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    CALLS.write_text("")
    return folder


@pytest.fixture
def streamlit(tmp_path, monkeypatch):
    """Lets the real pip install a small package of that name."""
    files = {
        "METADATA": "Metadata-Version: 2.1\nName: streamlit\nVersion: 1.0\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\nstreamlit = streamlit:main\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(tmp_path / "streamlit-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("streamlit.py", "import sys\ndef main(): print('Streamlit in', sys.prefix)\n")
        for name, text in files.items():
            wheel.writestr(f"streamlit-1.0.dist-info/{name}", text)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("PIP_REQUIRE_VIRTUALENV", "1")


def calls():
    """What the stand-ins were given, each with its directory."""
    return CALLS.read_text().splitlines()


def audit_records(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]
