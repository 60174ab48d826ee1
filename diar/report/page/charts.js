// Tables and charts. Text only ever enters the page through textContent or a canvas.

const SPEAKER_COLOURS = [
  "#8fc7bc", "#c3b1e1", "#e6cf8b", "#a9c4de", "#e3b0c4", "#b4d18f", "#d9b596", "#a7adb8",
  "#6fa89c", "#9c86c4", "#bfa85c", "#7c9cbd", "#bd829b", "#8aab63", "#b18a68", "#7d8491",
];
const speakerColour = (number) => SPEAKER_COLOURS[number % SPEAKER_COLOURS.length];
const byId = (id) => document.getElementById(id);

function add(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

function addShape(parent, tag, attributes, text = "") {
  const child = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  child.textContent = text;
  return child;
}

// Each row is a name and then numbers; `hottest` gets the deepest colour.
function heatTable(parent, columns, rows, hottest, digits) {
  parent.replaceChildren();
  const table = add(parent, "table");
  table.className = "heat";
  const head = add(add(table, "thead"), "tr");
  for (const name of ["", ...columns]) add(add(head, "th"), "span", name).title = name;
  const body = add(table, "tbody");
  for (const [name, ...values] of rows) {
    const row = add(body, "tr");
    add(row, "th", name).title = name;
    for (const value of values) {
      const heat = 0.6 * Math.min(value / hottest, 1) ** 1.5;
      add(row, "td", value.toFixed(digits)).style.background = `rgb(222 84 60 / ${heat})`;
    }
  }
  return [...body.rows];
}

function distanceTable(parent, names, distances) {
  const rows = names.map((name, index) => [name, ...distances[index]]);
  return heatTable(parent, names, rows, 100, 0);
}

function talkBars(parent, rows) {
  parent.replaceChildren();
  const most = Math.max(1, ...rows.map((row) => row.talk.reduce((a, b) => a + b, 0)));
  for (const row of rows) {
    add(parent, "span", row.name).title = row.name;
    const bar = add(parent, "div");
    const order = row.talk.map((_, index) => index).sort((a, b) => row.colours[a] - row.colours[b]);
    for (const speaker of order) {
      const share = row.talk[speaker] / most;
      const part = add(bar, "span", share > 0.06 ? row.talk[speaker].toFixed(0) : "");
      part.title = `${row.speakers[speaker]}: ${row.talk[speaker]} s`;
      part.style.width = `${100 * share}%`;
      part.style.background = speakerColour(row.colours[speaker]);
    }
  }
}

// Round values from `low` to `high`, about `count` of them.
function ticks(low, high, count) {
  const rough = (high - low) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(10)));
}

// The first DER of every series is the one with no weight.
function sweepChart(parent, { name, weights, pooled, meetings }) {
  const figure = add(parent, "figure");
  add(figure, "h3", name);
  figure.insertAdjacentHTML("beforeend", '<svg viewBox="0 0 440 260" role="img"></svg>');
  const svg = figure.lastChild;
  const highest = meetings.reduce((most, [, ...ders]) => Math.max(most, ...ders), 1) * 1.05;
  const widest = Math.max(1, ...weights);
  const x = (weight) => 36 + (390 * weight) / widest;
  const y = (der) => 222 - (212 * der) / highest;
  const level = (der, style) => addShape(svg, "path", { d: `M36 ${y(der)}H426`, ...style });
  const label = (left, top, anchor, text) =>
    addShape(svg, "text", { x: left, y: top, "text-anchor": anchor }, text);
  const curve = (title, [, ...ders], stroke, width) => {
    const points = ders.map((der, index) => [x(weights[index]), y(der)]);
    const line = addShape(svg, "polyline", { points, fill: "none", stroke, "stroke-width": width });
    addShape(line, "title", {}, title);
    for (const [cx, cy] of points) addShape(svg, "circle", { cx, cy, r: width + 0.5, fill: stroke });
  };
  for (const der of ticks(0, highest, 6)) {
    level(der, { stroke: "#e6e8ec" });
    label(30, y(der) + 4, "end", der);
  }
  for (const weight of ticks(0, widest, 6)) label(x(weight), 238, "middle", weight);
  label(231, 255, "middle", "weight of non-speech frames");
  for (const [id, ...ders] of meetings) curve(id, ders, "#b3bcc8", 1);
  level(pooled[0], { stroke: "#1d2530", "stroke-dasharray": "5 4" });
  curve("pooled", pooled, "#1f5fbf", 3);
}
