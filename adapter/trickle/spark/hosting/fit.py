"""All that a Spark takes in as it starts. A kept one serves only a command that would start the same."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from trickle.spark.session.settings import HOME, Placement

#: These differ from one terminal or command to the next, or PySpark sets them itself.
_PASSING = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|WINDOWID|STY|GPG_TTY|SECURITYSESSIONID|NO_COLOR|LS_COLORS"
    r"|(TMUX|SSH_|ITERM_|LC_TERMINAL|KITTY_|WEZTERM_|ALACRITTY_|KONSOLE_|GNOME_TERMINAL_|VTE_"
    r"|VSCODE_|WSL_INTEROP|ZELLIJ|XPC_|XDG_SESSION_|STARSHIP_|ATUIN_|DIRENV_|PYTEST_CURRENT_TEST).*"
    r"|TERM|TERMCAP|TERMINFO(_DIRS)?|TERM_(PROGRAM(_VERSION)?|SESSION_ID)|COLORTERM|COLORFGBG"
    r"|PS[0-4]|PROMPT_COMMAND|WT_(SESSION|PROFILE_ID)|SPARK_AUTH_SOCKET_TIMEOUT|SPARK_BUFFER_SIZE"
)
#: The settings and variables that name files which Java reads once.
_NAMES_FILES = re.compile(r"spark\.(jars|files|archives|submit\.pyFiles|\w+\.extraClassPath)")
_CONF_FOLDERS = ("SPARK_CONF_DIR", "HADOOP_CONF_DIR")


def fit_of(placement: Placement, conf: Mapping[str, str]) -> dict[str, str]:
    """A digest of each part, under the words by which a message names it."""
    folder = Path.cwd()
    named = [part for key in conf if _NAMES_FILES.fullmatch(key) for part in re.split("[,:]", conf[key])]
    named += [f"{os.environ[each]}/*" for each in _CONF_FOLDERS if each in os.environ]
    settings = sorted((key, value) for key, value in conf.items() if key != HOME)
    java = shutil.which("java")
    return {
        "version": version(),
        "settings": digest(placement.master, settings, [_stamps(folder / each) for each in sorted(named)]),
        "installed packages": digest(sys.prefix, _packages(), java and _stamps(Path(java))),
        "folder": digest(folder, folder.stat().st_ino),
        **{f"variable {name}": digest(value) for name, value in environment()},
    }


@cache
def version() -> str:
    """Of this package's code, which an editable install changes under one version number."""
    files = sorted(Path(__file__).parents[2].rglob("*.py"))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


def environment() -> list[tuple[str, str]]:
    """Any variable may reach a query, through `${env:...}`, a Python function or a store's credentials."""
    return sorted((name, value) for name, value in os.environ.items() if not _PASSING.fullmatch(name))


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _packages() -> list[str]:
    folders = (Path(each) for each in sys.path if each.endswith("-packages"))
    return sorted(each.name for folder in folders for each in folder.glob("*.dist-info"))


def _stamps(path: Path) -> list[tuple[str, int, int]]:
    files = sorted(path.parent.glob("*")) if path.name == "*" else [path]
    found = ((str(file), file.stat()) for file in files if os.path.isfile(file))
    return [(name, stat.st_size, stat.st_mtime_ns) for name, stat in found]
