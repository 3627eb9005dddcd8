import { create } from "zustand";

export type Theme = "light" | "dark";

const STORAGE_KEY = "podprof.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (systemIsDark.matches ? "dark" : "light");

/** A report that is opened from a file or a sandboxed frame may have no storage. */
function storage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

function preferredTheme(): Theme {
  const stored = storage()?.getItem(STORAGE_KEY);
  return stored === "light" || stored === "dark" ? stored : systemTheme();
}

export const useTheme = create<Theme>(preferredTheme);

function show(theme: Theme): void {
  document.documentElement.dataset.theme = theme;
  useTheme.setState(theme, true);
}

export function followTheme(): void {
  show(preferredTheme());
  systemIsDark.addEventListener("change", () => show(preferredTheme()));
}

/** Choosing the system's theme goes back to following the system. */
export function chooseTheme(theme: Theme): void {
  if (theme === systemTheme()) storage()?.removeItem(STORAGE_KEY);
  else storage()?.setItem(STORAGE_KEY, theme);
  show(theme);
}
