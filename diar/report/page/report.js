// Wiring: the choice of meeting, the pointer and keys, and playback.

const overview = JSON.parse(byId("overview").textContent);
const meetings = document.querySelectorAll("script.meeting"); // each is parsed when it is shown
const canvas = byId("timeline"), audio = byId("audio"), tip = byId("tip");
const timeline = new Timeline(canvas);

function showMeeting(index) {
  const meeting = JSON.parse(meetings[index].textContent);
  const { reference, systems } = meeting;
  if (reference) reference.colours = reference.speakers.map((_, speaker) => speaker);
  byId("choice").selectedIndex = index;
  byId("legend").hidden = !reference;
  byId("play").disabled = !meeting.audio;
  byId("status").textContent = meeting.audio ? "" : "There is no audio for this meeting.";
  if (meeting.audio) audio.src = meeting.audio;
  else audio.removeAttribute("src");
  audio.load();
  timeline.show(meeting);
  followPlayback();
  talkBars(byId("talk"), reference ? [reference, ...systems] : systems);
  distanceTable(byId("agreement"), systems.map((system) => system.name), meeting.distances);
  const votes = Object.keys(meeting.votes);
  byId("vote").hidden = !votes.length;
  byId("vote-choice").replaceChildren(...votes.map((name) => new Option(name)));
  byId("vote-choice").selectedIndex = votes.length - 1;
  if (votes.length) showVote();
}

function showVote() {
  const ballot = Object.values(timeline.meeting.votes)[byId("vote-choice").selectedIndex];
  const { inputs, distances, majority, winner } = ballot;
  distanceTable(byId("vote-matrix"), inputs, distances).forEach((row, index) => {
    row.classList.toggle("chosen", inputs[index] === winner);
    row.classList.toggle("outvoted", !majority.includes(inputs[index]));
  });
  byId("vote-note").textContent =
    `Chosen: ${winner}, from a group of ${majority.length}. The other group is in italics.`;
}

function showGrid({ recordings, rows }) {
  heatTable(byId("grid"), ["all meetings", ...recordings], rows, 60, 1).forEach((row) => {
    row.cells[1].style.fontWeight = 700;
    [...row.cells].slice(2).forEach((cell, column) => {
      cell.className = "link";
      cell.onclick = () => {
        showMeeting([...byId("choice").options].findIndex((o) => o.value === recordings[column]));
        byId("meeting").scrollIntoView();
      };
    });
  });
}

function play() {
  if (timeline.meeting.audio) audio.play().catch(() => {}); // the error event says why
}

function togglePlayback() {
  if (audio.paused) play();
  else audio.pause();
}

function followPlayback() {
  const x = timeline.x(audio.currentTime);
  byId("play").textContent = audio.paused ? "Play" : "Pause";
  byId("playhead").hidden = !audio.currentTime || x < timeline.left || x > timeline.width;
  byId("playhead").style.left = `${x}px`;
}

function animate() {
  followPlayback();
  if (!audio.paused) requestAnimationFrame(animate);
}

audio.onplay = animate;
audio.onerror = () => {
  byId("status").textContent = "The audio is not beside this page: open it where it was written.";
};

let press = null;
canvas.onpointerdown = ({ offsetX, pointerId }) => {
  press = { x: offsetX, start: timeline.start, dragged: false };
  canvas.setPointerCapture(pointerId);
};
canvas.onpointermove = ({ offsetX, offsetY, clientX, clientY }) => {
  if (press && (press.dragged ||= Math.abs(offsetX - press.x) > 4)) {
    timeline.look(press.start + timeline.time(press.x) - timeline.time(offsetX), timeline.span);
  }
  tip.hidden = Boolean(press) || offsetX < timeline.left;
  tip.textContent = timeline.describe(offsetX, offsetY);
  tip.style.left = `${Math.min(clientX + 14, innerWidth - 220)}px`;
  tip.style.top = `${clientY + 14}px`;
};
canvas.onpointerup = ({ offsetX }) => {
  if (press && !press.dragged && offsetX >= timeline.left) {
    audio.currentTime = timeline.time(offsetX);
    play();
  }
  press = null;
};
canvas.onpointercancel = () => (press = null);
canvas.onpointerleave = () => (tip.hidden = true);
canvas.onwheel = (event) => {
  if (event.ctrlKey || event.metaKey) {
    const notch = Math.max(-50, Math.min(event.deltaY, 50));
    timeline.zoom(Math.exp(notch / 100), timeline.time(event.offsetX));
  } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    timeline.pan(timeline.time(event.deltaX) - timeline.time(0));
  } else return;
  event.preventDefault();
};
canvas.onkeydown = (event) => {
  const action = {
    ArrowLeft: () => timeline.pan(-timeline.span / 5),
    ArrowRight: () => timeline.pan(timeline.span / 5),
    "+": () => timeline.zoom(0.5),
    "-": () => timeline.zoom(2),
    " ": togglePlayback,
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
};
byId("zoom-in").onclick = () => timeline.zoom(0.5);
byId("zoom-out").onclick = () => timeline.zoom(2);
byId("zoom-all").onclick = () => timeline.zoom(1e9);
byId("play").onclick = togglePlayback;
byId("choice").onchange = (event) => showMeeting(event.target.selectedIndex);
byId("vote-choice").onchange = showVote;

if (overview.grid.rows.length) showGrid(overview.grid);
for (const sweep of overview.sweeps) sweepChart(byId("sweeps"), sweep);
if (meetings.length) {
  showMeeting(0);
  addEventListener("resize", () => timeline.draw());
  for (const name of ["click", "pointermove", "wheel", "keydown", "resize"]) {
    addEventListener(name, followPlayback);
  }
}
