// The view of one pipeline or chain through time, on all boards or on one.
const lanes = [
  {title: "Latency", say: roughTime, least: 1, height: 150, isFirst: true, curves: [
    {key: "p50_us", name: "p50", tone: "c2"},
    {key: "p99_us", name: "p99", tone: "c0"},
    {key: "budget_us", name: "budget", tone: "bad", isLimit: true},
  ]},
  {title: "Misses", say: percent, least: 0.001, curves: [{key: "miss_share", name: "missed or missing", tone: "bad"}]},
  {title: "Power", say: watts, least: 1, curves: [{key: "watts", name: "mean of a board", tone: "c3"}]},
  {title: "Heat", say: degrees => `${digits(degrees, 3)} °C`, least: 1, curves: [
    {key: "celsius", name: "mean", tone: "c1"},
    {key: "max_celsius", name: "peak", tone: "c4"},
  ]},
];

const stepName = seconds =>
  seconds >= 86400 ? counted(seconds / 86400, "day") : seconds >= 3600 ? counted(seconds / 3600, "hour") : counted(seconds / 60, "minute");
const markName = ({property, value}) => nameOfValue(property, value);

// loadTrend follows the subject that misses most or is nearest to its budget, unless another is picked.
async function loadTrend(signal) {
  const {groups} = await askHistory("", {}, signal);
  const subjects = groups.flatMap(subjectsOf);
  const used = s => s.p99_us / s.budget_us || 0;
  const [worst] = subjects.toSorted((a, b) => (b.miss_share ?? 0) - (a.miss_share ?? 0) || used(b) - used(a));
  const chosen = subjects.find(s => subjectKey(s) === place.get("subject")) ?? worst;
  return {subjects, trend: chosen && await askHistory("/trend", {[chosen.kind]: chosen.name}, signal)};
}

function trendView() {
  const options = past.subjects?.map(s => [subjectKey(s), subjectName(s)]) ?? [];
  const chosen = past.asked === question() && past.trend ? subjectKey(past.trend) : place.get("subject");
  return h("section", {id: "trend"}, h("h2", {}, place.has("board") ? "Over time" : "All boards over time"),
    h("div", {class: "choices"}, options.length > 0 && menu("subject", "Pipeline or chain", options, chosen), spanMenu()),
    withPast(({trend}) => trend?.points.length > 0 ? trendCharts(trend) : h("p", {}, "No frames are known in this span.")));
}

function trendCharts(trend) {
  const padding = innerWidth > 640 ? 46 : 22; // that of a section, with its border
  const scale = timeScale(trend, Math.max(main.clientWidth - padding, 200));
  const point = trend.points.find(({at}) => at === pointedAt) ?? trend.points.at(-1);
  const partial = trend.points.filter(({received}) => received != null).length;
  return [
    note("Each point has all the frames of its interval. Point at one to read it."),
    partial > 0 && warning(`Some batches of ${counted(partial, "interval")} have not arrived. ` +
      "Those with misses come first, so the figures there may be too bad."),
    h("p", {class: "readout", id: "readout"}, [
      `${stepName(trend.step_s)} from ${minute(point.at)}`, !place.has("board") && counted(point.boards, "board"),
      counted(point.frames, trend.kind === "chain" ? "message" : "frame"),
      point.received != null && `only ${percent(point.received)} has arrived`, point.causes?.[0].cause,
    ].filter(Boolean).join(" · ")),
    lanes.map(each => lane(each, trend, scale, point)),
    trend.marks.length > 0 && h("ul", {class: "marks"}, trend.marks.map(mark => h("li", {},
      `${minute(mark.at)}: ${markName(mark)}`, !place.has("board") && `, on ${counted(mark.boards, "board")}`))),
  ];
}

