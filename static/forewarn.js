// Conveniences only: every page works without this file.
"use strict";

const FLOATING = "details.menu[open], .actions details.panel[open]";

document.addEventListener("click", (event) => {
  for (const open of document.querySelectorAll(FLOATING)) {
    if (!open.contains(event.target)) open.open = false;
  }
  event.target.closest(".toasts")?.replaceChildren();
  const button = event.target.closest("[data-copy]");
  if (button) copy(button, document.getElementById(button.dataset.copy));
});

async function copy(button, source) {
  const label = button.querySelector("span") ?? button;
  if (source.select) source.select();
  else getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    label.textContent = "Copied";
  } catch {
    label.textContent = "Selected"; // the clipboard needs HTTPS
  }
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    for (const open of document.querySelectorAll(FLOATING)) {
      open.open = false;
      open.querySelector("summary").focus();
    }
  }
  const search = document.getElementById("site-search");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select, [contenteditable]")) {
    event.preventDefault();
    search.focus();
  }
});

document.addEventListener("change", (event) => {
  const { form, dataset, checked } = event.target;
  if (form?.matches("[data-autosubmit]") && event.target.matches("select, [type=checkbox], [type=radio]")) {
    form.requestSubmit();
  }
  if (dataset.checkAll) {
    for (const box of form.elements) if (box.name === dataset.checkAll && !box.disabled) box.checked = checked;
  }
});

// Typing a new name should replace the old one.
document.addEventListener("focusin", (event) => {
  if (event.target.matches(".field-edit input[autofocus]")) event.target.select();
});

// A live preview that silently stopped would go on showing an old verdict.
document.addEventListener("htmx:sendError", () => {
  document.getElementById("toasts").replaceChildren(document.getElementById("offline").content.cloneNode(true));
});
document.addEventListener("htmx:afterRequest", (event) => {
  if (event.detail.xhr.status === 200) document.getElementById("toasts").replaceChildren();
});

document.addEventListener("DOMContentLoaded", () => document.querySelector("[aria-invalid=true]")?.focus());
