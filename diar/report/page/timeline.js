// One meeting's reference, systems and delays on a shared, zoomable time axis.

const AXIS = 22, LANE = 15, BAR = 14, STRIP = 5, GAP = 7, DELAYS = 110;
const ERROR_KINDS = ["miss", "false-alarm", "confusion"];
const cssColour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function unpack(steps) {
  const spans = [];
  for (let index = 0, time = 0; index < steps.length; index += 2) {
    spans.push([(time += steps[index]) / 100, (time += steps[index + 1]) / 100]);
  }
  return spans;
}

function clock(seconds, digits) {
  const rounded = Number(seconds.toFixed(digits));
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  return `${Math.floor(rounded / 60)}:${rest}`;
}

class Timeline {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
  }

  show(meeting) {
    this.meeting = meeting;
    this.unscored = unpack(meeting.unscored);
    this.rows = [];
    this.height = AXIS;
    const turnsOf = (row) => unpack(row.turns).map((span, index) => [...span, row.who[index]]);
    const addRow = (row, height) => {
      this.rows.push({ ...row, top: this.height, height });
      this.height += height;
    };
    const reference = meeting.reference;
    const truth = reference ? turnsOf(reference) : [];
    reference?.speakers.forEach((name, speaker) => {
      const turns = truth.filter((turn) => turn[2] === speaker);
      addRow({ ...reference, name, turns, errors: [], side: "ref", bar: LANE - 2 }, LANE);
    });
    this.height += reference ? GAP : 0;
    for (const system of meeting.systems) {
      const errors = (system.errors ?? []).map(unpack);
      const row = { ...system, turns: turnsOf(system), errors, side: system.der?.toFixed(1) };
      addRow({ ...row, bar: BAR }, BAR + (reference ? STRIP : 0) + GAP);
    }
    this.delaysTop = this.height;
    this.height += meeting.delays ? DELAYS : 0;
    this.look(0, meeting.seconds);
  }

  // Show `span` seconds from `start`, as far as the meeting allows.
  look(start, span) {
    this.span = Math.min(Math.max(span, 1), this.meeting.seconds);
    this.start = Math.min(Math.max(start, 0), this.meeting.seconds - this.span);
    this.draw();
  }

  zoom(factor, about = this.start + this.span / 2) {
    const span = Math.max(this.span * factor, 1);
    this.look(about - ((about - this.start) * span) / this.span, span);
  }

  pan(seconds) {
    this.look(this.start + seconds, this.span);
  }

  x(time) {
    return this.left + ((time - this.start) / this.span) * (this.width - this.left);
  }

  time(x) {
    return this.start + ((x - this.left) / (this.width - this.left)) * this.span;
  }

  describe(x, y) {
    const time = this.time(x);
    const within = ([start, end]) => start <= time && time < end;
    const row = this.rows.find(({ top, height }) => top <= y && y < top + height);
    if (!row) return clock(time, 2);
    const speakers = row.turns.filter(within).map((turn) => row.speakers[turn[2]]);
    const errors = ERROR_KINDS.filter((_, kind) => row.errors[kind]?.some(within));
    const lines = [`${row.name} at ${clock(time, 2)}`, speakers.join(", ") || "not speaking"];
    return [...lines, ...errors.map((kind) => kind.replace("-", " "))].join("\n");
  }

  draw() {
    const { canvas, pen } = this;
    this.width = canvas.clientWidth;
    this.left = Math.min(215, 0.4 * this.width);
    const scale = Math.min(devicePixelRatio, 30000 / this.height); // browsers cap a canvas's size
    canvas.width = this.width * scale;
    canvas.height = this.height * scale;
    canvas.style.height = `${this.height}px`;
    pen.scale(scale, scale);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    for (const span of this.unscored) this.fill(span, AXIS, this.delaysTop - AXIS, "#e6e8ec");
    this.drawAxis();
    const errorColours = ERROR_KINDS.map(cssColour);
    for (const row of this.rows) this.drawRow(row, errorColours);
    if (this.meeting.delays) this.drawDelays(this.meeting.delays);
  }

  fill([start, end], top, height, colour) {
    if (end <= this.start || start >= this.start + this.span) return;
    const left = Math.max(this.x(start), this.left);
    this.pen.fillStyle = colour;
    this.pen.fillRect(left, top, Math.min(this.x(end), this.width) - left, height);
  }

  write(text, x, y, align = "left", colour = "#5c6775") {
    this.pen.fillStyle = colour;
    this.pen.textAlign = align;
    this.pen.fillText(text, x, y);
  }

  drawAxis() {
    const rough = (this.span * 80) / (this.width - this.left);
    const steps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200, 3600];
    const step = steps.find((each) => each >= rough) ?? 3600 * Math.ceil(rough / 3600);
    if (this.meeting.reference) this.write("DER", this.left - 8, 9, "right");
    for (let n = Math.ceil(this.start / step); n * step < this.start + this.span; n++) {
      this.write(clock(n * step, step < 1 ? 1 : 0), this.x(n * step) + 3, 9);
      this.pen.fillStyle = "#dde2e8";
      this.pen.fillRect(this.x(n * step), 2, 1, this.height);
    }
  }

  drawRow({ name, side, turns, colours, errors, top, bar }, errorColours) {
    let label = name.slice(0, 60);
    while (label && this.pen.measureText(label).width > this.left - 52) label = label.slice(0, -1);
    this.write(label === name ? name : `${label}…`, 0, top + bar / 2 + 1, "left", "#1d2530");
    this.write(side ?? "", this.left - 8, top + bar / 2 + 1, "right");
    let busyUntil = 0;
    for (const [start, end, speaker] of turns) {
      const colour = speakerColour(colours[speaker]);
      const alone = Math.min(Math.max(start, busyUntil), end);
      this.fill([start, alone], top + bar / 2, bar / 2, colour);
      this.fill([alone, end], top, bar, colour);
      busyUntil = Math.max(busyUntil, end);
    }
    errors.forEach((spans, kind) => {
      for (const span of spans) this.fill(span, top + bar + 1, STRIP, errorColours[kind]);
    });
  }

  drawDelays({ window, hop, tracks }) {
    const sizes = tracks.flat().map(Math.abs).sort((a, b) => a - b);
    const reach = Math.ceil(1.1 * sizes[Math.floor(0.99 * sizes.length)]) + 1;
    const half = DELAYS / 2 - 7, middle = this.delaysTop + DELAYS / 2;
    this.write("delays in samples", 0, middle - 8, "left", "#1d2530");
    this.write(`${window} ms window`, 0, middle + 8);
    this.write("a colour per microphone", 0, middle + 24);
    for (const sign of [-1, 0, 1]) {
      this.write(sign * reach, this.left - 8, middle - sign * half, "right");
    }
    tracks.forEach((track, microphone) => {
      const colour = `hsl(${(215 + 137 * microphone) % 360} 55% 42%)`;
      track.forEach((delay, index) => {
        const top = middle - (half * delay) / reach - 1;
        if (Math.abs(delay) <= reach) this.fill([index * hop, (index + 1) * hop], top, 2, colour);
      });
    });
  }
}
