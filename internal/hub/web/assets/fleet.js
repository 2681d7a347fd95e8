// The view of all boards.
const orders = {
  misses: ["share of misses", "Worst first: by the share of frames, or of a chain's messages, " +
    "that missed or are missing in each board's latest run, then those in doubt, then by how near p99 is to the budget."],
  p99: ["p99", "By the p99 of each board's latest run, highest first."],
  temperature: ["temperature", "By each board's hottest sensor, as last heard, highest first."],
  contact: ["last contact", "By last contact, the longest silence first."],
  name: ["name", "By name."],
};
const properties = {model: "model", jetpack: "JetPack", profile: "profile"};
const propertyName = key => key.startsWith("label:") ? `label ${key.slice("label:".length)}` : properties[key] ?? key;

function fleetView(data) {
  if (data.fleet.boards === 0) return data.health.connected && welcome(data.first_steps);
  const group = place.get("group");
  return [fleetVerdict(data.fleet), fleetTiles(data.fleet), choices(data), group && groupList(data, group), boardList(data, group)];
}

const welcome = steps => h("section", {class: "verdict", id: "welcome"},
  h("h1", {}, "No board has been heard yet."),
  steps.map(step => [h("p", {}, step.text), h("pre", {class: "command"}, step.command)]),
  note("The board appears here by itself."));

function fleetVerdict(all) {
  const [tone, headline] =
    all.missing > 0 ? ["bad", `${count(all.missing)} of ${counted(all.judged, "board")} missed the budget in the latest run.`] :
    all.in_doubt > 0 ? ["unclear", `The latest run of ${counted(all.in_doubt, "board")} is in doubt.`] :
    all.judged > 0 ? [all.silent > 0 ? "unclear" : "good", `No miss in the latest run of ${counted(all.judged, "board")}.`] :
    ["unclear", "No board has sent frames with a budget."];
  const unjudged = all.boards - all.judged;
  return h("section", {class: `verdict ${tone}`, id: "verdict"}, h("h1", {}, headline),
    all.silent > 0 && h("p", {class: "warning"}, h("a", {href: link({state: "silent", filter: null, value: null})}, `${counted(all.silent, "board")} fell silent`),
      ": not heard for over a minute, and the agent or the last run did not end in order. The figures are as last heard."),
    all.missing_in_chains > 0 &&
      h("p", {class: "warning"},
        `On ${counted(all.missing_in_chains, "board")}, a chain missed its budget or lost messages.`),
    all.missing > 0 && all.in_doubt > 0 &&
      h("p", {class: "warning"}, `The latest run of ${counted(all.in_doubt, "board")} is in doubt.`),
    all.twins > 0 && h("p", {class: "warning"},
      `${counted(all.twins, "board")} share a name with another. Each is listed as a twin, with its own figures.`),
    all.judged > 0 && unjudged > 0 && note(`That leaves out ${counted(unjudged, "board")} with no frames or no budget.`));
}

const fleetTiles = all => h("dl", {class: "tiles"},
  tile("boards", count(all.boards)), tile("live", count(all.boards - all.silent - all.stopped)), tile("silent", count(all.silent), all.silent > 0 && "bad"),
  tile("frames missed", known(all.miss_share, percent), all.miss_share > 0 && "bad"),
  tile("worst board's p99", known(all.worst_board_p99_us, time)), tile("hottest", known(all.max_celsius, celsius)));

function choices(data) {
  const menu = (name, title, options) => h("label", {}, title, h("select", {id: name},
    options.map(([value, text]) => h("option", {value, "data-key": value, selected: value === place.get(name)}, text))));
  const groups = new Set([...Object.keys(properties), ...data.labels.map(name => `label:${name}`), place.get("group") || "model"]);
  return h("div", {class: "choices"},
    h("label", {}, "Filter", h("input", {id: "filter", type: "search", placeholder: "name, model, cause, label=value", value: place.get("filter"), autocomplete: "off"})),
    menu("state", "Show", [["", "all boards"], ...Object.keys(stateTones).map(state => [state, state])]),
    menu("group", "Group by", [["", "nothing"], ...[...groups].map(key => [key, propertyName(key)])]),
    menu("sort", "Sort by", Object.entries(orders).map(([key, [name]]) => [key, name])));
}

function groupList({groups = [], group_count}, property) {
  const isChosen = g => place.get("value") === (g.value ?? "");
  return h("section", {id: "groups"}, h("h2", {}, `By ${propertyName(property)}`),
    note("Each board counts with its latest run, and a long run has more weight in the misses. Percentiles do not add up, so each p99 is that of one board. Choose a group to list its boards."),
    table([
      {title: propertyName(property), cell: g => h("a", {href: link({value: isChosen(g) ? null : g.value ?? ""})}, g.value ?? h("i", {}, "not given"))},
      {title: "boards", cell: g => [count(g.boards),
        small(g.silent > 0 && `${count(g.silent)} silent`, g.in_doubt > 0 && `${count(g.in_doubt)} in doubt`)]},
      {title: "boards with a miss", cell: g => g.judged ? `${count(g.missing)} of ${count(g.judged)}` : unknown()},
      {title: "misses", cell: g => known(g.miss_share, () => missShare({...g, missing: g.missing_frames}))},
      {title: "median board's p99", cell: g => known(g.median_board_p99_us, time)},
      {title: "worst board's p99", cell: g => known(g.worst_board_p99_us, time)},
      {title: "commonest top cause", kind: "text", cell: g => known(g.cause)},
      {title: "hottest", cell: g => known(g.max_celsius, celsius)},
    ], groups, g => ({"data-key": g.value ?? "", class: isChosen(g) && "chosen"})),
    showMore(groups.length, group_count, "groups"));
}

function boardList({boards, matched, now}, property) {
  const value = place.get("value");
  return h("section", {id: "boards"},
    h("h2", {}, counted(matched, "board"), value != null && (value ? ` with ${propertyName(property)} ${value}` : ` with no ${propertyName(property)}`)),
    note(orders[place.get("sort") || "misses"][1], value != null && [" ", h("a", {href: link({value: null})}, "Show every group.")]),
    matched === 0 ? h("p", {}, "No board matches. ", h("a", {href: link({filter: null, state: null, value: null})}, "Show all boards.")) : table([
      {title: "board", cell: b => [h("a", {href: link({board: b.id})}, b.name || h("i", {}, "no name")),
        b.twin && h("div", {}, h("span", {class: "badge unclear"}, "twin"), " ", b.twin),
        small(b.model, b.jetpack && `JetPack ${b.jetpack}`)]},
      {title: "last contact", cell: b => [ago(b.last_contact, now), b.state !== "live" && h("div", {}, h("span", {class: `badge ${stateTones[b.state] ?? ""}`}, b.state))]},
      ...runColumns(b => b.latest),
      {title: "temperature", cell: b => known(b.celsius, celsius)},
    ], boards, b => ({"data-key": b.id})),
    showMore(boards.length, matched, "boards"));
}
