// Looks up the answers in EXPLORER (explorer-data.js, computed by the adapters) and draws them.
(() => {
  const root = document.getElementById("explorer-view");
  const element = (tag, properties, ...children) => {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  };

  const form = element("form", { ariaLabel: "Sampling settings" });
  const result = element("div", { id: "explorer-result" });
  const status = element("p", { role: "status" });
  for (const [name, values] of Object.entries({ ...EXPLORER.choices, length: EXPLORER.lengths })) {
    const shown = name === "path" ? values : values.toSorted((a, b) => (+a || 0) - (+b || 0));
    const select = element("select", { name }, ...shown.map((value) => element("option", {}, value)));
    select.dataset.start = values[0];
    form.append(element("label", {}, name === "length" ? "response length" : name, select));
  }
  const selects = [...form.querySelectorAll("select")];
  const chosen = () => Object.fromEntries(selects.map((select) => [select.name, select.value]));

  function table(rows) {
    const head = element("tr", {}, ...EXPLORER.columns.map((name) => element("th", { scope: "col" }, name)));
    const body = rows.map(([token, ...cells]) => {
      const row = element("tr", { className: cells[1] === "-" ? "dropped" : "" });
      row.append(element("th", { scope: "row" }, token));
      cells.forEach((text, column) => {
        const cell = element("td", {}, text);
        if (column < 4) cell.style.setProperty("--bar", `${(+text || 0) * 100}%`);
        row.append(cell);
      });
      return row;
    });
    return element("table", { className: "docutils" }, element("thead", {}, head), element("tbody", {}, ...body));
  }

  function draw() {
    const state = chosen();
    const at = Object.entries(EXPLORER.choices).reduce(
      (offset, [name, values]) => offset * values.length + values.indexOf(state[name]),
      0,
    );
    const answer = EXPLORER.answers[EXPLORER.index[at]];
    const numbers = EXPLORER.numbers[answer.numbers];
    const stages = Object.entries(answer.stages).map(([name, text]) =>
      element("li", {}, `${name}: `, element("code", {}, text)),
    );
    status.replaceChildren(element("strong", {}, answer.verdict), " ", element("a", { href: `../${answer.doc}` }, "Why"));
    result.replaceChildren(element("ul", {}, ...stages));
    if (!numbers) return;
    const weight = element("strong", { id: "explorer-weight" }, numbers.left[state.length]);
    const length = `${state.length} token${state.length === "1" ? "" : "s"}`;
    result.append(
      element("p", {}, `Weight of a response of ${length}: `, weight, `. Tokens that survive at this step: ${numbers.kept}.`),
      element("div", { className: "table-wrapper" }, table(numbers.rows)),
    );
  }

  const query = new URLSearchParams(location.search);
  for (const select of selects) {
    select.value = query.get(select.name) ?? "";
    if (!select.value) select.value = select.dataset.start;
  }
  form.addEventListener("change", () => {
    history.replaceState(null, "", `?${new URLSearchParams(chosen())}`);
    draw();
  });
  root.replaceChildren(form, status, result);
  draw();
})();
