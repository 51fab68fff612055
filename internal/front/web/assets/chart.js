// Charts, drawn by uPlot in the page's colours.

import { el } from "./dom.js";
import { compact, exact } from "./format.js";

/** @typedef {import("uplot").Options} Options */

/** @type {typeof import("uplot")} */
const uPlot = Reflect.get(window, "uPlot");

/** Gets a "change" event when the colours do. */
export const theme = new EventTarget();

/** A canvas cannot use a CSS variable. @type {(name: string, alpha?: string) => () => string} */
const colour = (name, alpha = "") => () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() + alpha;

const axis = { stroke: colour("quiet"), font: "12px system-ui, sans-serif", ticks: { show: false }, grid: { show: false } };

/**
 * @param {string} label @param {AbortSignal} signal @param {(value: number) => string} format
 * @param {Pick<Options, "series" | "scales"> & {x: import("uplot").Axis}} options
 */
function chart(label, signal, format, { series, scales, x }) {
  const element = el("div", { class: "chart", role: "img", "aria-label": label });
  const plot = new uPlot(
    {
      width: 0,
      height: 0,
      series,
      padding: [10, 12, 0, 0],
      cursor: { y: false, drag: { x: false, y: false } },
      scales: { ...scales, y: { range: (_, min, max) => [Math.min(min, 0), max > 0 ? max * 1.15 : 1] } },
      axes: [
        { ...axis, size: 32, gap: 10, space: 95, ...x },
        { ...axis, size: 62, space: 48, grid: { stroke: colour("line"), width: 1 }, values: (_, ticks) => ticks.map(format) },
      ],
    },
    [[], ...series.slice(1).map(() => [])],
    element,
  );
  const legendHeight = 28;
  const sizes = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: element.clientHeight - legendHeight }));
  sizes.observe(element);
  theme.addEventListener("change", () => plot.redraw(), { signal });
  signal.addEventListener("abort", () => {
    sizes.disconnect();
    plot.destroy();
  });
  return { element, plot };
}

/**
 * Two lines over the last minutes. The data are times in seconds, and then each line's values.
 * @param {string} label @param {[string, string]} names @param {(value: number) => string} format @param {AbortSignal} signal
 */
export function lines(label, names, format, signal) {
  const leastSeconds = 20;
  /** @param {number} seconds */
  const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString(navigator.languages, { hourCycle: "h23" });
  const { element, plot } = chart(label, signal, format, {
    scales: { x: { time: false, range: ({ data: [times] }) => [Math.min(times[0], times[times.length - 1] - leastSeconds), times[times.length - 1]] } },
    x: { incrs: [5, 10, 15, 30, 60, 120, 300], values: (_, ticks) => ticks.map(clock) },
    series: [
      { label: "", value: (_, time) => (time === null ? "" : clock(time)) },
      ...["accent", "second"].map((name, i) => ({
        label: names[i],
        stroke: colour(name),
        fill: colour(name, "1c"),
        width: 2,
        points: { show: false },
        value: /** @type {(_: unknown, value: number | null) => string} */ (_, value) => (value === null ? "" : format(value)),
      })),
    ],
  });
  return { element, show: /** @param {import("uplot").AlignedData} data */ (data) => plot.setData(data) };
}

/** A bar for each day or hour. @param {string} label @param {"accent" | "second"} tint @param {AbortSignal} signal */
export function bars(label, tint, signal) {
  /** @type {{name: string, value: string}[]} */
  let shown = [];
  const { element, plot } = chart(label, signal, (value) => (Number.isInteger(value) ? compact(value) : ""), {
    scales: { x: { time: false, range: () => [-0.5, shown.length - 0.5] } },
    x: { incrs: [1, 2, 3, 6, 12, 24], values: (_, ticks) => ticks.map((i) => shown[i]?.name ?? "") },
    series: [
      { label: "", value: (_, i) => shown[i]?.name ?? "" },
      {
        label,
        stroke: colour(tint),
        fill: colour(tint),
        width: 0,
        points: { show: false },
        paths: uPlot.paths.bars?.({ size: [0.7, 56], radius: 0.12 }),
        value: (_plot, _value, _series, i) => (i === null || !shown[i] ? "" : exact(shown[i].value)),
      },
    ],
  });
  element.classList.add(tint);
  /** @param {typeof shown} points */
  function show(points) {
    shown = points;
    element.setAttribute("aria-label", `${label}. ${points.map(({ name, value }) => `${name}: ${exact(value)}`).join("; ")}`);
    plot.setData([points.map((_, i) => i), points.map(({ value }) => Number(value))]);
  }
  return { element, show };
}
