import { formatRound, plural } from "./units";

export const isoTime = (time: number) => new Date(Math.round(time)).toISOString();

const pad = (value: number, width = 2) => String(value).padStart(width, "0");
const day = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

export const formatDay = (time: number) => day.format(time);

/** The local time of day, with as many digits as tell apart two times that are `step` milliseconds apart. */
export function formatClock(time: number, step = 1000): string {
  const date = new Date(Math.round(time));
  const minutes = `${pad(date.getHours())}:${pad(date.getMinutes())}`;
  if (step >= 60_000) return minutes;
  const seconds = `${minutes}:${pad(date.getSeconds())}`;
  return step >= 1000 ? seconds : `${seconds}.${pad(date.getMilliseconds(), 3)}`;
}

export const formatMoment = (time: number) => `${formatDay(time)}, ${formatClock(time)}`;

export const formatLength = (milliseconds: number) => formatRound(milliseconds, "milliseconds");

export function formatRange(start: number, end: number): string {
  const step = end - start < 10_000 ? 1 : 1000;
  const endDay = formatDay(end) === formatDay(start) ? "" : `${formatDay(end)}, `;
  return `${formatDay(start)}, ${formatClock(start, step)} – ${endDay}${formatClock(end, step)}`;
}

/** NaN for the forms that only the server can place, such as `now-1h` and `30s`. */
export const absoluteTime = (text: string) => (/^\d{4}-\d\d-\d\dT/.test(text) ? Date.parse(text) : NaN);

function describeLength(minutes: number): string {
  if (minutes % 60 !== 0) return plural(minutes, "minute");
  const hours = minutes / 60;
  if (hours === 1) return "hour";
  return hours > 24 && hours % 24 === 0 ? plural(hours / 24, "day") : plural(hours, "hour");
}

/** Two times as for `--from` and `--to`, in words. */
export function describeRange(from: string, to: string): string {
  const [start, end] = [absoluteTime(from), absoluteTime(to)];
  if (!Number.isNaN(start + end)) return formatRange(start, end);
  const [, count, unit] = /^now-(\d+)([mh])$/.exec(from) ?? [];
  if (count && to === "") return `Last ${describeLength(Number(count) * (unit === "h" ? 60 : 1))}`;
  const word = (text: string, time: number) => (Number.isNaN(time) ? text : formatMoment(time));
  return `${word(from, start) || "start"} – ${word(to, end) || "end"}`;
}

/** For an input of type datetime-local. */
export function localInputValue(time: number): string {
  return Number.isNaN(time) ? "" : isoTime(time - new Date(time).getTimezoneOffset() * 60_000).slice(0, 19);
}
