// The view of one board, and the runs that are picked for a comparison.
const backToFleet = () => h("p", {class: "crumb"}, h("a", {href: link({board: null, view: null, subject: null})}, place.get("group") ? "← Before and after" : "← All boards"));

const labelsOf = ({labels = {}}) => Object.entries(labels).map(([name, value]) => `${name}=${value}`).join(", ");
// These have no one latency to compare.
const isComparable = run => !["probe", "sweep", "agent"].includes(run.command);

function boardView(board) {
  const run = board.latest;
  const tone = stateTones[board.state] ?? "";
  const worst = worstOn(board);
  const isFailing = worst ? worst.miss_share > 0 : chainsOf(run).some(chainFails);
  const isUnclear = tone !== "bad" && (doubtOf(board) || slowerOn(board).length > 0);
  return [
    backToFleet(),
    h("section", {class: `verdict ${isFailing ? "bad" : isUnclear ? "unclear" : tone}`, id: "board"},
      h("p", {class: `badge ${tone}`}, board.state), h("h1", {}, board.name),
      board.state === "silent" && warning("It has not been heard for over a minute, and its agent or its last run did not end in order. The figures are as last heard."),
      chainsOf(run).filter(chainFails).map(chain =>
        warning(`In its latest run, the chain ${chain.name} missed its budget or lost messages.`)),
      worst?.miss_share > 0 && warning(`In its last minutes, ${subjectName(worst)} missed ${percent(worst.miss_share)}.`),
      doubtOf(board) && warning(`${run?.doubt ? "Its latest run" : "One of its runs"} is in doubt: ${doubtOf(board)}.`),
      slowerOn(board).map(({slower, ...subject}) =>
        warning(`The median of ${subjectName(subject)} has risen from ${fromTo(slower.from_us, slower.to_us)}.`)),
      board.twin && warning(`Other boards have this name too. This one is the twin ${board.twin}. `,
        "To name it, set board in its agent's configuration."),
      fields([
        ["last contact", ago(board.last_contact, board.now)], ["model", known(board.model)], ["JetPack", known(board.jetpack)], ["labels", known(labelsOf(board))],
        ["all runs", totals(board)],
        ["serial number", known(board.serial)], ["boot id", known(board.boot_id)],
      ])),
    boardTiles(board, worst),
    board.recent && recentList(board),
    trendView(),
    run?.chains && chainList(run.chains),
    h("section", {id: "runs"}, h("h2", {}, "Runs"), board.runs ? runList(board) : warning(`The runs cannot be listed: ${board.runsError}.`)),
  ];
}

function boardTiles({latest, celsius: heat}, worst) {
  const figures = worst ?? latest;
  const name = worst ? subjectName(worst) : latest?.pipeline;
  const share = worst ? worst.miss_share : isJudged(latest) ? badShare(latest) : null;
  return h("dl", {class: "tiles"},
    tile(name ? `p99 of ${name}` : "latest run's p99", known(figures?.p99_us, worst ? roughTime : time), p99Tone(figures)),
    tile("budget", known(figures?.budget_us, time)),
    tile("missed", known(share, percent), share > 0 && "bad"),
    tile("top cause", known(worst ? worst.causes?.[0].cause : latest?.cause)),
    tile("temperature", known(heat, celsius)));
}

const recentList = ({recent}) => h("section", {id: "recent"}, h("h2", {}, "Its last minutes"),
  note(`All that ran on it in the five minutes until ${date(recent.until)}, worst first.`),
  table([
    {title: "pipeline or chain", cell: s => h("a", {href: link({subject: subjectKey(s)})}, subjectName(s))},
    {title: "p50", cell: s => [known(s.p50_us, roughTime), slowerMark(s, "in its present run")]},
    {title: "p99", cell: subjectP99},
    {title: "max", cell: s => known(s.max_us, time)},
    {title: "misses", cell: subjectMisses},
    {title: "cause", kind: "text", cell: causesOf},
  ], recent.subjects, s => ({"data-key": subjectKey(s)})));

function totals({frames_total, misses_total, missing_total, runs = []}) {
  const uncounted = runs.filter(run => run.uncounted && run.command !== "agent").length;
  if (uncounted > 0 && frames_total + missing_total === 0) return "unknown";
  return [
    `${counted(frames_total, "frame")}, of which ${count(misses_total)} missed`,
    missing_total > 0 && `${counted(missing_total, "period")} had no frame`,
    uncounted > 0 && `the frames of ${counted(uncounted, "run")} are unknown`,
  ].filter(Boolean).join("; ");
}

const chainList = chains => h("section", {id: "chains"}, h("h2", {}, "Chains"),
  note("Those of its latest run, worst first. Their messages are not counted among the frames."),
  table([
    {title: "chain", cell: chain => chain.name},
    {title: "p99", cell: chain => p99Of(chain)},
    {title: "misses", cell: chain =>
      isChainJudged(chain) ? missShare(chain) : [unknown(), small(chain.budget_us ? "no message" : "no budget")]},
    {title: "most often in", kind: "text", cell: chain => known(chain.hop)},
  ], chains, chain => ({"data-key": chain.name})));

function runList(board) {
  if (board.runs.length === 0) return h("p", {}, "The hub holds no run of this board any more.");
  const shown = board.runs.slice(0, limit), pathOf = run => `api/boards/${board.id}/runs/${encodeURIComponent(run.id)}`;
  const pickButton = (run, side) => h("button", {
    "data-do": "pick", "data-side": side, "data-run": `${board.id}/${run.id}`, "data-command": run.command,
    "data-name": [board.name, board.twin, date(run.began)].filter(Boolean).join(", "),
    "aria-pressed": String(picks.runs[`${board.id}/${run.id}`]?.side === side), title: `Compare with this as the ${side} run`,
  }, side);
  return [
    note("Newest first. To compare, pick an old and a new run, of this board or of two. Several on each side give a firmer verdict."),
    table([
      {title: "began", cell: run => [date(run.began), small(run.command, run.input), small(labelsOf(run))]},
      {title: "last heard", cell: run => [ago(run.last_seen, board.now), small(run.ended ? "ended" : "not ended")]},
      {title: "p99", cell: run => p99Of(run, run.pipeline)},
      {title: "misses", cell: run => [runMisses(run), doubtMark(run.doubt)]},
      {title: "top cause", kind: "text", cell: run => known(run.cause)},
      {title: "profile", kind: "text", cell: run => known(run.profile)},
      {title: "", kind: "actions", cell: run => run.expired ? toned("unknown", "expired: only these figures are kept") : [
        h("a", {href: `${pathOf(run)}/report`}, "report"), h("a", {href: `${pathOf(run)}/file`, download: ""}, "file"),
        ...isComparable(run) ? [pickButton(run, "old"), pickButton(run, "new")] : [],
      ]},
    ], shown, run => ({"data-key": run.id})),
    showMore(shown.length, board.runs.length, "runs"),
  ];
}

// Picks last as long as the tab, so that they outlive a visit to another board or to a report.
const noPicks = () => ({runs: {}, pipeline: ""});
let picks = JSON.parse(sessionStorage.getItem("picks")) ?? noPicks();

function togglePick({run, side, name, command}) {
  if (picks.runs[run]?.side === side) delete picks.runs[run];
  else picks.runs[run] = {side, name, command};
}

function picksView() {
  const all = Object.entries(picks.runs), on = side => all.filter(([, pick]) => pick.side === side);
  if (all.length === 0) return null;
  const isWatched = all.some(([, pick]) => pick.command === "watch"), [olds, news] = [on("old").length, on("new").length];
  const query = [...all.map(([run, {side}]) => `${side}=${run}`), ...isWatched && picks.pipeline ? [`pipeline=${encodeURIComponent(picks.pipeline)}`] : []];
  const lack = !olds || !news ? `Now pick ${olds ? "a new" : "an old"} run.` : (olds === 1) !== (news === 1) && "Pick one run on each side, or several on each.";
  return h("section", {},
    fields(["old", "new"].map(side => [side, known(on(side).map(([, pick]) => pick.name).join("; "))])),
    isWatched && h("input", {id: "pipeline", value: picks.pipeline, placeholder: "all pipelines, or name one", "aria-label": "pipeline"}),
    lack ? h("span", {class: "note"}, lack) : h("a", {id: "compare", href: `api/compare?format=html&${query.join("&")}`}, "Compare"),
    h("button", {"data-do": "clear"}, "Clear"));
}
