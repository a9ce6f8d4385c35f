// Lets the reader choose candidates, by their points or rows, and copy the manifest's models with those added.
const byId = (id) => document.getElementById(id);
const frontPlot = byId("plot-front");
const chosen = new Set();

function toggle(id) {
  if (!chosen.delete(id)) chosen.add(id);
  for (const box of document.getElementsByName("candidate")) box.checked = chosen.has(box.value);
  ringChosen();
  byId("entry").textContent = PRESENT_MODELS + [...chosen].map((each) => ENTRIES[each]).join("");
  byId("too-many").hidden = chosen.size <= ROOM;
  byId("copy").textContent = "Copy";
  byId("choice").hidden = chosen.size === 0;
  byId("entry").scrollTop = byId("entry").scrollHeight;
}

function ringChosen() {
  const [everyone] = FIGURES.front.data;
  const rings = FIGURES.front.data.find((trace) => trace.name === "Chosen");
  for (const axis of "xy") rings[axis] = everyone[axis].filter((_, index) => chosen.has(everyone.customdata[index]));
  draw("front");
}

async function copyEntry() {
  try {
    await navigator.clipboard.writeText(byId("entry").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    // A page that is served over plain HTTP has no clipboard.
    getSelection().selectAllChildren(byId("entry"));
    byId("copy").textContent = "Selected: copy it by hand";
  }
}

frontPlot.on("plotly_click", (event) => {
  toggle(event.points[0].customdata);
  frontPlot.scrollIntoView({ block: "nearest", behavior: "smooth" }); // from under the panel
});
// A tap would otherwise come again as a click, and undo itself.
frontPlot.addEventListener("touchend", (event) => {
  if (event.cancelable && event.target.closest(".draglayer")) event.preventDefault();
});
for (const row of document.querySelectorAll("tr[data-id]")) {
  // A click on the label comes again from its box.
  row.onclick = (event) => event.target.matches("label") || toggle(row.dataset.id);
}
byId("copy").onclick = copyEntry;
byId("close").onclick = () => (byId("choice").hidden = true);
addEventListener("keydown", (event) => event.key === "Escape" && byId("close").click());
