// Shows a page for the release that its address names, as in `?framework=trl&release=0.24.0`.
// The build has put each part's releases into its classes; see release_view.py.
addEventListener("DOMContentLoaded", () => {
  const element = (tag, properties, ...children) => {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  };
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const root = new URL(document.documentElement.dataset.content_root, location).href;
  const boxes = all(".release-menus").map((box) => ({ box, ...JSON.parse(box.dataset.menus) }));
  const holds = (node, release) => node.classList.contains(`@${release}`);

  // The address.

  // Returns the framework, the reader's release and the one to move to, and what the page's menus do not have.
  function choice() {
    const query = new URLSearchParams(location.search);
    const framework = query.get("framework")?.toLowerCase() ?? boxes[0]?.framework;
    const own = boxes.find((each) => each.framework === framework);
    const missed = [];
    const [release, to] = ["release", "to"].map((name) => {
      const asked = query.get(name)?.replace(/^v(?=\d)/, "");
      if (!asked || !own) return asked;
      const found = own.releases.find(([version, label]) => [version, label.split(" ")[0]].includes(asked));
      if (!found) missed.push(`${own.name} ${asked} is not among the releases that this site examined.`);
      return found?.[0];
    });
    return { framework, release, to, missed };
  }

  function withChoice(address, values) {
    const url = new URL(address);
    for (const [name, value] of Object.entries(values)) value ? url.searchParams.set(name, value) : url.searchParams.delete(name);
    return url.href;
  }

  function carry({ framework, release }) {
    const values = framework && release ? { framework, release } : {};
    for (const link of all("a[href]:not([href^='#'])")) {
      if (!link.href.startsWith(root) || !link.pathname.endsWith(".html")) continue;
      link.written ??= link.getAttribute("href");
      link.href = values.release ? withChoice(new URL(link.written, location), values) : link.written;
    }
    for (const form of all("form[role=search]")) {
      form.onformdata = ({ formData }) => Object.entries(values).forEach(([name, value]) => formData.set(name, value));
    }
  }

  // The menus.

  function addMenus(own) {
    const menu = (name, label, none) => {
      const options = own.releases.toReversed().map(([value, text]) => element("option", { value }, text));
      return element("label", {}, label, element("select", { name }, element("option", { value: "" }, none), ...options));
    };
    if (own.kind === "upgrade") own.box.append(menu("release", `From ${own.name} `, "any release"), menu("to", "to ", "the newest"));
    else own.box.append(menu("release", `Your ${own.name} release `, "show all"));
    own.box.append(element("span", { role: "status" }));
    own.box.addEventListener("change", ({ target }) => {
      const now = choice();
      const kept = now.framework === own.framework ? now : {};
      const values = { framework: own.framework, release: kept.release, to: kept.to, [target.name]: target.value };
      if (!values.release && !values.to) values.framework = "";
      const { top } = own.box.getBoundingClientRect();
      history.replaceState(null, "", withChoice(location.href, values));
      draw();
      scrollBy({ top: own.box.getBoundingClientRect().top - top, behavior: "instant" }); // text above may have folded
    });
  }

  // Sections and blocks.

  function setOpen(part, isOpen) {
    part.classList.toggle("folded", !isOpen);
    Object.assign(part.querySelector(".unfold"), { textContent: isOpen ? "Hide" : "Show", ariaExpanded: isOpen });
  }

  function fold(part, applies) {
    const label = part.querySelector(":scope > .scope-label");
    label.querySelector(".unfold")?.remove();
    part.classList.remove("folded");
    if (applies) return;
    label.append(element("button", { className: "small unfold", onclick: () => setOpen(part, part.matches(".folded")) }));
    setOpen(part, false);
  }

  // Returns whether the target of the address was folded away.
  function reveal(hash) {
    const target = document.getElementById(hash.slice(1));
    const folded = all(".folded").filter((part) => part.contains(target));
    for (const part of folded) setOpen(part, true);
    return folded.length > 0;
  }

  let drawn; // the query that the page shows

  function draw() {
    drawn = location.search;
    const now = choice();
    const isJudged = (node) => now.release && node.classList.contains(`of-${now.framework}`);
    for (const part of all(".scoped")) fold(part, !isJudged(part) || holds(part, now.release));
    for (const node of all(".per-release")) node.ariaCurrent = isJudged(node) && holds(node, now.release) ? "true" : null;
    for (const own of boxes) {
      const mine = own.framework === now.framework ? now : { missed: [] };
      for (const menu of all("select", own.box)) menu.value = mine[menu.name] ?? "";
      const said = own.kind === "upgrade" ? showChanges(own, mine) : "";
      own.box.querySelector("[role=status]").textContent = [...mine.missed, said].join(" ").trim();
    }
    carry(now);
  }

  // The changes between two releases. Each has a state for each run of releases, and counts if those of the two differ.

  function showChanges({ box, releases }, { release, to }) {
    const list = box.nextElementSibling;
    const ends = [release, to ?? releases.at(-1)[0]];
    const picked = releases.filter(([version]) => ends.includes(version)); // the older first
    const [[older, olderName], [newer, newerName]] = [picked[0], picked.at(-1)];
    list.changes ??= all(".change", list);
    list.classList.toggle("between", Boolean(release));
    const ranks = new Map();
    for (const change of list.changes) {
      const states = all(".state", change);
      const [before, after] = [older, newer].map((version) => states.find((state) => holds(state, version)));
      change.hidden = Boolean(release) && before === after;
      ranks.set(change, release && after ? +after.className.match(/rank-(\d)/)[1] : 0);
      for (const state of states) {
        const role = release && (state === after ? "After" : state === before ? "Before" : "");
        // A denial is told only to a reader who leaves what it denies.
        state.hidden = state.matches(".denial") ? role !== "After" : role === "";
        state.classList.toggle("before", role === "Before");
        state.querySelector(".role")?.remove();
        if (role) state.prepend(element("span", { className: "role" }, `${role}. `));
      }
      for (const note of all(".sources > *", change)) note.hidden = !change.querySelector(`.state:not([hidden]) [href="#${note.id}"]`);
    }
    list.append(...list.changes.toSorted((one, other) => ranks.get(one) - ranks.get(other)));
    if (!release) return "";
    const count = list.changes.filter((change) => !change.hidden).length;
    return `${count || "No"} change${count === 1 ? "" : "s"} from ${olderName} to ${newerName}${count > 1 ? ", worst first" : ""}.`;
  }

  boxes.forEach(addMenus);
  draw();
  reveal(location.hash);
  const isNewVisit = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  if (isNewVisit && choice().release) document.getElementById(location.hash.slice(1))?.scrollIntoView({ behavior: "instant" });
  addEventListener("click", ({ target }) => reveal(target.closest("a[href^='#']")?.hash ?? ""));
  addEventListener("hashchange", () => reveal(location.hash) && document.querySelector(":target").scrollIntoView());
  addEventListener("popstate", () => location.search !== drawn && draw());
  addEventListener("addresschange", draw);
});
