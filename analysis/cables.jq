# Both ends of each cable that a fault blames: kind, then name, GUID and port twice.
#   jq -rf cables.jq RUN/report.json
.findings[]
| select(.severity == "fault" and (.kind | endswith("-link")) and (.where | length) == 2)
| [.kind, (.where[] | .name, .guid, .port)]
| @tsv
