"""Fixtures for the tests that run the program as a user does."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FDK = Path(os.environ.get("FDK", ROOT / "build/fdk"))


@pytest.fixture
def fdk(tmp_path):
    """Runs the program in the test's folder and checks its exit code."""

    def run(*arguments, status=0, env=None, timeout=300):
        done = subprocess.run(
            [FDK, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done

    return run


def sanitized():
    program = FDK.read_bytes().replace(b"__sanitizer_set_report_path", b"")
    return b"__sanitizer_" in program or b"__tsan_init" in program


@functools.cache
def has_gpu():
    if "FDK_TEST_GPU" in os.environ:
        return os.environ["FDK_TEST_GPU"] == "1"
    tool = shutil.which("nvidia-smi")
    return bool(tool) and b"GPU 0" in subprocess.run([tool, "-L"], capture_output=True).stdout


@pytest.fixture
def gpu():
    if not has_gpu():
        pytest.skip("NO GPU: the CUDA code was not tested")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Runs the test once for each back end."""
    return request.getfixturevalue("gpu") if request.param == "cuda" else "cpu"


@pytest.fixture
def test_data():
    """The folder of real scans and scanner files."""
    if not os.environ.get("FDK_TEST_DATA"):
        pytest.skip("FDK_TEST_DATA is not set")
    return Path(os.environ["FDK_TEST_DATA"]).resolve()
