// The search page takes its excerpts from TEXTS, which the build writes, so they work from disk too.
window.fetch = async (address) => new Response(TEXTS[address.replace(/^\.\//, "")] ?? "");
Search.htmlToText = (text) => text;

// A chapter that is named what was asked for comes first, and the API reference after the pages.
Scorer.score = ([page, , , , score]) => {
  const query = new URLSearchParams(location.search).get("q").trim().toLowerCase();
  return score + 100 * (page === `notebooks/${query}`) - 20 * page.endsWith("/reference");
};
