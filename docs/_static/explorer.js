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
  const status = element("p", { role: "status", tabIndex: -1 });
  const result = element("div", { id: "explorer-result" });

  async function load(framework) {
    if (!EXPLORER.data[framework]) {
      await new Promise((done) => {
        document.head.append(element("script", { src: new URL(`${framework}.js`, folder), onload: done, onerror: done }));
      });
    }
    return EXPLORER.data[framework];
  }

  // The address. `1` is `1.0`, `None` is `null`, and `TRT-LLM` is `trtllm`.

  const plain = (text) => text.trim().toLowerCase().replace(/^(none|~)$/, "null").replace(/^v(?=\d)|[-_ ]/g, "");
  const isNumber = (text) => text.trim() !== "" && Number.isFinite(+text);
  const same = (one, other) => (isNumber(one) || isNumber(other) ? isNumber(one) && +one === +other : plain(one) === plain(other));
  const option = (value, label = value, spellings = [value]) => ({ value, label, spellings });

  // Returns the controls, each with the option that the address names, what of the address could not be shown, and
  // the answer, unless its file did not load.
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
    const data = await load(framework);
    if (!data) return { controls, missed: [`The answers for ${EXPLORER.frameworks[framework]} did not load. Reload the page to try again.`] };
    const paths = Object.entries(data.labels).map(([path, label]) => option(path, label));
    const ranges = data.paths[choose("path", "path", paths)].toReversed();
    // A range stands for the release that was asked for, so that another path's ranges keep that release.
    const asked = query.get("release")?.replace(/^main$/i, data.main ?? "$&");
    if (asked) query.set("release", asked);
    const within = (versions) => versions.find((version) => asked && same(asked, version)) ?? versions.at(-1);
    const release = choose("release", "release", ranges.map(({ label, versions }) => option(within(versions), label, versions)));
    const { answers } = ranges.find(({ versions }) => versions.includes(release));

    // What an answer says of the run. Its fixes are left out, since one may lead to a path where more keys matter.
    const outcomes = answers.map((number) => {
      const [verdict, findings, ...stages] = data.pool[number];
      return [verdict, ...data.pool[findings].map((finding) => data.pool[finding][0]), ...stages].join();
    });

    // The answers are in the order of the product of the keys' values, so the last key varies fastest.
    let [at, step] = [0, answers.length];
    for (const [name, values] of Object.entries(data.values)) {
      const stride = (step /= values.length);
      at += stride * values.indexOf(choose(name, name, values.map((value) => option(value))));
      const withFirstValue = (index) => outcomes[index - (Math.floor(index / stride) % values.length) * stride];
      controls[name].idle = outcomes.every((outcome, index) => outcome === withFirstValue(index));
    }
    const unpack = (number) => (Array.isArray(data.pool[number]) ? data.pool[number].map(unpack) : data.pool[number]);
    const answer = Object.fromEntries(unpack(answers[at]).map((value, index) => [data.fields[index], value]));

    choose("length", "response length", EXPLORER.lengths.map((value) => option(value)));
    controls.length.idle = !answer.weights;
    for (const [name, value] of query) {
      if (!Object.hasOwn(controls, name) && value !== "absent") missed.push(`There is no choice of ${name} here.`);
    }
    return { controls, missed, answer };
  }

  // The page.

  // A menu is changed in place, since a new one would lose the focus, and the keys typed into it so far.
  function updateMenus(controls) {
    for (const menu of form.querySelectorAll("select")) if (!Object.hasOwn(controls, menu.name)) menu.parentNode.remove();
    Object.entries(controls).forEach(([name, { label, options, value, idle }], place) => {
      const menu = form.querySelector(`[name="${name}"]`) ?? element("label", {}, "", element("select", { name })).lastChild;
      if (form.children[place] !== menu.parentNode) form.insertBefore(menu.parentNode, form.children[place] ?? null);
      const ordered = name === "release" ? options : options.toSorted((a, b) => (+a.value || 0) - (+b.value || 0));
      if (ordered.map((each) => each.label).join() !== [...menu.options].map((each) => each.text).join()) {
        menu.replaceChildren(...ordered.map((each) => element("option", {}, each.label)));
      }
      ordered.forEach((each, index) => (menu.options[index].value = each.value));
      menu.previousSibling.textContent = idle ? `${label} (no effect here)` : label;
      menu.disabled = idle;
      if (menu.value !== value) menu.value = value;
    });
  }

  const chosen = () => new URLSearchParams([...form.querySelectorAll("select")].map(({ name, value }) => [name, value]));

  function fix([text, choices], index) {
    const line = element("p", {}, element("strong", {}, index ? "Or: " : "Fix: "), `${text} `);
    const onclick = async () => {
      const query = chosen();
      for (const [name, value] of new URLSearchParams(choices)) query.set(name, value);
      await draw(query, { isNew: true });
      status.focus(); // the button is gone
    };
    if (choices) line.append(element("button", { className: "small", onclick }, "Try it"));
    return line;
  }

  function finding([message, fixes, title, doc]) {
    const why = element("p", {}, element("strong", {}, "Why: "), element("a", { href: `../${doc}` }, title));
    return element("div", { className: "finding" }, element("p", {}, message), ...fixes.map(fix), why);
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
      element("p", {}, "The prompt is: ", element("em", {}, EXPLORER.prompt)),
      element("div", { className: "table-wrapper" }, table(columns)),
    ];
  }

  function show(answer) {
    status.replaceChildren(element("strong", {}, answer.verdict));
    const stages = answer.stages.map(([name, text]) => element("li", {}, `${name}: `, element("code", {}, text)));
    result.replaceChildren(...answer.findings.map(finding), element("ul", {}, ...stages));
    if (answer.weights) result.append(...numbers(answer, chosen().get("length")));
  }

  let shownFramework;
  let latest; // the last choice, which beats an earlier one whose file arrives late

  // A new choice goes into the address, which then names exactly what is shown.
  async function draw(query, { isNew } = {}) {
    latest = query;
    if (query.get("framework") !== shownFramework) {
      status.textContent = "Loading\u2026";
      result.replaceChildren();
    }
    const { controls, missed, answer } = await read(query);
    if (query !== latest) return;
    updateMenus(controls);
    shownFramework = controls.framework.value;
    if (isNew) history.pushState(null, "", `?${chosen()}`);
    notice.textContent = missed.join(" ");
    if (answer) show(answer);
    else status.textContent = "";
    dispatchEvent(new Event("addresschange")); // release.js carries the release on from here
  }

  // A value is kept wherever the next framework or path has it too, and the notice names those that are not.
  form.addEventListener("change", () => {
    const query = chosen();
    if (query.get("framework") !== shownFramework) ["path", "release"].forEach((name) => query.delete(name));
    draw(query, { isNew: true });
  });
  const drawAddress = () => draw(new URLSearchParams(location.search));
  addEventListener("popstate", drawAddress);
  drawAddress().then(() => document.getElementById("explorer-view").replaceChildren(form, notice, status, result));
})();
