import type { ReactNode } from "react";
import { createRoot } from "react-dom/client";
import { followTheme } from "../state/theme";
import { CANVAS_FONT } from "../ui/canvas";
import { Crash } from "./Crash";

export async function mount(page: ReactNode): Promise<void> {
  followTheme();
  // A canvas is not drawn again when its font arrives. Without the font, the system's serves.
  await document.fonts.load(CANVAS_FONT).catch(() => undefined);
  const root = document.getElementById("root");
  if (root) createRoot(root).render(<Crash>{page}</Crash>);
}
