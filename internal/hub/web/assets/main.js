// The place is what the reader chose to see. It lives in the address, so that it can be reloaded and sent on.
const refreshEvery = 2000, patience = 10000;
const main = document.querySelector("main");
let place, limit = shortList, fleetScroll = 0;
let shown = null; // the last answer, and the place that it is for
let lostHub = null, isDenied = false, lastAnswer = null, timer, asking;

function link(changes) {
  const next = new URLSearchParams(place);
  for (const [name, value] of Object.entries(changes)) value == null ? next.delete(name) : next.set(name, value);
  return `#${next}`;
}

// A Denial is the hub's answer to a password that it does not take.
class Denial extends Error {}

// get resolves to {error} if the hub refuses, and fails if something else answers, or nothing.
async function get(path, signal) {
  // The page's own address may hold a password, which fetch would refuse.
  const response = await fetch(new URL(path, location.origin + location.pathname), {signal, headers: {"X-Requested-With": "jetlag"}});
  const isText = response.headers.get("Content-Type")?.startsWith("text/plain");
  if (response.status === 401) throw new Denial(isText ? (await response.text()).trim() : "it needs a password");
  if (response.headers.get("Content-Type") !== "application/json") throw new Error(`HTTP status ${response.status}`);
  return response.json();
}

async function load(signal) {
  if (!place.has("board")) return get(`api/boards?${place}&limit=${limit}`, signal);
  const path = `api/boards/${place.get("board")}`, board = await get(path, signal);
  if (board.error) return board;
  const {runs, error} = board.health.connected ? await get(`${path}/runs`, signal) : {error: "the hub has no broker"};
  return {...board, runs, runsError: error};
}

async function refresh() {
  clearTimeout(timer);
  asking?.abort();
  const mine = asking = new AbortController(), before = shown?.board;
  const late = setTimeout(() => mine.abort(new Error(`nothing within ${patience / 1000} s`)), patience);
  try {
    const [data] = await Promise.all([load(mine.signal), awaitPast()]);
    if (mine !== asking) return;
    [shown, lostHub, lastAnswer] = [{data, place: String(place), board: place.get("board")}, null, new Date()];
  } catch (error) {
    if (mine !== asking) return; // a later request has taken over
    lostHub = error instanceof TypeError ? "no connection" : error.message;
    isDenied = error instanceof Denial;
  } finally {
    clearTimeout(late);
  }
  timer = setTimeout(() => document.hidden || refresh(), refreshEvery);
  if (before === null && shown.board !== null) fleetScroll = scrollY;
  render();
  if (before !== shown?.board) scrollTo(0, shown.board === null ? fleetScroll : 0);
}

function troubles(health) {
  const age = lastAnswer && `What you see is from ${date(lastAnswer)}. `;
  if (lostHub && isDenied) return h("p", {class: "bad"}, `The hub refuses this page: ${lostHub}. `, age, "Reload it to give another password.");
  if (lostHub) return h("p", {class: "bad"}, `The hub does not answer (${lostHub}). `, age, "This page keeps trying.");
  if (health?.trouble) {
    return h("p", {class: "bad"}, `The hub takes no batches: ${health.trouble}. `,
      "The boards keep theirs meanwhile, and a silent board may be well.");
  }
  if (health?.connected === false) return h("p", {class: "bad"}, "The hub has lost its broker, and hears no board. The figures are as last known, and a silent board may be well.");
  // A busy fleet always has a second or so on its way.
  const usual = 1000 + 10 * (shown?.data.fleet?.boards ?? Infinity);
  return health?.pending > usual && h("p", {class: "unclear"}, `The figures lag: ${count(health.pending)} batches wait to be counted.`);
}

function view({data, board}) {
  if (data.error) return h("section", {class: "verdict unclear"}, h("h1", {}, `This cannot be shown: ${data.error}.`), h("a", {href: "#"}, "All boards"));
  return board === null ? fleetView(data) : boardView(data);
}

function render() {
  const health = shown?.data.health;
  if (shown?.place === String(place)) draw(main, view(shown));
  main.classList.toggle("stale", Boolean(lostHub || health?.trouble) || health?.connected === false);
  draw(document.getElementById("trouble"), troubles(health));
  draw(document.getElementById("picks"), picksView());
  draw(document.getElementById("updated"),
    health?.set_aside > 0 && [toned("unclear", `batches set aside as malformed or too large: ${count(health.set_aside)}`), " · "],
    lastAnswer && `updated ${date(lastAnswer).slice(-8)}`);
  document.title = printable([lostHub && (isDenied ? "refused" : "no answer"), shown?.data.name, "jetlag hub"].filter(Boolean).join(" · "));
}

function arrive() {
  place = new URLSearchParams(location.hash.slice(1));
  refresh();
}

function keepPicks() {
  sessionStorage.setItem("picks", JSON.stringify(picks));
  render();
}

const actions = {
  more() { limit *= 4; refresh(); },
  recall() { recall(true); },
  pick(run) { togglePick(run); keepPicks(); },
  clear() { picks = noPicks(); keepPicks(); },
};

addEventListener("click", ({target}) => actions[target.dataset?.do]?.(target.dataset));
addEventListener("input", ({target: {id, value}}) => {
  if (id === "pipeline") {
    picks.pipeline = value;
    return keepPicks();
  }
  const isSide = id === "before" || id === "after"; // An empty side is what had no value.
  const outdated = id === "group" && {value: null, before: null, after: null};
  history.replaceState(null, "", link({...isSide && shownSides(), [id]: isSide ? value : value || null, ...outdated}));
  limit = shortList;
  arrive();
});
for (const event of ["pointermove", "pointerdown"]) addEventListener(event, pointAt);
addEventListener("resize", () => render());
addEventListener("hashchange", arrive);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
history.scrollRestoration = "manual"; // the browser would try before the rows have come
arrive();
