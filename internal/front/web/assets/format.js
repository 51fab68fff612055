// Numbers, sizes and times, in the reader's locale.

const whole = new Intl.NumberFormat(navigator.languages);
const short = new Intl.NumberFormat(navigator.languages, { notation: "compact", maximumSignificantDigits: 3 });
const rough = new Intl.NumberFormat(navigator.languages, { maximumSignificantDigits: 3 });

/** Keeps every digit of an int64 that came as a string. @param {string | number} value */
export const exact = (value) => whole.format(typeof value === "string" ? BigInt(value) : Math.round(value));

/** @param {number} value */
export const compact = (value) => short.format(value);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(value: number, unit: string, larger: [number, string][]) => string} */
function scaled(value, unit, larger) {
  for (const [factor, name] of larger) {
    if (value < factor) break;
    [value, unit] = [value / factor, name];
  }
  return `${rough.format(value)} ${unit}`;
}

/** @param {number} size */
export const bytes = (size) => scaled(size, "B", [[1024, "KiB"], [1024, "MiB"], [1024, "GiB"], [1024, "TiB"]]);

/** @param {number} micros */
export const latency = (micros) => scaled(micros, "µs", [[1000, "ms"], [1000, "s"]]);

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const [minutes, hours, days] = [60, 3600, 86_400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days} d ${hours % 24} h`;
  if (hours) return `${hours} h ${minutes % 60} min`;
  return minutes ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
}

/** @param {string} [time] */
export const ago = (time) => (time ? `${duration(Date.now() - Date.parse(time))} ago` : "not yet");

/** @type {(date: string, days: number) => string} */
export const daysBefore = (date, days) => new Date(Date.parse(date) - days * 86_400_000).toISOString().slice(0, 10);

const dayName = new Intl.DateTimeFormat(navigator.languages, { timeZone: "UTC", month: "short", day: "numeric" });
const hourName = new Intl.DateTimeFormat(navigator.languages, { timeZone: "UTC", weekday: "short", hour: "numeric" });

/** Names a day of the server's calendar, whatever the reader's time zone. @param {string} start */
export const day = (start) => dayName.format(Date.parse(start.slice(0, 10)));

/** The same for an hour. @param {string} start */
export const hour = (start) => hourName.format(Date.parse(`${start.slice(0, 19)}Z`));

/** @type {(value: number | undefined, format: (value: number) => string) => string} */
export const known = (value, format) => (value === undefined ? "–" : format(value));
