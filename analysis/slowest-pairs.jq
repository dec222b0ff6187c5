# The ten slowest pairs that worked: source, destination and Gb/s.
#   jq -rf slowest-pairs.jq RUN/matrix.json
.ports as $ports
| [.bandwidth.rows | paths(numbers) as [$src, $dst] | [$ports[$src], $ports[$dst], .[$src][$dst]]]
| sort_by(.[2])[:10][]
| @tsv
