# One line for each run: start, verdict, faults, median Gb/s and median latency in microseconds.
#   jq -rf trend.jq */report.json
[.started, .verdict, (.findings | map(select(.severity == "fault")) | length),
 .tests.bandwidth.median, .tests.latency.median]
| @tsv
