// The nodes, links and tables, and the paths through them.

const ROUTE_UNKNOWN = 254;

class Fabric {
  /** @param {PageData} data */
  constructor(data) {
    this.data = data;
    this.nodes = data.nodes;
    /**
     * By node and port number.
     * @type {Link[][]}
     */
    this.linksOf = data.nodes.map(() => []);
    /**
     * One direction of each.
     * @type {Link[]}
     */
    this.cables = [];
    for (const reader = new DigitReader(data.cables); !reader.done;) {
      const there = this.readLink(reader), back = this.readLink(reader);
      there.back = back;
      back.back = there;
      this.cables.push(there);
    }
    /**
     * By GUID, or by name where there is none.
     * @type {Map<string, number[]>}
     */
    this.nodesByKey = new Map();
    data.nodes.forEach((node, index) => {
      const key = node.guid ?? node.name;
      this.nodesByKey.set(key, [...(this.nodesByKey.get(key) ?? []), index]);
    });
    /** @type {Map<string, number[]>} */
    this.portsByHost = new Map();
    data.ports.forEach(({ host }, index) => this.portsByHost.set(host, [...(this.portsByHost.get(host) ?? []), index]));
    this.tables = this.readTables(data.routes ?? "");
  }

  /** @param {DigitReader} reader */
  readLink(reader) {
    const node = reader.count(), number = reader.count();
    const lanes = reader.count(), speed = reader.count();
    const rate = lanes && speed ? `${lanes}x ${this.data.speedNames[speed]}` : "";
    const link = /** @type {Link} */ ({ node, number, rate, coverage: reader.count(), gbps: reader.value() });
    this.linksOf[node][number] = link;
    return link;
  }

  /** @param {string} digits */
  readTables(digits) {
    const width = this.data.testedPorts, earlier = [new Uint8Array(width)];
    /** @type {Map<number, Uint8Array>} */
    const tables = new Map();
    for (const reader = new DigitReader(digits); !reader.done;) {
      const node = reader.count(), table = earlier[earlier.length - reader.count()].slice();
      for (let at = 0; at < width;) {
        const start = at + reader.count();
        at = start + reader.count();
        table.fill(reader.count(), start, at);
      }
      earlier.push(table);
      tables.set(node, table);
    }
    return tables;
  }

  /** @param {Port} port @returns {Link | undefined} */
  linkOf(port) {
    return port.node === undefined ? undefined : this.linksOf[port.node][port.number ?? 0];
  }

  /**
   * The name of the switch that a port is cabled to, or "".
   * @param {Port} port
   */
  switchName(port) {
    const link = this.linkOf(port);
    return link && this.nodes[link.back.node].level ? this.nodes[link.back.node].name : "";
  }

  /**
   * A node without a GUID comes from Slurm, where port numbers are made up.
   * @param {Link} link
   */
  endName(link) {
    const node = this.nodes[link.node];
    return node.guid ? `${node.name}[${link.number}]` : node.name;
  }

  /** @param {Link} link */
  linkName(link) {
    return `${this.endName(link)} → ${this.endName(link.back)}`;
  }

  /**
   * Follows the tables between two of the tested ports.
   * @param {number} source @param {number} destination
   * @returns {{links: Link[], trouble: string}}
   */
  trace(source, destination) {
    const last = this.linkOf(this.data.ports[destination])?.back;
    /** @type {Link[]} */
    const links = [];
    for (let link = this.linkOf(this.data.ports[source]); link;) {
      if (links.includes(link)) return { links, trouble: "The tables lead round in a loop." };
      links.push(link);
      if (link === last) return { links, trouble: "" };
      const node = link.back.node, name = this.nodes[node].name;
      if (!this.nodes[node].level) return { links, trouble: `The path ends at ${name} instead.` };
      const number = this.tables.get(node)?.[destination] ?? ROUTE_UNKNOWN;
      if (number === ROUTE_UNKNOWN) break;
      link = this.linksOf[node][number];
      if (!link) return { links, trouble: `The known path ends at ${name}.` };
    }
    const joined = last && links.length && links[links.length - 1].back.node === last.node;
    return { links: last ? [...links, last] : links, trouble: joined ? "" : "The path between is not known." };
  }

  /**
   * The pair that a finding gives as an example, if its path can be drawn.
   * @param {Finding} finding
   */
  witnessOf(finding) {
    const ports = this.data.ports, names = String(finding.evidence.witness ?? "").split(" -> ");
    if (names.length !== 2) return null;
    const pair = names.map((name) => ports.findIndex((port) => port.name === name));
    return pair.every((at) => at >= 0 && at < this.data.testedPorts && this.linkOf(ports[at])) ? pair : null;
  }

  /** @param {number[]} ports */
  nodesOfPorts(ports) {
    return [...new Set(ports.flatMap((port) => this.data.ports[port].node ?? []))];
  }

  /**
   * A host has no GUID, and stands for all its HCAs.
   * @param {Place} place
   */
  nodesOf(place) {
    return this.nodesByKey.get(place.guid ?? "") ?? this.nodesByKey.get(place.name)
      ?? this.nodesOfPorts(this.portsByHost.get(place.host ?? "") ?? []);
  }

  /** @param {Marks} marks */
  endsOf(marks) {
    return [...new Set([...marks.nodes, ...[...marks.links].flatMap((link) => [link.node, link.back.node])])];
  }

  /**
   * The cables that a finding says are missing.
   * @param {Finding} finding @returns {Gap[]}
   */
  gapsOf({ kind, where, evidence }) {
    const gap = (/** @type {Place} */ near, /** @type {Place | undefined} */ far, cables = 1) => {
      const [from] = this.nodesOf(near), [to] = far ? this.nodesOf(far) : [];
      return from === undefined || to === undefined ? [] : [{ from, fromPort: near.port, to, toPort: far?.port, cables }];
    };
    if (kind === "missing-cable" || kind === "dead-link") {
      return where.flatMap((place, at) => (at % 2 ? [] : gap(place, where[at + 1])))
        .filter(({ from, fromPort }) => fromPort && !this.linksOf[from][fromPort]);
    }
    // Each count is for one of the last switches that are named whole. An empty port may precede it.
    const counts = evidence.cables_missing ? String(evidence.cables_missing).split(" ").map(Number) : [];
    const far = [...where.keys()].filter((at) => at && where[at].port === null);
    return far.slice(Math.max(0, far.length - counts.length)).flatMap((at, index) => {
      const before = where[at - 1], isEmpty = before.guid === where[0].guid;
      return gap(isEmpty ? before : { ...where[0], port: null }, where[at], counts[index]);
    });
  }

  /**
   * A place with a cable marks that link, and a link's two ends mark its direction. A finding that
   * names only ports of hosts marks their HCAs too.
   * @param {Finding} finding
   */
  marksOf(finding) {
    const places = finding.where, marks = { ...noMarks(), gaps: this.gapsOf(finding) };
    const groups = places.map((place) => this.nodesOf(place)), isOfHosts = places.every((place) => place.host);
    groups.forEach((nodes, index) => {
      for (const node of nodes) {
        const link = this.nodes[node].guid ? this.linksOf[node][places[index].port ?? 0]
          : this.linksOf[node].find((out) => groups[index ^ 1]?.includes(out?.back.node));
        if (!link || isOfHosts) marks.nodes.add(node);
        if (link && !marks.links.has(link.back)) marks.links.add(link);
      }
    });
    return marks;
  }
}
