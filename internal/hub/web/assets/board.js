// The view of one board, and the runs that are picked for a comparison.
const backToFleet = () => h("p", {class: "crumb"}, h("a", {href: link({board: null})}, "← All boards"));

const labelsOf = ({labels = {}}) => Object.entries(labels).map(([name, value]) => `${name}=${value}`).join(", ");
// These have no one latency to compare.
const isComparable = run => !["probe", "sweep", "agent"].includes(run.command);

function boardView(board) {
  const run = board.latest;
  const tone = stateTones[board.state] ?? "";
  return [
    backToFleet(),
    h("section", {class: `verdict ${chainsOf(run).some(chainFails) ? "bad" : tone}`, id: "board"},
      h("p", {class: `badge ${tone}`}, board.state), h("h1", {}, board.name),
      board.state === "silent" && h("p", {class: "warning"}, "It has not been heard for over a minute, and its agent or its last run did not end in order. The figures are as last heard."),
      chainsOf(run).filter(chainFails).map(chain =>
        h("p", {class: "warning"}, `In its latest run, the chain ${chain.name} missed its budget or lost messages.`)),
      run?.doubt && h("p", {class: "warning"}, `Its latest run is in doubt: ${run.doubt}.`),
      board.twin && h("p", {class: "warning"},
        `Other boards have this name too. This one is the twin ${board.twin}. `,
        "To name it, set board in its agent's configuration."),
      fields([
        ["last contact", ago(board.last_contact, board.now)], ["model", known(board.model)], ["JetPack", known(board.jetpack)], ["labels", known(labelsOf(board))],
        ["all runs", totals(board)],
        ["serial number", known(board.serial)], ["boot id", known(board.boot_id)],
      ])),
    h("dl", {class: "tiles"},
      tile(run?.pipeline ? `p99 of ${run.pipeline}` : "latest run's p99", known(run?.p99_us, time), p99Tone(run)), tile("budget", known(run?.budget_us, time)),
      tile("frames missed", isJudged(run) ? percent(badShare(run)) : unknown(), run?.misses + run?.missing > 0 && "bad"),
      tile("top cause", known(run?.cause)), tile("temperature", known(board.celsius, celsius))),
    run?.chains && chainList(run.chains),
    h("section", {id: "runs"}, h("h2", {}, "Runs"), board.runs ? runList(board) : h("p", {class: "warning"}, `The runs cannot be listed: ${board.runsError}.`)),
  ];
}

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
    {title: "p99", cell: runP99},
    {title: "misses", cell: chain =>
      isChainJudged(chain) ? missShare(chain) : [unknown(), small(chain.budget_us ? "no message" : "no budget")]},
    {title: "most often in", kind: "text", cell: chain => known(chain.hop)},
  ], chains, chain => ({"data-key": chain.name})));

function runList(board) {
  if (board.runs.length === 0) return h("p", {}, "The hub holds no run of this board any more.");
  const shown = board.runs.slice(0, limit), pathOf = run => `api/boards/${board.id}/runs/${encodeURIComponent(run.id)}`;
  const pickButton = (run, side) => h("button", {
    "data-do": "pick", "data-side": side, "data-run": `${board.id}/${run.id}`, "data-command": run.command,
    "data-name": [board.name, board.twin, date(run.first_seen)].filter(Boolean).join(", "),
    "aria-pressed": String(picks.runs[`${board.id}/${run.id}`]?.side === side), title: `Compare with this as the ${side} run`,
  }, side);
  return [
    note("Newest first. To compare, pick an old and a new run, of this board or of two. Several on each side give a firmer verdict."),
    table([
      {title: "first heard", cell: run => [date(run.first_seen), small(run.command, run.input), small(labelsOf(run))]},
      {title: "last heard", cell: run => [ago(run.last_seen, board.now), small(run.ended ? "ended" : "not ended")]},
      ...runColumns(run => run),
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
