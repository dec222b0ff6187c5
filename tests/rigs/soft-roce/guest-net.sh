#!/bin/sh
# usage: guest-net.sh N_DEVICES PER_LEAF SPINES     (runs inside the guest)
#
#   rxeI on ethI -- leaf(I / PER_LEAF) -- every spine
#   GID 0 is IPv6 link-local, GID 1 is 10.0.0.(I+1); both work.
#
# Like InfiniBand switches, the bridges forward by static tables: traffic to
# device I on another leaf goes through spine (I % SPINES). Ports are named
# FROM-TO, and a qdisc affects only that direction:
#   tc qdisc add dev leaf0-spine1 root netem loss 100%
set -e
n=$1 per_leaf=$2 spines=$3
leaves=$(((n + per_leaf - 1) / per_leaf))
each() { i=0; while [ $i -lt "$1" ]; do printf '%d ' $i; i=$((i + 1)); done; }
devices=$(each "$n") leaves=$(each $leaves) all_spines=$(each "$spines")

# All addresses are local to this one kernel; accept them from the wire anyway.
echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
# Each interface stands for a host of its own.
echo 1 >/proc/sys/net/ipv4/conf/default/arp_ignore
# Keep the links silent: no IPv6 autoconfiguration.
echo 1 >/proc/sys/net/ipv6/conf/default/addr_gen_mode
echo 0 >/proc/sys/net/ipv6/conf/default/accept_ra

{
    echo "link set lo up"
    # The "oif" rules must come before the local table, or packets take lo.
    echo "rule add pref 100 lookup local"
    echo "rule del pref 0"
    for s in $all_spines; do echo "link add spine$s up type bridge mcast_snooping 0"; done
    for l in $leaves; do
        echo "link add leaf$l up type bridge mcast_snooping 0"
        for s in $all_spines; do
            echo "link add leaf$l-spine$s mtu 4200 type veth peer spine$s-leaf$l mtu 4200"
            echo "link set leaf$l-spine$s master leaf$l"
            echo "link set spine$s-leaf$l master spine$s"
            for port in leaf$l-spine$s spine$s-leaf$l; do
                echo "link set $port type bridge_slave learning off flood off mcast_flood off bcast_flood off"
                echo "link set $port up"
            done
        done
    done
    for d in $devices; do
        l=$((d / per_leaf))
        printf 'link add eth%d address 02:00:00:00:00:%02x mtu 4200 type veth' "$d" "$d"
        echo " peer leaf$l-eth$d mtu 4200"
        echo "link set leaf$l-eth$d master leaf$l up"
        echo "link set eth$d up"
        printf 'address add fe80::ff:fe00:%x/64 dev eth%d nodad\n' "$d" "$d"
        echo "address add 10.0.0.$((d + 1))/24 dev eth$d noprefixroute"
        echo "route add 10.0.0.0/24 dev eth$d table $((100 + d))"
        echo "rule add pref 10 oif eth$d lookup $((100 + d))"
        # Static neighbours: the switches do not flood, so ARP would not work.
        for p in $devices; do
            printf 'neigh add 10.0.0.%d lladdr 02:00:00:00:00:%02x dev eth%d\n' $((p + 1)) "$p" "$d"
            printf 'neigh add fe80::ff:fe00:%x lladdr 02:00:00:00:00:%02x dev eth%d\n' "$p" "$p" "$d"
        done
    done
} | ip -batch -

route() { printf 'fdb replace 02:00:00:00:00:%02x dev %s master static\n' "$1" "$2"; }
for d in $devices; do
    home=$((d / per_leaf)) s=$((d % spines))
    route "$d" spine$s-leaf$home
    for l in $leaves; do
        if [ "$l" = $home ]; then route "$d" leaf"$l"-eth"$d"; else route "$d" leaf"$l"-spine$s; fi
    done
done | bridge -batch -

# Processors would overtake each other with one flow's packets, so the first receives them all.
for queue in /sys/class/net/*/queues/rx-*; do echo 1 >"$queue/rps_cpus"; done

for d in $devices; do echo "link add rxe$d type rxe netdev eth$d"; done | rdma -b -
