// Figures in words. What the hub does not know is a dash, never a zero.
const unknown = () => h("span", {class: "unknown", title: "not known"}, "–");
const known = (value, say) => value == null || value === "" ? unknown() : say ? say(value) : value;

const count = n => n.toLocaleString("en");
const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const digits = (x, n) => x.toLocaleString("en", {maximumSignificantDigits: n});
const time = us => us >= 1e6 ? `${digits(us / 1e6, 4)} s` : us >= 1e3 ? `${digits(us / 1e3, 4)} ms` : `${digits(us, 4)} µs`;
const percent = share => `${digits(100 * share, 3)}%`;
const celsius = degrees => `${degrees.toFixed(1)} °C`;
const date = text => new Date(text).toLocaleString("sv"); // which writes 2026-12-25 14:03:09

function span(from, to) {
  const seconds = Math.max(0, new Date(to) - new Date(from)) / 1000;
  const [unit, size] = [["d", 86400], ["h", 3600], ["min", 60]].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}

const ago = (then, now) => new Date(then) > 0 ? `${span(then, now)} ago` : unknown();
const stateTones = {live: "good", silent: "bad", stopped: null};

// A run with no budget cannot miss, which is not the same as holding one. A missing frame counts as a miss.
const isJudged = run => run?.missing > 0 || run?.budget_us > 0 && run.frames > 0;
const p99Tone = run => run?.p99_us > run?.budget_us ? "bad" : null;
const badShare = ({misses, missing, frames}) => (misses + missing) / (frames + missing);
const missShare = ({misses, missing, frames}) => [
  toned(misses + missing > 0 && "bad", percent(badShare({misses, missing, frames}))),
  small(`${count(misses)} of ${count(frames)}`, missing > 0 && `${count(missing)} missing`),
];
// A chain has the keys of a run, and its messages are its frames. The worst comes first.
const chainsOf = run => run?.chains ?? [];
const isChainJudged = chain => chain.budget_us > 0 && isJudged(chain);
const chainFails = chain => isChainJudged(chain) && badShare(chain) > 0;
const chainMisses = chain => h("div", {},
  toned(chainFails(chain) && "bad", percent(badShare(chain))), small(`chain ${chain.name}`));
const runMisses = run => run?.uncounted ? toned("unknown", "unknown") : [
  isJudged(run) ? missShare(run) :
    !chainsOf(run).some(isChainJudged) && [unknown(), small((run?.frames > 0 || run?.chains) && "no budget")],
  chainsOf(run).filter(isChainJudged).slice(0, 1).map(chainMisses),
  run?.doubt && h("div", {class: "doubt"}, h("span", {class: "badge unclear"}, "in doubt"), small(run.doubt)),
];

const runP99 = run => [
  known(run?.p99_us, us => toned(p99Tone(run), time(us))),
  small(run?.pipeline, run?.budget_us && `budget ${time(run.budget_us)}`),
];

// runColumns serve a list of runs, and a list of boards by their latest.
const runColumns = runOf => [
  {title: "p99", cell: runP99},
  {title: "misses", cell: runMisses},
  {title: "top cause", kind: "text", cell: run => known(run?.cause)},
  {title: "profile", kind: "text", cell: run => known(run?.profile)},
].map(column => ({...column, cell: row => column.cell(runOf(row))}));
