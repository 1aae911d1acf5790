// Keeps a live page up to date from its server's /parts.
{
  const main = document.querySelector("main");
  const status = document.querySelector("header p:last-child");
  const connected = status.textContent;
  const titleOf = (section) => section.querySelector("h3")?.textContent;
  const dataOf = (section) => section.querySelector("script");

  // A plot's element is kept, and with it the reader's zoom; a table keeps its place.
  const update = (html) => {
    const fresh = document.createElement("template");
    fresh.innerHTML = html;
    const keyOf = (section) => `${!!dataOf(section)} ${titleOf(section)}`;
    const old = new Map([...main.querySelectorAll(":scope > section")].map((section) => [keyOf(section), section]));
    const changed = [];
    const parts = [...fresh.content.children].map((part) => {
      const kept = old.get(keyOf(part));
      if (!kept) {
        changed.push(part);
        return part;
      }
      old.delete(keyOf(part));
      if (!dataOf(part)) kept.querySelector("table").replaceWith(part.querySelector("table"));
      else if (dataOf(part).textContent !== dataOf(kept).textContent) {
        dataOf(kept).textContent = dataOf(part).textContent;
        changed.push(kept);
      }
      kept.querySelector(":scope > p")?.remove();
      kept.append(...part.querySelectorAll(":scope > p"));
      return kept;
    });
    for (const part of [...main.children]) if (!parts.includes(part)) part.remove();
    parts.forEach((part, at) => main.children[at] === part || main.insertBefore(part, main.children[at] ?? null));
    for (const part of changed) motefield.draw(part);
  };

  const ask = async () => {
    try {
      if (!document.hidden) {
        const response = await fetch("parts");
        if (!response.ok) throw new Error(await response.text());
        update(await response.text());
        status.textContent = connected;
        status.className = "";
      }
    } catch (error) {
      status.textContent = `Not live: the gateway does not answer (${error.message}). Trying again.`;
      status.className = "alert";
    }
    setTimeout(ask, 2000);
  };
  setTimeout(ask, 2000);
}
