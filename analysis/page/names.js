// Finds hosts, ports and switches by what people type.

class Names {
  /** @param {Fabric} fabric */
  constructor(fabric) {
    const { ports, nodes } = fabric.data;
    this.ports = ports;
    this.testedPorts = fabric.data.testedPorts;
    const described = (/** @type {Subject} */ subject, /** @type {(string | null)[]} */ others) =>
      ({ subject, keys: [subject.name, ...others].flatMap((key) => (key ? [key.toLowerCase()] : [])) });
    this.entries = [
      ...nodes.flatMap((node, index) => (node.level ? [described({ name: node.name, ports: [], nodes: [index] }, [node.guid])] : [])),
      ...[...fabric.portsByHost].map(([name, own]) => described({ name, ports: own, nodes: fabric.nodesOfPorts(own) },
        own.flatMap((at) => [ports[at].name, ports[at].guid, ports[at].nodeGuid, nodes[ports[at].node ?? -1]?.name]))),
    ];
  }

  /**
   * Whole names come before those that only contain the text.
   * @param {string} query In lower case.
   */
  search(query) {
    const found = this.entries.filter(({ keys }) => keys.some((key) => key.includes(query)));
    const isWhole = (/** @type {string[]} */ keys) => Number(keys.some((key) => key === query || key.split(/[;: ]/).includes(query)));
    return found.sort((a, b) => isWhole(b.keys) - isWhole(a.keys)).map(({ subject }) => subject);
  }

  /** @param {number} node */
  ofNode(node) {
    return this.entries.find(({ subject }) => subject.nodes.includes(node))?.subject;
  }

  /** @param {number} port */
  ofPort(port) {
    return this.entries.find(({ subject }) => subject.ports.includes(port))?.subject;
  }

  /**
   * The tested ports that a name stands for: a port, an HCA, a host with or without its domain, or a GUID.
   * @param {string} text
   */
  testedPortsNamed(text) {
    const name = text.trim().toLowerCase().replace(/\s+/g, ":");
    return [...this.ports.keys()].filter((at) => {
      const port = this.ports[at], own = port.name.toLowerCase();
      return name && at < this.testedPorts && (own === name || own.startsWith(`${name}:`) || port.guid === name
        || port.nodeGuid === name || port.host.toLowerCase().split(".")[0] === name);
    });
  }
}
