// Sphinx's search weights, and a nudge by page: most results tie, and would be listed alphabetically.
var Scorer = {
  objNameMatch: 11, objPartialMatch: 6, objPrio: { 0: 15, 1: 5, 2: -5 }, objPrioDefault: 0,
  title: 15, partialTitle: 7, term: 5, partialTerm: 2,
  score: ([page, , , , score]) => {
    if (page === "guides/troubleshooting") return score + 3;
    if (page === "design-docs/sampling-params") return score + 2;
    return page.startsWith("design-docs/") ? score + 1 : page.startsWith("guides/") ? score : score - 10;
  },
};
