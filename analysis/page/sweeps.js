// A test's results against message size: the range over all pairs, their median, and one pair.

class Sweep {
  /** @param {string} test @param {SweepPoint[]} points */
  constructor(test, points) {
    this.test = test;
    this.points = points;
    /**
     * The chosen pair's value at each point; 0 where it has none.
     * @type {number[]}
     */
    this.pairValues = [];
    this.canvas = make("canvas");
    this.legend = make("div", "legend");
    byId("curves").append(make("figure", "",
      make("figcaption", "", make("h3", "", capital(test)), this.legend), this.canvas));
    this.canvas.addEventListener("pointermove", (event) => showTooltip(event, this.describe(event.offsetX)));
    this.canvas.addEventListener("pointerleave", (event) => showTooltip(event, []));
    addEventListener("resize", () => this.draw());
  }

  /** @param {SweepPoint} point */
  x(point) {
    const first = Math.max(this.points[0].size, 1), last = this.points[this.points.length - 1].size;
    return 70 + (this.canvas.clientWidth - 100) * Math.log(Math.max(point.size, 1) / first) / Math.log(last / first);
  }

  /** @param {number} x */
  describe(x) {
    const point = this.points.reduce((a, b) => (Math.abs(this.x(b) - x) < Math.abs(this.x(a) - x) ? b : a));
    return [sizeText(point.size),
      point.median ? `Median ${quantity(this.test, point.median)}; ${quantity(this.test, point.least, point.most)}` : "",
      point.failed ? `${counted(point.failed, "pair")} failed` : ""].filter(Boolean);
  }

  /** Rates are on a linear scale and times on a logarithmic one. */
  ticks() {
    const valued = this.points.filter((point) => point.median);
    const most = Math.max(1e-3, ...valued.map((point) => point.most));
    const power = 10 ** Math.floor(Math.log10(isRate(this.test) ? most / 5 : Math.min(most, ...valued.map((point) => point.least))));
    const step = power * ([1, 2, 5].find((factor) => 5 * factor * power >= most) ?? 10);
    const ticks = isRate(this.test) ? [0, step] : [power, 10 * power];
    for (let last = ticks[1]; last < most;) ticks.push(last = isRate(this.test) ? last + step : last * 10);
    return ticks;
  }

  draw() {
    const context = freshContext(this.canvas), ticks = this.ticks(), bottom = this.canvas.clientHeight - 26;
    const scale = isRate(this.test) ? Number : Math.log, low = scale(ticks[0]), high = scale(ticks[ticks.length - 1]);
    const y = (/** @type {number} */ value) => bottom - (bottom - 10) * (scale(value) - low) / (high - low);
    context.fillStyle = COLOURS.soft;
    context.strokeStyle = COLOURS.line;
    context.textAlign = "right";
    for (const tick of ticks) {
      const { factor, unit } = unitOf(this.test, tick || ticks[1]);
      addLine(context, 64, Math.round(y(tick)) + 0.5, this.canvas.clientWidth, Math.round(y(tick)) + 0.5);
      context.fillText(`${Number((tick * factor).toPrecision(3))} ${unit}`, 58, y(tick));
    }
    context.stroke();
    context.textAlign = "center";
    let free = 0;
    for (const point of this.points) {
      context.fillStyle = css(COLOURS.grades[FAILED][1]);
      if (point.failed) context.fillText("✕", this.x(point), bottom - 8);
      if (this.x(point) < free) continue;
      context.fillStyle = COLOURS.soft;
      context.fillText(sizeText(point.size), this.x(point), bottom + 15);
      free = this.x(point) + 52;
    }
    const valued = this.points.filter((point) => point.median);
    context.beginPath();
    for (const point of valued) context.lineTo(this.x(point), y(point.most));
    for (const point of [...valued].reverse()) context.lineTo(this.x(point), y(point.least));
    context.fillStyle = "#b0d3ee99";
    context.fill();
    this.drawCurve(context, this.points.map((point) => point.median), y, COLOURS.path);
    this.drawCurve(context, this.pairValues, y, "#000");
    this.legend.replaceChildren(legendItem(COLOURS.path, "Median"), legendItem("#b0d3ee", "All pairs"),
      this.pairValues.some(Boolean) ? legendItem("#000", "Chosen pair") : "",
      this.points.some((point) => point.failed) ? make("span", "", "✕ Pairs failed") : "");
  }

  /**
   * @param {CanvasRenderingContext2D} context @param {number[]} values
   * @param {(value: number) => number} y @param {string} colour
   */
  drawCurve(context, values, y, colour) {
    context.strokeStyle = context.fillStyle = colour;
    context.lineWidth = 2;
    context.beginPath();
    values.forEach((value, index) => {
      if (!value) return;
      context.lineTo(this.x(this.points[index]), y(value));
      context.fillRect(this.x(this.points[index]) - 2.5, y(value) - 2.5, 5, 5);
    });
    context.stroke();
  }
}
