// Line numbers, indentation and "go to line" for a textarea[data-source]. It is a plain textarea without this file.
"use strict";

function numberLines(area) {
  if (!area.parentElement.matches(".source")) {
    const frame = Object.assign(document.createElement("div"), { className: "source" });
    const focused = document.activeElement === area;
    area.replaceWith(frame);
    frame.append(Object.assign(document.createElement("pre"), { ariaHidden: "true" }), area);
    area.addEventListener("scroll", () => (frame.firstChild.scrollTop = area.scrollTop));
    if (focused) area.focus();
  }
  const gutter = area.previousSibling;
  const count = area.value.split("\n").length;
  if (gutter.dataset.count === String(count)) return;
  gutter.dataset.count = count;
  gutter.textContent = Array.from({ length: count }, (_, index) => index + 1).join("\n") + "\n\n\n";
}

function numberAll() {
  document.querySelectorAll("textarea[data-source]:not([hidden])").forEach(numberLines);
}

function goToLine(area, number) {
  const lines = area.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  area.focus();
  area.setSelectionRange(start, start + (lines[number - 1] ?? "").length);
  area.scrollTop = (number - 4) * parseFloat(getComputedStyle(area).lineHeight);
}

numberAll();
document.addEventListener("htmx:afterSettle", numberAll);
document.addEventListener("input", (event) => event.target.matches("[data-source]") && numberLines(event.target));

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-line]");
  const area = document.querySelector("textarea[data-source]:not([hidden])");
  if (!link || !area) return;
  event.preventDefault();
  goToLine(area, Number(link.dataset.line));
});

document.addEventListener("keydown", (event) => {
  const area = event.target;
  if (event.key !== "Enter" || event.isComposing || !area.matches("[data-source]")) return;
  const line = area.value.slice(0, area.selectionStart).split("\n").pop();
  // Unlike setting the value, this keeps the browser's undo history.
  if (document.execCommand("insertText", false, "\n" + line.match(/^ */)[0])) event.preventDefault();
});
