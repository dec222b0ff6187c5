"""Jobs on the Soft-RoCE guest's routed network, as an ordinary user. One boot runs many."""
import shlex

import harness

# The guest's emulated processors must keep up with eight flows at once. At such rates, larger
# messages or more QPs would queue for longer than the QPs' timeout, and rates vary too much for the
# usual threshold.
MBIT = 8
HARMS = {
    "slow": f"ip netns exec $router shape $port {MBIT // 4}",
    "lossy": "tc -n $router qdisc add dev $port root netem loss 5%",
    "dead": "tc -n $router qdisc add dev $port root netem loss 100%",
}
PRELUDE = f"""
chmod 666 /dev/infiniband/uverbs*
ulimit -l unlimited
cp /run/job/links .
cp {shlex.quote(str(harness.IBMATRIX))} /run/ibmatrix
for port in /sys/class/net/eth*; do shape ${{port##*/}} {MBIT}; done
# job NAME OPTION...
job() {{
    mkdir -m 777 "/run/$1"
    HOME=/run/$1 setpriv --reuid 1000 --regid 1000 --clear-groups /run/ibmatrix --quick \\
        --expect {MBIT}Mb/s --threshold 60 --size 16K --qps 1 --out "/run/$1/run" "${{@:2}}" >"$1.out" 2>&1
    cp -r "/run/$1/run" "$1"
}}
"""


def with_fault(harm, port, job):
    """Shell lines that harm the direction that leaves by a port such as leaf0-spine1, for one job."""
    router = port.split("-")[0]
    return f"router={router} port={port}; {HARMS[harm]}; {job}; tc -n $router qdisc del dev $port root\n"


def boot(cwd, script, devices=8, timeout_s=600, **settings):
    """settings are run-in-guest.sh's, such as spines=4."""
    harness.need("qemu-system-x86_64", "busybox", "cpio", "depmod", "rdma", "setpriv")
    settings |= {"net": "guest-net-routed.sh", "timeout": timeout_s}
    environment = [f"GUEST_{name.upper()}={value}" for name, value in settings.items()]
    guest = [harness.RIGS / "soft-roce/run-in-guest.sh", devices, "--", "bash", "-c", PRELUDE + script]
    return harness.Run(["env", *environment, *guest], cwd, timeout_s=timeout_s + 60)


def result(cwd, name):
    return harness.Run(["true"], cwd, folder=cwd / name)


def arrivals(cwd):
    """The address at which each port's packets arrive."""
    return {port: address for _, port, address in map(str.split, (cwd / "links").read_text().splitlines())}


def names_exactly(cwd, run, harm, port):
    """Whether the only fault is this direction, or its cable. The kernel's hash is symmetric, so
    loss in one direction also hits the other's acknowledgements and ICMP. A dead link therefore has
    no addresses, and goes by its routers."""
    if [fault["kind"] for fault in run.faults] != [f"{harm}-link"]:
        return False
    (fault,) = run.faults
    cable, _, twin = port.partition(".")
    near, far = cable.split("-")
    addresses = arrivals(cwd)
    owners = {address: name.partition(".")[0].split("-")[1] for name, address in addresses.items()}
    owners |= {f"10.1.{host}.1": f"leaf{host // 2}" for host in range(100)}
    ends = [(near, addresses[f"{far}-{near}{'.' * bool(twin)}{twin}"]), (far, addresses[port])]

    def is_end(place, end):
        if place.get("address"):
            return place["address"] == end[1]
        return harm == "dead" and owners.get(place["name"]) == end[0]

    orders = [ends, ends[::-1]] if " <-> " in fault["message"] else [ends]
    is_alone = len(fault["where"]) == 2 and not fault.get("alternatives")
    return is_alone and any(all(map(is_end, fault["where"], order)) for order in orders)
