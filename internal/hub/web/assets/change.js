// The view of before and after, and of every value that a property has had.
const hasFrames = group => subjectsOf(group).length > 0;
const shiftTones = {slower: "bad", faster: "good", same: null, inconclusive: "unclear"};
const ratio = x => x.toLocaleString("en", x < 100 ? {minimumFractionDigits: 2, maximumFractionDigits: 2} : {maximumSignificantDigits: 2});

function nameOfValue(property, value) {
  const name = propertyName(property).replace(/^label /, "");
  return value === "" ? `no ${name}` : `${name} ${value}`;
}

const valueName = value => nameOfValue(place.get("group"), value);

// sidesOf takes the last two values with frames, unless others are picked. What had no value serves only if it must.
function sidesOf(groups) {
  const values = groups.filter(hasFrames).map(group => group.value);
  const given = values.filter(Boolean);
  const likely = given.length >= 2 ? given : values;
  const after = place.get("after") ?? likely.findLast(value => value !== place.get("before"));
  return {before: place.get("before") ?? likely.findLast(value => value !== after), after};
}

const shownSides = () => past.sides ?? {};

async function loadChange(signal) {
  const group = place.get("group");
  const {groups, omitted_groups} = await askHistory("", {group}, signal);
  const sides = sidesOf(groups);
  const isPair = sides.before !== undefined && sides.after !== undefined && sides.before !== sides.after;
  return {groups, omitted_groups, sides, change: isPair && await askHistory("/change", {group, ...sides}, signal)};
}

function changeView(data, property) {
  const values = past.sides ? past.groups.map(group => group.value) : [];
  const sideMenu = (side, title) => {
    const chosen = place.get(side) ?? past.sides[side];
    return menu(side, title, [...new Set([...values, chosen ?? values[0]])].map(value => [value, value || "not given"]), chosen);
  };
  return [
    h("div", {class: "choices", id: "sides"},
      groupMenu(data), values.length > 1 && [sideMenu("before", "Before"), sideMenu("after", "After")], spanMenu()),
    withPast(({groups, omitted_groups, change}) => [
      change ? [changeVerdict(change, groups), shiftList(change)] : noChange(groups, property),
      groups.length > 0 && valueList(groups, omitted_groups, property),
    ]),
  ];
}

function noChange(groups, property) {
  const values = groups.filter(hasFrames);
  const why = values.length > 1 ? "Pick two different values as before and after." :
    values.length === 1 ? `All frames in this span have ${valueName(values[0].value)}.` : "No frames are known in this span.";
  return h("section", {class: "verdict unclear", id: "change"},
    h("h1", {}, `There is nothing to compare by ${propertyName(property)}.`), h("p", {}, why), framelessValues(groups),
    values.length < 2 && note("Group by something else, or give each release's runs a label, such as --label release=1.5."));
}

// framelessValues tells of an update under which nothing has run, since the comparison passes over that.
const framelessValues = groups => groups.slice(groups.findLastIndex(hasFrames) + 1).slice(-3).map(group =>
  warning(`No frames have come with ${valueName(group.value)}, which ${counted(group.boards, "board")} had last.`));

function changeVerdict(change, groups) {
  const [before, after] = [change.before, change.after].map(valueName);
  const boards = new Set(change.worse.map(each => each.id)).size;
  const both = change.compared + change.uncompared;
  const where = change.findings.length === 0 ? ` on ${count(boards)} of ${counted(both, "board")}` : "";
  const [tone, headline] = {
    worse: ["bad", `Yes: ${after} is worse than ${before}${where}.`],
    no_worse: ["good", `No: ${after} is no worse than ${before}.`],
    inconclusive: ["unclear", `The hub cannot tell whether ${after} is worse than ${before}.`],
  }[change.verdict];
  const sentences = texts => h("ul", {}, texts.slice(0, limit).map(text => h("li", {}, text)));
  return h("section", {class: `verdict ${tone}`, id: "change"}, h("h1", {}, headline),
    framelessValues(groups),
    change.findings.length > 0 && sentences(change.findings),
    h("p", {}, both > 0 ? `${counted(both, "board")} ran both. ` : "No board ran the same thing under both. ",
      boardsOnOneSide(change, groups)),
    boards > 0 && worseList(change.worse),
    change.gaps.length > 0 && h("div", {id: "gaps"}, h("h3", {}, "What is not known"), sentences(change.gaps),
      showMore(Math.min(limit, change.gaps.length), change.gaps.length, "gaps")));
}

const boardsOnOneSide = (change, groups) => [change.before, change.after].map(value => {
  const alone = (groups.find(group => group.value === value)?.boards ?? 0) - change.compared - change.uncompared;
  return alone > 0 && `With ${valueName(value)}, ${counted(alone, "board")} had no other side to compare. `;
});

// beforeAndAfter shows one figure of both sides.
const beforeAndAfter = ({before, after}, key, say, tone) =>
  [known(before?.[key], say), " → ", known(after?.[key], value => toned(tone, say(value)))];

function worseList(worse) {
  const column = (by, key, say) => ({title: by, cell: w => beforeAndAfter(w, key, say, w.by === by && "bad")});
  const shown = worse.slice(0, limit);
  return h("div", {id: "worse"}, h("h3", {}, "The boards that got worse"),
    table([
      {title: "board", cell: w => boardLink(w.id, w.board, w.twin, subjectKey(w))},
      {title: "pipeline or chain", kind: "text", cell: subjectName},
      column("p50", "p50_us", roughTime), column("p99", "p99_us", roughTime),
      {title: "budget", cell: w => known(w.after.budget_us, time)},
      column("misses", "miss_share", percent),
      {title: "cause", kind: "text", cell: w => known(w.after.causes?.[0].cause)},
    ], shown, w => ({"data-key": `${w.id} ${subjectKey(w)}`})),
    showMore(shown.length, worse.length, "rows"));
}

const shiftOf = shift => !shift ? toned("unclear", "not compared") : [
  `${ratio(shift.ratio)}× `, toned(shiftTones[shift.verdict], shift.verdict),
  small(`${ratio(shift.low)} to ${ratio(shift.high)}`, counted(shift.boards, shift.paired ? "board" : "different board")),
];

const shiftList = ({subjects}) => subjects.length > 0 && h("section", {id: "shifts"}, h("h2", {}, "Each pipeline and chain"),
  note("The percentiles are of all frames. A ratio is of after to before on the average board, " +
    "with its 95% interval. Each board is one sample."),
  table([
    {title: "pipeline or chain", cell: s => h("a", {href: link({view: "trends", subject: subjectKey(s)})}, subjectName(s))},
    {title: "p50", cell: s => beforeAndAfter(s, "p50_us", roughTime)},
    {title: "ratio of p50", cell: s => shiftOf(s.p50)},
    {title: "p99", cell: s => beforeAndAfter(s, "p99_us", roughTime)},
    {title: "ratio of p99", cell: s => shiftOf(s.p99)},
    {title: "misses", cell: s => beforeAndAfter(s, "miss_share", percent)},
  ], subjects, s => ({"data-key": subjectKey(s)})));

function valueList(groups, omitted, property) {
  // Each value has a table of its own.
  const shown = groups.toReversed().slice(0, limit / 10);
  return h("section", {id: "values"}, h("h2", {}, `Every value of ${propertyName(property)}`),
    note("Newest first. Each frame counts under the value that its board had at the time. ",
      omitted > 0 && `That leaves out ${counted(omitted, "older value")}.`),
    shown.map(valueFigures), showMore(shown.length, groups.length, "values"));
}

const valueFigures = group => h("div", {class: "value", "data-key": group.value},
  h("h3", {}, valueName(group.value)),
  note([
    counted(group.boards, "board"), `${minute(group.first)} to ${minute(group.last)}`,
    group.watts != null && `${watts(group.watts)} a board`,
    group.celsius != null && `${celsius(group.celsius)}, at most ${celsius(group.max_celsius)}`,
  ].filter(Boolean).join(" · ")),
  group.omitted > 0 && warning(`${counted(group.omitted, "frame")} of further pipelines and chains are not listed.`),
  !hasFrames(group) ? h("p", {}, "No frames have come.") : table([
    {title: "pipeline or chain", cell: s => [subjectName(s), small(counted(s.boards, "board"))]},
    {title: "p50", cell: s => known(s.p50_us, roughTime)},
    {title: "p99", cell: subjectP99},
    {title: "p99.9", cell: s => known(s.p999_us, roughTime)},
    {title: "max", cell: s => known(s.max_us, time)},
    {title: "misses", cell: subjectMisses},
    {title: "cause", kind: "text", cell: causesOf},
  ], subjectsOf(group), s => ({"data-key": subjectKey(s)})));

