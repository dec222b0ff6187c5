"""The table of finding kinds in src/model/finding_kinds.c."""
import re
from pathlib import Path

TABLE = Path(__file__).parents[2] / "src/model/finding_kinds.c"
ROWS = re.findall(r'^ +\{"([^"]*)",\s*([^,]+),\s*(true|false),', TABLE.read_text(), re.M)
SEVERITIES = {name: set(re.findall("fault|warning|note", mask.lower())) for name, mask, _ in ROWS}
LEAVE_UNTESTED = {name for name, _, untested in ROWS if untested == "true"}


def check(findings):
    """Any finding may become a note: --known does that, and so does lying off a run's paths."""
    for finding in findings:
        assert finding["severity"] in SEVERITIES[finding["kind"]] | {"note"}, finding
