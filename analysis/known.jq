# A --known file that accepts every present fault and warning. Delete what should be repaired.
#   jq -rf known.jq RUN/report.json > known.txt
.findings[]
| select(.severity != "note")
| (.where[0] | if . then .guid // "\"\(.name)\"" else "0x0" end) as $place
| "\(.kind) \($place) \(.where[0].port // "*") accepted"
