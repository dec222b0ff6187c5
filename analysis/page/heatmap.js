// Draws a Grid. Where cells are smaller than a dot, the worst of them shows.

const DOT_PIXELS = 2.5, LABEL_PIXELS = 14, MAP_MARGIN_MAX = 156, RINGED_DOTS_MAX = 120;

class Heatmap {
  /** @param {HTMLElement} parent @param {(row: number, column: number) => void} onChoose */
  constructor(parent, onChoose) {
    this.onChoose = onChoose;
    /** @type {{grid: Grid, matrix: Matrix} | null} */
    this.shown = null;
    /** The first visible cell, and how many are visible each way. */
    this.top = this.left = this.span = 0;
    this.margin = MAP_MARGIN_MAX;
    this.query = "";
    /** @type {number[] | null} */
    this.chosen = null;
    this.canvas = zoomableCanvas(parent, this);
  }

  get side() {
    return this.canvas.clientWidth - this.margin - 1;
  }

  get cellPixels() {
    return this.side / this.span;
  }

  /** @param {Grid} grid @param {Matrix} matrix */
  show(grid, matrix) {
    this.shown = { grid, matrix };
    this.moveTo(this.top, this.left, this.span || grid.size);
  }

  /** @param {number} top @param {number} left @param {number} span */
  moveTo(top, left, span) {
    const size = this.shown?.grid.size ?? 0;
    this.span = clamp(Math.round(span), Math.min(4, size), size);
    this.top = clamp(top, 0, size - this.span);
    this.left = clamp(left, 0, size - this.span);
    this.draw();
  }

  /** @param {number} factor @param {number} x @param {number} y */
  zoom(factor, x, y) {
    const span = Math.max(4, this.span / factor), shrunk = this.span - span;
    const share = (/** @type {number} */ at) => clamp((at - this.margin) / this.side, 0, 1);
    this.moveTo(this.top + shrunk * share(y), this.left + shrunk * share(x), span);
  }

  /** @param {number} dx @param {number} dy */
  pan(dx, dy) {
    this.moveTo(this.top - dy / this.cellPixels, this.left - dx / this.cellPixels, this.span);
  }

  /**
   * The cell under a point; of several in one dot, the worst.
   * @param {number} x @param {number} y
   */
  cellAt(x, y) {
    if (Math.min(x, y) < this.margin || Math.max(x, y) >= this.margin + this.side) return null;
    const dots = this.dots;
    const [rows, columns] = [[y, this.top], [x, this.left]].map(([at, first]) => {
      const dot = Math.floor((at - this.margin) / this.side * dots);
      return [dot, dot + 1].map((edge) => Math.round(first) + Math.ceil(edge * this.span / dots));
    });
    let best = [rows[0], columns[0]], urgency = 0;
    for (let row = rows[0]; row < rows[1]; row++) {
      this.shown?.grid.paintRow(row, columns[0], columns[1], (start, _end, grade) => {
        if (URGENCY[grade] > urgency) [best, urgency] = [[row, start], URGENCY[grade]];
      });
    }
    return best;
  }

  /** @param {number} x @param {number} y */
  describe(x, y) {
    const cell = this.cellAt(x, y);
    return cell && this.shown ? this.shown.grid.describe(cell[0], cell[1]) : [];
  }

  /** @param {number} x @param {number} y */
  choose(x, y) {
    const cell = this.cellAt(x, y);
    if (cell) this.onChoose(cell[0], cell[1]);
  }

  get dots() {
    return clamp(Math.floor(this.side / DOT_PIXELS), 1, this.span);
  }

  /** @param {number} index @param {number} first */
  pixel(index, first) {
    return this.margin + (index - Math.round(first)) * this.cellPixels;
  }

  draw() {
    if (!this.shown || !this.canvas.clientWidth) return;
    const { grid, matrix } = this.shown, context = freshContext(this.canvas);
    const byCell = this.span * LABEL_PIXELS <= this.canvas.clientWidth - MAP_MARGIN_MAX;
    const [rowLabels, columnLabels] = [this.top, this.left].map((first) =>
      this.labels(grid, Math.round(first), byCell));
    const widths = [...rowLabels, ...columnLabels].map(({ label }) => context.measureText(label).width);
    this.margin = Math.ceil(clamp(Math.max(...widths) + 24, 40, MAP_MARGIN_MAX));
    this.drawCells(context, grid, matrix);
    this.drawLabels(context, rowLabels, this.top, "From");
    context.save();
    context.transform(0, -1, 1, 0, 0, this.margin);
    this.drawLabels(context, columnLabels, this.left, "To");
    context.restore();
    context.beginPath();
    context.rect(this.margin - 0.5, this.margin - 0.5, this.side + 1, this.side + 1);
    context.strokeStyle = COLOURS.soft;
    context.stroke();
    context.clip();
    this.drawOutlines(context, grid);
    if (this.cellPixels >= 34) this.drawCaptions(context, grid);
    this.drawMarks(context, grid);
  }

  /** @param {CanvasRenderingContext2D} context @param {Grid} grid @param {Matrix} matrix */
  drawCells(context, grid, matrix) {
    const dots = this.dots, span = this.span, top = Math.round(this.top), left = Math.round(this.left);
    const grades = new Uint8Array(dots * dots).fill(UNTESTED), values = new Float32Array(dots * dots);
    for (let row = 0; row < span; row++) {
      const line = Math.floor(row * dots / span) * dots;
      grid.paintRow(top + row, left, left + span, (start, end, grade, value) => {
        const last = line + Math.floor((end - 1 - left) * dots / span);
        for (let dot = line + Math.floor((start - left) * dots / span); dot <= last; dot++) {
          if (URGENCY[grade] < URGENCY[grades[dot]]) continue;
          if (grade !== grades[dot]) values[dot] = 0;
          grades[dot] = grade;
          values[dot] = grade === GOOD ? value : Math.max(values[dot], grid.badShare(top + row, start));
        }
      });
    }
    const image = new ImageData(dots, dots), { shadeLow, shadeHigh } = matrix;
    grades.forEach((grade, dot) => {
      const share = grade !== GOOD ? Math.sqrt(values[dot])
        : values[dot] ? clamp((values[dot] - shadeLow) / (shadeHigh - shadeLow), 0, 1) : 0.5;
      const [pale, full] = COLOURS.grades[grade];
      for (let i = 0; i < 3; i++) image.data[4 * dot + i] = pale[i] + share * (full[i] - pale[i]);
      image.data[4 * dot + 3] = 255;
    });
    const sheet = make("canvas");
    sheet.width = sheet.height = dots;
    sheet.getContext("2d")?.putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(sheet, this.margin, this.margin, this.side, this.side);
    if (this.cellPixels < 5) this.ringBadDots(context, grades);
  }

  /**
   * A few bad dots among thousands are easily missed.
   * @param {CanvasRenderingContext2D} context @param {Uint8Array} grades
   */
  ringBadDots(context, grades) {
    const bad = [...grades.keys()].filter((dot) => grades[dot] === POOR || grades[dot] === FAILED);
    const dots = this.dots, middle = (/** @type {number} */ dot) => this.margin + (dot + 0.5) * this.side / dots;
    context.save();
    context.lineWidth = 2;
    for (const dot of bad.length <= RINGED_DOTS_MAX ? bad : []) {
      context.beginPath();
      context.arc(middle(dot % dots), middle(Math.floor(dot / dots)), 5, 0, 2 * Math.PI);
      context.strokeStyle = css(COLOURS.grades[grades[dot]][1]);
      context.stroke();
    }
    context.restore();
  }

  /** @param {Grid} grid @param {number} first @param {boolean} byCell */
  labels(grid, first, byCell) {
    const end = first + this.span, bySection = !byCell && grid.sections.length > 1;
    const all = bySection
      ? grid.sections.filter((section) => section.end > first && section.start < end).map((section) =>
        ({ at: (Math.max(section.start, first) + Math.min(section.end, end)) / 2, label: section.label }))
      : Array.from({ length: this.span }, (_, i) => ({ at: first + i + 0.5, label: grid.label(first + i) }));
    const spacing = byCell ? 0 : this.span * 11.5 / (this.canvas.clientWidth - MAP_MARGIN_MAX);
    let next = -Infinity;
    return all.filter(({ at }) => at >= next && (next = at + spacing) > 0);
  }

  /**
   * @param {CanvasRenderingContext2D} context @param {{at: number, label: string}[]} labels
   * @param {number} first @param {"From" | "To"} title
   */
  drawLabels(context, labels, first, title) {
    const down = title === "From";
    context.fillStyle = COLOURS.ink;
    context.textAlign = down ? "right" : "left";
    for (const { at, label } of labels)
      context.fillText(shortened(context, label, this.margin - 20), down ? this.margin - 6 : 6,
        Math.min(this.pixel(at, first), this.margin + this.side - 5));
    context.save();
    context.translate(down ? 6 : this.margin - 6, this.margin + this.side / 2);
    context.rotate(down ? -Math.PI / 2 : Math.PI / 2);
    context.fillStyle = COLOURS.soft;
    context.textAlign = "center";
    context.fillText(title, 0, 0);
    context.restore();
  }

  /** @param {CanvasRenderingContext2D} context @param {Grid} grid */
  drawOutlines(context, grid) {
    const rule = (/** @type {number[]} */ edges, /** @type {string} */ colour) => {
      context.beginPath();
      for (const edge of edges) {
        const [y, x] = [this.top, this.left].map((first) => Math.round(this.pixel(edge, first)) + 0.5);
        addLine(context, 0, y, this.canvas.clientWidth, y);
        addLine(context, x, 0, x, this.canvas.clientWidth);
      }
      context.strokeStyle = colour;
      context.stroke();
    };
    if (this.cellPixels >= 8) rule([...Array(grid.size).keys()], "#fff7");
    const sectionPixels = this.cellPixels * grid.size / grid.sections.length;
    if (sectionPixels >= 7)
      rule(grid.sections.map((section) => section.start), sectionPixels > 40 ? "#1b2430aa" : "#1b243044");
  }

  /** @param {CanvasRenderingContext2D} context @param {Grid} grid */
  drawCaptions(context, grid) {
    const top = Math.round(this.top), left = Math.round(this.left);
    context.textAlign = "center";
    for (let row = top; row < top + this.span; row++) {
      grid.paintRow(row, left, left + this.span, (start, end, grade) => {
        for (let column = start; column < end; column++) {
          context.fillStyle = grade === FAILED ? "#fff" : "#000";
          context.fillText(grid.caption(row, column), this.pixel(column + 0.5, left),
            this.pixel(row + 0.5, top), this.cellPixels - 4);
        }
      });
    }
  }

  /**
   * Rings the chosen cell, and veils all but the rows and columns that match the search.
   * @param {CanvasRenderingContext2D} context @param {Grid} grid
   */
  drawMarks(context, grid) {
    const width = this.canvas.clientWidth, thickness = Math.max(this.cellPixels, DOT_PIXELS);
    if (this.query) {
      const veil = make("canvas");
      veil.width = veil.height = width;
      const cutter = /** @type {CanvasRenderingContext2D} */ (veil.getContext("2d"));
      cutter.fillStyle = "#ffffffc8";
      cutter.fillRect(0, 0, width, width);
      for (let index = 0; index < grid.size; index++) {
        if (!grid.matches(index, this.query)) continue;
        cutter.clearRect(0, this.pixel(index, this.top), width, thickness);
        cutter.clearRect(this.pixel(index, this.left), 0, thickness, width);
      }
      context.drawImage(veil, 0, 0);
    }
    if (!this.chosen) return;
    const ring = Math.max(this.cellPixels - 2, 9);
    context.strokeStyle = "#000";
    context.lineWidth = 2;
    context.strokeRect(this.pixel(this.chosen[1] + 0.5, this.left) - ring / 2,
      this.pixel(this.chosen[0] + 0.5, this.top) - ring / 2, ring, ring);
  }
}
