// What the drawings share: a sharp canvas, labels, the tooltip, and zooming by hand.

/**
 * Clears a canvas and scales it so that a unit is a CSS pixel.
 * @param {HTMLCanvasElement} canvas
 */
function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = FONT;
  context.textBaseline = "middle";
  return context;
}

/**
 * Takes off what all the names share, such as a device or a switch's make, to leave short labels.
 * @param {string[]} names
 */
function withoutCommonEnds(names) {
  const known = names.filter(Boolean), first = known[0] ?? "";
  const endings = [...first.matchAll(/[: ]/g)].map((match) => first.slice(match.index));
  const ending = endings.find((text) => known.every((name) => name.endsWith(text) && name !== text)) ?? "";
  const opening = first.slice(0, first.slice(0, first.length - ending.length - 1).indexOf(";") + 1);
  const start = known.every((name) => name.startsWith(opening)) ? opening.length : 0;
  return names.map((name) => name.slice(start, name.length - ending.length));
}

/**
 * Drops the middle, since names tend to differ at their ends.
 * @param {CanvasRenderingContext2D} context @param {string} text @param {number} width
 */
function shortened(context, text, width) {
  let shown = text;
  for (let kept = text.length >> 1; kept > 0 && context.measureText(shown).width > width; kept--)
    shown = `${text.slice(0, kept)}…${text.slice(-kept)}`;
  return shown;
}

/** @param {CanvasRenderingContext2D} context @param {number[]} ends */
function addLine(context, ...ends) {
  context.moveTo(ends[0], ends[1]);
  context.lineTo(ends[2], ends[3]);
}

/** @param {MouseEvent} event @param {string[]} lines None hides it. */
function showTooltip(event, lines) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !lines.length;
  tooltip.replaceChildren(...lines.map((line) => make("p", "", line)));
  tooltip.style.left = "0";
  const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20);
  const below = event.clientY + tooltip.offsetHeight + 24 < innerHeight;
  tooltip.style.left = `${Math.max(0, left)}px`;
  tooltip.style.top = `${event.clientY + (below ? 16 : -tooltip.offsetHeight - 10)}px`;
}

/**
 * Adds a canvas to a figure, with zoom buttons in its caption. Positions are in CSS pixels.
 * @param {HTMLElement} parent
 * @param {{describe(x: number, y: number): string[], choose(x: number, y: number): void,
 *   zoom(factor: number, x: number, y: number): void, pan(dx: number, dy: number): void,
 *   draw(): void}} view
 */
function zoomableCanvas(parent, view) {
  const canvas = make("canvas");
  const zoom = (/** @type {number} */ factor) =>
    view.zoom(factor, canvas.clientWidth / 2, canvas.clientHeight / 2);
  parent.querySelector("figcaption")?.append(make("div", "tabs",
    button("+", () => zoom(2), "Zoom in"), button("−", () => zoom(0.5), "Zoom out"),
    button("Fit", () => zoom(1e-9), "Show everything")));
  parent.append(canvas);

  let last = { x: 0, y: 0 }, dragged = 0;
  canvas.addEventListener("pointerdown", (event) => {
    last = { x: event.clientX, y: event.clientY };
    dragged = 0;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    showTooltip(event, event.buttons ? [] : view.describe(event.offsetX, event.offsetY));
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    const dx = event.clientX - last.x, dy = event.clientY - last.y;
    last = { x: event.clientX, y: event.clientY };
    dragged += Math.abs(dx) + Math.abs(dy);
    view.pan(dx, dy);
  });
  canvas.addEventListener("pointerleave", (event) => showTooltip(event, []));
  canvas.addEventListener("click", (event) => dragged < 5 && view.choose(event.offsetX, event.offsetY));
  canvas.addEventListener("dblclick", (event) => view.zoom(3, event.offsetX, event.offsetY));
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    view.zoom(event.deltaY < 0 ? 1.4 : 1 / 1.4, event.offsetX, event.offsetY);
  }, { passive: false });
  addEventListener("resize", () => view.draw());
  return canvas;
}

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}
