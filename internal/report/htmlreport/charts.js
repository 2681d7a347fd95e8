// The tail and the sweep, and the start of all drawing.

function drawTail(figure, curves) {
  const legend = html(figure, "p", "legend"), plot = new Plot(figure, 240, "The tail of the latency"), readout = html(figure, "p", "legend readout");
  curves.forEach((c, i) => html(legend, "span", "key " + colour(i), c.name || "end_to_end"));
  // A budget that not all of them have is drawn in the colour of its curve.
  const budgets = curves.map(c => c.budget).filter(Boolean);
  const shared = curves.every(c => c.budget === budgets[0]) ? budgets[0] : 0;
  budgetKey(legend, shared);
  if (!shared && budgets.length) html(legend, "span", "key dashed", "each one's budget");
  const frames = c => c.points[0][1], percent = share => (100 * share).toLocaleString("en-US", { maximumSignificantDigits: 3 }) + "%";
  const rarity = share => share > 5e-5 ? percent(share) : "1/" + (1 / share).toLocaleString("en-US", { notation: "compact" });
  let cursor;
  onResize(figure, () => {
    const low = Math.min(least(curves, c => c.points[0][0]), ...budgets);
    const x = latencyScale(low, Math.max(most(curves, c => c.points.at(-1)[0]), ...budgets));
    plot.clear(x, logarithmic(Math.min(0.6 / most(curves, frames), 0.09), 1), duration, rarity);
    if (shared) {
      const at = plot.x(shared);
      plot.path("band beyond bad", plot.box(at, plot.top, plot.right, plot.bottom));
      plot.path("budget bad", plot.line(at, plot.top, at, plot.bottom));
    }
    curves.forEach((c, i) => {
      const limit = plot.x(c.budget);
      if (c.budget && !shared) plot.path("budget " + colour(i), plot.line(limit, plot.top, limit, plot.bottom));
      // Between two latencies that occurred, the share is that of the later one.
      const places = c.points.map(([us, n]) => [plot.x(us), plot.y(n / frames(c))]);
      plot.mark("curve " + colour(i), "M" + plot.point(...places[0]) + places.map(([x, y]) => `V${y.toFixed(1)}H${x.toFixed(1)}`).join(""));
      plot.mark("dots " + colour(i), plot.dot(...places.at(-1)));
    });
    cursor = plot.mark("cursor", "");
  });
  plot.root.onpointerdown = plot.root.onpointermove = event => {
    const at = plot.valueAt(event);
    cursor.setAttribute("d", plot.line(plot.x(at), plot.top, plot.x(at), plot.bottom));
    readout.replaceChildren();
    curves.forEach((c, i) => {
      const [us, n] = c.points.find(p => p[0] >= at) ?? [at, 0];
      html(readout, "span", "key " + colour(i), `${duration(us)} or more: ${count(n)} of ${count(frames(c))} (${percent(n / frames(c))})`);
    });
  };
}

function drawSweep(figure, { unit, profiles, budget }) {
  const legend = html(figure, "p", "legend"), plot = new Plot(figure, 330, "Latency of each profile"), readout = html(figure, "p", "legend readout");
  for (const [tone, text] of [["good", "holds"], ["bad", "fails"], ["unclear", "unclear"]]) html(legend, "span", "key " + tone, text);
  budgetKey(legend, budget);
  const place = p => [plot.x(p.cost.value), plot.y(p.latency[1])];

  // A label takes the first free place beside its mark, and is left out if there is none. The pick goes first.
  function drawLabels() {
    const taken = profiles.map(place).map(([x, y]) => ({ x: x - 6, y: y - 6, width: 12, height: 12 }));
    const meet = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
    for (const p of profiles.filter(p => p.pick).concat(profiles.filter(p => !p.pick))) {
      const [x, y] = place(p), name = p.name.length > 28 ? p.name.slice(0, 27) + "…" : p.name;
      const label = svg(plot.root, "text", { class: "label " + p.tone }, p.pick ? "pick: " + name : name), width = label.getComputedTextLength();
      const boxes = [0, -15, 15].flatMap(dy => [x + 14, x - 14 - width].map(x => ({ x, y: y + dy - 7, width, height: 14 })));
      const fitting = boxes.filter(b => b.x >= plot.left && b.x + width <= plot.right);
      const box = fitting.find(b => !taken.some(other => meet(b, other))) ?? (p.pick && (fitting[0] ?? boxes[0]));
      if (!box) {
        label.remove();
        continue;
      }
      label.setAttribute("transform", `translate(${box.x} ${box.y + 11})`);
      taken.push(box);
    }
  }

  onResize(figure, () => {
    const low = least(profiles, p => p.cost.value), high = most(profiles, p => p.cost.value), room = 0.12 * (high - low || high || 1);
    const y = latencyScale(least(profiles, p => p.latency[0]), most(profiles, p => p.latency[2]), budget);
    plot.clear(linear(low - room, high + room), y, unit ? v => `${digits(v)} ${unit}` : null, duration);
    if (budget) plot.budgetAcross(budget);
    for (const p of profiles) {
      const [x, y] = place(p), { value, low = value, high = value } = p.cost;
      plot.mark("range " + p.tone, plot.line(x, plot.y(p.latency[0]), x, plot.y(p.latency[2])) + plot.line(plot.x(low), y, plot.x(high), y));
      plot.mark("mark " + p.tone, plot.dot(x, y));
      if (p.pick) svg(plot.root, "circle", { class: "ring good", cx: x, cy: y, r: 10 });
    }
    drawLabels();
  });
  plot.root.onpointerdown = plot.root.onpointermove = event => {
    const at = plot.at(event), p = nearest(profiles, p => Math.hypot(place(p)[0] - at.x, place(p)[1] - at.y));
    const [p50, p99, p999] = p.latency.map(duration);
    readout.textContent = `${p.name}: ${unit ? `${digits(p.cost.value)} ${unit}, ` : ""}p50 ${p50}, p99 ${p99}, p99.9 ${p999}`;
  };
}

for (const [id, draw] of Object.entries({ timeline: drawTimeline, tail: drawTail, sweep: drawSweep })) {
  if (data[id]) draw(document.getElementById(id), data[id]);
}
