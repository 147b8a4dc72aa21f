const RUNS = readJson(document.getElementById("runs"));
const [BLUE, RED, GREEN, AMBER, PURPLE] = ["#0b63b6", "#c8321f", "#16875a", "#c98500", "#7d55b8"];

function drawSeries(row) {
  const element = row.querySelector(".plot");
  if (!row.open || element.data) return;
  const series = readJson(row.querySelector("script"));
  const runs = series.runs.map((number) => RUNS[number]);
  const dated = runs.every(([started]) => started);
  const x = runs.map(([started], i) => (dated ? new Date(started * 1000).toISOString() : i + 1));
  const top = series.values.reduce((a, b) => Math.max(a, b), 0);
  const [scale, prefix] =
    series.unit === "µs" || top < 1e3 ? [1, ""] : top < 1e6 ? [1e3, "k"] : [1e6, "M"];
  const unit = prefix + series.unit;
  const all = [...x.keys()];

  const markers = (name, indices, marker, more = {}) => ({
    name, marker, mode: "markers",
    x: indices.map((i) => x[i]),
    y: indices.map((i) => series.values[i] / scale),
    customdata: indices.map((i) => runs[i][1]),
    hovertext: indices.map((i) =>
      (i in series.limits ? `limited by the ${series.limits[i]}<br>` : "") + runs[i][2]),
    hovertemplate: `<b>%{y:.4~r} ${unit}</b><br>%{x}<br>%{hovertext}<extra></extra>`,
    ...more,
  });
  // Marks that have no value sit on an axis of their own, at the top or the bottom.
  const onEdge = (indices, y) =>
    ({y: indices.map(() => y), yaxis: "y2", hovertemplate: "%{x}<br>%{hovertext}<extra></extra>"});
  const changes = (name, bad, color) => {
    const found = series.changes.filter((change) => change[3] === bad);
    return markers(name, found.map(([i]) => i), {color, size: 13, symbol: "circle-open", line: {width: 2.5}}, {
      mode: "markers+text", textposition: "middle left", textfont: {color, weight: 700},
      text: found.map(([, , by]) => `${by > 0 ? "+" : ""}${(by * 100).toFixed(1)}% `),
    });
  };

  const level = {name: "level", mode: "lines", hoverinfo: "skip", x: [], y: [], line: {color: "#1b2430", width: 1.5}};
  series.levels.forEach(([start, values], number) => {
    const end = (series.levels[number + 1]?.[0] ?? x.length) - 1;
    for (const value of values) {
      level.x.push(x[start], x[end], null);
      level.y.push(value / scale, value / scale, null);
    }
  });
  const outliers = new Set(series.outliers);
  const exact = all.filter((i) => series.values[i] && !(i in series.limits));
  const gaps = all.filter((i) => !series.values[i]);
  const moved = series.platform.map(([i]) => i);
  const traces = [
    markers("run", exact.filter((i) => !outliers.has(i)), {color: BLUE, size: 6, opacity: 0.7}),
    markers("outlier", exact.filter((i) => outliers.has(i)), {color: AMBER, size: 8, symbol: "diamond"}),
    markers("not the DUT's limit", Object.keys(series.limits), {color: MUTED, size: 8, symbol: "triangle-up-open"}),
    markers("no result", gaps, {color: RED, size: 7, symbol: "x"}, onEdge(gaps, 0.04)),
    markers("test bed changed", moved, {color: PURPLE, size: 10, symbol: "triangle-down"},
      {...onEdge(moved, 0.97), hovertext: series.platform.map(([, text]) => text)}),
    level,
    changes("regression", true, RED),
    changes("improvement", false, GREEN),
  ];
  const layout = {
    showlegend: true,
    xaxis: {title: {text: dated ? "" : "run"}},
    yaxis: {title: {text: unit}},
    yaxis2: {overlaying: "y", range: [0, 1], visible: false, fixedrange: true},
    margin: {t: 30, b: 30},
    shapes: moved.map((i) => ({
      type: "line", x0: x[i], x1: x[i], yref: "paper", y0: 0, y1: 1,
      line: {color: PURPLE, width: 1, dash: "dot"},
    })),
  };
  draw(element, traces.filter((trace) => trace.x.length), layout).then(() =>
    element.on("plotly_click", ({points}) => window.open(points[0].customdata)));
}

const rows = document.querySelectorAll(".series");
for (const row of rows) {
  row.addEventListener("toggle", () => drawSeries(row));
  drawSeries(row);
}

const filter = document.getElementById("filter");
function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const text = row.firstElementChild.textContent.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}
filter.addEventListener("input", applyFilter);

function openLinkedRow() {
  const row = document.getElementById(location.hash.slice(1));
  if (!row?.matches(".series")) return;
  row.hidden = false;
  row.open = true;
  row.scrollIntoView();
}
addEventListener("hashchange", openLinkedRow);
openLinkedRow();
