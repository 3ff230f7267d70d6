// The explorer's controls and charts. Every number drawn here was computed in Python; see report/explorer/values.py.
"use strict";

const { stops, start, looks, keys, blocks } = JSON.parse(document.getElementById("content").textContent);
const element = (id) => document.getElementById(id);
const SWITCHES = { log: false, points: true };
const CURVES = ["train", "test", "bias2", "variance"];
const GREY = "#555555";
const TOP = { linear: 2.5, logarithmic: 100 }; // fixed, so that a curve moves and the axis does not
const LEAST = { error: 1e-3, eigenvalue: 1e-4 };

// The setting lives in the address, so that it can be shared and bookmarked.

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, values] of Object.entries(stops)) {
    const place = values.map(String).indexOf(given.get(name));
    element(name).value = place >= 0 ? place : Math.max(values.indexOf(start[name]), 0);
  }
  for (const [name, usual] of Object.entries(SWITCHES)) {
    element(name).checked = given.has(name) ? given.get(name) === "true" : usual;
  }
}

function setting() {
  const values = Object.keys(stops).map((name) => [name, stops[name][element(name).value]]);
  return Object.fromEntries([...values, ...Object.keys(SWITCHES).map((name) => [name, element(name).checked])]);
}

const keyOf = ({ activation, samples, features }) => `${activation}-${samples}-${features}`;
const widthOf = ({ ratio, samples }) => Math.round(ratio * samples);

// Values come from the page itself or, if it is served, from the server.

const loaded = new Map();
const simulated = new Map();

async function fetchJson(path, query) {
  const response = await fetch(`${path}?${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function block(key) {
  if (!loaded.has(key)) {
    loaded.set(key, blocks ? unpack(blocks[key]) : fetchJson("block", { key }));
    loaded.get(key).catch(() => loaded.delete(key));
  }
  return loaded.get(key);
}

/** Fetch every block in turn, the nearest to the present setting first, so that a drag seldom has to wait. */
async function fetchAhead() {
  for (let left; (left = keys.filter((key) => !loaded.has(key))).length; ) {
    const here = keyOf(setting()).split("-");
    const distance = (key) => key.split("-").filter((part, place) => part !== here[place]).length;
    await block(left.sort((one, other) => distance(one) - distance(other))[0]);
  }
}

let seed = 0;

async function simulate() {
  const now = setting();
  element("measure").disabled = true;
  element("message").textContent = "Simulating…";
  try {
    const { ratio, ridge, noise } = now;
    const found = await fetchJson("measure", { key: keyOf(now), ratio, ridge, noise, seed: seed++ });
    simulated.set(`${keyOf(now)} ${ridge} ${noise}`, found.curves).set(`${keyOf(now)} ${ratio}`, found.histogram);
    element("points").checked = true;
    element("message").textContent = "";
    await update();
  } finally {
    element("measure").disabled = false;
  }
}

function reportLostServer() {
  element("message").textContent = "The server does not answer. Run overparam explore again.";
}

// Drawing

const short = (value) => (value === null ? "∞" : Math.abs(value) < 1e-9 ? "0" : String(value));
const pairs = (x, y) => x.map((place, i) => ({ x: place, y: y[i] }));
const line = (data, borderColor, more) => ({ data, borderColor, showLine: true, pointRadius: 0, borderWidth: 2, ...more });

function axis(text, type, more) {
  const isRound = (value) => /^(0\.0*)?[125]0*$/.test(String(value));
  const ticks = type === "linear" ? {} : { callback: (value) => (isRound(value) ? String(value) : null), maxRotation: 0 };
  return { type, title: { display: true, text }, ticks, grid: { color: "#eeeeee" }, ...more };
}

function newChart(id) {
  const legend = { labels: { filter: (item) => item.text, boxWidth: 18, boxHeight: 1, padding: 8 }, onClick: null };
  const options = { animation: false, maintainAspectRatio: false, events: [], plugins: { legend, title: { display: true, padding: 0 } } };
  return new Chart(element(id), { type: "scatter", options });
}

function theoryLines(theory, beyond) {
  const doubtful = new Set(theory.doubtful);
  const segment = { borderDash: ({ p0DataIndex: i }) => (doubtful.has(i) || doubtful.has(i + 1) ? [2, 3] : undefined) };
  return CURVES.map((name) =>
    line(pairs(theory.width, theory[name].map(beyond)), looks[name].colour, { label: looks[name].label, segment }),
  );
}

function measuredPoints(measured, beyond) {
  return CURVES.flatMap((name) => {
    const { colour } = looks[name];
    const bar = (x, i) => [-2, 2, NaN].map((side) => ({ x, y: beyond(measured[name][i] + side * measured[`${name}_se`][i]) }));
    const faces = measured.width.map((_, i) => (measured.doubtful.includes(i) ? "white" : colour));
    const bars = measured.width.flatMap((x, i) => (measured.doubtful.includes(i) ? [] : bar(x, i)));
    return [
      { data: pairs(measured.width, measured[name].map(beyond)), borderColor: colour, pointBackgroundColor: faces, pointRadius: 3.5 },
      line(bars, colour, { borderWidth: 1 }),
    ];
  });
}

function drawErrors(now, theory, measured) {
  const type = now.log ? "logarithmic" : "linear";
  const [min, max] = now.log ? [LEAST.error, TOP.logarithmic] : [0, TOP.linear * Math.max(1, 2 * now.noise)];
  // Values past the axis are held just beyond it, where a browser can still draw a line to them.
  const beyond = (value) => Math.min(Math.max(value ?? Infinity, now.log ? min / 10 : -max), 10 * max);
  const upright = (x) => pairs([x, x], [min, max]);
  charts.errors.data.datasets = [
    ...(measured && now.points ? measuredPoints(measured, beyond) : []),
    ...theoryLines(theory, beyond),
    line(upright(now.samples), GREY, { label: "width = samples", borderWidth: 1, borderDash: [6, 4] }),
    line(upright(widthOf(now)), "#E69F0066", { label: "chosen width", borderWidth: 6 }),
  ];
  const across = { min: theory.width[0], max: theory.width.at(-1) };
  charts.errors.options.scales = { x: axis("width", "logarithmic", across), y: axis("squared error", type, { min, max }) };
  charts.errors.options.plugins.title.text = "Errors, for a signal of variance 1";
  charts.errors.update();
}

function drawSpectrum(now, law, histogram) {
  const notes = [`${(100 * law.zeros).toFixed(0)}% at zero`, ...(law.outlier ? [`one at ${law.outlier}`] : [])];
  const bars = { label: "simulated", stepped: "before", fill: "origin", backgroundColor: "#56B4E988", borderWidth: 0 };
  charts.spectrum.data.datasets = [
    line(pairs(law.x, law.y), "black", { label: `limit of large sizes: ${notes.join(", ")}` }),
    ...(histogram && now.points ? [line(pairs(histogram.x, histogram.y), "#56B4E9", bars)] : []),
  ];
  charts.spectrum.options.scales = {
    x: axis("eigenvalue", "logarithmic", { min: LEAST.eigenvalue, suggestedMax: 100 }),
    y: axis("eigenvalue × density", "linear", { min: 0 }),
  };
  charts.spectrum.options.plugins.title.text = `Spectrum of ZᵀZ at width ${widthOf(now)}`;
  charts.spectrum.update();
}

function describe(now, theory) {
  const place = theory.width.indexOf(widthOf(now));
  const [train, test, bias2, variance] = CURVES.map((name) => short(theory[name][place]));
  const doubt = theory.doubtful.includes(place) ? " The theory is in doubt here." : "";
  return `At width ${widthOf(now)} the test error is ${test}: bias² ${bias2} + variance ${variance} + noise ${now.noise}. The training error is ${train}.${doubt}`;
}

async function update() {
  const now = setting();
  for (const output of document.querySelectorAll("output")) {
    const name = output.htmlFor[0];
    output.textContent = name === "ratio" ? widthOf(now) : now[name];
    element(name).setAttribute("aria-valuetext", output.textContent);
  }
  const values = await block(keyOf(now));
  if (JSON.stringify(setting()) !== JSON.stringify(now)) return; // a later move has overtaken this one
  const [ratio, ridge, noise] = ["ratio", "ridge", "noise"].map((name) => element(name).value);
  const measured = simulated.get(`${keyOf(now)} ${now.ridge} ${now.noise}`) ?? values.measured?.[ridge][noise];
  drawErrors(now, values.theory[ridge][noise], measured);
  drawSpectrum(now, values.spectra[ratio], simulated.get(`${keyOf(now)} ${now.ratio}`));
  element("reading").textContent = describe(now, values.theory[ridge][noise]);
}

Chart.defaults.font.size = 13;
Chart.defaults.color = "#1c1c1c";
const charts = { errors: newChart("errors"), spectrum: newChart("spectrum") };
const redraw = () => update().catch(reportLostServer);
const form = document.querySelector("form");
form.addEventListener("input", redraw);
// Browsers limit how often the address may change, so it follows when a drag ends.
form.addEventListener("change", () => history.replaceState(null, "", `#${new URLSearchParams(setting())}`));
form.addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("hashchange", () => (readAddress(), redraw()));
element("measure")?.addEventListener("click", () => simulate().catch(reportLostServer));
readAddress();
redraw().then(() => blocks || fetchAhead().catch(reportLostServer));
