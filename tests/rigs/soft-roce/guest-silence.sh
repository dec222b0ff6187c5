#!/bin/sh
# usage: silence on|off ROUTER...     (on the guest's PATH)
# Keeps routers of the routed network from sending ICMP, and so from answering traces.
set -e
[ "$1" = on ] && verb=add || verb=del
shift
for router; do ip -n "$router" rule "$verb" pref 1 iif lo ipproto icmp blackhole; done
