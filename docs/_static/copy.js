// A copy button on each code block. Where a block has prompts, only what follows them is copied.
for (const block of document.querySelectorAll("div.highlight")) {
  const prompt = block.closest(".highlight-pycon") ? /^(>>>|\.\.\.)( |$)/ : block.closest(".highlight-console") ? /^\$ / : null;
  const lines = block.querySelector("pre").textContent.trimEnd().split("\n");
  const code = prompt ? lines.filter((line) => prompt.test(line)).map((line) => line.replace(prompt, "")) : lines;
  if (prompt && code.at(-1)?.startsWith(" ")) code.push("", ""); // a REPL needs a blank line to end a block
  const button = Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy" });
  const say = (text) => {
    button.textContent = text;
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  button.addEventListener("click", () =>
    navigator.clipboard.writeText(code.join("\n")).then(() => say("Copied"), () => say("Not allowed")),
  );
  if (navigator.clipboard) block.append(button);
}
