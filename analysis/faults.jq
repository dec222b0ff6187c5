# One line for each fault, with the next step.
#   jq -rf faults.jq RUN/report.json
.findings[] | select(.severity == "fault") | [.kind, .message, .advice] | @tsv
