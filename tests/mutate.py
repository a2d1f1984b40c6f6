"""Runs mutmut on a copy of the checkout, in .mutation/. The arguments are mutmut's own.

    python tests/mutate.py run --max-children 1
    python tests/mutate.py results
    python tests/mutate.py show NAME

mutmut leaves a decorated function alone, and so would spare every check and every property. In the
copy, each of those only calls a plain function, NAME_body, which has its body.
"""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import tomllib

CHECKOUT = Path(__file__).resolve().parent.parent
COPY = CHECKOUT / ".mutation"
# Functions that only put words together, which are given a decorator so that they are left alone.
WORDING = """
    _remedy _what_happened _how_to_spare_the_rest _with_the_way_back _writing_it_again _its_file
    _of_the_past _configuration
"""


def with_plain_bodies(source):
    lines = source.splitlines(keepends=True)
    functions = (one for one in ast.walk(ast.parse(source)) if isinstance(one, ast.FunctionDef))
    for function in sorted(functions, key=lambda one: -one.lineno):
        decorators = [ast.unparse(one).partition("(")[0] for one in function.decorator_list]
        indent = " " * function.col_offset
        if function.name in WORDING.split():
            lines.insert(function.lineno - 1, f"{indent}@(lambda function: function)\n")
        if decorators not in (["check"], ["property"]):
            continue
        name = f"{function.name}_body"
        arguments = ", ".join(one.arg for one in (*function.args.args, *function.args.kwonlyargs))
        call = f"self.{name}()" if decorators == ["property"] else f"{name}({arguments})"
        first = function.body[bool(ast.get_docstring(function))]
        lines.insert(
            first.lineno - 1, f"{indent}    return {call}\n{indent}def {name}({arguments}):\n"
        )
    return "".join(lines)


def copy_the_checkout():
    """mutmut's results stay, in mutants/."""
    for name in ("nodecheck", "tests", "docs"):
        shutil.rmtree(COPY / name, ignore_errors=True)
        shutil.copytree(CHECKOUT / name, COPY / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy2(CHECKOUT / "pyproject.toml", COPY)
    settings = tomllib.loads((COPY / "pyproject.toml").read_text())["tool"]["mutmut"]
    for path in (path for pattern in settings["only_mutate"] for path in COPY.glob(pattern)):
        path.write_text(with_plain_bodies(path.read_text()))
        shutil.copystat(CHECKOUT / path.relative_to(COPY), path)


if __name__ == "__main__":
    if sys.argv[1:2] == ["run"]:
        copy_the_checkout()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [Path(sys.executable).with_name("mutmut"), *sys.argv[1:]]
    sys.exit(subprocess.run(command, cwd=COPY, env=environment).returncode)
