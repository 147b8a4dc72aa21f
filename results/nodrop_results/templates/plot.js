const MUTED = "#5b6675";
const AXIS = {
  automargin: true, gridcolor: "#eaeef2", linecolor: "#c3cad3", showline: true, zeroline: false,
  title: {standoff: 8, font: {size: 12, color: MUTED}},
};
const LOOK = {
  font: {family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1b2430"},
  margin: {l: 56, r: 16, t: 12, b: 40},
  legend: {orientation: "h", x: 0, y: 1.02, yanchor: "bottom"},
  hoverlabel: {namelength: -1, align: "left"},
  hovermode: "closest",
  xaxis: AXIS,
  yaxis: AXIS,
};

function draw(element, data, layout) {
  const config = {
    responsive: true, displaylogo: false,
    // Our own list, so that no release of plotly adds a button that uploads the data.
    modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
  };
  return Plotly.newPlot(element, data, {template: {layout: LOOK}, ...layout}, config);
}

const readJson = (element) => JSON.parse(element.textContent);
