"""MPI's own traffic keeps to the management network, among real interfaces in namespaces."""
import os
import re

import harness
import pytest

INTERFACES = """
ip link set lo up
mount -t tmpfs none /sys/class
add() {
    ip link add "$1" type veth peer name "to-$1"
    ip link set "to-$1" up && ip link set "$1" up && ip address add "$2" dev "$1"
}
roce() {
    port=/sys/class/infiniband/$1/ports/1
    mkdir -p $port/gid_attrs/ndevs && echo "4: ACTIVE" >$port/state
    echo "$2" >$port/gid_attrs/ndevs/0
}
add flannel.1 10.244.3.0/32; add enx0a1b 172.31.9.2/24; add front 198.18.0.1/24
add rail 198.19.0.1/24; roce mlx5_0 rail
"""
FRONT_END = "roce mlx5_1 front; ip route add default dev front"


def settings_seen_by_mpi(folder, set_up, **preset):
    """Open MPI prints the parameters that it found in its environment."""
    harness.need_namespaces()
    env = {name: value for name, value in os.environ.items() if "_MCA_" not in name}
    preset |= {"mpi_show_mca_params": "enviro"}
    env |= {f"OMPI_MCA_{name}": value for name, value in preset.items()} | {"HOME": str(folder)}
    script = f'{INTERFACES}{set_up}\nexec "$0" --tests ping'
    command = ["unshare", "--net", "--mount", "sh", "-ec", script, harness.IBMATRIX]
    run = harness.Run(command, folder, env)
    return dict(re.findall(r"\] (\w+)=(\S*) \(environment", run.stdout + run.stderr))


@pytest.mark.parametrize(
    "set_up, wanted",
    [
        (FRONT_END, "front"),
        (f"add eno2 10.9.0.1/24; ip route add default dev eno2 metric 200; {FRONT_END}", "front"),
        ("ip route add default dev rail", "front"),
        ("ip link delete front", "rail"),
    ],
    ids=["roce-front-end", "two-default-routes", "default-route-on-the-fabric", "only-the-fabric"],
)
def test_mpi_gets_the_management_interface(tmp_path, set_up, wanted):
    assert settings_seen_by_mpi(tmp_path, set_up)["btl_tcp_if_include"] == wanted


def test_a_site_that_only_excludes_things_is_kept_off_the_fabric(tmp_path):
    seen = settings_seen_by_mpi(tmp_path, FRONT_END, btl="^openib", btl_tcp_if_exclude="lo")
    assert (seen["pml"], seen["btl"]) == ("ob1", "self,vader,tcp")
    assert set(seen["btl_tcp_if_exclude"].split(",")) == {"lo", "flannel.1", "enx0a1b", "rail"}
    assert "btl_tcp_if_include" not in seen


def test_what_the_user_chose_is_left_alone(tmp_path):
    seen = settings_seen_by_mpi(tmp_path, FRONT_END, btl="self,tcp", btl_tcp_if_include="rail")
    assert (seen["btl"], seen["btl_tcp_if_include"]) == ("self,tcp", "rail")
    assert "pml" not in seen


def test_two_hosts_meet_over_their_default_route(tmp_path):
    """The other networks are cut, so the ranks would hang on any of them."""
    harness.need_namespaces()
    script = """
    for i in 0 1; do
        ip -n node0$i link add flannel.1 up type veth peer name cni0
        ip -n node0$i link set cni0 up
        ip -n node0$i address add 10.244.0.$((i + 1))/24 dev flannel.1
        ip -n node0$i route add default dev mgmt
    done
    ip link set leaf0-spine down
    unset OMPI_MCA_pml OMPI_MCA_btl_tcp_if_include
    OMPI_MCA_btl=^openib mpiexec -machinefile "$HOSTS" "$0" --rank-timeout 5
    """
    job = ["sh", "-ec", script, harness.IBMATRIX]
    run = harness.Run([harness.RIGS / "shaped-cluster", "-n", 1, "--", *job], tmp_path)
    assert run.status == 2 and "no host in this job has an RDMA device" in run.stderr
