"""Times `forewarn check` as a whole process: on many removals, and on schemas with 2,600 tables of 20 columns.

python benchmarks/gate.py
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

TABLES, COLUMNS = 2600, [f"column_{number}" for number in range(20)]
HEAD = "apiVersion: v3.2.0\nkind: DataContract\nid: orders\nversion: {}\nschema:\n  - name: {}\n    properties:\n"
GIT = ("git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")


def seconds(folder: Path, *arguments: str) -> float:
    """The CPU time of a command that must pass."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, "-m", "governance", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"forewarn {' '.join(arguments)} exited {done.returncode}: {(done.stderr + done.stdout)[:1000]}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def removals(folder: Path, count: int) -> float:
    """Fields whose sunset has passed, each with a replacement, go in one change."""
    kept = "".join(f"      - {{name: new_{number}, logicalType: string}}\n" for number in range(count))
    ending = "[{property: sunset, value: 2021-01-01}, {property: replacedBy, value: new_%d}]"
    going = "".join(
        f"      - {{name: old_{number}, logicalType: string, deprecated: true, customProperties: {ending % number}}}\n"
        for number in range(count)
    )
    folder.mkdir()
    (folder / "orders.yaml").write_text(HEAD.format("1.0.0", "orders") + kept + going)
    then = os.environ | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2020-01-01T00:00:00Z")
    for command in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "Deprecate")):
        subprocess.run([*GIT, *command], cwd=folder, env=then, check=True, capture_output=True)
    (folder / "orders.yaml").write_text(HEAD.format("2.0.0", "orders") + kept)
    return seconds(folder, "check", "orders.yaml", "--against", "git:main")


def write_manifest(path: Path) -> None:
    """Each model selects from the one before it, in chains of ten."""
    nodes = {}
    for number in range(TABLES):
        parent = number - 1 if number % 10 else None
        source = "raw.events" if parent is None else f'"shop"."mart"."table_{parent}"'
        nodes[f"model.shop.table_{number}"] = {
            "resource_type": "model",
            "package_name": "shop",
            "name": f"table_{number}",
            "relation_name": f'"shop"."mart"."table_{number}"',
            "depends_on": {"nodes": [] if parent is None else [f"model.shop.table_{parent}"]},
            "compiled_code": f"select {', '.join(COLUMNS)} from {source}",
            "columns": {
                name: {"name": name, "data_type": "text", "description": "What it holds. " * 56} for name in COLUMNS
            },
        }
    about = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "adapter_type": "postgres"}
    path.write_text(json.dumps({"metadata": about | {"project_name": "shop"}, "nodes": nodes}))


def write_migrations(folder: Path) -> None:
    folder.mkdir()
    columns = ", ".join(f"{name} text" for name in COLUMNS)
    for number in range(TABLES):
        (folder / f"V{number + 1}__create.sql").write_text(f"CREATE TABLE mart.table_{number} ({columns});\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for count in (500, 5000):
            print(f"Removing {count:,} deprecated fields: {removals(folder / str(count), count):.1f} s")
        write_manifest(folder / "manifest.json")
        write_migrations(folder / "migrations")
        fields = "".join(f"      - {{name: {name}, logicalType: string}}\n" for name in COLUMNS)
        (folder / "one.yaml").write_text(HEAD.format("1.0.0", "table_9") + fields)
        size = (folder / "manifest.json").stat().st_size // 10**6
        for title, arguments in {
            f"One contract against a manifest of {size} MB": ("check", "one.yaml", "--schema", "manifest.json"),
            "One contract against the migrations": ("check", "one.yaml", "--schema", "migrations"),
            "Writing a contract for each model": ("convert", "manifest.json", "--split", "contracts"),
            "All of those against the manifest": ("check", "contracts", "--schema", "manifest.json"),
        }.items():
            print(f"{title}: {seconds(folder, *arguments):.1f} s", flush=True)


if __name__ == "__main__":
    main()
