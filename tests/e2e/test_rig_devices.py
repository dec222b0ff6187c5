"""What verbs-fabric's cables, registers, keys and GPUs show to stock tools and its own checks."""
import re
import struct

import harness
import pytest

PPCNT, PLIB, PDDR = 0x5008, 0x500A, 0x5031
STATISTICS, CLEAR, MODULE, MICROWATTS = 0x16 << 32, 1 << 31, 3, 1 << 29


def switch_lid(fabric, name):
    return fabric.rig.world.get(fabric.rig.topology.nodes_of(name)[0].all_ports[0], "lid")


def register(fabric, switch, port, number, index=0, key=0, by_ib_port=True):
    """The register's bytes, or None if the switch refuses."""
    index |= port << 48 | by_ib_port << 46
    program = harness.BUILD / "rigs/read-register"
    run = fabric.run(program, switch_lid(fabric, switch), number, index, key)
    return None if run.status else bytes.fromhex(run.stdout)


def bit_errors(fabric, switch, port, flags=0):
    """Bits received, raw errors and symbol errors."""
    _, bits, symbol, _, *lanes = struct.unpack_from(
        ">12Q", register(fabric, switch, port, PPCNT, STATISTICS | flags), 8
    )
    return bits, sum(lanes), symbol


def test_fec_hides_bit_errors_until_it_is_overwhelmed(verbs_fabric):
    fabric = verbs_fabric("2 1 1", "ber leaf0>spine0 3e-5", "ber leaf1>spine0 1e-3")
    bits, raw, symbol = bit_errors(fabric, "spine0", 1)
    assert raw / bits == pytest.approx(3e-5, rel=0.01) and symbol == 0
    assert register(fabric, "spine0", 1, PPCNT, STATISTICS)[8 + 0x62 :][:2] == bytes([5, 3])
    assert bit_errors(fabric, "leaf0", 2)[1] < 1e-8 * 1.01 * bits
    assert bit_errors(fabric, "spine0", 2)[2] > 0
    assert re.findall(r"port (\d): \[Symbol", fabric.run("ibqueryerrors").stdout) == ["2"]
    stock = fabric.run("perfquery", "-T", switch_lid(fabric, "spine0"), 1).stdout
    corrected = int(re.search(r"PortFECCorrectedSymbolCtr:\.*(\d+)", stock)[1])
    assert corrected == pytest.approx(raw, rel=0.05)

    assert bit_errors(fabric, "spine0", 1, CLEAR)[0] > bits
    assert bits > 10 * bit_errors(fabric, "spine0", 1)[0]
    assert sum(row["clears_sent"] for row in fabric.statistics()) == 1


def test_a_cable_says_what_it_is(verbs_fabric):
    fabric = verbs_fabric("2 1 1", "module leaf0[2] celsius 71.5", "quantum-2 leaf0")
    ends = [("leaf0", 2), ("spine0", 1)]
    near, far = (register(fabric, *end, PDDR, MODULE | MICROWATTS)[8:] for end in ends)
    assert near[0x3C:0x4C] == far[0x3C:0x4C] == fabric.do("serial leaf0[2]").encode().ljust(16)
    assert struct.unpack_from(">h", near, 0x4C) == (71.5 * 256,)
    assert 800 < struct.unpack_from(">H", near, 0x50)[0] < struct.unpack_from(">H", far, 0x60)[0]
    assert "0xd2f2" in fabric.run("smpquery", "nodeinfo", switch_lid(fabric, "leaf0")).stdout
    fabric.do("transceivers leaf0=spine0")
    assert fabric.do("serial leaf0[2]") != fabric.do("serial spine0[1]")


def test_devices_can_refuse_registers(verbs_fabric):
    fabric = verbs_fabric("2 1 1", "registers leaf0 old", "fec-counters leaf0 refused")
    assert "27.2010.6102" in fabric.run("vendstat", "-N", switch_lid(fabric, "spine0")).stdout
    assert fabric.run("perfquery", "-T", switch_lid(fabric, "leaf0"), 1).status != 0
    assert register(fabric, "leaf0", 2, PDDR, MODULE) is None
    assert register(fabric, "leaf0", 1, PLIB, by_ib_port=False)[3] == 2
    page = register(fabric, "leaf0", 1, PDDR, MODULE | MICROWATTS, by_ib_port=False)[8:]
    assert page[0x3C:0x4C].strip() == fabric.do("serial leaf0[2]").encode()
    assert struct.unpack_from(">hh", page, 0x88) == (5, -8)
    for mode in "none", "refused", "silent", "all-silent":
        fabric.do(f"registers spine0 {mode}")
        assert register(fabric, "spine0", 1, PDDR, MODULE) is None


def test_each_node_can_have_its_own_keys(verbs_fabric):
    fabric = verbs_fabric("2 1 1")
    query = ["smpquery", "-t", 50, "nodeinfo", switch_lid(fabric, "spine0")]
    guid = re.search(r"PortGuid:\.+(\w+)", fabric.run(*query).stdout)[1]
    fabric.do("keys all")
    m_keys, vs_keys = (
        dict(re.findall(r"(\w+) (\w+)", (fabric.rig.folder / name).read_text()))
        for name in ("guid2mkey", "guid2vskey")
    )
    assert len({*m_keys.values(), *vs_keys.values()}) == 10
    assert fabric.run(*query).status != 0 and fabric.run(*query, "-y", m_keys[guid]).status == 0
    assert register(fabric, "spine0", 1, PDDR, key=m_keys[guid]) is None
    assert register(fabric, "spine0", 1, PDDR, key=vs_keys[guid])


def test_a_multi_plane_port_sends_smps_only_through_its_twin(verbs_fabric):
    fabric = verbs_fabric("2 1 1", "multi-plane node00000")
    assert fabric.run("ibnetdiscover", "-C", "mlx5_0").status != 0
    assert "spine0" in fabric.run("ibnetdiscover", "-C", "smi0").stdout
    assert fabric.run("perfquery", "-C", "smi0").status != 0
    assert register(fabric, "leaf0", 1, PDDR)
    ports = re.findall(r"mask: (\w+)\s+Port GUID: (\w+)", fabric.run("ibstat").stdout)
    assert [int(mask, 0) & 0x400 for mask, _ in ports] == [0x400, 0] and ports[0][1] == ports[1][1]
    assert "smi0" not in fabric.run("ibv_devices").stdout


def test_gpu_memory_is_reached_only_as_on_hardware(verbs_fabric):
    fabric = verbs_fabric("2 1 1 --adapters 2", "gpus node00000", "slow-gpu node00000:mlx5_1 10")
    check = harness.BUILD / "rigs/check-gpu"
    assert fabric.run(check).status == 0
    assert fabric.run(check, "ways", host="node00001").status == 1
    for line, ways in [
        ("no-dma-buf node00000", ["peermem"]),
        ("no-peermem node00000", ["dma-buf"]),
        ("no-dma-buf node00000 verbs", ["peermem"]),
        ("no-gpu-driver node00000", []),
    ]:
        fabric.do("gpus node00000", line)
        assert fabric.run(check, "ways").stdout.split() == ways
