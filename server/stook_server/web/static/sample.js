// On another site, put the server's address here and list the site in `[page] origins`.
const SERVER = "";

const [query, status, hits] = ["query", "status", "hits"].map((id) => document.getElementById(id));

// Text from documents is appended as text, never assigned as HTML.
function element(name, ...children) {
  const made = document.createElement(name);
  made.append(...children);
  return made;
}

function show(hit) {
  const letters = [...hit.snippet]; // highlights count code points
  const snippet = element("p");
  let shown = 0;
  for (const [start, end] of hit.highlights) {
    snippet.append(letters.slice(shown, start).join(""));
    snippet.append(element("mark", letters.slice(start, end).join("")));
    shown = end;
  }
  snippet.append(letters.slice(shown).join(""));
  const link = element("a", hit.title);
  link.href = `${SERVER}/preview?${new URLSearchParams({ url: hit.url, in: hit.catalog })}`;
  return element("li", element("h2", link), snippet);
}

query.form.addEventListener("submit", (event) => event.preventDefault());
query.addEventListener("input", async () => {
  const q = query.value;
  const response = await fetch(`${SERVER}/api/search?${new URLSearchParams({ q })}`, {
    credentials: "include",
  });
  const answer = await response.json();
  if (q !== query.value) return; // a later answer is on its way
  status.textContent = response.ok ? `${answer.total} found` : answer.error.message;
  hits.replaceChildren(...(answer.hits ?? []).map(show));
});
