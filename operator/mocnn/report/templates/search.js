// Lets the reader choose a candidate, by its point or its row, and copy its entry for the manifest.
const byId = (id) => document.getElementById(id);
const frontPlot = byId("plot-front");
let chosen;

function choose(id) {
  chosen = id;
  for (const radio of document.getElementsByName("candidate")) radio.checked = radio.value === id;
  const everyone = frontPlot.data[0];
  const index = everyone.customdata.indexOf(id);
  const ring = frontPlot.data.findIndex((trace) => trace.name === "Chosen");
  Plotly.restyle(frontPlot, { x: [[everyone.x[index]]], y: [[everyone.y[index]]] }, ring);
  showEntry();
}

function showEntry() {
  const listsModels = byId("lists-models").checked;
  byId("entry").textContent = (listsModels ? "" : SECTION_OPENING) + ENTRIES[chosen];
  byId("where").textContent = listsModels
    ? "To train it fully, add this to the manifest's list of models, indented like the others."
    : "To train it fully, add this to the manifest's spec.";
  byId("copy").textContent = "Copy";
  byId("choice").hidden = false;
}

async function copyEntry() {
  try {
    await navigator.clipboard.writeText(byId("entry").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    // A page that is served over plain HTTP has no clipboard.
    getSelection().selectAllChildren(byId("entry"));
    byId("copy").textContent = "Press Ctrl-C";
  }
}

frontPlot.on("plotly_click", (event) => {
  choose(event.points[0].customdata);
  frontPlot.scrollIntoView({ block: "nearest", behavior: "smooth" }); // from under the entry
});
for (const row of document.querySelectorAll("tr[data-id]")) row.onclick = () => choose(row.dataset.id);
byId("lists-models").onchange = showEntry;
byId("copy").onclick = copyEntry;
