// Latency over time, with the sensors beneath it. All lanes share one view, and one cursor.

// A single frame is read as a group of one, so that both are drawn alike.
function readTrack({ name, budget, chain, parts, frames: columns, buckets }) {
  let frame = 0, due = 0;
  const frames = columns.due.map((step, i) => {
    const us = columns.end_to_end[i];
    frame += columns.frame[i];
    due += step;
    return { i, from: due, to: due, at: due, frame, min: us, mean: us, max: us, count: 1, misses: columns.miss[i], missing: columns.missing[i] };
  });
  const groups = buckets.map(([from, length, min, mean, max, at, frame, count, misses, missing]) =>
    ({ from, to: from + length, at: from + at, frame, min, mean, max, count, misses, missing }));
  const steps = columns.due.slice(1).sort((a, b) => a - b);
  const period = Math.max(steps[steps.length >> 1] ?? 1000, 1);
  return { name, budget, chain, parts, columns, frames, groups, period };
}

const within = (list, view, margin = 0) => list.filter(g => g.to >= view.low - margin && g.from <= view.high + margin);

function latencyLane(parent, track, height) {
  const legend = html(parent, "p", "legend"), readout = html(parent, "p", "legend readout");
  const plot = new Plot(parent, height, "Latency over time");
  const { budget } = track, noun = track.chain ? "message" : "frame";
  let shown = [];

  // Each way of drawing returns its keys for the legend.
  function drawBars(frames) {
    const half = clamp(0.4 * (plot.x(plot.xScale.low + track.period) - plot.left), 0.8, 14), tops = frames.map(() => 0);
    for (const part of track.parts) {
      plot.mark("solid " + part, frames.map((f, i) => {
        const us = track.columns[part][f.i];
        return us > 0 ? plot.box(plot.x(f.at) - half, plot.y(tops[i]), plot.x(f.at) + half, plot.y(tops[i] += us)) : "";
      }).join(""));
    }
    plot.mark("dots miss", frames.filter(f => f.misses).map(f => plot.dot(plot.x(f.at), plot.y(f.max) - 4)).join(""));
    return track.parts.map(part => [part, part]);
  }

  function drawDots(frames) {
    const dots = list => list.map(f => plot.dot(plot.x(f.at), plot.y(f.max))).join("");
    plot.mark("lone c0", dots(frames.filter(f => !f.misses)));
    plot.mark("dots miss", dots(frames.filter(f => f.misses)));
    return [["c0", "end_to_end"]];
  }

  // Each column of pixels runs from its fastest frame to its slowest, so no spike is lost.
  function drawColumns() {
    const columns = new Map(), paths = { band: "", range: "", over: "", misses: "", lone: "", mean: "" };
    for (const g of shown) {
      const x = Math.round(plot.x(g.at)), c = columns.get(x) ?? { x, min: Infinity, max: 0, sum: 0, count: 0, misses: 0 };
      const wide = plot.x(g.to) - plot.x(g.from) > 1.5; // then its band shows its range, and the column only its slowest frame
      if (wide) paths.band += plot.box(plot.x(g.from), plot.y(g.min) + 0.5, plot.x(g.to) + 0.5, plot.y(g.max) - 0.5);
      columns.set(x, Object.assign(c, {
        min: Math.min(c.min, wide ? g.max : g.min), max: Math.max(c.max, g.max), misses: c.misses + g.misses,
        sum: c.sum + (wide ? 0 : g.mean * g.count), count: c.count + (wide ? 0 : g.count),
      }));
    }
    let previous = -Infinity;
    for (const { x, min, max, sum, count, misses } of [...columns.values()].sort((a, b) => a.x - b.x)) {
      const border = misses ? clamp(budget, min, max) : max;
      if (min < border) paths.range += plot.line(x, plot.y(min), x, plot.y(border));
      else if (!misses) paths.lone += plot.dot(x, plot.y(max));
      if (misses) paths.over += plot.line(x, plot.y(border), x, plot.y(max));
      if (misses) paths.misses += plot.dot(x, plot.y(max));
      if (count < 3) continue;
      paths.mean += (x - previous > 3 ? "M" : "L") + plot.point(x, plot.y(sum / count));
      previous = x;
    }
    const classes = { band: "band c0", range: "range c0", lone: "lone c0", mean: "c0", over: "range miss", misses: "dots miss" };
    for (const [name, className] of Object.entries(classes)) plot.mark(className, paths[name]);
    return [["c0", paths.mean ? "fastest to slowest, and mean" : "end_to_end"]];
  }

  function draw(view, xFormat) {
    const frames = within(track.frames, view), near = within(track.frames, view, 2 * track.period);
    // A group may reach across frames that were kept singly, and has nothing to add there.
    const whole = near.length && near[0].at <= view.low && near.at(-1).at >= view.high && near.at(-1).frame - near[0].frame === near.length - 1;
    const groups = whole ? [] : within(track.groups, view);
    shown = frames.concat(groups);
    const low = least(shown, g => g.min), high = Math.max(most(shown, g => g.max), 0.1);
    const asBars = !groups.length && (view.high - view.low) / track.period < plot.root.clientWidth / 3;
    const top = Math.max(high, budget);
    const scale = asBars || !(top > 12 * low) ? linear(0, 1.08 * top) : latencyScale(low, high, budget);
    plot.clear(view, scale, xFormat, duration);
    const keys = asBars ? drawBars(frames) : !groups.length && frames.length < 2 * plot.root.clientWidth ? drawDots(frames) : drawColumns();
    const gaps = shown.filter(g => g.missing);
    plot.mark("unclear", gaps.map(g => plot.line(plot.x(g.from), plot.bottom - 8, plot.x(g.from), plot.bottom)).join(""));
    if (budget) plot.budgetAcross(budget);
    legend.replaceChildren();
    html(legend, "b", "", track.name || "Latency");
    const bound = groups.some(g => g.misses && (g.from < view.low || g.to > view.high)) ? "up to " : "";
    if (budget) keys.push(["miss", "misses in view: " + bound + count(shown.reduce((n, g) => n + g.misses, 0))]);
    if (gaps.length) keys.push(["unclear", track.chain ? "missing messages" : "periods with no frame"]);
    for (const [className, text] of keys) html(legend, "span", "key " + className, text);
    budgetKey(legend, budget);
  }

  function describe(g) {
    const missing = g.missing ? [`${count(g.missing)} ${track.chain ? "missing" : "periods had no frame"}`] : [];
    const frame = `${noun} ${g.frame} at ${(g.at / 1e6).toFixed(3)} s: ${duration(g.max)}`;
    if (g.i === undefined) return [`${count(g.count)} ${noun}s from ${duration(g.min)}, of which ${count(g.misses)} missed`, "the slowest is " + frame, ...missing];
    const stages = [...track.parts, "sync_cost", "device"].filter(name => track.columns[name]?.[g.i] >= 0);
    return [frame + (g.misses ? ", a miss" : ""), ...stages.map(name => `${name} ${duration(track.columns[name][g.i])}`), ...missing];
  }

  // Of frames that lie too close to point at, the slowest is the one to tell of. A link means exactly its own.
  function point(at, exactly) {
    readout.replaceChildren();
    if (at === null || !shown.length) return;
    const away = g => Math.abs(plot.x(g.at) - plot.x(at)), close = shown.filter(g => away(g) <= 2);
    const linked = exactly && close.find(g => g.i !== undefined && g.at === at);
    const g = linked || (close.length ? nearest(close, g => -g.max) : nearest(shown, g => g.from <= at && at <= g.to ? Math.min(away(g), 8) : away(g)));
    for (const text of describe(g)) html(readout, "span", "", text);
  }
  return { plot, draw, point };
}

function sensorLane(parent, { title, unit, sensors }) {
  const legend = html(parent, "p", "legend"), plot = new Plot(parent, 78, title);
  html(legend, "b", "", `${title} (${unit})`);
  const series = sensors.map(({ name, buckets }, i) => {
    let from = 0;
    const steps = buckets.slice(1).map(b => b[0]).sort((a, b) => a - b);
    return {
      name, key: html(legend, "span", "key " + colour(i), name), step: steps[steps.length >> 1] ?? 1e6,
      readings: buckets.map(([step, length, min, max]) => ({ from: from += step, to: from + length, min, max })),
    };
  });

  function draw(view, xFormat) {
    const shown = series.map(s => within(s.readings, view, 1.5 * s.step)), all = shown.flat();
    const low = all.length ? least(all, r => r.min) : 0, high = all.length ? most(all, r => r.max) : 1;
    const room = Math.max(0.15 * (high - low), 0.02 * Math.abs(high)) || 1;
    plot.clear(view, linear(low < 0 ? low - room : Math.max(low - room, 0), high + room), xFormat, v => digits(v));
    shown.forEach((readings, i) => {
      let line = "", band = "";
      readings.forEach((r, j) => {
        const x0 = plot.x(r.from), x1 = plot.x(r.to), middle = plot.y((r.min + r.max) / 2);
        const follows = j > 0 && r.from - readings[j - 1].to < 3 * series[i].step; // a failed reading leaves a gap
        line += (follows ? "L" : "M") + plot.point(x0, middle) + "H" + x1.toFixed(1);
        if (r.max > r.min) band += plot.box(x0, plot.y(r.min), Math.max(x1, x0 + 1.5), plot.y(r.max));
      });
      plot.mark("solid range " + colour(i), band);
      plot.mark(colour(i), line);
      if (readings.length < 40) plot.mark("dots " + colour(i), readings.filter(r => r.from === r.to).map(r => plot.dot(plot.x(r.from), plot.y(r.min))).join(""));
    });
  }

  function point(at) {
    for (const { name, key, step, readings } of series) {
      const away = r => Math.max(r.from - at, at - r.to), r = nearest(readings, away);
      const value = r.max > r.min ? `${digits(r.min)} to ${digits(r.max)}` : digits(r.min);
      key.textContent = at === null || away(r) > 1.5 * step ? name : `${name} ${value}`;
    }
  }
  return { plot, draw, point, series };
}

function drawTimeline(figure, chart) {
  const tracks = chart.tracks.map(readTrack), notes = (chart.notes ?? []).map(at => ({ from: at, to: at }));
  const controls = html(figure, "div", "controls"), status = html(controls, "span");
  const height = track => tracks.length === 1 ? 250 : track.chain || tracks.length <= 3 ? 160 : 100;
  const newLane = (make, hidden) => {
    const element = Object.assign(html(figure, "div", "lane"), { hidden });
    return { ...make(element), element };
  };
  const trackLanes = tracks.map((t, i) => newLane(element => latencyLane(element, t, height(t)), i >= chart.shown));
  if (tracks.length > chart.shown) addMenu();
  const allLanes = [...trackLanes, ...chart.lanes.map(l => newLane(element => sensorLane(element, l), false))];
  const visible = list => list.filter(lane => !lane.element.hidden);
  // The frames set the range. Without any, the sensors do.
  const sources = tracks.length ? tracks.map(t => ({ step: t.period, readings: t.frames.concat(t.groups) })) : allLanes.flatMap(l => l.series);
  const all = sources.flatMap(s => s.readings).concat(notes), period = Math.max(least(sources, s => s.step), 1);
  const first = least(all, g => g.from) - period, last = most(all, g => g.to) + period;
  let view = linear(first, last), anchor = null;

  function addMenu() {
    const menu = Object.assign(html(figure, "select"), { ariaLabel: "Show another" });
    html(menu, "option", "", `Show another of the ${tracks.length}…`);
    for (const t of tracks.slice(chart.shown)) html(menu, "option", "", t.name);
    menu.oninput = () => {
      trackLanes[chart.shown + menu.selectedIndex - 1].element.hidden = false;
      menu.selectedIndex = 0;
      draw();
    };
  }

  function draw() {
    const lanes = visible(allLanes), lastTrack = visible(trackLanes).at(-1);
    const decimals = clamp(Math.ceil(7.3 - Math.log10(view.high - view.low)), 0, 6);
    const seconds = us => count(Math.trunc(us / 1e6)) + (us / 1e6 % 1).toFixed(decimals).replace(/^-?\d|\.?0+$/g, "") + " s";
    lanes.forEach((lane, i) => {
      lane.draw(view, lane === lastTrack || i === lanes.length - 1 || tracks[i]?.chain ? seconds : null);
      const { plot } = lane;
      plot.mark("noted", within(notes, view).map(n => plot.line(plot.x(n.from), plot.top, plot.x(n.from), plot.bottom)).join(""));
      lane.cursor = plot.mark("cursor", "");
      lane.selection = plot.mark("band c5", "");
    });
    status.textContent = `Showing ${duration(view.high - view.low)}. Drag across a chart to zoom.`;
  }

  function show(middle, span) {
    span = Math.min(Math.max(span, 8 * period), last - first);
    const low = clamp(middle - span / 2, first, last - span);
    view = linear(low, low + span);
    draw();
  }

  function point(at, exactly) {
    for (const { plot, cursor, selection, point } of visible(allLanes)) {
      cursor.setAttribute("d", at === null ? "" : plot.line(plot.x(at), plot.top, plot.x(at), plot.bottom));
      selection.setAttribute("d", at === null || anchor === null ? "" : plot.box(plot.x(anchor), plot.top, plot.x(at), plot.bottom));
      point(at, exactly);
    }
  }

  const span = () => view.high - view.low;
  for (const [text, title, share, factor] of [
    ["←", "Earlier", 0, 1], ["→", "Later", 1, 1], ["+", "Zoom in", 0.5, 1 / 3], ["−", "Zoom out", 0.5, 3], ["Whole run", "Whole run", 0.5, Infinity],
  ]) {
    Object.assign(html(controls, "button", "", text), { title, ariaLabel: title, onclick: () => show(view.value(share), span() * factor) });
  }
  for (const { plot } of allLanes) {
    plot.root.onpointerdown = event => {
      if (event.button !== 0) return;
      plot.root.setPointerCapture(event.pointerId);
      point(anchor = plot.valueAt(event));
    };
    plot.root.onpointermove = event => point(plot.valueAt(event));
    plot.root.onpointerup = event => {
      const from = anchor, to = plot.valueAt(event);
      anchor = null;
      if (from !== null && Math.abs(plot.x(to) - plot.x(from)) > 5) show((from + to) / 2, Math.abs(to - from));
      point(plot.valueAt(event));
    };
    plot.root.onpointercancel = () => point(anchor = null);
    plot.root.onpointerleave = event => event.pointerType === "mouse" && point(null);
    plot.root.ondblclick = () => show(first, Infinity);
  }
  for (const link of document.querySelectorAll("a[data-due]")) {
    link.onclick = () => {
      const track = tracks.find(t => t.name === link.dataset.pipeline) ?? tracks[0], due = Math.floor(1e6 * link.dataset.due + 1e-3);
      trackLanes[tracks.indexOf(track)].element.hidden = false;
      show(due, 80 * track.period);
      point(due, true);
    };
  }
  onResize(figure, draw);
}
