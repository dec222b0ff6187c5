// The results of one test at one size, by pair of ports and by pair of switches.

/** Which grade shows when several share a pixel or a pair of switches. */
const URGENCY = [1, 3, 4, 2, 0];

class Matrix {
  /** @param {MatrixData} source @param {PageData} data */
  constructor(source, data) {
    this.source = source;
    this.test = source.test;
    this.groups = data.groups;
    this.size = data.testedPorts;
    this.groupOf = new Uint16Array(this.size);
    data.groups.forEach((group, index) => this.groupOf.fill(index, group.start, group.end));
    this.values = new DigitReader(source.values ?? "");
    this.fastest = new DigitReader(source.fastest ?? "");
    this.title = capital(source.test) + (source.size ? ` at ${sizeText(source.size)}` : "");

    const cells = data.groups.length ** 2;
    this.counts = new Uint32Array(4 * cells);
    /** Least, mean and most. */
    this.ranges = new Float32Array(3 * cells);
    this.totals = [0, 0, 0, 0];
    this.least = Infinity;
    this.most = 0;
    let cell = 0;
    for (const reader = new DigitReader(source.groupPairs); !reader.done; cell++) {
      cell += reader.count();
      for (let grade = 0; grade < 4; grade++)
        this.totals[grade] += this.counts[4 * cell + grade] = reader.count();
      for (let i = 0; i < 3; i++) this.ranges[3 * cell + i] = reader.value();
      this.least = Math.min(this.least, this.ranges[3 * cell] || Infinity);
      this.most = Math.max(this.most, this.ranges[3 * cell + 2]);
    }
    this.measured = this.totals.reduce((sum, count) => sum + count);
    this.bad = this.totals[POOR] + this.totals[FAILED];

    /** For each row: start, end, kind and the index of the first value, of each run. */
    this.rows = source.runs ? this.readRuns(new DigitReader(source.runs)) : null;
    const shades = this.goodRange();
    this.shadeLow = shades[0];
    this.shadeHigh = shades[1];
  }

  /** @param {DigitReader} reader */
  readRuns(reader) {
    let values = 0;
    return Array.from({ length: this.size }, () => {
      const runs = [];
      for (let start = 0; start < this.size;) {
        const kind = reader.count(), length = reader.count();
        if (kind) runs.push(start, start + length, kind, values);
        if (this.source.kinds[kind]?.valued) values += length;
        start += length;
      }
      return runs;
    });
  }

  /** Wide enough that ordinary noise does not look like a pattern. */
  goodRange() {
    let low = Infinity, high = 0;
    for (let cell = 0; cell < this.groups.length ** 2; cell++) {
      if (this.groupGrade(cell) !== GOOD || !this.ranges[3 * cell]) continue;
      low = Math.min(low, this.ranges[3 * cell]);
      high = Math.max(high, this.ranges[3 * cell + 2]);
    }
    if (!high) [low, high] = [this.least, this.most];
    return isRate(this.test) ? [Math.min(low, 0.7 * high), high] : [low, Math.max(high, 1.5 * low)];
  }

  /** @param {number} cell */
  groupGrade(cell) {
    const counts = this.counts, at = 4 * cell;
    return counts[at + FAILED] ? FAILED : counts[at + POOR] ? POOR
      : counts[at + UNJUDGED] ? UNJUDGED : counts[at + GOOD] ? GOOD : UNTESTED;
  }

  /**
   * How many pairs have the worst grade, and of how many.
   * @param {number} cell
   */
  worstOfGroups(cell) {
    const counts = this.counts.subarray(4 * cell, 4 * cell + 4);
    return { alike: counts[this.groupGrade(cell)], pairs: counts[0] + counts[1] + counts[2] + counts[3] };
  }

  /**
   * In the unit of the legend.
   * @param {number} value
   */
  bareFigure(value) {
    return value ? figure(value * unitOf(this.test, this.shadeHigh).factor) : "";
  }

  /** @param {number} row @param {number} column */
  groupCell(row, column) {
    return this.groupOf[row] * this.groups.length + this.groupOf[column];
  }

  /** @param {number} index */
  valueAt(index, reader = this.values) {
    reader.at = 3 * index;
    return reader.done ? 0 : reader.value();
  }

  /**
   * The value is 0 where the pair has none of its own.
   * @param {number} row @param {number} column @returns {Cell}
   */
  cell(row, column) {
    if (!this.rows) return { grade: this.groupGrade(this.groupCell(row, column)), value: 0, fastest: 0, kind: null };
    const runs = this.rows[row];
    let at = 0;
    while (at < runs.length && runs[at + 1] <= column) at += 4;
    const kind = runs[at] <= column ? this.source.kinds[runs[at + 2]] : null;
    const [value, fastest] = [this.values, this.fastest].map((reader) =>
      (kind?.valued ? this.valueAt(runs[at + 3] + column - runs[at], reader) : 0));
    return { grade: kind?.grade ?? UNTESTED, value, fastest, kind };
  }

  /**
   * Pairs without a value of their own take their switches' mean.
   * @type {Grid["paintRow"]}
   */
  paintRow(row, from, to, paint) {
    const runs = this.rows?.[row] ?? [0, this.size, 0, 0];
    for (let at = 0; at < runs.length; at += 4) {
      const kind = this.source.kinds[runs[at + 2]], end = Math.min(runs[at + 1], to);
      for (let column = Math.max(runs[at], from), next; column < end; column = next) {
        const cell = this.groupCell(row, column);
        next = kind?.valued ? column + 1 : Math.min(end, this.groups[this.groupOf[column]].end);
        paint(column, next, kind?.grade ?? this.groupGrade(cell),
          kind?.valued ? this.valueAt(runs[at + 3] + column - runs[at]) : this.ranges[3 * cell + 1]);
      }
    }
  }

  /** @param {(row: number, start: number, end: number, grade: number) => void} visit */
  eachBadRun(visit) {
    this.rows?.forEach((runs, row) => {
      for (let at = 0; at < runs.length; at += 4) {
        const grade = this.source.kinds[runs[at + 2]]?.grade;
        if (grade === POOR || grade === FAILED) visit(row, runs[at], runs[at + 1], grade);
      }
    });
  }

  /** @param {ArrayLike<number>} counts By grade. */
  troubleText(counts) {
    return [FAILED, POOR, UNJUDGED].filter((grade) => counts[grade])
      .map((grade) => `${whole(counts[grade])} ${this.gradeWord(grade)}`).join(", ");
  }

  /** @param {number} grade */
  gradeWord(grade) {
    return ["good", poorWord(this.test), "failed", "not judged", "not tested"][grade];
  }

  /** @param {number} cell */
  describeGroups(cell) {
    const counts = this.counts.subarray(4 * cell, 4 * cell + 4);
    const { pairs } = this.worstOfGroups(cell);
    const [least, mean, most] = this.ranges.subarray(3 * cell, 3 * cell + 3);
    if (!pairs) return "Not tested";
    const range = mean ? `; ${quantity(this.test, least, most)}, mean ${quantity(this.test, mean)}` : "";
    return `${counted(pairs, "pair")}: ${this.troubleText(counts) || "all good"}${range}`;
  }

  /**
   * All the pairs that a port sent or received.
   * @param {number} port @param {boolean} sent
   */
  describePort(port, sent) {
    if (!this.rows) return "see pairs.csv";
    const cells = Array.from({ length: this.size }, (_, other) => (sent ? this.cell(port, other) : this.cell(other, port)))
      .filter(({ grade }) => grade !== UNTESTED);
    if (!cells.length) return "not tested";
    const counts = [0, 0, 0, 0];
    for (const { grade } of cells) counts[grade]++;
    const values = cells.flatMap(({ value, grade, kind }) => (value && (grade === GOOD || !kind?.unfair) ? [value] : [])).sort((a, b) => a - b);
    const onlyBad = cells.some(({ grade, value }) => grade === GOOD && !value);
    const range = !values.length ? "" : `; ${onlyBad ? "those at " : ""}${quantity(this.test, values[0], values[values.length - 1])}`
      + (values.length > 2 ? `, median ${quantity(this.test, values[values.length >> 1])}` : "");
    return `${counted(cells.length, "pair")}, ${this.troubleText(counts) || "all good"}${range}`;
  }

  /** @param {number} row @param {number} column */
  describePair(row, column) {
    const { grade, value, fastest, kind } = this.cell(row, column);
    const around = `Between their groups of ports: ${this.describeGroups(this.groupCell(row, column))}`;
    if (!this.rows) return [around];
    const parts = [
      fastest ? `fastest ${quantity(this.test, fastest)}` : value ? quantity(this.test, value) : "",
      kind?.expected ? `expected ${quantity(this.test, kind.expected)}` : "",
      fastest ? `median ${quantity(this.test, value)}` : "",
      kind?.unfair ? "its hosts were short of processors" : "",
      kind?.sent ? `${kind.answered} of ${kind.sent} pings answered` : "",
      kind?.failure.replace(/[-_]/g, " "),
      kind?.retest ? "retested alone" : "",
    ].filter(Boolean);
    const word = kind?.skipped ? "Skipped" : capital(this.gradeWord(grade));
    const lines = [parts.length ? `${word}: ${parts.join(", ")}` : word];
    return value || grade > POOR ? lines : [...lines, around];
  }
}
