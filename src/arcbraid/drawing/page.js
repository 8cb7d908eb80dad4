"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function showLayers() {
  const off = new Set(all("nav [type=checkbox]:not(:checked)").map((box) => box.value));
  for (const strip of all("[data-layer]")) {
    strip.classList.toggle("off", off.has(strip.dataset.layer));
  }
}

function showStep() {
  const slider = document.querySelector("nav [type=range]");
  if (!slider) return;
  const step = Number(slider.value);
  const replaying = step < Number(slider.max);
  document.querySelector("nav output").textContent = `${step} of ${slider.max}`;
  for (const mark of all("[data-step]")) {
    const decided = Number(mark.dataset.step);
    mark.classList.toggle("later", decided > step);
    mark.classList.toggle("earlier", replaying && decided < step);
  }
}

// While the pointer is on a word, the arcs that do not touch it fade.
function focusWord(event) {
  const word = event.target.closest(".word");
  if (!word) return;
  for (const arc of all(".arc", word.closest("figure"))) {
    const touches = arc.dataset.ends.split(" ").includes(word.dataset.column);
    arc.classList.toggle("aside", event.type === "mouseover" && !touches);
  }
}

async function parse(form) {
  const button = form.querySelector("button");
  const alert = form.querySelector("[role=alert]");
  if (button.disabled) return;
  button.disabled = true;
  alert.textContent = "";
  try {
    const response = await fetch("draw", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ text: form.elements.text.value }),
    });
    if (response.ok) {
      const figures = await response.text();
      const off = all("nav [type=checkbox]:not(:checked)").map((box) => box.value);
      document.querySelector("main").innerHTML = figures; // The server has escaped the text.
      for (const box of all("nav [type=checkbox]")) box.checked = !off.includes(box.value);
      showLayers();
    } else {
      alert.textContent = (await response.json()).detail;
    }
  } catch {
    alert.textContent = "The server gave no usable answer. Is it still running?";
  } finally {
    button.disabled = false;
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.type === "checkbox") showLayers();
  if (target.type === "range") showStep();
});
document.addEventListener("mouseover", focusWord);
document.addEventListener("mouseout", focusWord);
document.addEventListener("submit", (event) => {
  event.preventDefault();
  parse(event.target);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});
// A browser may restore the controls on a reload.
window.addEventListener("pageshow", () => {
  showLayers();
  showStep();
});
