"""What large clusters have and small ones lack: many rails, partitions, and a host always down."""
import re

from harness import wait_for

RAILS = [f"2 2 2 --first-adapter {i} --prefix {prefix}" for i, prefix in enumerate("abc")]
HOSTS = [f"node{i:05}" for i in range(4)]
LIMITED_MEMBERS = "pkeys node* 0x7fff 0x8005"


def devices(pairs):
    return {(src.split(":")[1], dst.split(":")[1]) for src, dst in pairs}


def placed(run):
    return {(row["host"], row["device"]) for row in run.rows("ports.csv") if row["switch"]}


def test_a_hung_host_on_every_rail_does_not_make_them_one_subnet(verbs_fabric):
    with_higher_lids = "4 4 1 --first-adapter 1 --prefix b"
    fabric = verbs_fabric(["1 1 4 --first-adapter 0", with_higher_lids], "cut node00001")
    run = fabric.ibmatrix("--tests", "ping", hosts=HOSTS[2:])
    assert devices(run.pairs()) == {("mlx5_0", "mlx5_0"), ("mlx5_1", "mlx5_1")}
    assert not run.pairs(status="failed")


def test_rails_that_refuse_smps_do_not_hide_one_that_answers(verbs_fabric):
    run = verbs_fabric(RAILS, "m-key aleaf* 5", "m-key bleaf* 5").ibmatrix("--tests", "ping")
    assert placed(run) == {(host, "mlx5_2") for host in HOSTS}
    assert (run.verdict, len(run.pairs(status="ok"))) == ("pass", 36)


def test_a_dead_first_leaf_does_not_stop_discovery(verbs_fabric):
    run = verbs_fabric("2 2 2", "cut leaf0").ibmatrix("--tests", "ping")
    assert {host for host, _ in placed(run)} >= set(HOSTS[2:])
    assert run.verdict == "fail"


def test_limited_members_read_each_others_counters(verbs_fabric):
    fabric = verbs_fabric("1 1 3")
    everywhere = len(fabric.ibmatrix("--tests", "ping").rows("counters.csv"))
    fabric.do(LIMITED_MEMBERS)
    assert len(fabric.ibmatrix("--tests", "ping").rows("counters.csv")) == everywhere > 0


def test_a_stock_server_that_answers_in_the_wrong_partition_is_no_fault(verbs_fabric):
    fabric = verbs_fabric("1 1 3")
    fabric.start("ibping", "-S", host=HOSTS[1])
    lid = re.search(r"Base lid: (\d+)", fabric.run("ibstat", host=HOSTS[1]).stdout)[1]
    wait_for(lambda: "1 received" in fabric.run("ibping", "-f", "-c", "1", lid).stdout)
    fabric.do(LIMITED_MEMBERS)
    run = fabric.ibmatrix("--tests", "ping")
    assert (run.verdict, len(run.pairs(status="ok"))) == ("pass", 6)
