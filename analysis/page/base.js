// Elements, numbers as text, and the colours. Text only ever enters the page as text nodes.

const GOOD = 0, POOR = 1, FAILED = 2, UNJUDGED = 3, UNTESTED = 4;
const COLOURS = {
  /** For each, its palest and fullest shade. They differ along blue to yellow and in lightness,
   * which colour-blind readers also see. */
  grades: [
    [[196, 223, 243], [98, 163, 216]],
    [[253, 222, 150], [245, 158, 11]],
    [[156, 52, 76], [104, 0, 30]],
    [[190, 190, 190], [150, 150, 150]],
    [[255, 255, 255], [255, 255, 255]],
  ],
  ink: "#1b2430", soft: "#5a6573", line: "#dce1e7", path: "#0b63a5",
};
const FONT = '11px system-ui, -apple-system, "Segoe UI", Roboto, sans-serif';

/** @param {number[]} colour */
function css(colour) {
  return `rgb(${colour.join(",")})`;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} text @param {() => void} action @param {string} [title] */
function button(text, action, title) {
  const element = make("button", "", text);
  element.addEventListener("click", action);
  if (title) element.title = title;
  return element;
}

/**
 * Leaves out the rows that have nothing to say.
 * @param {[string, (Node | string)[]][]} rows
 */
function definitions(rows) {
  const filled = rows.filter(([, parts]) => parts.some((part) => part !== ""));
  return make("dl", "", ...filled.flatMap(([term, parts]) =>
    [make("dt", "", term), make("dd", "", ...parts)]));
}

/**
 * Text in which a line breaks inside a name only if the name is wider than the line.
 * @param {string} text
 */
function unbroken(text) {
  return text.split(/( )/).map((word) => (/[-:;/[_\d]./.test(word) ? make("span", "name", word) : word));
}

/** @param {string} name @param {Blob} contents */
function downloadLink(name, contents) {
  const link = make("a", "", name);
  link.href = URL.createObjectURL(contents);
  link.download = name;
  return link;
}

/** @returns {Marks} */
function noMarks() {
  return { links: new Set(), nodes: new Set(), gaps: [] };
}

/** @param {string} background @param {string} text */
function legendItem(background, text) {
  const swatch = make("i");
  swatch.style.background = background;
  return make("span", "", swatch, text);
}

/** @param {number} count */
function whole(count) {
  return count.toLocaleString("en-US");
}

/** @param {number} count @param {string} one */
function counted(count, one, many = one + "s") {
  return `${whole(count)} ${count === 1 ? one : many}`;
}

/** @param {number} value */
function figure(value) {
  return value >= 999.5 ? whole(Math.round(value)) : value.toPrecision(3);
}

/** @param {string} test */
function isRate(test) {
  return test === "bandwidth" || test === "load";
}

/**
 * The unit that suits values up to top.
 * @param {string} test @param {number} top
 */
function unitOf(test, top) {
  if (isRate(test)) return top < 1 ? { factor: 1000, unit: "Mb/s" } : { factor: 1, unit: "Gb/s" };
  return top >= 1000 ? { factor: 0.001, unit: "ms" } : { factor: 1, unit: "µs" };
}

/** @param {string} test @param {number[]} values One value, or the two ends of a range. @returns {string} */
function quantity(test, ...values) {
  const { factor, unit } = unitOf(test, Math.max(...values));
  if (Math.min(...values) * factor < 0.1 && values.length > 1) return values.map((value) => quantity(test, value)).join(" to ");
  return `${[...new Set(values.map((value) => figure(value * factor)))].join(" to ")} ${unit}`;
}

/** @param {string} test */
function poorWord(test) {
  return test === "ping" ? "lossy" : isRate(test) ? "slow" : "high latency";
}

/** @param {number} bytes */
function sizeText(bytes) {
  const power = [3, 2, 1].find((n) => bytes > 0 && bytes % 1024 ** n === 0) ?? 0;
  return `${bytes / 1024 ** power} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** @param {string} text */
function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/** @param {string} text @param {string} query In lower case. */
function contains(text, query) {
  return text.toLowerCase().includes(query);
}

/** Reads what src/report/page/digits.c writes. */
class DigitReader {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
    this.at = 0;
  }

  get done() {
    return this.at >= this.text.length;
  }

  digit() {
    const code = this.text.charCodeAt(this.at++);
    return code === 45 ? 62 : code === 95 ? 63 : code > 96 ? code - 71 : code > 64 ? code - 65 : code + 4;
  }

  count() {
    let count = 0;
    for (let weight = 1; ; weight *= 32) {
      const digit = this.digit();
      count += (digit & 31) * weight;
      if (!(digit & 32)) return count;
    }
  }

  value() {
    const code = this.digit() | (this.digit() << 6) | (this.digit() << 12);
    return code ? 2 ** (code / 8192 - 10) : 0;
  }
}
