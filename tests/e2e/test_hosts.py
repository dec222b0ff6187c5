"""Trouble on a host is named as that host's, once, and the healthy hosts are still tested."""
import json

import harness
import pytest

# One lane of FDR10 has the same data rate as InfiniBand and as Ethernet.
TREE = "2 2 2 --speed 1xFDR10"
HOSTS = [f"node{i:05}" for i in range(4)]
ODD = HOSTS[2]
RAILS = [f"{TREE} --first-adapter 0", f"{TREE} --first-adapter 1 --prefix b"]
CASES = harness.ROOT / "tests/data/cases"
PING = ("--tests", "ping")


def hosts_of(finding):
    return sorted({place["host"] for place in finding["where"] if "host" in place})


def about(run, check):
    return [finding for finding in run.findings() if finding["evidence"].get("check") == check]


def assert_measured(run, pair_count):
    assert len(run.pairs(test="bandwidth", status="ok")) == pair_count
    assert not run.pairs(status="failed")


def assert_passed(run, pair_count=12):
    assert (run.verdict, run.status) == ("pass", 0)
    assert_measured(run, pair_count)


def only_fault(run, kind, hosts=(ODD,)):
    [fault] = run.faults
    assert (fault["kind"], hosts_of(fault), run.status) == (kind, list(hosts), 1)
    assert fault["advice"]
    return fault


@pytest.mark.parametrize(
    "lines, kind, words",
    [
        ([f"no-device {ODD}"], "host-setup", "no RDMA device"),
        ([f"no-device-node {ODD}"], "host-setup", "/dev/infiniband"),
        ([f"root-only {ODD} u"], "host-setup", "permission"),
        (["ethernet all", f"no-gid {ODD}"], "host-setup", "no usable GID"),
        ([f"memlock {ODD} 65536"], "host-setup", "memlock is 64 KiB inside the job, and"),
        (["stop-sm", f"init {ODD}"], "host-setup", "no subnet manager has configured it"),
        ([f"down {ODD}", "sweep"], "port-down", "up on other hosts"),
        ([f"pkeys {ODD} 0x8002"], "host-setup", "P_Keys here: 0x8002. There: 0xffff"),
        ([f"root-only {ODD} uverbs"], "host-setup", "only pinged"),
    ],
    ids="device node permission gid memlock init down pkey uverbs".split(),
)
def test_a_host_that_cannot_take_part_is_one_fault(verbs_fabric, lines, kind, words):
    run = verbs_fabric(TREE, *lines).ibmatrix()
    assert words in str(only_fault(run, kind))
    assert_measured(run, 6)


def test_the_same_trouble_on_many_hosts_is_one_fault(verbs_fabric):
    run = verbs_fabric(TREE, *(f"memlock {host} 0" for host in HOSTS[:2])).ibmatrix()
    only_fault(run, "host-setup", HOSTS[:2])
    assert_measured(run, 2)


def test_an_absent_host_is_a_fault(verbs_fabric):
    fabric = verbs_fabric(TREE)
    present = [host for host in HOSTS if host != ODD]
    run = fabric.ibmatrix("--hosts", fabric.machinefile, hosts=present)
    only_fault(run, "absent-host")
    assert_measured(run, 6)


def test_an_uncabled_spare_port_is_a_note(verbs_fabric):
    run = verbs_fabric(f"{TREE} --spare-ports 1").ibmatrix()
    assert_passed(run)
    [note] = run.findings("spare-port", "note")
    assert hosts_of(note) == HOSTS


def test_each_roce_port_picks_its_own_gid(verbs_fabric):
    lines = [f"ethernet {host} {3 + 2 * i}" for i, host in enumerate(HOSTS)]
    fabric = verbs_fabric(TREE, *lines)
    run = fabric.ibmatrix()
    assert_passed(run)
    assert "Ethernet" in about(run, "umad")[0]["message"]
    fault = only_fault(fabric.ibmatrix("--gid-index", "3"), "host-setup", HOSTS[1:])
    assert "no GID at index 3" in fault["message"]


def test_the_common_partition_is_found_at_any_index(verbs_fabric):
    lines = ["pkeys all 0x7fff 0x8005", f"pkeys {ODD} 0x7fff 0x8009 0 0x8005"]
    fabric = verbs_fabric(TREE, *lines)
    assert_passed(fabric.ibmatrix())
    others = [host for host in HOSTS if host != ODD]
    fault = only_fault(fabric.ibmatrix("--pkey", "0x8009"), "host-setup", others)
    assert "0x8005" in fault["detail"]


def test_the_odd_mtu_is_named_and_tested_at(verbs_fabric):
    run = verbs_fabric(TREE, f"mtu {ODD} 1024").ibmatrix()
    assert_passed(run)
    [warning] = run.findings(severity="warning")
    assert hosts_of(warning) == [ODD] and "1024" in warning["message"]


def test_a_pcie_hop_at_half_speed_is_a_fault_and_an_older_slot_is_not(verbs_fabric):
    gen5_card_in_gen4_slot = f"pcie-max {HOSTS[0]} 0 5 16"
    fabric = verbs_fabric("2 2 2 --speed EDR", gen5_card_in_gen4_slot, f"pcie {ODD} 1 3 16")
    fault = only_fault(fabric.ibmatrix("--tests", "ping"), "host-setup")
    assert "runs at 8 GT/s x16, though both ends support 16 GT/s x16" in fault["message"]


def test_a_narrow_slot_lowers_the_expected_rate(verbs_fabric):
    run = verbs_fabric(TREE, f"pcie-max {ODD} 1 2 1", f"pcie {ODD} 0 2 1").ibmatrix()
    assert_passed(run)
    assert hosts_of(run.findings("pcie-limit", "note")[0]) == [ODD]
    rates = [float(row["gbps"]) for row in run.rows(test="bandwidth") if ODD in row["src"]]
    assert max(rates) < 4


@pytest.mark.parametrize(
    "line, reason", [("root-only all", "may not open"), ("virtual all", "virtual function")]
)
def test_without_umad_the_verbs_tests_run(verbs_fabric, line, reason):
    run = verbs_fabric(TREE, line).ibmatrix()
    assert_passed(run)
    assert len(run.pairs(test="ping", status="ok")) == 12
    [note] = about(run, "umad")
    assert reason in note["message"] and "routes" in note["message"]


def test_with_umad_alone_the_pings_run_and_the_rest_is_incomplete(routed_fabric):
    run = routed_fabric(TREE, HOSTS)
    assert (run.verdict, run.status) == ("incomplete", 2)
    assert len(run.pairs(test="ping", status="ok")) == 12
    assert about(run, "device-node")[0]["kind"] == "left-out"


def test_oddities_that_do_not_stop_a_port_are_warnings_and_notes(verbs_fabric):
    run = verbs_fabric(
        TREE,
        f"sysfs {HOSTS[0]} device/numa_node 1",
        f"sysfs {HOSTS[0]} device/local_cpulist 9000-9003",
        f"sysfs {HOSTS[1]} device/net/ib0/operstate down",
        f"sysfs {HOSTS[3]} device/net/ib0/ipv4 none",
        f"sysfs {HOSTS[2]} fw_ver 16.20.1010",
        f"sysfs {HOSTS[3]} ../../../bus/pci/devices/0000:81:00.0/class 0x030200",
    ).ibmatrix()
    assert_passed(run)
    down, no_address = about(run, "ipoib")
    assert (down["severity"], hosts_of(no_address)) == ("warning", HOSTS[3:])
    found = about(run, "numa") + [down] + run.findings("mixed-firmware") + about(run, "gpu")
    assert [hosts_of(finding) for finding in found] == [[host] for host in HOSTS]


def test_a_narrow_link_is_found_without_the_fabric(verbs_fabric):
    run = verbs_fabric(f"2 2 2 --link {ODD}=leaf1 1xSDR", "root-only all").ibmatrix()
    assert "1x SDR" in only_fault(run, "reduced-link")["message"]


@pytest.mark.parametrize(
    "line, words", [(f"down {ODD}", "Active to Down"), (f"lid {ODD} 99", "changed LID")]
)
def test_a_port_that_changes_during_the_run_is_one_fault(verbs_fabric, line, words):
    run = verbs_fabric(TREE, f"after 1 {line}").ibmatrix("--size", "64K:1M")
    assert words in only_fault(run, "port-changed")["message"]


@pytest.mark.parametrize("lines", [[], ["root-only all"], ["ethernet *:mlx5_1"]])
def test_two_subnets_with_the_same_lids_are_two_rails(verbs_fabric, lines):
    run = verbs_fabric(RAILS, *lines).ibmatrix()
    assert_passed(run, 24)
    assert all(src.split(":")[1] == dst.split(":")[1] for src, dst in run.pairs())


def test_a_host_that_lacks_one_rail_is_a_fault(verbs_fabric):
    run = verbs_fabric(RAILS, f"no-device {ODD}:mlx5_1").ibmatrix()
    assert "mlx5_1" in only_fault(run, "host-setup")["detail"]
    assert_measured(run, 18)


def test_a_fabric_in_two_parts_is_one_fault(verbs_fabric):
    run = verbs_fabric("2 1 2 --missing leaf1=spine0").ibmatrix()
    only_fault(run, "split-fabric", HOSTS[2:])


def test_one_rail_in_two_parts_is_one_fault(verbs_fabric):
    broken = "2 1 2 --missing bleaf1=bspine0 --first-adapter 1 --prefix b"
    fault = only_fault(verbs_fabric([RAILS[0], broken]).ibmatrix(), "split-fabric", HOSTS[2:])
    assert {place["device"] for place in fault["where"]} == {"mlx5_1"}


def test_a_dead_rail_never_passes_and_is_a_fault_once_named(verbs_fabric):
    fabric = verbs_fabric(CASES / "pod.net")
    topology = fabric.alone("fabric").folder / "fabric.topo"
    fabric.do("down leaf2", "sweep")
    gpus = [f"gpu0{i}" for i in range(1, 5)]
    run = fabric.ibmatrix(*PING, "--device", "mlx5_0,mlx5_1,mlx5_2,mlx5_3")
    assert "--device names it" in only_fault(run, "port-down", gpus)["message"]
    assert fabric.alone("analyze", run.folder).faults == run.faults
    run = fabric.ibmatrix(*PING, "--topology", topology)
    assert "shows it cabled" in only_fault(run, "port-down", gpus)["message"]
    assert fabric.ibmatrix(*PING).verdict == "incomplete"
    assert fabric.ibmatrix(*PING, "--device", "^mlx5_2").verdict == "pass"


@pytest.mark.parametrize("devices", ["mlx5_0,mlx5_7", "mlx5_7"])
def test_a_named_device_that_does_not_exist_is_a_fault(verbs_fabric, devices):
    run = verbs_fabric(TREE).ibmatrix(*PING, "--device", devices)
    assert "no mlx5_7" in only_fault(run, "host-setup", HOSTS)["message"]


@pytest.mark.parametrize("devices, verdict", [("mlx5_1", "pass"), ("mlx5_1,mlx5_7", "fail")])
def test_each_host_is_held_to_its_own_device_list(verbs_fabric, tmp_path, devices, verdict):
    fabric, folder = verbs_fabric("2 2 2 --adapters 2"), harness.run_folder(tmp_path)
    first, second = [
        ["-host", host, harness.IBMATRIX, "--out", folder, "--device", names]
        for host, names in zip(HOSTS, ["mlx5_0", devices])
    ]
    run = fabric.run("mpiexec", *first, ":", *second, folder=folder)
    assert run.verdict == verdict and all("no mlx5_7," in f["message"] for f in run.faults)
    assert_measured(run, 2)


def test_a_host_that_pairs_name_must_be_there(verbs_fabric, tmp_path):
    (tmp_path / "pairs").write_text("node00000:mlx5_0:1 -> node[00001-00003]\n")
    present = [host for host in HOSTS if host != ODD]
    run = verbs_fabric(TREE).ibmatrix("--pairs", tmp_path / "pairs", hosts=present)
    only_fault(run, "absent-host")
    assert_measured(run, 2)


def test_hosts_are_listed_by_address_or_interface_and_excused_by_name(verbs_fabric, tmp_path):
    fabric = verbs_fabric(TREE)
    ports = json.loads((fabric.ibmatrix(*PING).folder / "run.json").read_text())["ports"]
    listed = f"{ports[0]['interface_address']}\nnode[00001-00004]-ib0\n"
    (tmp_path / "hosts").write_text(listed)
    run = fabric.ibmatrix(*PING, "--hosts", tmp_path / "hosts")
    only_fault(run, "absent-host", ["node00004-ib0"])
    (tmp_path / "known").write_text("absent-host node00004-ib0 in repair\n")
    excused = fabric.alone("analyze", run.folder, "--known", tmp_path / "known")
    assert excused.verdict == fabric.alone("analyze", excused.folder).verdict == "pass"


def test_a_host_with_swapped_rails_is_named_and_tested(verbs_fabric):
    nets = [CASES / f"swapped-rail-{rail}.net" for rail in "ab"]
    run = verbs_fabric(nets, "ethernet all").ibmatrix(*PING, "--rails", "same")
    [swap] = run.findings("miscabled", "warning")
    assert hosts_of(swap) == HOSTS[3:] and not run.faults
    assert len(run.pairs(status="ok")) == 24


def test_a_switchless_ring_is_a_network_for_each_cable(verbs_fabric):
    run = verbs_fabric(CASES / "triangle.net", "ethernet all").ibmatrix()
    assert_passed(run, 6)
    assert len({row["rail"] for row in run.rows("ports.csv")}) == 3


def test_rails_that_may_be_one_broken_fabric_do_not_pass(verbs_fabric):
    lines = ["root-only all umad", "dead spine0", "dead spine1"]
    assert verbs_fabric(CASES / "pod.net", *lines).ibmatrix(*PING).verdict == "incomplete"


def test_a_virtual_function_without_a_guid_is_not_a_cable(verbs_fabric):
    run = verbs_fabric(TREE, f"vf-down {ODD}").ibmatrix(*PING)
    assert "GUID" in only_fault(run, "host-setup")["advice"]


@pytest.mark.parametrize(
    "line, check",
    [
        ("front-end all", "front-end"),
        ("front-end all rdma", "front-end"),
        ("nvlink-ports all", "nvlink"),
        ("nvlink-ports all root", "nvlink"),
    ],
)
def test_ports_that_are_off_the_fabric_are_left_out(verbs_fabric, line, check):
    run = verbs_fabric(TREE, line).ibmatrix(*PING)
    assert (run.verdict, len(run.pairs())) == ("pass", 12)
    [note] = about(run, check)
    assert (note["severity"], hosts_of(note)) == ("note", HOSTS)


def test_a_hosts_only_port_is_tested_though_it_has_the_default_route(verbs_fabric):
    run = verbs_fabric(TREE, "ethernet all", "default-route all").ibmatrix(*PING)
    assert (run.verdict, len(run.pairs())) == ("pass", 12)


def test_a_front_end_is_tested_when_named(verbs_fabric):
    run = verbs_fabric(TREE, "front-end all rdma").ibmatrix(*PING, "--device", "mlx5_0,mlx5_1")
    assert (run.verdict, len(run.pairs())) == ("pass", 24)


def test_pcie_that_is_slow_on_every_host_is_a_fault_unless_it_is_emulated(verbs_fabric):
    only_fault(verbs_fabric(TREE, "pcie all 0 1 1").ibmatrix(*PING), "host-setup", HOSTS)
    run = verbs_fabric(TREE, "emulated-bridge all").ibmatrix(*PING)
    assert run.verdict == "pass" and not run.findings("pcie-limit")
