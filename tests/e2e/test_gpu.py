"""--memory gpu, on a rig whose GPU memory the processor cannot touch."""
import json

import harness

TREE = "2 2 2"
HOSTS = [f"node{i:05}" for i in range(4)]
GPU = ("--memory", "gpu", "--tests", "bandwidth")


def hosts_of(finding):
    return sorted({place["host"] for place in finding["where"] if "host" in place})


def about(run, check):
    return [finding for finding in run.findings() if finding["evidence"].get("check") == check]


def by_host(run, column):
    return {row["host"]: row[column] for row in run.rows("ports.csv")}


def test_healthy_gpus_pass_by_dma_buf_or_else_peermem(verbs_fabric):
    lines = f"no-peermem {HOSTS[0]}", f"no-dma-buf {HOSTS[1]}", f"no-dma-buf {HOSTS[2]} verbs"
    run = verbs_fabric(TREE, "gpus all", *lines).ibmatrix(*GPU)
    assert (run.verdict, run.status) == ("pass", 0)
    assert list(by_host(run, "gpu_access").values()) == ["dma-buf", "peermem", "peermem", "dma-buf"]
    assert set(by_host(run, "gpu_path").values()) == {"switch"}
    saved = json.loads((run.folder / "run.json").read_text())
    assert {port["host"]: port["gpu"] for port in saved["ports"]} == by_host(run, "gpu")
    streams = run.rows(test="bandwidth")
    assert streams and all(int(row["checked_bytes"]) > 0 for row in streams)
    assert not about(run, "gpu") and not about(run, "gpu-path")


def test_small_messages_arrive_intact_from_gpu_memory(verbs_fabric):
    # 8 bytes would go inline from host memory, and 1001 is no whole number of words. The rates of
    # such messages are the processor's, so the verdict is not asserted.
    run = verbs_fabric("1 1 2", "gpus all").ibmatrix(*GPU, "--size", "8,1001")
    streams = run.rows(test="bandwidth")
    assert {row["size"] for row in streams} == {"8", "1001"}
    assert all(row["status"] == "ok" and int(row["checked_bytes"]) > 0 for row in streams)


def test_a_slow_gpu_path_is_named_only_from_gpu_memory(verbs_fabric):
    fabric = verbs_fabric(TREE, "gpus all", f"slow-gpu {HOSTS[2]} 30")
    run = fabric.ibmatrix(*GPU)
    [fault] = run.faults
    assert (fault["kind"], hosts_of(fault)) == ("slow-gpu", [HOSTS[2]])
    assert by_host(run, "gpu")[HOSTS[2]] in str(fault)
    assert "ACS" in fault["advice"] and "IOMMU" in fault["advice"]

    run = fabric.ibmatrix("--tests", "bandwidth", "--quick")
    assert run.verdict == "pass"
    [note] = about(run, "gpu")
    assert "--memory gpu" in note["advice"]


def test_a_corrupting_link_is_found_from_gpu_memory(verbs_fabric):
    run = verbs_fabric(TREE, "gpus all", "corrupt leaf1>spine0 100").ibmatrix(*GPU)
    [fault] = run.faults
    assert "corrupt" in fault["kind"]
    assert set(by_host(run, "gpu_access").values()) == {"dma-buf"}
    assert "leaf1[3]" in harness.ends(fault)


def test_each_missing_piece_is_named_with_its_host(verbs_fabric):
    hosts = [f"node{i:05}" for i in range(6)]
    lines = [f"gpus {host}" for host in hosts[1:]]
    lines += f"no-gpu-driver {hosts[1]}", f"no-dma-buf {hosts[2]}", f"no-peermem {hosts[2]}"
    run = verbs_fabric("2 2 3", *lines).ibmatrix(*GPU)
    faults = {fault["evidence"]["check"]: fault for fault in run.faults}
    assert (len(run.faults), run.status) == (3, 1)
    for host, check, words in zip(
        hosts,
        ["gpu", "gpu-driver", "gpudirect"],
        ["no NVIDIA GPU", "libcuda.so.1", "no dma-buf, and nvidia_peermem is not loaded"],
    ):
        assert hosts_of(faults[check]) == [host]
        assert words in str(faults[check])
    tested = {name.split(":")[0] for pair in run.pairs(test="bandwidth") for name in pair}
    assert tested == set(hosts[3:])


def test_nccl_topo_file_replaces_the_tree_that_the_host_sees(verbs_fabric, tmp_path):
    fabric = verbs_fabric("1 1 2", "gpus all")
    file = tmp_path / "topo.xml"
    options = {"env": {"NCCL_TOPO_FILE": str(file)}, "mpiexec": ["-x", "NCCL_TOPO_FILE"]}
    run = fabric.ibmatrix(*GPU, **options)
    [fault] = run.faults
    assert fault["evidence"]["check"] == "gpu-topology" and "No such file" in str(fault)

    ports = json.loads((run.folder / "run.json").read_text())["ports"]
    bus = fabric.run("ls", "/sys/bus/pci/devices", host=ports[0]["host"]).stdout.split()
    file.write_text("<system><cpu>%s</cpu></system>" % "".join(f'<pci busid="{a}"/>' for a in bus))
    run = fabric.ibmatrix(*GPU, **options)
    assert set(by_host(run, "gpu_path").values()) == {"cpu"}
    [note] = about(run, "gpu-path")
    assert (note["severity"], run.verdict) == ("note", "pass")


def test_each_adapter_of_a_host_streams_from_its_own_gpu(verbs_fabric):
    # The rig gives an adapter 40% of its rate with any other GPU, and every GPU a Gen4 link.
    faster = [f"pcie-max all {level} 5 16" for level in range(4)]
    faster += [f"pcie all {hop} 5 16" for hop in range(2)]
    fabric = verbs_fabric("2 1 2 --adapters 2", *faster, "gpus all")
    run = fabric.ibmatrix("--memory", "gpu", "--rails", "same", "--bidirectional")
    assert run.verdict == "pass"
    ports = run.rows("ports.csv")
    assert len({(port["host"], port["gpu"]) for port in ports}) == len(ports) > 2
    assert {round(float(port["pcie_gbps"])) for port in ports} == {226}
