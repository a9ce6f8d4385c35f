"""Writes commands that can be pasted into this machine's shell."""

import shlex
import subprocess
import sys
from pathlib import Path


def command(*words: str | Path) -> str:
    """The words follow `mocnn`. A path that begins with a dash would pass for an option."""
    typed = [f"./{each}" if isinstance(each, Path) and str(each).startswith("-") else str(each) for each in words]
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)(["mocnn", *typed])
