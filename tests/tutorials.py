"""Following a tutorial block by block, as its reader does.

A block whose first line is a comment with a file's name is saved as that file. A `diff` changes
the study file, and `sh` runs in a terminal. A `text` block shows what the block before it prints.
There, any number stands for any other, `...` for any words, and `^C` for a press of Ctrl-C.
"""

import os
import pty
import re
import signal
import subprocess
from contextlib import suppress
from typing import NamedTuple

from tests.support import BIN, ROOT, write

FOLDER = ROOT / "docs/tutorials"
ACTIVATED = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
_NUMBER = r"\d[\d.,]*(?:e[-+]\d+)? ?"  # NumPy pads a short number with a space


class Step(NamedTuple):
    language: str
    code: str
    shown: str


def steps_in(text):
    steps = []
    for language, code in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text):
        if language == "text":
            steps[-1] = steps[-1]._replace(shown=code)
        else:
            steps.append(Step(language, code, ""))
    return steps


def _plain(text):
    """Without a terminal's codes, with single spaces, and with 0 for every number."""
    words = re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", text).split()
    return re.sub(_NUMBER, "0", " ".join(words))


def _shows(printed, line):
    return re.search(".*".join(re.escape(_plain(p)) for p in line.split("...")), _plain(printed))


def assert_as_shown(step, printed):
    for line in step.shown.splitlines():
        assert line == "^C" or _shows(printed, line), f"{line!r} is not in:\n{printed}"


def in_terminal(step, folder):
    """What a shell command prints. Ctrl-C is pressed on seeing the line that is shown before it."""
    cue = re.search(r"(?m)^(.*)\n\^C$", step.shown)
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        ["bash", "-c", f"exec {step.code}"],
        cwd=folder,
        env=os.environ | ACTIVATED | {"TERM": "xterm", "COLUMNS": "200"},
        stdin=subprocess.DEVNULL,
        stdout=terminal,
        stderr=terminal,
        start_new_session=True,
    )
    os.close(terminal)
    printed, is_pressed = b"", False
    with os.fdopen(screen, "rb", buffering=0) as stream, suppress(OSError):  # EIO is its end
        while more := stream.read(1 << 16):
            printed += more
            if cue and not is_pressed and _shows(printed.decode(errors="replace"), cue[1]):
                os.killpg(process.pid, signal.SIGINT)
                is_pressed = True
    assert process.wait() == (75 if cue else 0), printed.decode()
    return printed.decode()


def follow(steps, folder, shell=in_terminal):
    """What each shell command has printed."""
    outputs = []
    for step in steps:
        if named := re.match(r"[#%] (\w+\.\w+)\n", step.code):
            write(folder / named[1], step.code)
        elif step.language == "diff":
            old, new = (line[1:] for line in step.code.splitlines())
            (study,) = folder.glob("*.toml")
            assert study.read_text().count(old) == 1
            write(study, study.read_text().replace(old, new))
        else:
            assert step.language == "sh"
            outputs.append(shell(step, folder))
            print("$", step.code, outputs[-1])  # for the report of a failure
            assert "Traceback" not in outputs[-1]
            assert_as_shown(step, outputs[-1])
    return outputs
