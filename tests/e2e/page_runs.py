"""Run folders of any size for the tests of report.html, made from files, since no rig is so large."""
import json

from offline import analyze

HOST, LEAF, SPINE = 0x100000, 0x200000, 0x300000
SIZES = {256: 20, 1 << 20: 98}


def host(index):
    return f"rack-{index // 18:03d}-node{index:05d}"


class Tree:
    """Two levels, with two cables from each leaf to each spine. leaf1 has only those to spine0."""

    def __init__(self, leaves, spines, hosts_per_leaf):
        self.hosts, self.per_leaf, self.spines = leaves * hosts_per_leaf, hosts_per_leaf, spines
        self.names = {HOST + 2 * i: f"{host(i)} mlx5_0" for i in range(self.hosts)}
        self.names |= {LEAF + i: f"MF0;leaf-{i:03d}:QM8700/U1" for i in range(leaves)}
        self.names |= {SPINE + i: f"MF0;spine-{i:03d}:QM8700/U1" for i in range(spines)}
        self.lids = {guid: lid for lid, guid in enumerate(self.names, 1)}
        self.peers = {guid: {} for guid in self.names}
        for i in range(self.hosts):
            self.connect(HOST + 2 * i, 1, LEAF + i // hosts_per_leaf, i % hosts_per_leaf + 1)
        for leaf in range(leaves):
            for uplink in range(2 if leaf == 1 else 2 * spines):
                self.connect(LEAF + leaf, hosts_per_leaf + 1 + uplink, SPINE + uplink // 2, 2 * leaf + uplink % 2 + 1)

    def connect(self, a, a_port, b, b_port):
        self.peers[a][a_port], self.peers[b][b_port] = (b, b_port), (a, a_port)

    def topology(self):
        label = lambda guid: f'"{"H" if guid < LEAF else "S"}-{guid:016x}"'
        for guid, name in self.names.items():
            if guid < LEAF:
                yield f'\ncaguid={guid:#x}\nCa\t1 {label(guid)}\t\t# "{name}"\n'
            else:
                yield f"\nswitchguid={guid:#x}({guid:x})\n"
                yield f'Switch\t250 {label(guid)}\t\t# "{name}" base port 0 lid {self.lids[guid]} lmc 0\n'
            for port, (peer, peer_port) in self.peers[guid].items():
                own, lid = (f"({guid + 1:x}) ", f"lid {self.lids[guid]} lmc 0 ") if guid < LEAF else ("", "")
                far = f"({peer + 1:x}) " if peer < LEAF else ""
                yield f'[{port}]{own}\t{label(peer)}[{peer_port}]{far}\t\t# {lid}"{self.names[peer]}" lid {self.lids[peer]} 4xEDR\n'

    def results(self):
        """Each host sends to three others. Latency has a noisy median, and a fastest round that is fine."""
        yield "src,dst,test,size,gbps,usec,usec_min\n"
        for i in range(self.hosts):
            for shift in 1, self.per_leaf, 2 * self.per_leaf:
                pair = f"{host(i)},{host((i + shift) % self.hosts)}"
                yield f"{pair},latency,8,,{4070 if (i, shift) == (0, 1) else 1.3},1.2\n"
                yield from (f"{pair},bandwidth,{size},{gbps},,\n" for size, gbps in SIZES.items())

    def place(self, guid, port):
        return {"guid": f"{guid:#018x}", "name": self.names[guid], "port": port}

    def faults(self):
        """280: one of a host, and the rest of the cables of the last hosts."""
        whole_host = {"guid": None, "name": host(2), "host": host(2), "port": None}
        yield {"kind": "host-setup", "message": f"{host(2)} cannot lock enough memory", "where": [whole_host]}
        for i in range(279):
            hca = HOST + 2 * (self.hosts - 1 - i % (self.hosts // 2))
            ends = [self.place(*self.peers[hca][1]), self.place(hca, 1)]
            message = f"{ends[0]['name']}[{ends[0]['port']}] -> {ends[1]['name']} is bad ({i})"
            yield {"kind": "lossy-link" if i % 4 else "flapping-link", "message": message, "where": ends}


def make(cwd, tree):
    """The faults enter as a live job's remarks, so that the page is tested apart from the diagnosis."""
    (cwd / "topology").write_text("".join(tree.topology()))
    (cwd / "results.csv").write_text("".join(tree.results()))
    folder = analyze(cwd, "results.csv", "--topology", "topology").folder
    saved = json.loads((folder / "run.json").read_text())
    saved["remarks"] = [fault | {"severity": "fault", "advice": "=Repair it."} for fault in tree.faults()]
    (folder / "run.json").write_text(json.dumps(saved))
    run = analyze(cwd, folder)
    run.tree = tree
    return run
