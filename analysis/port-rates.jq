# Each port's median sending rate in Gb/s and its number of failed pairs, slowest first.
#   jq -rf port-rates.jq RUN/matrix.json
[.ports, .bandwidth.rows]
| transpose
| map([.[0], (.[1] | map(numbers) | sort | .[length / 2 | floor]), (.[1] | map(select(. == "failed")) | length)])
| sort_by(.[1])[]
| @tsv
