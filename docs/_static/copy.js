// A copy button above each block of code. Where a block has prompts, only what the reader types is copied.
(() => {
  function typed(block) {
    const text = block.querySelector("pre").textContent.trimEnd();
    if (block.closest(".highlight-console")) {
      return [...text.matchAll(/^\$ ((?:.*\\\n)*.*)/gm)].map((command) => command[1]).join("\n");
    }
    if (!block.closest(".highlight-pycon")) return text;
    const statements = text.match(/^>>> .*(\n\.\.\.( .*)?$)*/gm).map((lines) => lines.replace(/^(>>>|\.\.\.) ?/gm, ""));
    // A REPL needs a blank line to end an indented block.
    return statements.map((statement) => (/\n .*$/.test(statement) ? `${statement}\n\n` : `${statement}\n`)).join("");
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
