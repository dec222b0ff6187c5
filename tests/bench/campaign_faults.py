"""The faults that the campaign plants on verbs-fabric, and what each would rightly be called."""
import dataclasses


@dataclasses.dataclass
class Planted:
    """Lines for the rig. Without kinds, they only make the run untidy, and nothing is at fault."""

    lines: list
    kinds: tuple = ()
    links: tuple = ()  # the sending ports that it acts on
    switch: str = ""
    host: str = ""
    pairs: set = None  # those that it can spoil; unless set, all that cross its links
    reached: frozenset = frozenset()  # further pairs that may cross it, off the tables' paths
    steady: bool = True
    arguments: tuple = ()
    cables: tuple = ()  # ports of cables that may be blamed though no finding has to name them


class Planter:
    """Each method named in FAULTS or DISTRACTIONS returns one Planted."""

    def __init__(self, rig, random):
        self.random = random
        self.ports = [port for node in rig.adapters for port in node.ports if port.peer]
        pairs = [(a, b) for a in self.ports for b in self.ports if a is not b]
        self.paths = {(str(a), str(b)): rig.path(a, b) for a, b in pairs}
        self.unused = list(dict.fromkeys(link for path in self.paths.values() for link in path))
        cabled = [port for node in rig.topology.nodes for port in node.ports if port.peer]
        self.all_trunks = [end for end in cabled if end.node.is_switch and end.peer.node.is_switch]

    def link(self, trunk=None):
        """A link that the tables use, on a cable that has nothing planted yet."""
        trunk = self.random.random() < 0.7 if trunk is None else trunk
        fitting = [link for link in self.unused if (link in self.all_trunks) == trunk]
        link = self.random.choice(fitting or self.unused)
        self.unused = [other for other in self.unused if other not in (link, link.peer)]
        return link

    def pairs_that_may_cross(self, links):
        """Those with one of the links on any of their shortest paths, there or back."""

        def hops_from(start):
            hops, queue = {start: 0}, [start]
            for node in queue:
                for far in (port.peer.node for port in node.ports if port.peer):
                    if far not in hops and (node is start or node.is_switch):
                        hops[far] = hops[node] + 1
                        queue.append(far)
            return hops

        hops = {port: hops_from(port.node) for port in self.ports}
        pairs = {
            (str(a), str(b))
            for a in self.ports
            for b in self.ports
            for link in links
            if hops[a][link.node] + 1 + hops[b][link.peer.node] == hops[a][b.node]
        }
        return frozenset(pairs | {pair[::-1] for pair in pairs})

    def host_port(self):
        link = self.link(trunk=False)
        return link.peer if link.node.is_switch else link

    def on_link(self, kinds, line, link=None, both=None, **fields):
        """`line` has {} where the link goes."""
        link = link or self.link()
        both = self.random.random() < 0.4 if both is None else both
        links = (link, link.peer) if both else (link,)
        names = [one if one.node.is_switch else f"{one}>{one.peer.node.name}" for one in links]
        kinds = tuple(f"{kind}-{part}" for kind in kinds.split() for part in ("link", "host"))
        return Planted([line.format(name) for name in names], kinds, links, **fields)

    def on_host(self, kinds, line):
        port = self.host_port()
        adapter = f"{port.node.host}:{port.node.device}"
        lines = line.format(host=port.node.host, adapter=adapter).split(" ; ")
        return Planted(lines, tuple(kinds.split()), host=port.node.host, cables=(port,))

    def slow(self, **where):
        return self.on_link("slow", f"slow {{}} {self.random.randint(15, 80)}", **where)

    def lossy(self, **where):
        percent = self.random.choice([0.2, 0.5, 1, 2, 5])
        return self.on_link("lossy", f"lossy {{}} {percent}", **where)

    def dead(self, **where):
        return self.on_link("dead", "dead {}", **where)

    def corrupt(self):
        return self.on_link("corrupting", f"corrupt {{}} {self.random.choice([10, 100])}")

    def delay(self):
        return self.on_link("late", "delay {} 5000")

    def max_packet(self):
        return self.on_link("size-dependent", f"max-packet {{}} {self.random.choice([512, 2048])}")

    def cut(self):
        return self.on_link("dead", "cut {}", self.link(trunk=True), both=True)

    def lossy_under_load(self):
        arguments = "--tests", "ping,bandwidth,load", "--duration", "1.5"
        planted = self.on_link("lossy", "lossy-under-load {} 20", steady=False, arguments=arguments)
        planted.kinds += ("fails-under-load",)
        return planted

    def flaky(self):
        kind, value = self.random.choice([("slow", 20), ("slow", 50), ("lossy", 5), ("dead", "")])
        line = f"flaky {self.random.choice([25, 50, 75])} {kind} {{}} {value}"
        return self.on_link(kind, line.strip(), steady=False)

    def for_a_span(self):
        kind, value = self.random.choice([("slow", 20), ("dead", "")])
        start, seconds = self.random.randint(5, 60), self.random.choice([0.3, 1, 3])
        line = f"after {start} {kind} {{0}} {value} ; at {seconds} heal {{0}}"
        return self.on_link(kind, line, steady=False)

    def pulled(self):
        line = f"after {self.random.randint(1, 30)} down {{}}"
        planted = self.on_link("dead flapping", line, self.link(trunk=True), False, steady=False)
        planted.links += (planted.links[0].peer,)
        return planted

    def bad_switch(self):
        """A switch without hosts, so that no host has to be drained with it."""
        leaves = {port.peer.node for port in self.ports}
        node = self.random.choice([end.node for end in self.all_trunks if end.node not in leaves])
        kind, value = self.random.choice([("dead", ""), ("slow", 40)])
        links = tuple(end for port in node.ports if port.peer for end in (port, port.peer))
        self.unused = [link for link in self.unused if link not in links]
        line = f"{kind} {node.name} {value}".strip()
        return Planted([line], (f"{kind}-switch",), links, node.name)

    def bad_entry(self):
        between_leaves = [(pair[1], path) for pair, path in self.paths.items() if len(path) > 2]
        target, path = self.random.choice(between_leaves)
        before, out = path[1], path[2]
        pairs = {pair for pair, links in self.paths.items() if pair[1] == target and out in links}
        name = out.node.name
        loop = f"route {name} {target} {before.peer.number}"
        line = self.random.choice([f"hole {name} {target}", loop])
        kinds = "routing-hole", "routing-loop", "bad-route"
        return Planted([line], kinds, switch=name, pairs=pairs)

    def narrow_pcie(self):
        return self.on_host("host-setup", "pcie {adapter} 1 1 2")

    def low_memlock(self):
        return self.on_host("host-setup", "memlock {host} 65536")

    def no_device_node(self):
        return self.on_host("host-setup", "no-device-node {adapter}")

    def unconfigured(self):
        return self.on_host("host-setup inactive-link", "init {adapter}")

    def unplugged(self):
        return self.on_host("port-down", "down {adapter} ; sweep")

    def busy(self):
        planted = self.on_link("slow", f"busy {{}} {self.random.randint(10, 70)}")
        return Planted(planted.lines, links=planted.links)

    def short_counter(self):
        return Planted([f"short-counter {self.random.choice(self.all_trunks)} 15"])

    def stuck_counters(self):
        port = self.random.choice(self.all_trunks)
        return Planted([f"counter {port} {name} 65535" for name in ("symbol_errors", "rcv_errors")])

    def stray_error(self):
        return Planted([f"after 5 counter {self.random.choice(self.all_trunks)} symbol_errors 1"])

    def noisy(self):
        link = self.link(trunk=True)
        return Planted([f"noisy {link} 0.1"], cables=(link,))

    def small_mtu(self):
        return Planted([f"mtu {self.random.choice(self.ports)} 2048"])


FAULTS = {
    Planter.slow: 4,
    Planter.lossy: 3,
    Planter.dead: 3,
    Planter.flaky: 4,
    Planter.for_a_span: 2,
    Planter.corrupt: 1,
    Planter.delay: 1,
    Planter.max_packet: 1,
    Planter.cut: 1,
    Planter.lossy_under_load: 1,
    Planter.pulled: 1,
    Planter.bad_switch: 2,
    Planter.bad_entry: 1,
    Planter.narrow_pcie: 0.5,
    Planter.low_memlock: 0.5,
    Planter.no_device_node: 0.5,
    Planter.unconfigured: 0.5,
    Planter.unplugged: 0.5,
}
DISTRACTIONS = [
    Planter.busy,
    Planter.short_counter,
    Planter.stuck_counters,
    Planter.stray_error,
    Planter.noisy,
    Planter.small_mtu,
]
