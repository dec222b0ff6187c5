"""Commands that need no rig, and the checks that their outputs share."""
import csv
import json
import shutil

import finding_kinds
import harness
import jsonschema

SAVED_RUN = harness.ROOT / "tests/data/format-1"
SCHEMAS = {p.name: json.loads(p.read_text()) for p in (harness.ROOT / "docs").glob("*.schema.json")}


def validate(name, value):
    schema = SCHEMAS[f"{name}.schema.json"]
    resolver = jsonschema.RefResolver.from_schema(schema, store=SCHEMAS)
    jsonschema.Draft202012Validator(schema, resolver=resolver).validate(value)
    if name == "report":
        finding_kinds.check(value["findings"])
    return value


def validate_folder(folder):
    for name in "report", "run", "matrix":
        if name != "matrix" or (folder / "pairs.csv").exists():
            validate(name, json.loads((folder / f"{name}.json").read_text()))


def analyze(cwd, source, *arguments):
    folder = harness.run_folder(cwd)
    command = [harness.IBMATRIX, "analyze", source, *arguments, "--out", folder]
    return harness.Run(command, cwd, folder=folder).wait()


def diff(cwd, old, new):
    """The run of `diff` as text. Its `json` is the same comparison, held to the schema."""
    run = harness.Run([harness.IBMATRIX, "diff", old, new], cwd).wait()
    as_json = harness.Run([harness.IBMATRIX, "diff", old, new, "--json"], cwd)
    assert as_json.status == run.status
    run.json = validate("diff", json.loads(as_json.stdout))
    run.kinds = [change["kind"] for change in run.json["changes"]]
    return run


def with_errors(cwd, node, port, **counters):
    """A copy of the saved run in which a port's counters stood at these values throughout."""
    folder = shutil.copytree(SAVED_RUN, cwd / "errors")
    with open(SAVED_RUN / "counters.csv", newline="") as old, open(folder / "counters.csv", "w") as new:
        rows = csv.DictReader(old)
        writer = csv.DictWriter(new, rows.fieldnames)
        writer.writeheader()
        writer.writerows(row | counters if (row["name"], row["port"]) == (node, str(port)) else row for row in rows)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}
