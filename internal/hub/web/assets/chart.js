// A lane draws some figures of a trend's points over time. It is drawn at its true width, so that its text keeps its size.
const laneLeft = 54, laneRight = 8, rowHeight = 15, letterWidth = 7;
let pointedAt = null; // the time of the point that the reader has last pointed at

// timeScale places a point in the middle of its step.
function timeScale({points, step_s}, width) {
  const step = 1000 * step_s;
  const from = Date.parse(points[0].at), to = Date.parse(points.at(-1).at) + step;
  const x = at => laneLeft + (width - laneLeft - laneRight) * (at - from) / (to - from);
  return {from, to, step, width, x, ofPoint: point => x(Date.parse(point.at) + step / 2)};
}

// roundTicks returns a few round values, from zero to at least the highest.
function roundTicks(highest) {
  const power = 10 ** Math.floor(Math.log10(highest / 4));
  const step = [1, 2, 5, 10].map(n => n * power).find(size => 4 * size >= highest);
  return Array.from({length: Math.ceil(highest / step) + 1}, (_, i) => i * step);
}

// timeTicks are round in the reader's time zone.
function timeTicks({from, to, width}) {
  const most = Math.floor((width - laneLeft) / 70), day = 1440;
  const fits = minutes => (to - from) / (60000 * minutes) <= most;
  const minutes = [1, 2, 5, 10, 30, 60, 180, 360, 720].find(fits) ?? day * Math.ceil((to - from) / (60000 * day * most));
  const ticks = [];
  const at = new Date(from);
  for (at.setHours(0, 0, 0, 0); at <= to; at.setMinutes(at.getMinutes() + minutes)) {
    const isMidnight = at.getHours() + at.getMinutes() === 0;
    if (at >= from) ticks.push([+at, isMidnight ? at.toLocaleDateString("en", {month: "short", day: "numeric"}) : minute(at).slice(-5)]);
  }
  return ticks;
}

// curve leaves a gap where nothing is known, and has a dot for each point that would otherwise be hard to see.
function curve(points, {key, tone, isLimit}, scale, y) {
  const touches = (a, b) => a?.[key] != null && b?.[key] != null && Date.parse(b.at) - Date.parse(a.at) <= scale.step;
  let line = "", dots = "";
  for (const [i, point] of points.entries()) {
    if (point[key] == null) continue;
    const start = Date.parse(point.at), height = y(point[key]).toFixed(1), place = `${scale.ofPoint(point).toFixed(1)} ${height}`;
    const isJoined = touches(points[i - 1], point), move = isJoined ? "L" : "M";
    line += isLimit ? `${move}${scale.x(start)} ${height}H${scale.x(start + scale.step)}` : move + place;
    if (!isLimit && (points.length <= 40 || !isJoined && !touches(point, points[i + 1]))) dots += `M${place}h0`;
  }
  return svg("g", {class: tone, "data-key": key}, svg("path", {d: line, class: isLimit && "budget"}), svg("path", {d: dots, class: "dots"}));
}

// markLabels puts each in the first of three rows that has room. The list under the lanes has them all.
function markLabels(marks, scale) {
  const ends = [];
  const labels = marks.flatMap(mark => {
    const text = markName(mark).slice(0, 30), size = letterWidth * text.length;
    const x = Math.min(scale.x(Date.parse(mark.at)) - 2, scale.width - size);
    const row = [0, 1, 2].find(i => x >= (ends[i] ?? -Infinity));
    if (row === undefined) return [];
    ends[row] = x + size + letterWidth;
    return svg("text", {class: "label", x, y: 12 + rowHeight * row}, text);
  });
  return {labels, rows: ends.length};
}

// lane takes curves of {key, name, tone, isLimit}. Only the first lane names the marks.
function lane({title, curves, say, least, height = 70, isFirst}, {points, marks}, scale, point) {
  const values = curves.flatMap(({key}) => points.map(each => each[key])).filter(value => value != null);
  const legend = (...parts) => h("figcaption", {class: "legend"}, h("h3", {}, title), parts);
  if (values.length === 0) return h("figure", {class: "lane", "data-key": title}, legend("not known"));
  const {labels, rows} = markLabels(isFirst ? marks : [], scale);
  const ticks = roundTicks(Math.max(least, ...values));
  const top = 8 + rowHeight * rows, bottom = top + height;
  const y = value => bottom - height * Math.max(value, 0) / ticks.at(-1);
  const upright = (kind, x) => svg("path", {class: kind, d: `M${x} ${top - 4}V${bottom}`});
  return h("figure", {class: "lane", "data-key": title},
    legend(curves.map(({key, name, tone, isLimit}) =>
      h("span", {class: `key ${tone} ${isLimit ? "dashed" : ""}`}, name, " ", h("b", {}, known(point[key], say))))),
    svg("svg", {viewBox: `0 0 ${scale.width} ${bottom + 18}`, role: "img", "aria-label": `${title} over time`},
      ticks.map(tick => [
        svg("path", {class: "grid", d: `M${laneLeft} ${y(tick)}H${scale.width - laneRight}`}),
        svg("text", {x: laneLeft - 6, y: y(tick) + 4, "text-anchor": "end"}, say(tick)),
      ]),
      timeTicks(scale).map(([at, text]) =>
        svg("text", {x: Math.min(scale.x(at), scale.width - 20), y: bottom + 15, "text-anchor": "middle"}, text)),
      marks.map(mark => upright("noted", scale.x(Date.parse(mark.at)))), labels,
      upright("cursor", scale.ofPoint(point)),
      curves.map(each => curve(points, each, scale, y))));
}

// pointAt moves the figures of each legend to the point under the mouse or the finger.
function pointAt({target, clientX}) {
  const box = target.closest?.(".lane svg")?.getBoundingClientRect();
  if (!box || !past.trend?.points.length) return;
  const scale = timeScale(past.trend, box.width);
  const distance = point => Math.abs(box.left + scale.ofPoint(point) - clientX);
  const {at} = past.trend.points.reduce((a, b) => distance(b) < distance(a) ? b : a);
  if (at === pointedAt) return;
  pointedAt = at;
  render();
}

