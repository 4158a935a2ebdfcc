"""What the page's tests need beyond Python. Without it a test is skipped, or in CI fails."""

import os
import shutil
from pathlib import Path

import pytest

LINT = Path(__file__).parents[3] / "lint"


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or _lacks(f"{names[0]} on PATH")


def npm_package(name):
    folder = LINT / "node_modules" / name
    return folder if folder.is_dir() else _lacks(f"{name}; run `npm ci` in lint/")


def _lacks(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"this test needs {what}")
