// A copy button above each block of code. Where a block has prompts, only what the reader types is copied.
(() => {
  function typed(block) {
    const text = block.querySelector("pre").textContent.trimEnd();
    if (block.closest(".highlight-console")) {
      return [...text.matchAll(/^\$ ((?:.*\\\n)*.*)/gm)].map((command) => command[1]).join("\n");
    }
    // The build puts a cell's script after it; see code_cell.py.
    return block.closest(".highlight-pycon")?.nextElementSibling.dataset.script ?? text;
  }

  if (!navigator.clipboard) return;
  for (const block of document.querySelectorAll(":not(.highlight-text) > div.highlight")) {
    const button = Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy" });
    const say = (text) => {
      button.textContent = text;
      setTimeout(() => (button.textContent = "Copy"), 1500);
    };
    button.addEventListener("click", () =>
      navigator.clipboard.writeText(typed(block)).then(() => say("Copied"), () => say("Not allowed")),
    );
    block.prepend(button);
  }
})();
