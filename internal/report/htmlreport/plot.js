"use strict";
// Scales, axes and marks in SVG, which takes its colours from the style sheet and prints sharply.
// No Go module offers uPlot, and the build fetches nothing else, so the charts are drawn here.
// Names from a run file reach the page only as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);

function html(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

function svg(parent, tag, attributes = {}, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

const digits = (x, n = 4) => String(Number(x.toPrecision(n)));
const count = n => n.toLocaleString("en-US");
const duration = us => us >= 1e6 ? count(Number(digits(us / 1e6))) + " s" : us >= 1e3 ? digits(us / 1e3) + " ms" : digits(us) + " µs";
const colour = i => "c" + i % 6;
const least = (list, of) => list.reduce((x, item) => Math.min(x, of(item)), Infinity);
const most = (list, of) => list.reduce((x, item) => Math.max(x, of(item)), -Infinity);
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

function nearest(list, distance) {
  return list.reduce((best, item) => distance(item) < distance(best) ? item : best, list[0]);
}

// A scale maps values to the range 0 to 1, and offers about so many round values as ticks.
function linear(low, high) {
  if (!(high > low)) [low, high] = [low - 1, low + 1];
  return {
    low, high,
    share: v => (v - low) / (high - low),
    value: share => low + share * (high - low),
    ticks(wanted) {
      const rough = (high - low) / wanted, power = 10 ** Math.floor(Math.log10(rough));
      const step = power * [1, 2, 5, 10].find(m => m * power >= rough), first = Math.ceil(low / step);
      return Array.from({ length: clamp(Math.floor(high / step) - first + 1, 0, 50) }, (_, i) => (first + i) * step);
    },
  };
}

// Values below the scale, such as a time that was rounded to zero, lie at its foot.
function logarithmic(low, high) {
  const decades = Math.log10(high / low);
  return {
    low, high,
    share: v => Math.log10(Math.max(v, low) / low) / decades,
    value: share => low * 10 ** (share * decades),
    ticks(wanted) {
      if (decades < 0.8) return linear(low, high).ticks(Math.min(wanted + 1, 6));
      const ticks = [], steps = 3 * decades <= wanted + 1 ? [1, 2, 5] : 2 * decades <= wanted + 1 ? [1, 3] : [1];
      for (let e = Math.ceil(Math.log10(high)); e >= Math.floor(Math.log10(low)); e -= Math.ceil(decades / (wanted + 2))) {
        ticks.push(...steps.map(m => m * 10 ** e));
      }
      return ticks.filter(v => v >= low && v <= high);
    },
  };
}

// latencyScale is logarithmic, and has room for the budget.
function latencyScale(low, high, budget) {
  budget ||= high;
  return logarithmic(Math.max(Math.min(low, budget), 0.1) / 1.2, Math.max(high, budget, 0.1) * 1.25);
}

class Plot {
  constructor(parent, height, title) {
    this.root = svg(parent, "svg", { role: "img", "aria-label": title });
    this.height = height;
  }

  // clear starts a drawing with its grid. An axis with no format has no labels.
  clear(xScale, yScale, xFormat, yFormat) {
    const width = Math.max(this.root.clientWidth, 200), height = this.height + (xFormat ? 18 : 0);
    Object.assign(this, { xScale, yScale, left: 54, right: width - 8, top: 8, bottom: this.height - 6 });
    this.root.replaceChildren();
    this.root.setAttribute("viewBox", `0 0 ${width} ${height}`);
    let grid = "";
    for (const v of yScale.ticks(Math.max(this.height / 42, 3.5))) {
      grid += this.line(this.left, this.y(v), this.right, this.y(v));
      svg(this.root, "text", { x: this.left - 7, y: this.y(v) + 4, "text-anchor": "end" }, yFormat(v));
    }
    for (const v of xScale.ticks(Math.max(width / 110, 3))) {
      grid += this.line(this.x(v), this.top, this.x(v), this.bottom);
      if (xFormat) svg(this.root, "text", { x: this.x(v), y: height - 5, "text-anchor": this.x(v) > width - 35 ? "end" : "middle" }, xFormat(v));
    }
    this.path("grid", grid);
    // An inner svg clips what lies beyond the sides.
    const box = { x: this.left - 3, y: 0, width: this.right - this.left + 6, height };
    this.inside = svg(this.root, "svg", { ...box, viewBox: Object.values(box).join(" ") });
  }

  x(v) { return clamp(this.left + this.xScale.share(v) * (this.right - this.left), -1e5, 1e5); }
  y(v) { return this.bottom - this.yScale.share(v) * (this.bottom - this.top); }

  // at returns where a pointer is, in the units of the drawing.
  at(event) {
    return new DOMPoint(event.clientX, event.clientY).matrixTransform(this.root.getScreenCTM().inverse());
  }

  valueAt(event) {
    return this.xScale.value(clamp((this.at(event).x - this.left) / (this.right - this.left), 0, 1));
  }

  point(x, y) { return x.toFixed(1) + " " + y.toFixed(1); }
  line(x0, y0, x1, y1) { return "M" + this.point(x0, y0) + "L" + this.point(x1, y1); }
  dot(x, y) { return this.line(x, y, x, y); }
  box(x0, y0, x1, y1) { return `M${this.point(x0, y0)}H${x1.toFixed(1)}V${y1.toFixed(1)}H${x0.toFixed(1)}Z`; }
  path(className, d, parent = this.root) { return svg(parent, "path", { class: className, d }); }
  mark(className, d) { return this.path(className, d, this.inside); }
  budgetAcross(budget) { this.path("budget bad", this.line(this.left, this.y(budget), this.right, this.y(budget))); }
}

// The budget is named in the legend, since a label on the chart would hide frames.
function budgetKey(legend, budget) {
  if (budget) html(legend, "span", "key dashed bad", "budget " + duration(budget));
}

function onResize(figure, draw) {
  let width = figure.clientWidth;
  new ResizeObserver(() => {
    if (width !== figure.clientWidth) requestAnimationFrame(draw);
    width = figure.clientWidth;
  }).observe(figure);
  matchMedia("print").addEventListener("change", draw);
  draw();
}
