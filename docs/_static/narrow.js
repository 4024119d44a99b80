// For narrow screens: work the menus, say where something scrolls sideways, and let site.css reflow a command's output.
(() => {
  const span = (className, ...children) => {
    const node = Object.assign(document.createElement("span"), { className });
    node.append(...children);
    return node;
  };

  // The theme's menus are hidden checkboxes, which a browser restores on Back and a keyboard cannot reach.
  const closeMenus = () => document.querySelectorAll(".sidebar-toggle").forEach((toggle) => (toggle.checked = false));
  for (const toggle of document.querySelectorAll(".sidebar-toggle")) toggle.autocomplete = "off";
  for (const event of ["pageshow", "pagehide", "hashchange"]) addEventListener(event, closeMenus);
  addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus());
  for (const icon of document.querySelectorAll(".nav-overlay-icon, .toc-overlay-icon")) {
    Object.assign(icon, { tabIndex: 0, role: "button", ariaLabel: icon.control.ariaLabel });
    icon.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      icon.click();
      const menu = icon.matches(".nav-overlay-icon") ? ".sidebar-drawer" : ".toc-drawer";
      if (icon.control.checked) document.querySelector(`${menu} a`).focus({ preventScroll: true });
    });
  }

  // A long key may wrap after an underscore, so that it does not push a table's last column out of sight.
  const breakable = (text) => text.split(/(?<=[a-z][_./=])/).flatMap((part) => [part, document.createElement("wbr")]);
  for (const word of document.querySelectorAll("article table code .pre")) {
    if (word.textContent.length > 17) word.replaceWith(span("long", ...breakable(word.textContent)));
  }

  for (const scroller of document.querySelectorAll("article .table-wrapper, .highlight-python pre, .highlight-sh pre")) {
    const hint = Object.assign(span("scroll-hint", "Scroll sideways for more →"), { hidden: true });
    scroller.before(hint);
    new ResizeObserver(() => (hint.hidden = scroller.scrollWidth <= scroller.clientWidth)).observe(scroller);
  }

  const WIDTH = 78; // about where the command wraps its sentences
  const cells = (line) => line.split(/(?<=\S {2,})(?=\S)/);
  const wasWrapped = (line, next) => /^ +(?!\w+:|\[)\S/.test(next) && `${line} ${next.match(/\S+/)}`.length > WIDTH;

  // The text stays the same. Aligned columns become a grid, and a wrapped sentence's line breaks become soft.
  function reflowed(lines) {
    const parts = [];
    lines.forEach((line, index) => {
      const [before, after] = [lines[index - 1] ?? "", lines[index + 1] ?? ""];
      const columns = cells(line).length;
      if (columns > 1 && columns === cells(before).length) {
        parts.at(-1).append(...row(line));
      } else if (columns > 1 && columns === cells(after).length) {
        parts.push(span(columns > 4 ? "columns many" : "columns", ...row(line)));
        parts.at(-1).style.setProperty("--columns", columns);
      } else {
        const text = wasWrapped(before, line) ? line.trimStart() : line;
        parts.push(text, wasWrapped(line, after) ? span("soft", `\n${after.match(/^ */)}`) : "\n");
      }
    });
    return parts;
  }

  function row(line) {
    return cells(`${line}\n`).map((cell, index) => span(index ? "" : "name", ...breakable(cell)));
  }

  for (const pre of document.querySelectorAll(".highlight-console pre")) {
    // Pygments gives each line of output a span, and leaves the line breaks between them.
    for (let first; (first = pre.querySelector(".go")); ) {
      let text = "";
      const output = span("output");
      first.before(output);
      for (let node; (node = output.nextSibling) && (node.className === "go" || /^\n+$/.test(node.data)); node.remove()) {
        text += node.textContent;
      }
      output.append(...reflowed(text.trimEnd().split("\n")));
    }
  }
})();
