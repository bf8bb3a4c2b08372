// Shows the monitor's state, sends presses, and notices by itself when the monitor falls silent.
// server.py describes the messages. All text goes through textContent, so none becomes markup.

// Silence is counted in ticks, so that a browser that was busy does not blame the monitor.
const TICK_MS = 200;
const TICKS_UNTIL_LOST = 5;
const TICKS_UNTIL_RECONNECT = 25;
const LOST_ADVICE = "The arm may still be moving: use the emergency stop if in doubt.";
const STOP_WAITS = { text: "Stop has not reached the robot. It is sent as soon as it can be.", refused: true };

const element = (id) => document.getElementById(id);
const commandButtons = document.querySelectorAll("[data-command]");

let socket = null;
let state = null; // the last one from the monitor
let silentTicks = 0;
let closed = false; // since the last state
let tokenRefused = false;
let stopsOwed = 0; // sent or waiting, and not yet taken by the monitor
let view = null;

function connect() {
  const own = new WebSocket(new URL("panel", location.href).href.replace(/^http/, "ws"));
  socket?.close();
  socket = own;
  own.onopen = () => {
    own.send("next");
    if (stopsOwed) {
      stopsOwed = 1;
      send("stop", 0);
    }
    loadView();
  };
  own.onmessage = ({ data }) => {
    if (own !== socket) return;
    if (data === "stop taken") {
      stopsOwed -= 1;
      return;
    }
    state = JSON.parse(data);
    silentTicks = 0;
    closed = tokenRefused = false;
    own.send("next");
    render();
  };
  own.onclose = async () => {
    if (own !== socket) return;
    closed = true;
    render();
    const response = await fetch("panel.css").catch(() => null);
    tokenRefused = response?.status === 403;
  };
}

function tick() {
  silentTicks += 1;
  const patience = socket.readyState === WebSocket.CLOSED ? TICKS_UNTIL_LOST : TICKS_UNTIL_RECONNECT;
  if (silentTicks % patience === 0) connect();
  render();
}

function send(command, pressedAt) {
  if (socket.readyState === WebSocket.OPEN) {
    socket.send(JSON.stringify({ command, pressed_at: pressedAt }));
  }
}

function pressStop() {
  stopsOwed += 1;
  send("stop", 0);
}

function pressCommand(event) {
  // Dated by the monitor's own clock, less the time that the click waited in this browser.
  const waitedS = Math.max(0, performance.now() - event.timeStamp) / 1000;
  send(event.currentTarget.dataset.command, state.clock - waitedS);
  // Else Enter would press it again. A user of the keyboard keeps the focus.
  if (event.detail > 0) event.currentTarget.blur();
}

function onKey(event) {
  if (event.key === " " || event.key === "Escape") {
    event.preventDefault(); // Space would also press the button that has the focus
    event.stopPropagation();
    if (event.type === "keydown" && !event.repeat) pressStop();
  } else if (event.key === "Enter" && event.repeat) {
    event.preventDefault(); // a held key is one press
  }
}

function listenForKeys(target) {
  target.addEventListener("keydown", onKey, true);
  target.addEventListener("keyup", onKey, true);
}

// A new frame for each connection, since viser reconnects only while it has the focus.
function loadView() {
  const frame = document.createElement("iframe");
  frame.title = "The cell in 3D";
  frame.src = "view/";
  frame.style.visibility = "hidden"; // it must not take the keys before it passes them on
  frame.onload = () => {
    const inner = frame.contentWindow;
    listenForKeys(inner);
    const onlyCanvas = new inner.CSSStyleSheet();
    onlyCanvas.replaceSync("body * { visibility: hidden !important } body canvas { visibility: visible !important }");
    inner.document.adoptedStyleSheets = [onlyCanvas];
    frame.style.visibility = "visible";
  };
  const hadFocus = document.activeElement === view;
  view?.remove();
  view = frame;
  element("view").prepend(frame);
  if (hadFocus) window.focus();
}

function setText(id, text = "") {
  if (element(id).textContent !== text) element(id).textContent = text;
}

function shownState() {
  if (tokenRefused) {
    return { kind: "lost", reason: "The graph was started again. Open the new address that it logged." };
  }
  if (closed) return { kind: "lost", reason: "The graph has ended, or the network is down." };
  // A browser that is still loading the page gets longer for the first state.
  if (silentTicks >= (state ? TICKS_UNTIL_LOST : TICKS_UNTIL_RECONNECT)) {
    return { kind: "lost", reason: "The monitor has fallen silent." };
  }
  return state ?? { kind: "connecting", headline: "CONNECTING" };
}

function render() {
  const shown = shownState();
  const lost = shown.kind === "lost";
  const headline = lost ? "CONTACT WITH THE ROBOT IS LOST" : shown.headline;
  document.body.dataset.kind = shown.kind;
  element("not-live").hidden = !lost && !shown.pose_is_old;
  document.title = `${headline} · grasp`;
  setText("headline", headline);
  setText("reason", lost ? `${shown.reason} ${LOST_ADVICE}` : shown.reason);
  setText("counts", shown.counts);
  setText("next-step", shown.next_step);
  for (const button of commandButtons) {
    button.disabled = !shown.accepted?.includes(button.dataset.command);
    if (shown.offered?.includes(button.dataset.command)) button.dataset.offered = "";
  }

  const answer = stopsOwed && shown !== state ? STOP_WAITS : shown.answer;
  setText("answer", answer?.text);
  element("answer").classList.toggle("refused", Boolean(answer?.refused));

  if (shown.image) {
    if (element("image").src !== shown.image.url) element("image").src = shown.image.url;
    setText("caption", shown.image.caption);
    element("camera").classList.toggle("old", shown.image.old);
  } else if (element("image").src) {
    setText("caption", "Old image");
    element("camera").classList.add("old");
  }
}

// Stop acts as the finger lands, since a finger that slides makes no click.
element("stop").addEventListener("pointerdown", pressStop);
element("stop").addEventListener("click", (event) => {
  if (event.detail === 0) pressStop(); // by Enter, or by a screen reader
});
for (const button of commandButtons) button.addEventListener("click", pressCommand);
listenForKeys(window);
connect();
setInterval(tick, TICK_MS);
