// The view of all boards.
const orders = {
  misses: ["share of misses", "Each board has the worst of all that ran on it in its last five minutes. " +
    "Boards that miss, are in doubt or have become slower come first. The others follow by how near p99 is to the budget."],
  p99: ["p99", "By the p99 of each board's worst pipeline or chain, highest first."],
  temperature: ["temperature", "By each board's hottest sensor, as last heard, highest first."],
  contact: ["last contact", "By last contact, the longest silence first."],
  name: ["name", "By name."],
};
const properties = {model: "model", jetpack: "JetPack", profile: "profile"};
const propertyName = key => key.startsWith("label:") ? `label ${key.slice("label:".length)}` : properties[key] ?? key;

function fleetView(data) {
  if (data.fleet.boards === 0) return data.health.connected && welcome(data.first_steps);
  if (place.get("view") === "trends") return [tabs(data, "trends"), trendView()];
  const group = place.get("group");
  if (!group) return [tabs(data, "boards"), fleetVerdict(data.fleet), fleetTiles(data.fleet), choices(data), boardList(data)];
  return [
    tabs(data, "change"), changeView(data, group),
    h("h2", {class: "part"}, "The boards now"), fleetVerdict(data.fleet), choices(), groupList(data, group), boardList(data, group),
  ];
}

// likelyUpdate guesses what tells one release from the next.
function likelyUpdate(labels) {
  const label = labels.find(name => /release|version|build|firmware|commit/i.test(name)) ?? labels[0];
  return label === undefined ? "jetpack" : `label:${label}`;
}

function tabs({labels}, current) {
  const tab = (name, text, to) => h("a", {id: `to-${name}`, href: `#${new URLSearchParams(to)}`, "aria-current": name === current && "page"}, text);
  return h("nav", {class: "tabs"},
    tab("boards", "Boards", {}),
    tab("change", "Did the update make it worse?", {group: place.get("group") || likelyUpdate(labels)}),
    tab("trends", "Trends", {view: "trends"}));
}

const welcome = steps => h("section", {class: "verdict", id: "welcome"},
  h("h1", {}, "No board has been heard yet."),
  steps.map(step => [h("p", {}, step.text), h("pre", {class: "command"}, step.command)]),
  note("The board appears here by itself."));

function fleetVerdict(all) {
  const doubted = all.in_doubt > 0 && `${counted(all.in_doubt, "board")} ${all.in_doubt === 1 ? "is" : "are"} in doubt.`;
  const slowed = all.slower > 0 && `${counted(all.slower, "board")} ${all.slower === 1 ? "has" : "have"} become slower.`;
  const [tone, headline] =
    all.missing > 0 ? ["bad", `${count(all.missing)} of ${counted(all.judged, "board")} missed the budget in the last minutes.`] :
    doubted || slowed ? ["unclear", doubted || slowed] :
    all.judged > 0 ? [all.silent > 0 ? "unclear" : "good", `No miss in the last minutes of ${counted(all.judged, "board")}.`] :
    ["unclear", "No board has sent frames with a budget."];
  const unjudged = all.boards - all.judged;
  return h("section", {class: `verdict ${tone}`, id: "verdict"}, h("h1", {}, headline),
    all.silent > 0 && warning(h("a", {href: link({state: "silent", filter: null, value: null})}, `${counted(all.silent, "board")} fell silent`),
      ": not heard for over a minute, and the agent or the last run did not end in order. The figures are as last heard."),
    all.missing_in_chains > 0 &&
      warning(`On ${counted(all.missing_in_chains, "board")}, a chain missed its budget or lost messages in the latest run.`),
    [doubted, slowed].filter(text => text && text !== headline).map(text => warning(text)),
    all.twins > 0 &&
      warning(`${counted(all.twins, "board")} share a name with another. Each is listed as a twin, with its own figures.`),
    all.judged > 0 && unjudged > 0 && note(`That leaves out ${counted(unjudged, "board")} with no frames or no budget.`));
}

const fleetTiles = all => h("dl", {class: "tiles"},
  tile("boards", count(all.boards)), tile("live", count(all.boards - all.silent - all.stopped)), tile("silent", count(all.silent), all.silent > 0 && "bad"),
  tile("with a miss", all.judged > 0 ? count(all.missing) : unknown(), all.missing > 0 && "bad"),
  tile("slower", count(all.slower ?? 0), all.slower > 0 && "unclear"), tile("hottest", known(all.max_celsius, celsius)));

function groupMenu({labels}) {
  const groups = new Set([...labels.map(name => `label:${name}`), ...Object.keys(properties), place.get("group") || "model"]);
  return menu("group", "Group by", [["", "nothing"], ...[...groups].map(key => [key, propertyName(key)])]);
}

// choices has the menu of groups only if it is given the boards.
const choices = data => h("div", {class: "choices", id: "choices"},
  h("label", {}, "Filter", h("input", {id: "filter", type: "search", placeholder: "name, model, cause, label=value", value: place.get("filter"), autocomplete: "off"})),
  menu("state", "Show", [["", "all boards"], ...Object.keys(stateTones).map(state => [state, state])]),
  data && groupMenu(data),
  menu("sort", "Sort by", Object.entries(orders).map(([key, [name]]) => [key, name])));

function groupList({groups = [], group_count}, property) {
  const isChosen = g => place.get("value") === (g.value ?? "");
  return h("section", {id: "groups"}, h("h2", {}, `By ${propertyName(property)}`),
    note("Each board counts under the value of its latest run. Choose a group to list its boards."),
    table([
      {title: propertyName(property), cell: g => h("a", {href: link({value: isChosen(g) ? null : g.value ?? ""})}, g.value ?? h("i", {}, "not given"))},
      {title: "boards", cell: g => [count(g.boards),
        small(g.silent > 0 && `${count(g.silent)} silent`, g.in_doubt > 0 && `${count(g.in_doubt)} in doubt`, g.slower > 0 && `${count(g.slower)} slower`)]},
      {title: "boards with a miss", cell: g => g.judged ? `${count(g.missing)} of ${count(g.judged)}` : unknown()},
      {title: "commonest top cause", kind: "text", cell: g => known(g.cause)},
      {title: "hottest", cell: g => known(g.max_celsius, celsius)},
    ], groups, g => ({"data-key": g.value ?? "", class: isChosen(g) && "chosen"})),
    showMore(groups.length, group_count, "groups"));
}

const boardColumns = now => [
  {title: "board", cell: b => [boardLink(b.id, b.name, b.twin), small(b.model, b.jetpack && `JetPack ${b.jetpack}`)]},
  {title: "last contact", cell: b => [ago(b.last_contact, now), b.state !== "live" && h("div", {}, badge(stateTones[b.state], b.state))]},
  {title: "worst on it", kind: "text", cell: worstName},
  {title: "p99", cell: b => worstOn(b) ? subjectP99(b.worst) : p99Of(b.latest)},
  {title: "misses", cell: b => [worstOn(b) ? subjectMisses(b.worst) : runMisses(b.latest), doubtMark(doubtOf(b))]},
  {title: "top cause", kind: "text", cell: b => known(worstOn(b) ? b.worst.causes?.[0].cause : b.latest?.cause)},
  {title: "profile", kind: "text", cell: b => known(b.latest?.profile)},
  {title: "temperature", cell: b => known(b.celsius, celsius)},
];

function worstName(board) {
  const worst = worstOn(board);
  if (!worst) return known(board.latest?.pipeline);
  const others = board.recent.subjects.length - 1;
  const [slower] = slowerOn(board);
  return [
    subjectName(worst), others > 0 && small(`and ${count(others)} more`),
    slower && slowerMark(slower, subjectKey(slower) !== subjectKey(worst) && subjectName(slower)),
  ];
}

function boardList({boards, matched, now}, property) {
  const value = place.get("value");
  return h("section", {id: "boards"},
    h("h2", {}, counted(matched, "board"), value != null && (value ? ` with ${propertyName(property)} ${value}` : ` with no ${propertyName(property)}`)),
    note(orders[place.get("sort") || "misses"][1], value != null && [" ", h("a", {href: link({value: null})}, "Show every group.")]),
    matched === 0 ? h("p", {}, "No board matches. ", h("a", {href: link({filter: null, state: null, value: null})}, "Show all boards.")) :
      table(boardColumns(now), boards, b => ({"data-key": b.id})),
    showMore(boards.length, matched, "boards"));
}

