import { Check } from "lucide-react";
import { useState } from "react";
import { Button, type ButtonProps } from "./Button";

const CONFIRMATION_MS = 1500;

/** Browsers keep the clipboard from pages on plain HTTP, so there it does not show. */
export function CopyButton({ text, icon, ...rest }: ButtonProps & { text: () => string }) {
  const [copied, setCopied] = useState(false);
  async function copy() {
    await navigator.clipboard.writeText(text());
    setCopied(true);
    setTimeout(setCopied, CONFIRMATION_MS, false);
  }
  return isSecureContext && <Button {...rest} icon={copied ? Check : icon} onClick={() => void copy()} />;
}
