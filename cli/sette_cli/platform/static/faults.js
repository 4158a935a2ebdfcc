// The controls that make the wallet drop, delay and fail calls.

import { ask, explain, find, make } from "./basics.js";

/** @type {Record<string, string>} */
export const WAYS = {
  drop_answer: "Drop the answer",
  drop_request: "Drop the request",
  delay_answer: "Delay the answer",
  delay_request: "Delay the request",
  fail: "Fail with a status",
  garble: "Answer with nonsense",
};

export function setUpFaults() {
  const form = /** @type {HTMLFormElement} */ (find("#faults"));
  const options = Object.entries(WAYS).map(([value, text]) => make("option", { value }, text));
  form.way.append(...options);
  const showWhatApplies = () => {
    find("#delay").hidden = !form.way.value.startsWith("delay");
    find("#status").hidden = form.way.value !== "fail";
  };
  showWhatApplies();
  form.onchange = showWhatApplies;
  form.onsubmit = (event) => {
    event.preventDefault();
    order({
      way: form.way.value,
      calls: form.call.value ? [form.call.value] : [],
      times: Number(form.times.value) || null,
      delay_s: form.delay.valueAsNumber,
      status: form.status.value,
    });
  };
  find("#stop").onclick = () => order({});
}

/** @param {{way: string, calls: string[], times: number | null} | null} fault */
export function showFault(fault) {
  const line = find("#in-force");
  line.classList.toggle("bad", Boolean(fault));
  find("#stop").toggleAttribute("disabled", !fault);
  const until = fault?.times ? `${fault.times} more` : "until stopped";
  line.textContent = fault
    ? `${WAYS[fault.way]}: ${fault.calls.join(", ") || "all calls"}, ${until}.`
    : "The wallet behaves.";
}

/** @param {object} fault */
function order(fault) {
  ask("fault", fault).catch((error) => {
    find("#in-force").textContent = explain(error);
  });
}
