# A --known file that accepts every present fault and warning. Delete what should be repaired.
#   jq -rf known.jq RUN/report.json > known.txt
.findings[]
| select(.severity != "note")
| "\(.kind) \(.where[0].guid // "0x0") \(.where[0].port // "*") accepted"
