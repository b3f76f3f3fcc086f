"""The one place where an agent hands a model's tool call to the sandbox."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import sandbox


def dispatch(name: str, args: Mapping[str, object], *, work_dir: Path) -> str:
    return sandbox.run(name, args, work_dir=work_dir)


def main() -> None:
    work_dir = sandbox.new_work_dir()
    try:
        print(dispatch("write_file", {"path": "note.txt", "content": "kept between calls"}, work_dir=work_dir))
        print(dispatch("run_shell", {"command": "cat note.txt"}, work_dir=work_dir))
    finally:
        shutil.rmtree(work_dir)


if __name__ == "__main__":
    main()
