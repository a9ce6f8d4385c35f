// Draws the plots. On a touch screen a drag scrolls the page, so only a mouse can zoom.
const dragmode = matchMedia("(any-pointer: coarse)").matches ? false : "zoom";
for (const [name, { data, layout }] of Object.entries(FIGURES)) {
  const settings = { responsive: true, displayModeBar: false, showAxisDragHandles: false };
  Plotly.newPlot(`plot-${name}`, data, { ...layout, dragmode }, settings);
}

