"""Installing into a new environment. These run with `-m packaging`, and need git and a package index."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import fiberscope

pytestmark = pytest.mark.packaging

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PIP = [sys.executable, "-m", "pip", "--quiet"]
GLIBCS = ["_2_34", "_2_28", "_2_24", "2014"]
PLATFORMS = {
    ("linux", "x86_64"): [f"manylinux{glibc}_x86_64" for glibc in GLIBCS],
    ("linux", "aarch64"): [f"manylinux{glibc}_aarch64" for glibc in GLIBCS],
    ("darwin", "arm64"): ["macosx_14_0_arm64"],
    ("darwin", "x86_64"): ["macosx_14_0_x86_64"],
    ("win32", "AMD64"): ["win_amd64"],
}


def run(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def clone(tmp_path):
    """The working tree, so that what is not yet committed is tested too."""
    copy = tmp_path / "clone"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for command in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Copy"]):
        run("git", *command, cwd=copy)
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_does_the_main_job(source, clone, tmp_path):
    if source == "wheel":
        run(*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, clone)
    venv.create(tmp_path / "env", with_pip=True)
    scripts = tmp_path / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    run(scripts / "pip", "install", next(tmp_path.glob("*.whl"), f"git+{clone.as_uri()}"))
    clone.rename(tmp_path / "gone")

    def command(*arguments, status=0):
        return run(scripts / "fiberscope", *arguments, status=status, cwd=tmp_path)

    assert json.loads(command("tasks", "--json"))["tasks"].keys() == fiberscope.tasks().keys()
    assert "In every digit, swap 2 and 4" in command("audit", "addition_half", "--html", "audit.html")
    assert "@media print" in (tmp_path / "audit.html").read_text("utf-8")
    assert "cost 5, proven minimal" in command("plan", "sum_parity", "--using", "labels")
    assert list((tmp_path / "env").rglob("fiberscope/py.typed"))

    (tmp_path / "rules.pl").write_text("a.")
    assert 'pip install ".[problog]"' in command("count", "rules.pl", status=2)
    needs = {"torch": "import fiberscope.training", "plots": "fs.plots(fs.audit('xor'))['fibers'].save('a.pdf')"}
    for extra, code in needs.items():
        said = run(scripts / "python", "-c", f"import fiberscope as fs; {code}", status=1, cwd=tmp_path)
        assert f'pip install ".[{extra}]"' in said


@pytest.mark.skipif(sys.platform == "win32", reason="the line is for a POSIX shell")
def test_the_first_command_of_the_readme(clone):
    line = re.search(r"```sh\n(.*)", (clone / "README.md").read_text("utf-8"))[1]
    assert "NOT IDENTIFIABLE" in run("sh", "-c", line, cwd=clone)


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize("platform", PLATFORMS, ids="-".join)
def test_the_core_resolves_to_wheels(platform, python, tmp_path):
    # pip judges markers by the machine that it runs on, so they are judged here.
    target = {"sys_platform": platform[0], "platform_machine": platform[1], "python_version": python}
    requirements = map(Requirement, PROJECT["dependencies"])
    needed = [f"{r.name}{r.specifier}" for r in requirements if not r.marker or r.marker.evaluate(target)]
    tags = [f"--platform={tag}" for tag in PLATFORMS[platform]]
    options = ["--dry-run", "--only-binary=:all:", f"--python-version={python}", f"--target={tmp_path}"]
    run(*PIP, "install", *options, *tags, *needed)
