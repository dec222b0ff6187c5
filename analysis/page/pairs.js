// The section with the two heatmaps and the choice of test.

class PairsSection {
  /**
   * @param {Fabric} fabric @param {Matrix[]} mains One for each test.
   * @param {(source: number, destination: number) => void} onChoose
   * @param {() => void} onShow Called when another test or size is shown.
   */
  constructor(fabric, mains, onChoose, onShow) {
    this.fabric = fabric;
    this.data = fabric.data;
    this.mains = mains;
    this.matrices = new Map(mains.map((matrix) => [matrix.source, matrix]));
    this.switchNames = this.data.ports.map((port) => fabric.switchName(port));
    this.portLabels = withoutCommonEnds(this.data.ports.slice(0, this.data.testedPorts).map((port) => port.name));
    this.switchLabels = withoutCommonEnds(this.switchNames);
    this.groups = this.data.groups.map((group) => ({ ...group, label: this.groupLabel(group) }));
    this.portMap = new Heatmap(byId("port-map"), onChoose);
    this.switchMap = new Heatmap(byId("switch-map"), (row, column) => {
      const from = this.groups[row], to = this.groups[column];
      this.portMap.moveTo(from.start, to.start, Math.max(from.end - from.start, to.end - to.start));
      onChoose(...this.worstPair(from, to));
    });
    byId("switch-map").hidden = !this.switchNames.some(Boolean) || this.groups.length < 2;
    const usual = mains.find((matrix) => matrix.test === "bandwidth") ?? mains[0];
    this.matrix = mains.reduce((worst, matrix) => (matrix.bad > worst.bad ? matrix : worst), usual);
    const show = (/** @type {MatrixData} */ source) => {
      this.show(source);
      onShow();
    };
    this.tabs = mains.map((main) => button(capital(main.test), () => show(main.source)));
    this.sizeMenu = make("select");
    this.sizeMenu.title = "Message size";
    this.sizeMenu.addEventListener("change", () => show(this.sizesOf(this.matrix.test)[this.sizeMenu.selectedIndex]));
    byId("tests").append(...this.tabs, this.sizeMenu);
    this.show(this.matrix.source);
  }

  /** @param {{start: number, end: number}} group */
  groupLabel(group) {
    const ends = [group.start, group.end - 1].map((at) => this.switchLabels[at] || this.portLabels[at]);
    return [...new Set(ends)].join(" to ");
  }

  /** @param {MatrixData} source */
  matrixOf(source) {
    const matrix = this.matrices.get(source) ?? new Matrix(source, this.data);
    this.matrices.set(source, matrix);
    return matrix;
  }

  /**
   * @param {{start: number, end: number}} from @param {{start: number, end: number}} to
   * @returns {[number, number]}
   */
  worstPair(from, to) {
    let worst = { row: from.start, column: to.end - 1, urgency: 0 };
    for (let row = from.start; row < from.end; row++) {
      this.matrix.paintRow(row, to.start, to.end, (column, _end, grade) => {
        if (URGENCY[grade] > worst.urgency) worst = { row, column, urgency: URGENCY[grade] };
      });
    }
    return [worst.row, worst.column];
  }

  /** @param {number} index @param {string} query */
  portMatches(index, query) {
    const port = this.data.ports[index];
    return contains(port.name, query) || contains(this.switchNames[index], query)
      || [port.guid, port.nodeGuid].some((guid) => guid?.includes(query));
  }

  /** @param {Matrix} matrix @returns {Grid} */
  portGrid(matrix) {
    const ports = this.data.ports, switches = this.switchNames;
    return {
      size: matrix.size,
      sections: this.groups,
      label: (index) => this.portLabels[index],
      matches: (index, query) => this.portMatches(index, query),
      paintRow: (...range) => matrix.paintRow(...range),
      badShare: () => 1,
      caption: (row, column) => {
        const { grade, value } = matrix.cell(row, column);
        return grade === FAILED ? "×" : matrix.bareFigure(value);
      },
      describe: (row, column) => row === column ? [ports[row].name] : [
        `${ports[row].name} → ${ports[column].name}`,
        ...(switches[row] && switches[column] ? [`${switches[row]} → ${switches[column]}`] : []),
        ...matrix.describePair(row, column),
      ],
    };
  }

  /** @param {Matrix} matrix @returns {Grid} */
  switchGrid(matrix) {
    const groups = this.groups, size = groups.length;
    return {
      size,
      sections: [{ start: 0, end: size, label: "" }],
      label: (index) => groups[index].label,
      matches: (index, query) => {
        let at = groups[index].start;
        while (at < groups[index].end && !this.portMatches(at, query)) at++;
        return at < groups[index].end;
      },
      paintRow: (row, from, to, paint) => {
        for (let column = from, cell = row * size + from; column < to; column++, cell++)
          paint(column, column + 1, matrix.groupGrade(cell), matrix.ranges[3 * cell + 1]);
      },
      badShare: (row, column) => {
        const { alike, pairs } = matrix.worstOfGroups(row * size + column);
        return pairs ? alike / pairs : 0;
      },
      caption: (row, column) => {
        const cell = row * size + column, { alike, pairs } = matrix.worstOfGroups(cell);
        return matrix.groupGrade(cell) === GOOD ? matrix.bareFigure(matrix.ranges[3 * cell + 1])
          : pairs ? `${alike} of ${pairs}` : "";
      },
      describe: (row, column) =>
        [`${groups[row].label} → ${groups[column].label}`, matrix.describeGroups(row * size + column)],
    };
  }

  /** @param {MatrixData} source */
  show(source) {
    const matrix = this.matrix = this.matrixOf(source);
    this.showTabs(source);
    const shades = `linear-gradient(90deg, ${COLOURS.grades[GOOD].map(css).join()})`;
    const range = matrix.most ? `, shaded from ${quantity(matrix.test, matrix.shadeLow, matrix.shadeHigh)}` : "";
    byId("legend").replaceChildren(legendItem(shades, `Good${range}`),
      ...[POOR, FAILED, UNJUDGED, UNTESTED].map((grade) =>
        legendItem(css(COLOURS.grades[grade][1]), capital(matrix.gradeWord(grade)))));
    const hasAllValues = source.kinds.every((kind) => !kind || kind.valued || kind.grade !== GOOD);
    byId("pairs-note").textContent = "Click a cell for its path. Double-click or Ctrl+scroll to zoom, "
      + "and drag to move. A dot takes the colour of its worst pair; so does a pair of switches, paler where few are bad."
      + (source.fastest ? " Cells show the median. The fastest round trip decides the grade, since busy hosts cannot inflate it." : "")
      + (!matrix.rows ? " There are too many differing pairs to show singly; pairs.csv has each."
        : !hasAllValues && matrix.most ? " Good pairs are shaded by the mean between their switches; pairs.csv has each figure." : "");
    this.portMap.show(this.portGrid(matrix), matrix);
    this.switchMap.show(this.switchGrid(matrix), matrix);
  }

  /** @param {string} test */
  sizesOf(test) {
    return this.data.matrices.filter((source) => source.test === test);
  }

  /**
   * The controls stay in the page, so that the keyboard's focus stays on them.
   * @param {MatrixData} source
   */
  showTabs(source) {
    this.tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", String(this.mains[index].test === source.test)));
    const sizes = this.sizesOf(source.test), menu = this.sizeMenu;
    if (menu.name !== source.test) menu.replaceChildren(...sizes.map((other) => make("option", "", sizeText(other.size))));
    menu.name = source.test;
    menu.selectedIndex = sizes.indexOf(source);
    menu.hidden = sizes.length < 2;
  }

  /** @param {number[] | null} pair */
  mark(pair) {
    this.portMap.chosen = pair;
    this.switchMap.chosen = pair && pair.map((port) => this.matrix.groupOf[port]);
    this.portMap.draw();
    this.switchMap.draw();
  }

  /** @param {string} query @param {boolean} zoomIn */
  search(query, zoomIn) {
    this.portMap.query = this.switchMap.query = query;
    const first = this.data.ports.findIndex((_, at) => at < this.matrix.size && this.portMatches(at, query));
    if (zoomIn && query && first >= 0) this.portMap.moveTo(first - 12, first - 12, 25);
  }
}
