// Enters the site, and keeps its header, its page and its panel up to date.

import { ask, BRAND, explain, find, HOME, make, money } from "./basics.js";
import { setUpFaults, showFault } from "./faults.js";
import { showCalls } from "./logs.js";
import { showPage } from "./pages.js";

const RECONNECT_MS = 2000;

/** The balance, the wallet's calls and its fault come as they change. */
function followNews() {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}${HOME}api/news`);
  socket.onopen = () => find("#calls").replaceChildren();
  socket.onmessage = ({ data }) => {
    const news = JSON.parse(data);
    find("#balance").textContent = money(news.balance, news.currency);
    showCalls(news.calls);
    showFault(news.fault);
  };
  socket.onclose = () => {
    find("#balance").textContent = "Offline";
    setTimeout(followNews, RECONNECT_MS);
  };
}

/**
 * A link within the brand keeps the panel as it is.
 * @param {MouseEvent} event
 */
function followLink(event) {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey || link?.target);
  if (!(isPlain && link?.pathname.startsWith(HOME))) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  showPage();
}

/** @param {{user: string, brands: Record<string, string>}} guest */
function showHeader({ user, brands }) {
  document.title = brands[BRAND];
  document.body.dataset.skin = String(Object.keys(brands).indexOf(BRAND) % 2);
  Object.assign(find("#name"), { href: HOME, textContent: brands[BRAND] });
  Object.assign(find("#deposit"), { href: `${HOME}deposit` });
  find("#user").textContent = user;
  const others = Object.entries(brands).filter(([id]) => id !== BRAND);
  find("#brands").append(
    ...others.map(([id, name]) => make("a", { href: `/${id}/` }, `Visit ${name}`)),
  );
}

try {
  showHeader(await ask("enter"));
  setUpFaults();
  followNews();
  addEventListener("click", followLink);
  addEventListener("popstate", showPage);
  showPage();
} catch (error) {
  find("main").append(make("p", { className: "trouble", role: "alert" }, explain(error)));
}
