import { create } from "zustand";

const STORAGE_KEY = "podprof.token";

/** The token lasts as long as the tab. `refusal` is the server's reason for wanting another. */
export const useToken = create<{ token: string; refusal?: Error }>(() => ({
  token: sessionStorage.getItem(STORAGE_KEY) ?? "",
}));

export function setToken(token: string): void {
  sessionStorage.setItem(STORAGE_KEY, token);
  useToken.setState({ token, refusal: undefined });
}

/** Moves `#token=…` out of the address, so that a copied link never carries it. */
export function takeTokenFromAddress(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return;
  setToken(token);
  history.replaceState(null, "", location.pathname + location.search);
}
