// Sends a folder's paths with its files, and leaves its .git and the like at home. The upload works without this file.
"use strict";

document.getElementById("id_folder").addEventListener("change", ({ target }) => {
  const kept = new DataTransfer();
  for (const file of target.files) {
    const inside = file.webkitRelativePath.split("/").slice(1);
    if (!inside.some((part) => part.startsWith(".") || part === "node_modules")) kept.items.add(file);
  }
  if (kept.files.length < target.files.length) target.files = kept.files;
  target.form.elements.paths.value = Array.from(target.files, (file) => file.webkitRelativePath || file.name).join("\n");
});
