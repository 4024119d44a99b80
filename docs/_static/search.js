// Ranks SECTIONS (searchindex.js): first those that quote a pasted error, then the rest by the query's words.
(() => {
  const MOST_RESULTS = 20;
  const SNIPPET = 220; // characters

  // Pasted errors. A log adds prefixes and has other numbers and keys, so texts are compared by pairs of adjacent words.

  const pairs = (tokens) => new Set(tokens.slice(1).map((token, index) => `${tokens[index]} ${token}`));
  const withoutKeys = (text) => text.replace(/'\w+\.[\w.]+'|--[\w-]+/g, "");
  const wordPairs = (text) => pairs(withoutKeys(text).toLowerCase().match(/\b[a-z_]\w*/g) ?? []);
  const literalPairs = (text) => pairs(text.toLowerCase().match(/\w+|\S/g) ?? []);
  const shared = (one, other) => [...one].filter((pair) => other.has(pair)).length;

  const squeezed = (text) => ` ${text.toLowerCase().match(/\w+|\S/g)?.join(" ")} `;
  // Whether the query is a stretch of the error, to the letter, and too long to be there by chance.
  const isPiece = (query, error) => query.split(/\s+/).length > 2 && squeezed(error).includes(squeezed(query));

  // Above 0 if the query holds most of the error, or is a piece of it, perhaps with other numbers.
  function likeness(query, error) {
    const [asked, quoted] = [wordPairs(query), wordPairs(error)];
    const common = shared(quoted, asked);
    const isPart = isPiece(query, error) || (common === asked.size && common > 2);
    if (common === 0 || (common < 0.6 * quoted.size && !isPart)) return 0;
    // Some errors differ only in the class that they open with, and some only in a number or a comma.
    const opening = asked.has([...quoted][0]) ? 1 : 0;
    const literal = literalPairs(error);
    return (common * common) / quoted.size + opening + shared(literal, literalPairs(query)) / literal.size;
  }

  function byError(query) {
    const quotes = SECTIONS.flatMap((section) =>
      section.errors.map((error) => ({ section, score: likeness(query, error), snippet: error })),
    );
    return best(quotes);
  }

  // Words, ranked by BM25.

  const FILLERS = new Set("a an and are can do does how i in is it my of on the to what when which why with".split(" "));
  const SYNONYMS = new Map([["disable", "off"], ["tensorrt", "trt"], ["nucleus", "top_p"], ["repeats", "repetition"], ["repeat", "repetition"], ["zero", "0"]]);
  const stem = (word) => word.replace(/ies$/, "y").replace(/(?<=\w{3})(ing|ed|es|e|(?<!s)s)$/, "");
  // A hyphen joins as an underscore does, so that `off-policy` is a word of its own and is not just `off`.
  const joinedUp = (text) => text.replace(/\b(top|min) ?([kp])\b/g, "$1_$2").replace(/(?<=[a-z])-(?=[a-z])/g, "_");
  const words = (text) => joinedUp(text.toLowerCase()).match(/\w+/g) ?? [];
  // `val_top_p` is also found by `val` and by `top_p`.
  const withParts = (word) => (word.includes("_") ? [word, ...word.split(/(?<!top|min)_/)] : [word]);
  const terms = (text) => words(text).flatMap((word) => [...new Set(withParts(word))].map(stem));

  function counted(section) {
    const counts = new Map();
    const [title, prose] = [terms(section.title), terms(section.prose)];
    const once = new Set(terms(`${section.figures} ${section.page}`)); // a table repeats its words
    const own = [...title, ...prose, ...once];
    // The words "presence penalty" are also found by `presence_penalty`.
    const joined = (text) => [...pairs(words(text))].map((pair) => stem(pair.replace(" ", "_")));
    for (const term of [...own, ...joined(section.title), ...joined(section.prose)]) counts.set(term, (counts.get(term) ?? 0) + 1);
    return { section, own, counts, title: [...title, ...joined(section.title)], length: prose.length + once.size };
  }

  function byWords(query) {
    const index = SECTIONS.map(counted);
    const typical = index.reduce((sum, { length }) => sum + length, 0) / index.length;
    const known = [...new Set(index.flatMap(({ own }) => own))];
    // A word that the site lacks stands for those that it begins, or else for its parts.
    const spelt = (word) => {
      if (known.includes(stem(word))) return [stem(word)];
      const longer = word.length > 3 ? known.filter((term) => term.startsWith(stem(word))) : [];
      return longer.length ? longer : terms(word).filter((term) => known.includes(term));
    };
    const rarity = (term) => Math.log(1 + index.length / index.filter(({ counts }) => counts.has(term)).length);
    // Two words that the site also knows as one, such as `off policy`, count mostly as that one.
    const compounds = [...pairs(words(query))].filter((pair) => known.includes(stem(pair.replace(" ", "_"))));
    const parts = compounds.flatMap((pair) => pair.split(" ").map(stem));
    const typed = words(query).flatMap((word) => (FILLERS.has(word) ? [] : [word, SYNONYMS.get(word) ?? word]));
    const meant = new Set([...typed, ...compounds.map((pair) => pair.replace(" ", "_"))].flatMap(spelt));
    const asked = [...meant].map((term) => ({ term, rarity: rarity(term) * (parts.includes(term) ? 0.4 : 1) }));
    asked.sort((one, other) => other.rarity - one.rarity);

    return best(
      index.map(({ section, counts, title, length }) => {
        const found = asked.filter(({ term }) => counts.has(term));
        const damping = 1.2 * (0.6 + (0.4 * length) / typical);
        const strength = (term) => 1 / (1 + damping / counts.get(term)) + (title.includes(term) ? 0.6 : 0);
        const sum = found.reduce((total, { term, rarity }) => total + rarity * strength(term), 0);
        const hasPhrase = words(query).length > 2 && squeezed(`${section.title} ${section.prose}`).includes(squeezed(query));
        // More of the words beat one of them many times, and the very phrase beats its scattered words.
        const score = sum * found.length * section.weight * (hasPhrase ? 3 : 1);
        return { section, score, snippet: around(`${section.prose} ${section.figures}`, found) };
      }),
    );
  }

  // The text around the rarest word that was found.
  function around(text, found) {
    const places = found.map(({ term }) => text.toLowerCase().replaceAll("-", "_").indexOf(term));
    const place = places.find((at) => at >= 0) ?? 0;
    const start = place < SNIPPET / 2 ? 0 : text.indexOf(" ", place - SNIPPET / 3) + 1;
    const end = start + SNIPPET;
    return (start ? "… " : "") + (end < text.length ? `${text.slice(start, text.lastIndexOf(" ", end))} …` : text.slice(start));
  }

  function best(hits) {
    return hits.filter(({ score }) => score > 0).sort((one, other) => other.score - one.score);
  }

  // The page.

  function item({ section, snippet }) {
    const title = section.title === section.page ? section.page : `${section.page} › ${section.title}`;
    const result = document.createElement("li");
    result.append(
      Object.assign(document.createElement("a"), { href: section.address, textContent: title }),
      Object.assign(document.createElement("p"), { textContent: snippet }),
    );
    return result;
  }

  const query = new URLSearchParams(location.search).get("q")?.trim() ?? "";
  const box = document.querySelector("#search-form input");
  box.value = query;
  if (!query) return box.focus();

  const errors = byError(query);
  const hits = [...errors, ...byWords(query)];
  const firsts = hits.filter((hit, index) => hits.findIndex(({ section }) => section === hit.section) === index);
  document.getElementById("search-results").append(...firsts.slice(0, MOST_RESULTS).map(item));
  document.getElementById("search-help").hidden = hits.length > 0;
  document.getElementById("search-status").textContent = `Search finished. ${outcome()}`;

  function outcome() {
    if (errors.length) {
      const quoted = errors[0].snippet;
      if (squeezed(query).includes(squeezed(quoted))) return "The first result quotes this error.";
      if (isPiece(query, quoted)) return "The first result quotes an error that has these words.";
      return "The first result quotes a similar error, which may have another cause.";
    }
    if (!hits.length) return "Nothing was found.";
    const looksLikeError = /\w(Error|Exception):/.test(query);
    return looksLikeError ? "No entry quotes this error, but these sections share words with it." : "The best matches come first.";
  }
})();
