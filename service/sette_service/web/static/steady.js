// A click is aimed at what was there a moment ago. So a button that takes the place of one with
// other words ignores the pointer until the player has had time to read it.

const HOLD_MS = 700;

/** @typedef {{button: HTMLElement, words: string, box: DOMRect, seenMs: number}} Spot */

export class Steady {
  #areas;
  /** @type {Spot[]} */
  #recent = [];
  /** @type {WeakMap<HTMLElement, number>} */
  #releases = new WeakMap();

  /** @param {() => HTMLElement[]} areas */
  constructor(areas) {
    this.#areas = areas;
  }

  /** @param {() => void} change Whatever may replace or move the areas' buttons. */
  during(change) {
    const before = this.#spots();
    change();
    const after = this.#spots();
    /** @type {(spots: Spot[], others: Spot[]) => Spot[]} */
    const without = (spots, others) => spots.filter((a) => !others.some((b) => isSame(a, b)));
    const lately = this.#recent.filter(({ seenMs }) => performance.now() - seenMs < HOLD_MS);
    this.#recent = [...lately, ...without(before, after)];
    for (const { button, words, box } of without(after, before)) {
      if (this.#recent.some((old) => old.words !== words && meet(old.box, box))) this.#hold(button);
    }
  }

  /** @returns {Spot[]} */
  #spots() {
    const buttons = this.#areas().flatMap((area) => [...area.querySelectorAll("button")]);
    return buttons.map((button) => ({
      button,
      words: button.textContent,
      box: button.getBoundingClientRect(),
      seenMs: performance.now(),
    }));
  }

  /** @param {HTMLElement} button */
  #hold(button) {
    const release = () => button.classList.remove("held");
    button.classList.add("held");
    clearTimeout(this.#releases.get(button));
    this.#releases.set(button, setTimeout(release, HOLD_MS));
  }
}

/** @type {(a: Spot, b: Spot) => boolean} */
function isSame(a, b) {
  return a.words === b.words && a.box.x === b.box.x && a.box.y === b.box.y;
}

/** @type {(a: DOMRect, b: DOMRect) => boolean} */
function meet(a, b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}
