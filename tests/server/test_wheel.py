import subprocess
import sys
import zipfile

from tests.support.server import ROOT, Server


def files_under(folder):
    return {path.relative_to(ROOT).as_posix() for path in (ROOT / folder).rglob("*") if path.is_file()}


def test_a_wheel_holds_the_templates_and_static_files_and_serves_them(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    built = subprocess.run(build, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout + built.stderr
    installed = tmp_path / "installed"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {f"governance/{name}" for name in files_under("templates") | files_under("static")} <= {
            *wheel.namelist()
        }
        wheel.extractall(installed)
    # Marks that the tree's own files lack, to show where the pages come from.
    for name in ("static/forewarn.css", "templates/document.html"):
        with (installed / "governance" / name).open("a") as file:
            file.write("/* from the wheel */")
    with Server(tmp_path / "server", PYTHONPATH=str(installed)) as server:
        assert "from the wheel" in server.page("/static/forewarn.css").text
        assert "from the wheel" in server.page("/sign-in/").text
