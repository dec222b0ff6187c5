// Where the fabric's nodes lie: level by level, with hosts at the bottom. It zooms sideways only.
// Scripts are joined in order of name, and this one must come before tree.js.

const TREE_PADDING = 14, TREE_ROW_PIXELS = 112;

class TreeLayout {
  /** @param {Fabric} fabric */
  constructor(fabric) {
    this.fabric = fabric;
    this.canvas = make("canvas");
    this.scale = 1;
    this.left = 0;
    /** By node, from 0 to 1. */
    this.place = new Float64Array(fabric.nodes.length);
    this.rowOf = new Uint8Array(fabric.nodes.length);
    this.rows = this.arrange();
    /** @type {string[]} */
    this.labels = [];
    for (const row of this.rows)
      withoutCommonEnds(row.map((node) => fabric.nodes[node].name)).forEach((label, at) => (this.labels[row[at]] = label));
  }

  /** Leaves go by name, as in the heatmaps; the other nodes by where their neighbours are. */
  arrange() {
    const { nodes, linksOf } = this.fabric;
    const cabled = [...nodes.keys()].filter((node) => nodes[node].level || linksOf[node].length);
    const levels = [...new Set(cabled.map((node) => nodes[node].level))].sort((a, b) => a - b);
    const rows = levels.map((level) => cabled.filter((node) => nodes[node].level === level));
    rows.forEach((row, index) => row.forEach((node) => (this.rowOf[node] = index)));
    const hasHosts = levels[0] === 0;
    for (const row of hasHosts ? [...rows.slice(1), rows[0]] : rows) {
      for (const node of row) {
        const level = nodes[node].level;
        const guides = linksOf[node].map((link) => link.back).filter((end) =>
          nodes[end.node].level && (!level || nodes[end.node].level < level));
        const sum = guides.reduce((total, end) => total + this.place[end.node] + (level ? 0 : end.number * 1e-8), 0);
        this.place[node] = guides.length ? Number((sum / guides.length).toFixed(level ? 3 : 10)) : 0;
      }
      row.sort((a, b) => this.place[a] - this.place[b] || naturalOrder(nodes[a].name, nodes[b].name));
      row.forEach((node, index) => (this.place[node] = (index + 0.5) / row.length));
    }
    return rows;
  }

  get width() {
    return (this.canvas.clientWidth - 2 * TREE_PADDING) * this.scale;
  }

  /** @param {number} node */
  position(node) {
    return [TREE_PADDING + (this.place[node] - this.left) * this.width,
      24 + (this.rows.length - 1 - this.rowOf[node]) * TREE_ROW_PIXELS];
  }

  /**
   * From the edge of one box to the edge of the other.
   * @param {Link} link
   */
  endsOf(link) {
    const [x0, y0] = this.position(link.node), [x1, y1] = this.position(link.back.node);
    const inset = (/** @type {number} */ node) => Math.sign(y1 - y0) * this.boxHeight(node) / 2;
    return [x0, y0 + inset(link.node), x1, y1 - inset(link.back.node)];
  }

  /** @param {number} node */
  boxHeight(node) {
    return this.fabric.nodes[node].level ? 20 : 10;
  }

  get scaleMax() {
    return Math.max(1, ...this.rows.map((row) => row.length / 8));
  }

  /** @param {number} node */
  boxWidth(node) {
    const room = this.width / this.rows[this.rowOf[node]].length;
    return clamp(room * 0.8, 1, this.fabric.nodes[node].level ? 130 : 10);
  }

  /**
   * Zooms in as far as keeps the nodes in view, but no further than makes their boxes readable.
   * @param {number[]} nodes
   */
  reveal(nodes) {
    const drawn = nodes.filter((node) => this.labels[node] !== undefined);
    if (!drawn.length) return;
    const places = drawn.map((node) => this.place[node]).sort((a, b) => a - b), first = places[0], last = places[places.length - 1];
    const readable = drawn.reduce((most, node) =>
      Math.max(most, this.rows[this.rowOf[node]].length * (this.fabric.nodes[node].level ? 100 : 16)), 0);
    this.scale = clamp(Math.min(0.8 / (last - first), readable * this.scale / this.width), 1, this.scaleMax);
    this.left = clamp((first + last - 1 / this.scale) / 2, 0, 1 - 1 / this.scale);
  }
}
