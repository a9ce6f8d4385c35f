// Draws the plots to suit the screen and the system's theme.
const dark = matchMedia("(prefers-color-scheme: dark)");
const small = matchMedia("(max-width: 600px)");
const darkColours = new Map(Object.values(PALETTE));

function suited(key, value) {
  if (dark.matches && key.endsWith("color")) return darkColours.get(value) ?? value;
  // With a network's whole shape, a tooltip would hide the plot.
  if (small.matches && key === "hovertemplate") return value.replace("<br>%{hovertext}", "");
  return value;
}

function draw(name, plot = Plotly.react) {
  const { data, layout } = JSON.parse(JSON.stringify(FIGURES[name]), suited);
  // On a touch screen a drag scrolls the page, so only a mouse can zoom. Drawing again keeps the zoom.
  const dragmode = matchMedia("(any-pointer: coarse)").matches ? false : "zoom";
  const settings = { responsive: true, displayModeBar: false, showAxisDragHandles: false };
  plot(`plot-${name}`, data, { ...layout, dragmode, uirevision: true }, settings);
}

for (const name in FIGURES) draw(name, Plotly.newPlot);
dark.onchange = small.onchange = () => Object.keys(FIGURES).forEach((name) => draw(name));
