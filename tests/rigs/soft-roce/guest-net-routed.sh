#!/bin/bash
# usage: guest-net-routed.sh N_DEVICES PER_LEAF SPINES     (runs inside the guest)
#
#   rxeI on ethI (10.1.I.2) -- leaf(I / PER_LEAF) -- every spine of its pod -- one core each
#
# Each switch is a Linux router in its own network namespace, which picks among equal routes by a
# hash of the addresses and UDP ports, and limits its ICMP as real switches do.
#   GUEST_PER_POD   leaves in a pod; with several pods, spine S of each is joined to core S, and
#                   pod P's spines are numbered from P * SPINES (all leaves)
#   GUEST_PARALLEL  cables between two switches (1)
# Ports are named FROM-TO, with .1, .2 after it for further cables. A qdisc affects only that
# direction:
#   ip netns exec leaf0 tc qdisc add dev leaf0-spine1 root netem loss 100%
# /run/job/links lists each direction: its router, its port, and the address at which it arrives.
set -e
devices=$1 per_leaf=$2 spines=$3 parallel=${GUEST_PARALLEL:-1}
leaves=$(((devices + per_leaf - 1) / per_leaf))
per_pod=${GUEST_PER_POD:-$leaves}
pods=$(((leaves + per_pod - 1) / per_pod))
declare -A setup hops
cables=0 wiring=

port() { setup[$1]+="link set $2 up"$'\n'"address add $3/30 dev $2"$'\n'; }
route() { setup[$1]+="route add $2$3"$'\n'; }

# cable LOWER UPPER
cable() {
    local k network suffix
    for ((k = 0; k < parallel; k++, cables++)); do
        network=10.2.$cables suffix=${k/#0/}
        suffix=${suffix:+.$suffix}
        wiring+="link add $1-$2$suffix netns $1 mtu 4200 type veth peer $2-$1$suffix netns $2 mtu 4200"$'\n'
        port "$1" "$1-$2$suffix" "$network.1"
        port "$2" "$2-$1$suffix" "$network.2"
        hops[$1,up]+=" nexthop via $network.2"
        hops[$2,$1]+=" nexthop via $network.1"
        printf '%s %s %s\n' "$1" "$1-$2$suffix" "$network.2" "$2" "$2-$1$suffix" "$network.1" >>/run/job/links
    done
}

for ((l = 0; l < leaves; l++)); do
    for ((s = 0; s < spines; s++)); do cable "leaf$l" "spine$((spines * (l / per_pod) + s))"; done
done
for ((s = 0; pods > 1 && s < pods * spines; s++)); do cable "spine$s" "core$((s % spines))"; done
for ((d = 0; d < devices; d++)); do
    l=$((d / per_leaf))
    wiring+="link add eth$d up mtu 4200 type veth peer leaf$l-eth$d netns leaf$l mtu 4200"$'\n'
    wiring+="address add 10.1.$d.2/30 dev eth$d"$'\n'
    wiring+="route add default via 10.1.$d.1 dev eth$d table $((100 + d))"$'\n'
    wiring+="rule add pref 10 oif eth$d lookup $((100 + d))"$'\n'
    port "leaf$l" "leaf$l-eth$d" "10.1.$d.1"
    for ((s = 0; s < spines; s++)); do
        spine=spine$((spines * (l / per_pod) + s))
        route "$spine" "10.1.$d.0/30" "${hops[$spine,leaf$l]}"
        ((pods == 1)) || route "core$s" "10.1.$d.0/30" "${hops[core$s,$spine]}"
    done
done

# All host addresses are local to this one kernel; accept them from the wire anyway.
echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
{
    # The hosts' own rules must come before the local table, or packets take lo.
    printf '%s\n' "link set lo up" "rule add pref 100 lookup local" "rule del pref 0"
    printf 'netns add %s\n' "${!setup[@]}"
    printf %s "$wiring"
} | ip -batch -

# Processors would overtake each other with one flow's packets, so the first receives them all.
# shellcheck disable=SC2016
in_order='for queue in /sys/class/net/*/queues/rx-*; do echo 1 >$queue/rps_cpus; done'
# All routers of one kernel hash alike, so parallel cables at two levels would be chosen together.
# Spines and cores therefore leave out a field each. Policy 1 would reuse a local socket's random
# hash, which a real switch never sees.
for router in "${!setup[@]}"; do
    [[ -z ${hops[$router,up]-} ]] || route "$router" default "${hops[$router,up]}"
    case $router in leaf*) fields=55 ;; spine*) fields=51 ;; *) fields=23 ;; esac
    printf %s "${setup[$router]}" | ip netns exec "$router" sh -c "cd /proc/sys/net/ipv4 &&
        echo 1 >ip_forward && echo $fields >fib_multipath_hash_fields &&
        echo 3 >fib_multipath_hash_policy && echo 1 >icmp_errors_use_inbound_ifaddr && ip -batch - &&
        $in_order"
done
sh -c "$in_order"

for ((d = 0; d < devices; d++)); do echo "link add rxe$d type rxe netdev eth$d"; done | rdma -b -
