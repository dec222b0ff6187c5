"""The kernel's own RC transport, on Soft-RoCE. One boot serves every test."""
import itertools
import statistics

import harness
import pytest

pytestmark = pytest.mark.alone
SCRIPT = f"""
options="--size 2,3000,128K --qps 2 --expect 1Mb/s --out ranks"
mpiexec --mca plm_rsh_agent {harness.RIGS}/soft-roce/guest-ssh.sh \\
    -host n0 "$IBMATRIX" --device rxe0 $options : -host n1 "$IBMATRIX" --device rxe3 $options
for i in 0 1 2 3 4 5 6 7; do shape eth$i 20; done
"$IBMATRIX" --expect 20Mb/s --threshold 10 --qps 1 --tests bandwidth --out shaped
tc qdisc add dev leaf0-spine1 root netem loss 6%
"$IBMATRIX" --expect 1Mb/s --tests bandwidth --device rxe0,rxe2,rxe3 --out lossy
tc qdisc replace dev leaf0-spine1 root netem loss 100%
"$IBMATRIX" --expect 20Mb/s --threshold 10 --size 16K --qps 1 --out cut
tc qdisc del dev leaf0-spine1 root
# The rig's switches do not flood, so the peers are given the answer to ARP that eth0 would send.
for i in 0 1; do echo 0 >/proc/sys/net/ipv4/conf/eth$i/arp_ignore; done
for i in 2 3; do ip neigh replace 10.0.0.2 lladdr 02:00:00:00:00:00 dev eth$i; done
"$IBMATRIX" --expect 1Mb/s --tests ping --device rxe0,rxe1,rxe2,rxe3 --out arp
"""
PORTS = [f"guest:rxe{i}:1" for i in range(8)]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    cwd = tmp_path_factory.mktemp("roce")
    harness.in_soft_roce(cwd, SCRIPT)
    return lambda name: harness.Run(["true"], cwd, folder=cwd / name)


def test_two_hosts_measure_every_size(runs):
    rows = runs("ranks").rows(retest="0")
    assert len({(row["src"], row["test"], row["size"]) for row in rows}) == 2 * (1 + 3 + 3)
    assert {row["status"] for row in rows} == {"ok"}


def test_a_host_with_no_other_network_says_so_and_goes_on(runs):
    assert runs("ranks").findings("shared-control-network", "note")
    assert not runs("shaped").findings("shared-control-network")


def test_shaped_ports_read_their_rate(runs):
    run = runs("shaped")
    rates = {(row["src"], row["dst"]): float(row["gbps"]) for row in run.rows()}
    assert rates.keys() == set(itertools.permutations(PORTS, 2))
    # A busy machine can only lower a rate. The benchmarks hold each cell to 5%.
    assert 0.010 < statistics.median(rates.values()) and max(rates.values()) <= 0.021
    assert run.verdict == "pass"


def test_the_kernels_counters_show_which_pair_had_to_resend(runs):
    known = [row for row in runs("lossy").rows(retest="0") if row["resends"]]
    resent = {(row["src"], row["dst"]): int(row["resends"]) for row in known}
    # The way back needs that link for its acknowledgements. A guest that stalls resends a few too.
    lossy = resent.pop((PORTS[0], PORTS[3])) + resent.pop((PORTS[3], PORTS[0]), 0)
    assert lossy > max(resent.values())
    assert (PORTS[0], PORTS[2]) in {(row["src"], row["dst"]) for row in known}


def test_a_dead_link_fails_exactly_the_pairs_that_need_it(runs):
    # The rig sends what leaves leaf 0 (ports 0 and 1) for an odd port through spine 1.
    crossing = {(PORTS[src], PORTS[dst]) for src in (0, 1) for dst in (3, 5, 7)}
    affected = crossing | {(dst, src) for src, dst in crossing}
    run = runs("cut")
    for test in "ping", "latency", "bandwidth":
        assert run.pairs(test=test, status="failed") == affected
    assert run.verdict == "fail"


def test_an_interface_that_answers_arp_for_its_sibling_accounts_for_the_failures(runs):
    (fault,) = runs("arp").faults
    assert (fault["kind"], fault["evidence"]["check"]) == ("host-setup", "arp")
    assert [place["device"] for place in fault["where"]] == ["rxe1"]
    assert "arp_ignore=1" in fault["advice"]
    assert not [one for one in runs("cut").findings() if one["evidence"].get("check") == "arp"]
