// Draws the answer that the address names. The answers are in explorer/*.js, computed by the checker.
(() => {
  const folder = new URL("explorer/", document.currentScript.src);
  const element = (tag, properties, ...children) => {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  };
  const form = element("form", { ariaLabel: "Sampling settings" });
  const notice = element("p", { id: "explorer-notice", role: "alert" });
  const status = element("p", { role: "status" });
  const result = element("div", { id: "explorer-result" });

  function load(framework) {
    return new Promise((onload, onerror) => {
      if (EXPLORER.data[framework]) return onload();
      document.head.append(element("script", { src: new URL(`${framework}.js`, folder), onload, onerror }));
    });
  }

  // The address. `1` is `1.0`, `None` is `null`, and `TRT-LLM` is `trtllm`.

  const plain = (text) => text.trim().toLowerCase().replace(/^(none|~)$/, "null").replace(/^v(?=\d)|[-_ ]/g, "");
  const isNumber = (text) => text.trim() !== "" && Number.isFinite(+text);
  const same = (one, other) => (isNumber(one) || isNumber(other) ? isNumber(one) && +one === +other : plain(one) === plain(other));
  const option = (value, label = value, spellings = [value]) => ({ value, label, spellings });

  // Returns the controls, each with the option that the address names, and what of the address could not be shown.
  async function read(query) {
    const [controls, missed] = [{}, []];
    const choose = (name, label, options) => {
      const asked = query.get(name);
      const named = options.find(({ spellings }) => asked !== null && spellings.some((text) => same(asked, text)));
      const { value, label: shown } = named ?? options[0];
      if (asked !== null && !named) missed.push(`${name}=${asked} is not among the choices here, so this shows ${shown}.`);
      controls[name] = { label, options, value };
      return value;
    };

    const frameworks = Object.entries(EXPLORER.frameworks).map(([value, label]) => option(value, label));
    const framework = choose("framework", "framework", frameworks);
    await load(framework);
    const data = EXPLORER.data[framework];
    const ranges = data.paths[choose("path", "path", Object.keys(data.paths).map((path) => option(path)))].toReversed();
    // A range stands for the release that was asked for, so that another path's ranges keep that release.
    const asked = query.get("release")?.replace(/^main$/i, data.main ?? "$&");
    if (asked) query.set("release", asked);
    const within = (versions) => versions.find((version) => asked && same(asked, version)) ?? versions.at(-1);
    const release = choose("release", "release", ranges.map(({ label, versions }) => option(within(versions), label, versions)));
    const { answers } = ranges.find(({ versions }) => versions.includes(release));

    // The answers are in the order of the product of the keys' values, so the last key varies fastest.
    let [at, step] = [0, answers.length];
    for (const [key, values] of Object.entries(data.values)) {
      const name = key.replace("vllm_cfg.", "");
      const stride = (step /= values.length);
      at += stride * values.indexOf(choose(name, name, values.map((value) => option(value))));
      const withFirstValue = (index) => answers[index - (Math.floor(index / stride) % values.length) * stride];
      controls[name].idle = answers.every((answer, index) => answer === withFirstValue(index));
    }
    const unpack = (number) => (Array.isArray(data.pool[number]) ? data.pool[number].map(unpack) : data.pool[number]);
    const answer = Object.fromEntries(unpack(answers[at]).map((value, index) => [data.fields[index], value]));

    choose("length", "response length", EXPLORER.lengths.map((value) => option(value)));
    controls.length.idle = !answer.weights;
    for (const name of query.keys()) if (!Object.hasOwn(controls, name)) missed.push(`There is no choice of ${name} here.`);
    return { controls, missed, answer };
  }

  // The page.

  function control([name, { label, options, value, idle }]) {
    const ordered = name === "release" ? options : options.toSorted((a, b) => (+a.value || 0) - (+b.value || 0));
    const items = ordered.map((each) => element("option", { value: each.value, selected: each.value === value }, each.label));
    return element("label", {}, idle ? `${label} (no effect here)` : label, element("select", { name, disabled: idle }, ...items));
  }

  function finding([message, fix, title, doc]) {
    return element(
      "div",
      { className: "finding" },
      element("p", {}, message),
      ...fix.split("; or ").map((each, index) => element("p", {}, element("strong", {}, index ? "Or: " : "Fix: "), each)),
      element("p", {}, element("strong", {}, "Why: "), element("a", { href: `../${doc}` }, title)),
    );
  }

  function table(columns) {
    const head = element("tr", {}, ...EXPLORER.columns.map((name) => element("th", { scope: "col" }, name)));
    const body = EXPLORER.tokens.map((token, index) => {
      const cells = columns.map((column) => element("td", {}, column[index]));
      for (const cell of cells.slice(0, -1)) cell.style.setProperty("--bar", `${(+cell.textContent || 0) * 100}%`);
      const className = cells[1].textContent === "-" ? "dropped" : "";
      return element("tr", { className }, element("th", { scope: "row" }, token), ...cells);
    });
    return element("table", { className: "docutils" }, element("thead", {}, head), element("tbody", {}, ...body));
  }

  function numbers({ weights, kept, columns }, length) {
    const weight = element("strong", { id: "explorer-weight" }, weights[EXPLORER.lengths.indexOf(length)]);
    const response = `A response of ${length} token${length === "1" ? "" : "s"} has the weight `;
    return [
      element("p", {}, response, weight, `. Tokens that can be sampled at its first position: ${kept}.`),
      element("div", { className: "table-wrapper" }, table(columns)),
    ];
  }

  async function draw(lost = []) {
    const search = location.search;
    const { controls, missed, answer } = await read(new URLSearchParams(search));
    if (search !== location.search) return; // another choice was made while this one loaded
    const focused = document.activeElement.name;
    form.replaceChildren(...Object.entries(controls).map(control));
    form.querySelector(`[name="${focused}"]`)?.focus();
    notice.textContent = [...lost, ...missed].join(" ");
    status.replaceChildren(element("strong", {}, answer.verdict));
    const stages = answer.stages.map(([name, text]) => element("li", {}, `${name}: `, element("code", {}, text)));
    result.replaceChildren(...answer.findings.map(finding), element("ul", {}, ...stages));
    if (answer.weights) result.append(...numbers(answer, controls.length.value));
  }

  // A choice is kept wherever the next framework or path has it too. The address then names exactly what is shown.
  form.addEventListener("change", async ({ target }) => {
    const query = new URLSearchParams([...form.querySelectorAll("select")].map(({ name, value }) => [name, value]));
    if (target.name === "framework") ["path", "release"].forEach((name) => query.delete(name));
    const { controls, missed } = await read(query);
    history.pushState(null, "", `?${new URLSearchParams(Object.entries(controls).map(([name, { value }]) => [name, value]))}`);
    draw(missed.filter((text) => text.startsWith("release=")));
  });
  addEventListener("popstate", () => draw());
  draw().then(() => document.getElementById("explorer-view").replaceChildren(form, notice, status, result));
})();
