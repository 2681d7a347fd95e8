// Figures in words. What the hub does not know is a dash, never a zero.
const unknown = () => h("span", {class: "unknown", title: "not known"}, "–");
const known = (value, say) => value == null || value === "" ? unknown() : say ? say(value) : value;

const count = n => n.toLocaleString("en");
const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const digits = (x, n) => x.toLocaleString("en", {maximumSignificantDigits: n});
const time = us => us >= 1e6 ? `${digits(us / 1e6, 4)} s` : us >= 1e3 ? `${digits(us / 1e3, 4)} ms` : `${digits(us, 4)} µs`;
// History has its percentiles within 2%, so a fourth digit would mean nothing.
const roughTime = us => time(Number(us.toPrecision(3)));
const percent = share => `${digits(100 * share, 3)}%`;
const celsius = degrees => `${degrees.toFixed(1)} °C`;
const watts = power => `${digits(power, 3)} W`;
const date = text => new Date(text).toLocaleString("sv"); // which writes 2026-12-25 14:03:09
const minute = text => date(text).slice(0, -3);

// fromTo is for a change of a quarter or more, which two digits show.
function fromTo(from, to) {
  const [earlier, later] = [from, to].map(us => time(Number(us.toPrecision(2))).split(" "));
  return `${earlier[1] === later[1] ? earlier[0] : earlier.join(" ")} to ${later.join(" ")}`;
}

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
const missCounts = ({misses, missing, frames}) =>
  small(`${count(misses)} of ${count(frames)}`, missing > 0 && `${count(missing)} missing`);
const missShare = run => [toned(badShare(run) > 0 && "bad", percent(badShare(run))), missCounts(run)];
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
];
const doubtMark = doubt => doubt && h("div", {class: "doubt"}, badge("unclear", "in doubt"), small(doubt));

const p99Of = (figures, name, say = time) => [
  known(figures?.p99_us, us => toned(p99Tone(figures), say(us))),
  small(name, figures?.budget_us && `budget ${time(figures.budget_us)}`),
];

// A subject is a pipeline or a chain. Its figures come from the hub's history.
const subjectName = ({kind, name}) => kind === "chain" ? `chain ${name}` : name;
const subjectKey = ({kind, name}) => `${kind}:${name}`;
const subjectsOf = group => [...group.pipelines, ...group.chains ?? []];
const subjectP99 = figures => p99Of(figures, null, roughTime);
const subjectMisses = figures => [
  known(figures.miss_share, share => toned(share > 0 && "bad", percent(share))),
  figures.miss_share == null ? small(`${count(figures.frames)} with no budget`) : missCounts(figures),
  figures.received != null && h("small", {}, toned("unclear", `only ${percent(figures.received)} has arrived`)),
];
const causesOf = ({causes = []}) => [
  known(causes[0]?.cause),
  causes.length > 1 && [` ${percent(causes[0].share)}`, causes.slice(1, 3).map(({cause, share}) => small(`${cause} ${percent(share)}`))],
];
const slowerMark = ({slower}, name) => slower && h("div", {class: "slower"},
  badge("unclear", "slower"), " ", toned("unclear", fromTo(slower.from_us, slower.to_us)), name && small(name));

const boardLink = (id, name, twin, subject) => [
  h("a", {href: link({board: id, subject})}, name || h("i", {}, "no name")),
  twin && h("div", {}, badge("unclear", "twin"), " ", twin),
];
const doubtOf = board => board.latest?.doubt ?? board.recent?.doubt;
const slowerOn = board => board.recent?.subjects.filter(subject => subject.slower) ?? [];

// worstOn returns nothing where the latest run speaks for the board. So it does if it failed before its first frame,
// since the clean figures of the run before it would look like its own.
function worstOn({worst, latest}) {
  const hasFailed = latest?.doubt && latest.frames === 0;
  return hasFailed && !(worst?.miss_share > 0) ? undefined : worst;
}
