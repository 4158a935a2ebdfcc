// Runs in the page: draws a table from a made-up update, and measures what overlaps.

async ({ update, language }) => {
  const [{ chooseLanguage }, { Room }, { readUpdate }] = await Promise.all(
    ["language", "room", "view"].map((name) => import(`/${name}.js`)),
  );
  chooseLanguage([language]);
  window.crafted?.abort();
  window.crafted = new AbortController();
  const room = new Room(update.table.tableId, {}, window.crafted.signal);
  document.querySelector("main").replaceChildren(room.node);
  room.draw(readUpdate(update));
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));

  const faults = [];
  const all = (selector) => [...room.node.querySelectorAll(selector)].filter((n) => n.offsetWidth);
  const box = (node) => node.getBoundingClientRect();
  const name = (node) => `${node.className || node.localName} "${node.textContent}"`;
  const apart = (selector) => {
    const nodes = all(selector);
    nodes.forEach((first, index) => {
      for (const second of nodes.slice(index + 1)) {
        const [a, b] = [box(first), box(second)];
        const wide = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const high = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (wide > 0.5 && high > 0.5) faults.push(`${name(first)} overlaps ${name(second)}`);
      }
    });
  };
  const within = (selector, outer) => {
    for (const node of all(selector)) {
      const [a, b] = [box(node), box(node.closest(outer))];
      const over = Math.max(b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom);
      if (over > 0.5) faults.push(`${name(node)} sticks out of ${outer}`);
    }
  };
  apart(".plate, .cards, .marks > span, .middle > p, .vacant > *");
  apart(".face, .name > *, .stack, .cover");
  apart(".stage > .heading > *, .notices, .cloth, .hints p > *, .timer, .moves button, aside > *");
  within(".plate, .cards, .marks > span, .middle > p", ".felt");
  within(".name > *, .stack, .cover", ".plate");
  within(".moves button, .hints p > *", ".stage");
  within(".mine .plate, .mine .active .cards", ".cloth");
  for (const node of all(".marks > span, button, .stack, .banks bdi")) {
    if (node.scrollWidth > node.clientWidth + 1) faults.push(`${name(node)} is cut short`);
  }
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  if (box(all(".moves")[0]).bottom > innerHeight) faults.push("the moves are below the screen");
  return faults;
};
