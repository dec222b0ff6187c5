// Draws the fabric with its faults and with what is chosen.

const TREE_LABEL_PIXELS = 116;
/** For other findings while one is chosen. It is opaque, so that many together stay pale. */
const FADED_COLOUR = "#e3b9c3";
/** @type {Record<string, string>} */
const SEVERITY_COLOURS = { fault: "#b00030", warning: "#f5a623" };

class Tree extends TreeLayout {
  /**
   * @param {Fabric} fabric @param {Finding[]} findings
   * @param {(finding: Finding) => void} onChoose @param {(node: number) => void} onChooseNode
   */
  constructor(fabric, findings, onChoose, onChooseNode) {
    super(fabric);
    this.onChoose = onChoose;
    this.onChooseNode = onChooseNode;
    this.blamed = this.blameOf(findings);
    /** What is drawn at full strength: all of that, or only what the chosen findings name. */
    this.stressed = this.blamed;
    this.lit = noMarks();
    /**
     * The nodes that match the search.
     * @type {number[]}
     */
    this.found = [];
    /**
     * The nodes whose names were last drawn.
     * @type {Set<number>}
     */
    this.labelled = new Set();
    this.canvas = zoomableCanvas(byId("tree"), this);
    this.draw();
  }

  /**
   * The worst finding that names each link and node.
   * @param {Finding[]} findings
   */
  blameOf(findings) {
    /** @type {Map<Link | number, Finding>} */
    const blamed = new Map();
    for (const finding of findings.filter(({ severity }) => severity !== "note").reverse()) {
      const marks = this.fabric.marksOf(finding);
      for (const part of [...marks.links, ...marks.nodes]) blamed.set(part, finding);
    }
    return blamed;
  }

  /** @param {number} factor @param {number} x */
  zoom(factor, x) {
    const before = this.width;
    this.scale = clamp(this.scale * factor, 1, this.scaleMax);
    this.pan((x - TREE_PADDING) * (1 - this.width / before), 0);
  }

  /** @param {number} dx @param {number} _dy */
  pan(dx, _dy) {
    this.left = clamp(this.left - dx / this.width, 0, 1 - 1 / this.scale);
    this.draw();
  }

  /**
   * The node at a point, or else the nearest link.
   * @param {number} x @param {number} y
   */
  partAt(x, y) {
    /** @type {Link | number | undefined} */
    let nearest, distance = Infinity;
    for (const node of this.rows.flat()) {
      const [nodeX, nodeY] = this.position(node), away = Math.abs(nodeX - x);
      if (Math.abs(nodeY - y) <= 11 && away < Math.min(distance, this.boxWidth(node) / 2 + 4))
        [nearest, distance] = [node, away];
    }
    if (nearest !== undefined) return nearest;
    distance = 4;
    for (const link of this.fabric.cables) {
      const [x0, y0, x1, y1] = this.endsOf(link);
      if (y < Math.min(y0, y1) || y > Math.max(y0, y1) || y0 === y1) continue;
      const marked = [link, link.back].some((way) => this.blamed.has(way) || this.lit.links.has(way));
      const away = Math.abs((x - x0) * (y1 - y0) - (y - y0) * (x1 - x0)) / Math.hypot(x1 - x0, y1 - y0);
      if (away - (marked ? 4 : 0) < distance) [nearest, distance] = [link, away - (marked ? 4 : 0)];
    }
    return nearest;
  }

  /** @param {Link | number | undefined} part */
  findingOf(part) {
    if (part === undefined) return undefined;
    return this.blamed.get(part) ?? (typeof part === "number" ? undefined : this.blamed.get(part.back));
  }

  /** @param {number} x @param {number} y */
  describe(x, y) {
    const part = this.partAt(x, y), fabric = this.fabric;
    if (part === undefined) return [];
    const lines = typeof part === "number"
      ? [fabric.nodes[part].name, fabric.nodes[part].guid, counted(fabric.linksOf[part].filter(Boolean).length, "cable")]
      : [`${fabric.endName(part)} ↔ ${fabric.endName(part.back)}`, part.rate, ...[part, part.back].map((way) =>
        fabric.data.run.sendsTraffic && way.coverage ? `From ${fabric.nodes[way.node].name}: ${coverageText(fabric.data, way)}` : "")];
    return [...lines, this.findingOf(part)?.message].flatMap((line) => (line ? [line] : []));
  }

  /** @param {number} x @param {number} y */
  choose(x, y) {
    const part = this.partAt(x, y), finding = this.findingOf(part);
    if (typeof part === "number") this.onChooseNode(part);
    else if (finding) this.onChoose(finding);
  }

  /** @param {Marks} marks @param {Finding[] | undefined} findings @param {boolean} reveal */
  light(marks, findings, reveal) {
    this.lit = marks;
    this.stressed = findings ? this.blameOf(findings) : this.blamed;
    if (reveal) this.reveal([...this.focus, ...marks.gaps.flatMap(({ from, to }) => [from, to])]);
    this.draw();
  }

  get focus() {
    return this.lit.focus ?? this.fabric.endsOf(this.lit);
  }

  /**
   * @param {CanvasRenderingContext2D} context @param {Iterable<Link>} links
   * @param {string} colour @param {number} width Wide links get an arrowhead.
   */
  drawLinks(context, links, colour, width) {
    context.strokeStyle = context.fillStyle = colour;
    context.lineWidth = width;
    for (const link of links) {
      const [x0, y0, x1, y1] = this.endsOf(link);
      if (Math.max(x0, x1) < 0 || Math.min(x0, x1) > this.canvas.clientWidth) continue;
      const lift = y0 === y1 ? 22 : 0;
      context.beginPath();
      context.moveTo(x0, y0);
      if (lift) context.bezierCurveTo(x0, y0 - lift / 0.75, x1, y0 - lift / 0.75, x1, y1);
      else context.lineTo(x1, y1);
      context.stroke();
      if (width < 2 || !this.isDirected(link)) continue;
      context.save();
      context.translate(x0 + 0.6 * (x1 - x0), y0 + 0.6 * (y1 - y0) - lift);
      context.rotate(Math.atan2(y1 - y0, x1 - x0));
      context.fill(new Path2D("M7 0L-6 6L-6 -6Z"));
      context.restore();
    }
  }

  /**
   * A finding that is not about one direction gets no arrow.
   * @param {Link} link
   */
  isDirected(link) {
    const finding = this.blamed.get(link);
    return finding ? finding.evidence.direction === "one" || /loop|hole/.test(finding.kind) : !this.lit.undirected;
  }

  draw() {
    const hostPixels = this.width / this.rows[0].length;
    const below = hostPixels >= 12 && hostPixels < 110 ? TREE_LABEL_PIXELS : 32;
    this.canvas.style.height = `${24 + (this.rows.length - 1) * TREE_ROW_PIXELS + below}px`;
    const context = freshContext(this.canvas), { cables, data } = this.fabric;
    const isTested = (/** @type {Link} */ link) => !data.run.sendsTraffic
      || (data.coverage[link.coverage].tested && data.coverage[link.back.coverage].tested);
    context.globalAlpha = clamp(14 * Math.sqrt(this.scale / cables.length) / 2, 0.06, 0.8);
    this.drawLinks(context, cables.filter(isTested), "#7d8b9b", 1);
    context.setLineDash(cables.length < 2000 ? [3, 4] : []);
    this.drawLinks(context, cables.filter((link) => !isTested(link)), "#aeb7c2", 1);
    context.setLineDash([]);
    context.globalAlpha = 1;
    for (const part of this.blamed.keys())
      if (typeof part !== "number" && !this.stressed.has(part)) this.drawLinks(context, [part], FADED_COLOUR, 1.5);
    this.drawLinks(context, this.lit.links, COLOURS.path, this.lit.links.size > 40 ? 1 : 2.5);
    context.setLineDash([6, 4]);
    for (const { from, to } of this.lit.gaps)
      this.drawLinks(context, [/** @type {Link} */ ({ node: from, back: { node: to } })], SEVERITY_COLOURS.fault, 1.5);
    context.setLineDash([]);
    for (const [part, finding] of this.stressed) {
      if (typeof part === "number") continue;
      if (this.lit.links.has(part) || this.lit.links.has(part.back)) this.drawLinks(context, [part], COLOURS.path, 8);
      this.drawLinks(context, [part], SEVERITY_COLOURS[finding.severity], 3);
    }
    this.drawNodes(context);
  }

  /**
   * Marked nodes are drawn last. Where there is no room for all names, the chosen ones get theirs first.
   * @param {CanvasRenderingContext2D} context
   */
  drawNodes(context) {
    const nodes = this.fabric.nodes;
    const ends = (/** @type {Link | number} */ part) => (typeof part === "number" ? [part] : [part.node, part.back.node]);
    const focus = this.focus, gapEnds = this.lit.gaps.flatMap(({ from, to }) => [from, to]);
    const lit = new Set([...focus, ...gapEnds, ...(this.lit.undirected ? [] : this.fabric.endsOf(this.lit)), ...this.found]);
    const notable = new Set([...lit, ...[...this.stressed.keys()].flatMap(ends)].filter((node) => this.labels[node] !== undefined));
    this.labelled.clear();
    const isRoomy = (/** @type {number} */ node) => this.boxWidth(node) >= (nodes[node].level ? 48 : 10);
    for (const node of [...this.rows.flat().filter((other) => !notable.has(other)), ...[...notable].reverse()]) {
      const [x, y] = this.position(node), finding = this.stressed.get(node), isSwitch = nodes[node].level > 0;
      if (x < -100 || x > this.canvas.clientWidth + 100) continue;
      const width = Math.max(this.boxWidth(node), notable.has(node) ? 5 : 0), height = this.boxHeight(node);
      context.fillStyle = finding ? SEVERITY_COLOURS[finding.severity] : lit.has(node) ? COLOURS.path
        : this.blamed.has(node) ? "#a8808a" : "#566373";
      context.fillRect(x - width / 2, y - height / 2, width, height);
      if (!isRoomy(node)) continue;
      if (x >= 0 && x <= this.canvas.clientWidth) this.labelled.add(node);
      context.save();
      context.translate(x, y);
      const slanted = !isSwitch && this.width / this.rows[0].length < 110;
      if (slanted) context.rotate(-Math.PI / 2);
      context.textAlign = slanted ? "right" : "center";
      context.fillStyle = isSwitch && finding?.severity !== "warning" ? "#fff" : COLOURS.ink;
      const room = isSwitch ? width - 6 : slanted ? TREE_LABEL_PIXELS - 10 : 106;
      context.fillText(shortened(context, this.labels[node], room), slanted ? -9 : 0, isSwitch || slanted ? 1 : 18);
      context.restore();
    }
    const isCut = (/** @type {number} */ node) => nodes[node].level && context.measureText(this.labels[node]).width > this.boxWidth(node) - 6;
    this.drawTags(context, [...notable].filter((node) => !isRoomy(node) || (focus.includes(node) && isCut(node))).slice(0, 200));
  }

  /** @param {CanvasRenderingContext2D} context @param {number[]} nodes */
  drawTags(context, nodes) {
    /** @type {number[][]} */
    const taken = [];
    context.textAlign = "center";
    for (const node of nodes) {
      const text = shortened(context, this.labels[node] ?? "", 170), half = context.measureText(text).width / 2 + 4;
      const [nodeX, nodeY] = this.position(node), y = nodeY + (this.rowOf[node] ? -17 : 17);
      const x = clamp(nodeX, half, this.canvas.clientWidth - half);
      if (Math.abs(x - nodeX) > half || taken.some((tag) => tag[1] === y && Math.abs(tag[0] - x) < tag[2] + half)) continue;
      taken.push([x, y, half]);
      this.labelled.add(node);
      context.fillStyle = "#fffffff0";
      context.fillRect(x - half, y - 7, 2 * half, 14);
      context.fillStyle = COLOURS.ink;
      context.fillText(text, x, y + 1);
    }
  }
}
