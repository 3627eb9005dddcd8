import { contains } from "../format/words";

export interface Option {
  value: string;
  /** Shown faintly after the value. */
  hint?: string;
}

export const matching = (options: Option[], text: string) =>
  options.filter(({ value, hint = "" }) => contains(value, text) || contains(hint, text));

export const clamp = (value: number, low: number, high: number) => Math.max(low, Math.min(value, high));

const PAGE = 10;

/** Where a key moves the cursor in a list, or undefined if it is no such key. */
export function movedIndex(key: string, index: number, count: number): number | undefined {
  const steps: Partial<Record<string, number>> = {
    ArrowDown: 1,
    ArrowUp: -1,
    PageDown: PAGE,
    PageUp: -PAGE,
    Home: -count,
    End: count,
  };
  const step = steps[key];
  return step === undefined ? undefined : clamp(index + step, 0, count - 1);
}
