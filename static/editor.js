// The editor's work lives only in its form, so the browser asks before the page is left or reloaded.
"use strict";

let typed = false; // since the page was opened; the server marks the form for what its buttons did
let leavingOnPurpose = false;

document.addEventListener("input", (event) => {
  if (event.target.closest("#editor") && event.target.name !== "q") typed = true;
});

// A save is answered with an order to go to the proposal or the version.
document.addEventListener("htmx:beforeOnLoad", (event) => {
  leavingOnPurpose = Boolean(event.detail.xhr.getResponseHeader("HX-Redirect"));
});

window.addEventListener("beforeunload", (event) => {
  const unsaved = typed || document.querySelector("#editor[data-unsaved]");
  if (unsaved && !leavingOnPurpose) event.preventDefault();
});
